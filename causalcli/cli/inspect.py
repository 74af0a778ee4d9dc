"""The flags of `inspect`."""

from pathlib import Path
from typing import Annotated

from causalcli.cli.command import command
from causalcli.cli.output import Output, finish
from causalcli.declaration import Flag


@command("causalcli inspect model.pkl", "causalcli inspect model.pkl --json", main="json report")
def inspect(
    model: Annotated[Path, Flag("", "The file that fit wrote.", "MODEL", positional=True)], show: Output
) -> None:
    """Show what a model file holds, and check that it is intact."""
    from causalcli.report.inspect import page
    from causalcli.workflows.inspect import Inspection, inspect

    show.expect(Inspection)
    result = inspect(model)
    finish(result, page(result), show, "Model")
