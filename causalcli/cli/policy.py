"""The flags of `policy`."""

from pathlib import Path
from typing import Annotated

from causalcli.cli.command import command
from causalcli.cli.flags import TableArgument, model_flag
from causalcli.cli.output import Output, finish
from causalcli.errors import UsageError
from causalcli.options import LearnOptions, ObjectiveOptions, PolicyOptions, ReadOptions, StudyOptions, output_flag
from causalcli.tables.atomic import check_outputs, replacing
lazy from causalcli.model.model import load_model
lazy from causalcli.plain import plain
lazy from causalcli.regressors import import_alone
lazy from causalcli.report.document import as_json
lazy from causalcli.report.policy import page, title
lazy from causalcli.tables.writers import check_table_path
lazy from causalcli.workflows import policy as workflow


@command(
    "causalcli policy past.csv -t offer -y spend -x all --cost call=2 -o rule.sql",
    "causalcli policy past.csv -m model.pkl --budget 25% --report rule.html",
    main="model treatment outcome features control propensity minimize cost outcome_value budget depth output report",
)
def policy(
    table: TableArgument,
    study: StudyOptions,
    options: PolicyOptions,
    objective: ObjectiveOptions,
    learn: LearnOptions,
    show: Output,
    read: ReadOptions,
    model: Annotated[Path | None, model_flag("Take the columns and the design from this model.")] = None,
    output: Annotated[
        Path | None, output_flag("Write the rule: a CASE expression in .sql or -, or .json.", "FILE", short="-o")
    ] = None,
    predictions: Annotated[Path | None, output_flag("Also write the rows with `recommended`.", "FILE")] = None,
) -> None:
    """Learn a short rule for whom to treat, as SQL. Also estimate its gain."""
    show.expect(workflow.PolicyResult)
    check_outputs([output, predictions], [table, model])
    check_table_path(predictions)
    if output and str(output) != "-" and output.suffix.lower() not in (".sql", ".json"):
        raise UsageError(f"-o takes the rule's format from the file's suffix. End {output} with .sql or .json.")
    taken = "-" in (str(output), str(predictions))
    if taken:
        show.give_up_stdout()
    import_alone("lightgbm", learn.base)
    result = workflow.policy(table, load_model(model) if model else None, read, study, learn, objective, options)

    def save() -> None:
        if predictions:
            result.write_predictions(predictions)
        if output:
            with replacing(output) as file:
                file.write(
                    f"{as_json(plain(result.rule)) if output.suffix.lower() == '.json' else result.sql}\n".encode()
                )

    finish(result, page(result), show, title(result), save=save, stdout_taken=taken)
