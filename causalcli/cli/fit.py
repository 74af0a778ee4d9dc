"""The flags of `fit`."""

from pathlib import Path
from typing import Annotated

from causalcli.cli.command import command
from causalcli.cli.flags import TableArgument
from causalcli.cli.output import Output, finish
from causalcli.options import FitOptions, LearnOptions, ReadOptions, Scheduler, StudyOptions, output_flag
from causalcli.tables.atomic import check_outputs
lazy from causalcli.regressors import import_alone
lazy from causalcli.report.brief import title
lazy from causalcli.report.files import wants_plots
lazy from causalcli.report.fit import page
lazy from causalcli.tables.writers import check_table_path
lazy from causalcli.workflows import fit as workflow
lazy from causalcli.workflows.fit.summary import Summary


@command(
    "causalcli fit past.csv -t offer -y spend -x age:income -o model.pkl",
    "causalcli fit past.csv -t price -y units -x all --dose -o model.pkl",
    "causalcli fit trial.csv -y days --event died --horizon 365 -x all -o m.pkl",
    main="treatment outcome features control propensity dose instrument event horizon by benchmark output report",
)
def fit(
    table: TableArgument,
    study: StudyOptions,
    options: FitOptions,
    learn: LearnOptions,
    output: Annotated[Path, output_flag("The model file to write.", "MODEL", short="-o")],
    show: Output,
    read: ReadOptions,
    predictions: Annotated[Path | None, output_flag("Also write the rows with out-of-fold effects.", "FILE")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Estimate average and per-row effects, and save the model."""
    show.expect(Summary)
    check_outputs([output, predictions], [table])
    check_table_path(predictions)
    taken = "-" in (str(output), str(predictions))
    if taken:
        show.give_up_stdout()
    import_alone("lightgbm", learn.base)
    plots = wants_plots(show.report, options.against)
    fitted = workflow.fit(table, read, study, learn, options, bool(predictions), plots)

    def save() -> None:
        if predictions:
            fitted.write_predictions(predictions)
        fitted.model.save(output)

    shown = page(fitted.model.summary, fitted.plot_data)
    finish(fitted.summary, shown, show, title(fitted.model.summary), save=save, stdout_taken=taken)
