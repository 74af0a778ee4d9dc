"""The flags of `policy`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from causalcli.cli.command import command
from causalcli.cli.flags import TableArgument, output_flag
from causalcli.cli.output import Output, finish
from causalcli.errors import UsageError
from causalcli.options import LearnOptions, ObjectiveOptions, PolicyOptions, ReadOptions, StudyOptions
from causalcli.tables.atomic import check_outputs, replacing


@command(
    "causalcli policy past.csv -x all --cost call=2 --outcome-value 30 -o rule.sql",
    "causalcli policy past.csv -m model.pkl --budget 25% --report rule.html",
)
def policy(
    table: TableArgument,
    options: PolicyOptions,
    study: StudyOptions,
    objective: ObjectiveOptions,
    show: Output,
    learn: LearnOptions,
    read: ReadOptions,
    model: Annotated[
        Path | None, Option("-m", "--model", metavar="MODEL", help="Take the study's flags from this.")
    ] = None,
    output: Annotated[
        Path | None, output_flag("-o", "--output", metavar="FILE", help="Write the rule as .sql or .json; - is SQL.")
    ] = None,
    predictions: Annotated[
        Path | None, output_flag(metavar="FILE", help="Also write the rows with `recommended`.")
    ] = None,
) -> None:
    """Learn a small rule for whom to give what, and say what it earns."""
    from causalcli.model.model import load_model
    from causalcli.plain import plain
    from causalcli.regressors import import_alone
    from causalcli.report.document import as_json
    from causalcli.report.policy import page
    from causalcli.tables.writers import check_table_path
    from causalcli.workflows.policy import PolicyResult, policy

    show.expect(PolicyResult)
    check_outputs([output, predictions], [table, model])
    check_table_path(predictions)
    if output and str(output) != "-" and output.suffix.lower() not in (".sql", ".json"):
        raise UsageError(f"-o takes the rule's format from the file's suffix. End {output} with .sql or .json.")
    taken = "-" in (str(output), str(predictions))
    if taken:
        show.give_up_stdout()
    import_alone("lightgbm", learn.base)
    result = policy(table, load_model(model) if model else None, read, study, learn, objective, options)

    def save() -> None:
        if predictions:
            result.write_predictions(predictions)
        if output:
            with replacing(output) as file:
                file.write(
                    f"{as_json(plain(result.rule)) if output.suffix.lower() == '.json' else result.sql}\n".encode()
                )

    finish(result, page(result), show, f"A rule for {result.treatment}", save=save, stdout_taken=taken)
