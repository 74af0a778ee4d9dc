"""The lines, hinges and steps that a covariate can enter a model as."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalcli.arrays import Floats, sample_rows
from causalcli.learners.auto.sample import TUNING_ROWS
from causalcli.predictors.expansion import HingeBasis

LINE, ABOVE, BELOW, RISE, FALL, AMONG = range(6)
"""A line; a step that is 1 above, or below, a knot; a hinge that grows above, or below, a knot; a set of categories."""
BINS = 32
"""Where a cut is first proposed. Edits then move it to any value."""
MAX_CODES = 256
"""They fit in a byte."""


class Factor(NamedTuple):
    column: int
    kind: int
    knot: float = 0.0
    members: tuple[bool, ...] = ()
    """For each category, whether it is in the set."""

    def turned(self) -> Factor:
        """On the other side of its knot, or outside its set."""
        kind = {ABOVE: BELOW, BELOW: ABOVE, RISE: FALL, FALL: RISE}.get(self.kind, self.kind)
        return self._replace(kind=kind, members=tuple(not member for member in self.members))


Term = tuple[Factor, ...]
"""A product of factors, in sorted order; the empty product is the constant."""


class Knots:
    """Where each column may be cut: between values, near its quantiles."""

    def __init__(self, x: Floats, seed: int):
        self.sorted = np.sort(np.ascontiguousarray(x[sample_rows(len(x), TUNING_ROWS, seed)].T))
        self.cuts = [self.cuts_of(column, np.arange(1, BINS) / BINS) for column in range(x.shape[1])]
        self._shapes: dict[Factor, tuple[float, ...]] = {}

    def cuts_of(self, column: int, shares: Floats) -> Floats:
        values = self.sorted[column]
        below = values[(shares.clip(0, 1) * (len(values) - 1)).astype(int)]
        # A share that falls on the largest value stands for the cut just under it.
        above = np.unique(np.searchsorted(values, below, "right").clip(max=np.searchsorted(values, values[-1])))
        above = above[above > 0]
        return values[above - 1] / 2 + values[above] / 2

    def share_below(self, column: int, knot: float) -> float:
        return float(np.searchsorted(self.sorted[column], np.float32(knot)) / self.sorted.shape[1])

    def shape(self, factor: Factor) -> tuple[float, ...]:
        """Scaled so that typical values are near 1. Lines and hinges level off a little beyond the data."""
        if factor not in self._shapes:
            values = self.sorted[factor.column]
            sign = -1 if factor.kind in (BELOW, FALL) else 1
            if factor.kind == AMONG:
                self._shapes[factor] = (0, 1, 0, len(factor.members) - 1)
            elif factor.kind in (ABOVE, BELOW):
                self._shapes[factor] = (factor.knot, sign * 1e9, 0, 1)
            else:
                ends = 1.25 * (values[[0, -1]] - factor.knot) * sign
                self._shapes[factor] = (factor.knot, sign, ends.min() if factor.kind == LINE else 0, ends.max())
        return self._shapes[factor]

    def basis(self, terms: Sequence[Term]) -> HingeBasis:
        factors = list(dict.fromkeys(factor for term in terms for factor in term))
        factors.sort(key=lambda factor: factor.kind == AMONG)
        sets = [factor.members for factor in factors if factor.kind == AMONG]
        members = np.zeros((len(sets), max(map(len, sets), default=0)), bool)
        for row, own in zip(members, sets, strict=True):
            row[: len(own)] = own
        number = {factor: i for i, factor in enumerate(factors, 1)}
        width = max(1, *map(len, terms))
        return HingeBasis(
            np.array([0, *(factor.column for factor in factors)]),
            np.array([(0, 0, 1, 1), *map(self.shape, factors)], np.float32),
            np.array([[number[factor] for factor in term] + [0] * (width - len(term)) for term in terms]),
            members,
        )
