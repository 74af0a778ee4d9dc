"""The flags of `inspect`."""

from pathlib import Path
from typing import Annotated

from causalcli.cli.command import command
from causalcli.cli.output import Output, finish
from causalcli.declaration import Flag
lazy from causalcli.report.inspect import page
lazy from causalcli.workflows import inspect as workflow


@command("causalcli inspect model.pkl", "causalcli inspect model.pkl --json", main="json report")
def inspect(
    model: Annotated[Path, Flag("", "The file that fit wrote.", "MODEL", positional=True)], show: Output
) -> None:
    """Show what a model file holds, and check that it is intact."""
    show.expect(workflow.Inspection)
    result = workflow.inspect(model)
    finish(result, page(result), show, "Model")
