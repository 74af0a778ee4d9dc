"""The flags of `predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from causalcli import workers
from causalcli.cli.command import command
from causalcli.cli.flags import RunOptions, Scheduler, TableArgument, output_flag
from causalcli.cli.text import tell
from causalcli.options import ObjectiveOptions, PredictOptions, ReadOptions
from causalcli.tables.atomic import check_outputs


@command(
    "causalcli predict new.csv -m model.pkl --keep id > effects.csv",
    "causalcli predict new.csv -m m.pkl --recommend --cost call=2 --budget 900",
    prints_table=True,
)
def predict(
    table: TableArgument,
    model: Annotated[Path, Option("-m", "--model", metavar="MODEL", help="The file that fit wrote.")],
    options: PredictOptions,
    objective: ObjectiveOptions,
    read: ReadOptions,
    run: RunOptions,
    output: Annotated[
        Path | None, output_flag("-o", "--output", metavar="FILE", help="CSV or Parquet; standard output unless given.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Write each row with the effect that each level would have on it."""
    from causalcli.model.model import load_model
    from causalcli.tables.writers import table_writer
    from causalcli.workflows.predict import Predictions

    check_outputs([output], [table, model])
    if options.explain:
        from causalcli.regressors import import_alone

        import_alone("lightgbm")
    predictions = Predictions(load_model(model), table, read, options, objective)
    with table_writer(output) as write:
        for batch in workers.ahead(predictions):
            write(batch)
    tell(predictions.notices, run.quiet)
