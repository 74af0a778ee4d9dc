"""The flags of `predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from causalcli import workers
from causalcli.cli.command import command
from causalcli.cli.decisions import Budget, Cost, Minimize, OutcomeValue, objective_flag, objective_options
from causalcli.cli.flags import RunOptions, Scheduler, TableArgument, output_flag, split_commas
from causalcli.cli.text import tell
from causalcli.errors import UsageError
from causalcli.options import ReadOptions
from causalcli.tables.atomic import check_outputs


@command(
    "causalcli predict new.csv -m model.pkl --keep id > effects.csv",
    "causalcli predict new.csv -m m.pkl --recommend --cost call=2 --budget 900",
    prints_table=True,
)
def predict(
    table: TableArgument,
    model: Annotated[Path, Option("-m", "--model", metavar="MODEL", help="The file that fit wrote.")],
    read: ReadOptions,
    run: RunOptions,
    output: Annotated[
        Path | None, output_flag("-o", "--output", metavar="FILE", help="CSV or Parquet; standard output unless given.")
    ] = None,
    keep: Annotated[
        list[str] | None, output_flag(metavar="COLUMNS", help="The input's columns to pass on; all unless given.")
    ] = None,
    intervals: Annotated[bool, output_flag("--intervals", help="Add a 95% interval to each effect.")] = False,
    outcomes: Annotated[
        bool, output_flag("--outcomes", help="Add the mean outcome that the row would have at each level.")
    ] = False,
    support: Annotated[
        bool, output_flag("--support", help="Add `supported`: false where the effects are extrapolated.")
    ] = False,
    recommend: Annotated[
        bool, objective_flag("--recommend", help="Add each row's best level and its expected gain over the control.")
    ] = False,
    minimize: Minimize = False,
    cost: Cost = None,
    budget: Budget = None,
    outcome_value: OutcomeValue = 1.0,
    scheduler: Scheduler = None,
) -> None:
    """Write each row with the effect that each level would have on it."""
    from causalcli.model.model import load_model
    from causalcli.policy.objective import ObjectiveOptions
    from causalcli.tables.writers import table_writer
    from causalcli.workflows.predict import Predictions, PredictOptions

    check_outputs([output], [table, model])
    objective = objective_options(minimize, cost, budget, outcome_value)
    if not recommend and objective != ObjectiveOptions():
        raise UsageError("--minimize, --cost, --budget and --outcome-value shape recommendations. Add --recommend.")
    options = PredictOptions(
        split_commas(keep) if keep else None, intervals, objective if recommend else None, support, outcomes
    )
    predictions = Predictions(load_model(model), table, read, options)
    with table_writer(output) as write:
        for batch in workers.ahead(predictions):
            write(batch)
    tell(predictions.notices, run.quiet)
