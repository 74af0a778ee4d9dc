"""The flags of `check`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from causalcli.cli.command import command
from causalcli.cli.flags import TableArgument, run_flag
from causalcli.cli.output import Output, finish
from causalcli.cli.text import tell
from causalcli.notices import Notice
from causalcli.options import ReadOptions, StudyOptions


@command(
    "causalcli check past.csv -t offer -y spend -x age:income",
    "causalcli check new.csv -m model.pkl --report checks.xml",
)
def check(
    table: TableArgument,
    study: StudyOptions,
    show: Output,
    read: ReadOptions,
    model: Annotated[
        Path | None, Option("-m", "--model", metavar="MODEL", help="Check new rows against this model's training data.")
    ] = None,
    seed: Annotated[int, run_flag(metavar="N", min=0, max=2**30 - 1, help="Seeds the propensity model.")] = 0,
) -> None:
    """Check that a table can support a causal answer, or that a model can score it."""
    from causalcli.model.model import load_model
    from causalcli.regressors import import_alone
    from causalcli.report.check import conclusion, page
    from causalcli.workflows.check import CheckResult, check

    show.expect(CheckResult)
    import_alone(None if model else "lightgbm")
    result = check(table, load_model(model) if model else None, study, read, seed)
    finish(result, page(result), show, "Data checks", failure=conclusion(result) if result.failed else None)
    if show.quiet and not show.json:
        warned = (each for each in result.checks if each.status == "warn")
        tell([Notice(each.name, f"{each.finding} {each.remedy}") for each in warned], quiet=True)
