"""The flags of `check`."""

from pathlib import Path
from typing import Annotated

from causalcli.cli.command import command
from causalcli.cli.flags import TableArgument, model_flag
from causalcli.cli.output import Output, finish
from causalcli.cli.text import tell
from causalcli.notices import Notice
from causalcli.options import ReadOptions, Seed, StudyOptions
lazy from causalcli.model.model import load_model
lazy from causalcli.regressors import import_alone
lazy from causalcli.report.check import TITLE, conclusion, page
lazy from causalcli.workflows import check as workflow


@command(
    "causalcli check past.csv -t offer -y spend -x age:income",
    "causalcli check new.csv -m model.pkl --report checks.xml",
    main="treatment outcome features control propensity dose instrument event horizon model report",
)
def check(
    table: TableArgument,
    study: StudyOptions,
    show: Output,
    read: ReadOptions,
    model: Annotated[Path | None, model_flag("Check new rows for drift from this model's data.")] = None,
    seed: Seed = 0,
) -> None:
    """Check a table's overlap, balance and leaks. With -m, check new rows for drift."""
    show.expect(workflow.CheckResult)
    import_alone(None if model else "lightgbm")
    result = workflow.check(table, load_model(model) if model else None, study, read, seed)
    finish(result, page(result), show, TITLE, failure=conclusion(result) if result.failed else None)
    if show.quiet and not show.json:
        warned = (each for each in result.checks if each.status == "warn")
        tell([Notice(each.name, f"{each.finding} {each.remedy}") for each in warned], quiet=True)
