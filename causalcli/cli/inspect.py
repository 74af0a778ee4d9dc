"""The flags of `inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from causalcli.cli.command import command
from causalcli.cli.output import Output, finish


@command("causalcli inspect model.pkl", "causalcli inspect model.pkl --json")
def inspect(model: Annotated[Path, Argument(metavar="MODEL", help="The file that fit wrote.")], show: Output) -> None:
    """Show what a model file holds, and check that it is intact."""
    from causalcli.report.inspect import page
    from causalcli.workflows.inspect import Inspection, inspect

    show.expect(Inspection)
    result = inspect(model)
    finish(result, page(result), show, "Model")
