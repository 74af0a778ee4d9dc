"""The flags of `predict`."""

from pathlib import Path
from typing import Annotated

from causalcli import workers
from causalcli.cli.command import RunOptions, command
from causalcli.cli.flags import TableArgument, model_flag
from causalcli.cli.text import tell
from causalcli.options import ObjectiveOptions, PredictOptions, ReadOptions, Scheduler, output_flag
from causalcli.tables.atomic import check_outputs
lazy from causalcli.model.model import load_model
lazy from causalcli.regressors import import_alone
lazy from causalcli.tables.writers import table_writer
lazy from causalcli.workflows.predict import Predictions


@command(
    "causalcli predict new.csv -m model.pkl --keep id -o effects.csv",
    "causalcli predict new.csv -m m.pkl --recommend --cost call=2 --budget 900",
    "causalcli predict stores.csv -m m.pkl --recommend --price --unit-cost 5",
    main="model output keep intervals support recommend minimize cost outcome_value budget price unit_cost",
    prints_table=True,
)
def predict(
    table: TableArgument,
    model: Annotated[Path, model_flag("The file that fit wrote.")],
    options: PredictOptions,
    objective: ObjectiveOptions,
    read: ReadOptions,
    run: RunOptions,
    output: Annotated[Path | None, output_flag("CSV or Parquet. Default: standard output.", "FILE", short="-o")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Write each row's effects and, if asked, its best treatment."""
    check_outputs([output], [table, model])
    if options.explain:
        import_alone("lightgbm")
    predictions = Predictions(load_model(model), table, read, options, objective)
    with table_writer(output) as write:
        for batch in workers.ahead(predictions):
            write(batch)
    tell(predictions.notices, run.quiet)
