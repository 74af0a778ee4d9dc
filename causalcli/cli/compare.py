"""The flags of `compare`."""

from pathlib import Path
from typing import Annotated

from causalcli.cli.command import command
from causalcli.cli.output import Output, finish
from causalcli.declaration import Flag
from causalcli.errors import CausalError
from causalcli.options import Bases, Learners, LearnOptions, ReadOptions, Scheduler, Scoring, StudyOptions, output_flag
from causalcli.tables.atomic import check_outputs
lazy from causalcli.regressors import import_alone
lazy from causalcli.report.compare import TITLE, page
lazy from causalcli.tables.writers import check_table_path, table_of, table_writer, with_columns
lazy from causalcli.workflows import compare as workflow


@command(
    "causalcli compare past.csv -x all --learner auto,dr,x --base all",
    "causalcli compare draws/*.parquet -x all --learner all -o runs.csv",
    main="treatment outcome features learner base split output report",
)
def compare(
    tables: Annotated[list[str], Flag("", "One table, or numbered replications.", "TABLE...", positional=True)],
    study: StudyOptions,
    learn: LearnOptions,
    scoring: Scoring,
    show: Output,
    read: ReadOptions,
    learner: Learners = (),
    base: Bases = (),
    output: Annotated[Path | None, output_flag("Also write a row for every run.", "FILE", short="-o")] = None,
    scheduler: Scheduler = None,
) -> CausalError | None:
    """Rank learners on your data. With --tune, each runs tuned and untuned."""
    show.expect(workflow.CompareResult)
    check_outputs([output], tables)
    check_table_path(output)
    if str(output) == "-":
        show.give_up_stdout()
    import_alone("lightgbm", *base)
    result = workflow.compare(tables, read, study, learner, base, learn, scoring)
    if output:
        with table_writer(output) as write:
            write(with_columns(table_of({}), {name: [run[name] for run in result.runs] for name in result.runs[0]}))
    finish(result, page(result), show, TITLE, stdout_taken=str(output) == "-")
    failed = f"{result.failures} of {len(result.runs)} runs failed. The others' results stand."
    return CausalError(failed) if result.failures else None
