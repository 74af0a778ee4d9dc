"""What a row with a --count stands for, which decides whether its people are independent evidence."""

from collections.abc import Iterable
from functools import reduce
from typing import Literal

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.study.data import Study, is_binary
from causalcli.study.structure.associations import split_by
from causalcli.study.units import Units

RowKind = Literal["tally", "mean", "group"]
"""A tally counts the people with its covariates, level and outcome. A mean averages the outcomes of all the people with
its covariates and level. A group, such as a store, has one level and one mean outcome for all of its people."""


def row_kind(rows: Study | Units, covariates: Iterable[Floats | Ints]) -> RowKind:
    """People who were assigned or measured one by one would not all agree, so they would fill several rows."""
    count, observed = rows.count, ~np.isnan(rows.y)
    if count is None or count @ (count > 1) < count.sum() / 2:
        return "tally"

    def share_in_several_rows(*columns: Floats | Ints) -> float:
        cell = _cells(columns)[observed]
        return float(np.average(np.bincount(cell)[cell] > 1, weights=count[observed]))

    alike = _cells([np.zeros(len(count)), *covariates])
    given = [each for each in (rows.level, rows.dose, rows.uptake) if each is not None]
    if share_in_several_rows(alike, *given) < 0.01:
        return "mean" if share_in_several_rows(alike) >= 0.5 else "group"
    # Rows that differ only in their outcome are tallies if its values recur. Means seldom do, but rounded rates may.
    return "tally" if share_in_several_rows(rows.y) >= 0.5 and not are_rates(rows.y) else "group"


def are_rates(y: Floats) -> bool:
    return bool(np.nanmin(y) >= 0 and np.nanmax(y) <= 1) and not is_binary(y)


def _cells(columns: Iterable[Floats | Ints]) -> Ints:
    """A code for each combination of the columns' values."""
    return reduce(split_by, (np.unique(values, return_inverse=True)[1] for values in columns))
