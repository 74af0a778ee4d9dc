"""`inspect`: what a model file holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causalcli.model.file import bytes_of
from causalcli.model.model import model_and_format
from causalcli.notices import Notice


@dataclass(frozen=True)
class CovariateEntry:
    name: str
    kind: str
    categories: tuple[str, ...] | None
    gaps: bool


@dataclass(frozen=True)
class Inspection:
    format: int
    intervals: bool
    binary_outcome: bool
    covariates: list[CovariateEntry]
    options: Mapping[str, Any]
    versions: Mapping[str, str]
    summary: Mapping[str, Any]
    """As `fit` reported it."""
    notices: list[Notice]


def inspect(path: Path) -> Inspection:
    model, version = model_and_format(bytes_of(path), str(path))
    summary = dict(model.summary)
    notices = [Notice(**notice) for notice in summary.pop("notices")]
    needed = (each for each in model.encoding.covariates if each.name in model.encoding.needed)
    return Inspection(
        format=version,
        intervals=model.response.half_width is not None,
        binary_outcome=model.binary,
        covariates=[CovariateEntry(c.name, c.kind, c.values or None, c.has_missing) for c in needed],
        options={**model.encoding.roles, **model.options},
        versions=model.versions,
        summary=summary,
        notices=notices,
    )
