"""What a model file holds, for people."""

from collections.abc import Mapping
from typing import Any

from causalcli.declaration import flag_named
from causalcli.report import fit
from causalcli.report.page import Grid, Heading, Page, Paragraph, unfolded
from causalcli.tables.names import listed
from causalcli.workflows.inspect import Inspection


def page(result: Inspection) -> Page:
    covariates = [
        [each.name, each.kind, "yes" if each.gaps else "no", listed(each.categories or (), 5)]
        for each in result.covariates
    ]
    given = {name: value for name, value in result.options.items() if value or name == "seed"}
    options = [[flag_named(name), _as_typed(value)] for name, value in given.items()]
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    return [
        *unfolded(fit.stored_page(result.summary)),
        Heading("Columns that predict needs"),
        Grid(["covariate", "kind", "missing values", "categories"], covariates, text_columns=range(4)),
        Heading("How it was fitted"),
        Grid(["flag", "value"], options, text_columns=(0, 1)),
        Paragraph(f"Model format {result.format}, {'with' if result.intervals else 'without'} intervals. {versions}."),
    ]


def _as_typed(value: Any) -> str:
    if isinstance(value, Mapping):
        return fit.settings_text(value)
    return ", ".join(value) if isinstance(value, tuple) else "yes" if value is True else str(value)
