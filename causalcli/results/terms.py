"""The columns of --projection as the terms of a regression, in the user's units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats
from causalcli.errors import DataError
from causalcli.results.plot_data import SECONDS_A_YEAR, as_covariate
from causalcli.study.covariates import Covariate
from causalcli.study.loading import Inputs
from causalcli.tables.names import quoted

MAX_TERMS = 100


@dataclass(frozen=True)
class Terms:
    names: list[str]
    values: Floats
    """(rows, terms), with the intercept first."""


def terms_of(inputs: Inputs, names: Sequence[str]) -> Terms:
    """A column that is a covariate is of the kind that it has there."""
    known = {inputs.table.find(each.name): column for column, each in enumerate(inputs.encoding.covariates)}
    terms: list[tuple[str, Floats]] = [("intercept", np.ones(len(inputs.study)))]
    for name in names:
        if name in known:
            covariate, x = inputs.encoding.covariates[known[name]], inputs.study.x[:, known[name]]
        else:
            covariate, x = as_covariate(inputs.column(name))
        if len(terms) + len(covariate.values) > MAX_TERMS:
            raise DataError(f"With {quoted(name)}, --projection has over {MAX_TERMS} terms. Name coarser columns.")
        terms += _terms(covariate, covariate.decode(x))
    labels, values = [name for name, _ in terms], np.column_stack([column for _, column in terms])
    standard = (values[:, 1:] - values[:, 1:].mean(axis=0)) / values[:, 1:].std(axis=0).clip(1e-300)
    left = np.abs(np.diagonal(np.linalg.qr(standard, mode="r"))) / np.sqrt(len(values))
    if (left < 1e-4).any():
        redundant = quoted(labels[1 + int(np.argmax(left < 1e-4))])
        raise DataError(f"In --projection, {redundant} follows from the terms before it. Leave its column out.")
    return Terms(labels, values)


def _terms(covariate: Covariate, values: Floats) -> Iterator[tuple[str, Floats]]:
    name, missing = covariate.name, np.isnan(values)
    if covariate.kind == "category":
        commonest, *others = covariate.values
        yield from (
            (f"{name} = {value}, against {commonest}", 1.0 * (values == i)) for i, value in enumerate(others, 1)
        )
    elif np.nanmax(values) > np.nanmin(values):
        values = np.where(missing, np.nanmean(values), values)
        dated = covariate.kind == "date"
        yield (
            (f"{name}, in years from its mean", (values - values.mean()) / SECONDS_A_YEAR) if dated else (name, values)
        )
    if missing.any():
        yield f"{name} is missing{' or rare' if covariate.rare else ''}", 1.0 * missing
