"""The flags of `compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from causalcli.cli.command import command, split_commas
from causalcli.cli.flags import Scheduler, learn_flag, output_flag
from causalcli.cli.output import Output, finish
from causalcli.errors import CausalError
from causalcli.options import LearnOptions, ReadOptions, Scoring, StudyOptions
from causalcli.tables.atomic import check_outputs


@command(
    "causalcli compare past.csv -x all --learner auto,dr,x --base all",
    "causalcli compare draws/*.parquet -x all --learner all -o runs.csv",
)
def compare(
    tables: Annotated[list[str], Argument(metavar="TABLE...", help="One table, or numbered replications.")],
    study: StudyOptions,
    learn: LearnOptions,
    scoring: Scoring,
    show: Output,
    read: ReadOptions,
    learner: Annotated[
        list[str] | None, learn_flag(metavar="NAMES", help="Learners, or all. Default: auto,s,t,dr,x,r,linear.")
    ] = None,
    base: Annotated[list[str] | None, learn_flag(metavar="NAMES", help="Bases, or all. Default: lightgbm.")] = None,
    output: Annotated[
        Path | None, output_flag("-o", "--output", metavar="FILE", help="Also write a row for every run.")
    ] = None,
    scheduler: Scheduler = None,
) -> CausalError | None:
    """Rank learners on your data. With --tune, each runs both tuned and untuned."""
    from causalcli.regressors import import_alone
    from causalcli.report.compare import page
    from causalcli.tables.writers import check_table_path, table_of, table_writer, with_columns
    from causalcli.workflows.compare import CompareResult, compare

    show.expect(CompareResult)
    check_outputs([output], tables)
    check_table_path(output)
    if str(output) == "-":
        show.give_up_stdout()
    import_alone("lightgbm", *split_commas(base))
    result = compare(tables, read, study, split_commas(learner), split_commas(base), learn, scoring)
    if output:
        with table_writer(output) as write:
            write(with_columns(table_of({}), {name: [run[name] for run in result.runs] for name in result.runs[0]}))
    finish(result, page(result), show, "Learners compared", stdout_taken=str(output) == "-")
    failed = f"{result.failures} of {len(result.runs)} runs failed. The others' results stand."
    return CausalError(failed) if result.failures else None
