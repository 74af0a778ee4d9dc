"""The flags of `fit`."""

from pathlib import Path
from typing import Annotated

from causalcli.cli.command import command
from causalcli.cli.flags import Scheduler, TableArgument, output_flag
from causalcli.cli.output import Output, finish
from causalcli.options import FitOptions, LearnOptions, ReadOptions, StudyOptions
from causalcli.tables.atomic import check_outputs


@command(
    "causalcli fit past.csv -t offer -y spend -x age:income -o model.pkl",
    "causalcli fit past.csv -x all --learner dr --base xgboost -o model.pkl",
)
def fit(
    table: TableArgument,
    study: StudyOptions,
    learn: LearnOptions,
    options: FitOptions,
    output: Annotated[Path, output_flag("-o", "--output", metavar="MODEL", help="The model file to write.")],
    show: Output,
    read: ReadOptions,
    predictions: Annotated[
        Path | None, output_flag(metavar="FILE", help="Also write out-of-fold effects for the table's rows.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Learn each level's effect from a table, and save the model."""
    from causalcli.regressors import import_alone
    from causalcli.report.brief import title
    from causalcli.report.fit import page
    from causalcli.tables.writers import check_table_path
    from causalcli.workflows.fit import fit
    from causalcli.workflows.fit.summary import Summary

    show.expect(Summary)
    check_outputs([output, predictions], [table])
    check_table_path(predictions)
    taken = "-" in (str(output), str(predictions))
    if taken:
        show.give_up_stdout()
    import_alone("lightgbm", learn.base)
    fitted = fit(table, read, study, learn, options, bool(predictions), show.wants_plots(options.against))

    def save() -> None:
        if predictions:
            fitted.write_predictions(predictions)
        fitted.model.save(output)

    shown = page(fitted.model.summary, fitted.plot_data)
    finish(fitted.summary, shown, show, title(fitted.model.summary), save=save, stdout_taken=taken)
