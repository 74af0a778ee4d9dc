"""The flags of `evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from causalcli.cli.command import command
from causalcli.cli.flags import TableArgument
from causalcli.cli.output import Output, finish
from causalcli.options import EvaluateOptions, ObjectiveOptions, ReadOptions, StudyOptions


@command(
    "causalcli evaluate holdout.csv -m model.pkl --by region --report r.html",
    "causalcli evaluate effects.csv --truth-only --require 'mpehe<=0.1'",
)
def evaluate(
    table: TableArgument,
    options: EvaluateOptions,
    study: StudyOptions,
    objective: ObjectiveOptions,
    show: Output,
    read: ReadOptions,
    model: Annotated[
        Path | None,
        Option("-m", "--model", metavar="MODEL", help="The model to score; without it, the cate_<level> columns."),
    ] = None,
) -> None:
    """Judge a model or any tool's effects, against the truth or from the data alone."""
    from causalcli.model.model import load_model
    from causalcli.report.brief import title
    from causalcli.report.evaluate import page
    from causalcli.workflows.evaluate import evaluate
    from causalcli.workflows.evaluate.result import Evaluation

    show.expect(Evaluation)
    plots = show.wants_plots(options.against)
    result = evaluate(table, load_model(model) if model else None, options, study, read, objective, plots)
    finish(result, page(result), show, title(vars(result)) if result.treatment else "Evaluation")
