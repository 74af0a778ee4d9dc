"""The flags of `evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from causalcli.cli.command import command
from causalcli.cli.decisions import (
    AgainstFlag,
    Budget,
    Cost,
    Minimize,
    OutcomeValue,
    Trim,
    objective_options,
    wants_plots,
)
from causalcli.cli.flags import TableArgument, run_flag, split_commas
from causalcli.cli.output import Output, finish
from causalcli.options import ReadOptions, StudyOptions
from causalcli.tables.atomic import check_outputs


@command(
    "causalcli evaluate holdout.csv -m model.pkl --by region --report r.html",
    "causalcli evaluate effects.csv --truth-only --require 'mpehe<=0.1'",
)
def evaluate(
    table: TableArgument,
    study: StudyOptions,
    show: Output,
    read: ReadOptions,
    model: Annotated[
        Path | None,
        Option("-m", "--model", metavar="MODEL", help="The model to score; without it, the cate_<level> columns."),
    ] = None,
    truth: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="The true effects; true_cate_<level> unless given.")
    ] = None,
    truth_only: Annotated[
        bool, Option("--truth-only", help="Score against the truth alone, which needs no fitting.")
    ] = False,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Also give the effects in each group.")] = None,
    placebo: Annotated[
        bool, Option("--placebo", help="Also estimate the effects of a made-up treatment, which should be zero.")
    ] = False,
    trim: Trim = False,
    minimize: Minimize = False,
    cost: Cost = None,
    budget: Budget = None,
    outcome_value: OutcomeValue = 1.0,
    against: AgainstFlag = None,
    seed: Annotated[int, run_flag(metavar="N", min=0, max=2**30 - 1, help="Seeds every random choice.")] = 0,
) -> None:
    """Judge a model or any tool's effects, against the truth or from the data alone."""
    from causalcli.model.model import load_model
    from causalcli.report.evaluate import page
    from causalcli.workflows.evaluate import evaluate
    from causalcli.workflows.evaluate.options import EvaluateOptions

    check_outputs([show.report], [table, model])
    options = EvaluateOptions(
        truth=split_commas(truth),
        truth_only=truth_only,
        by=by,
        placebo=placebo,
        trim=trim,
        objective=objective_options(minimize, cost, budget, outcome_value),
        plots=wants_plots(show, against),
        against=against,
        seed=seed,
    )
    result = evaluate(table, load_model(model) if model else None, options, study, read)
    finish(result, page(result), show, "Evaluation")
