"""The flags of `evaluate`."""

from pathlib import Path
from typing import Annotated

from causalcli.cli.command import command
from causalcli.cli.flags import TableArgument, model_flag
from causalcli.cli.output import Output, finish
from causalcli.options import EvaluateOptions, ObjectiveOptions, ReadOptions, StudyOptions
lazy from causalcli.model.model import load_model
lazy from causalcli.report.evaluate import page, title
lazy from causalcli.report.files import wants_plots
lazy from causalcli.workflows import evaluate as workflow
lazy from causalcli.workflows.evaluate.result import Evaluation


@command(
    "causalcli evaluate holdout.csv -m model.pkl --by region --report r.html",
    "causalcli evaluate effects.csv --truth-only --require 'mpehe<=0.1'",
    main="model by policy cost outcome_value budget truth report require",
)
def evaluate(
    table: TableArgument,
    study: StudyOptions,
    options: EvaluateOptions,
    objective: ObjectiveOptions,
    show: Output,
    read: ReadOptions,
    model: Annotated[Path | None, model_flag("The model to score. Default: the cate_<level> columns.")] = None,
) -> None:
    """Score a model, and value its recommendations. True effects are optional."""
    show.expect(Evaluation)
    plots = wants_plots(show.report, options.against)
    result = workflow.evaluate(table, load_model(model) if model else None, options, study, read, objective, plots)
    finish(result, page(result), show, title(result))
