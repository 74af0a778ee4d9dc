"""Whether a grouping of the rows goes with the level or the outcome, beyond chance. Groups are codes from 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.special import chdtrc

from causalcli.arrays import Floats, Ints, centred_ranks

P_VALUE = 0.002
"""Adjusting in vain costs a little precision, and failing to adjust costs the answer."""
JAGGED_P_VALUE = 1e-5
LARGEST_SQUARE = 9.0
"""So that one step in a smooth curve does not make it jagged."""
HEAP = 30
"""A value this many times as common as the usual one, in one row of this many or more, is a heap, such as no earnings
or a top code. Its rows may be far more alike than others, and would make the rest of a smooth amount look jagged."""

Counted = tuple[Floats, Floats | None]
"""A value for each row, and how many observations each stands for."""


@dataclass(frozen=True)
class Associations:
    level: Ints
    y: Floats
    count: Floats | None
    """Each row's people, if they were assigned one by one."""
    tallied: bool
    """Whether their outcomes were counted one by one too. A mean is a single observation."""
    cluster: Ints | None

    @cached_property
    def rows(self) -> Ints:
        """One row stands for each cluster, whose others would only repeat it."""
        return np.arange(len(self.y)) if self.cluster is None else np.unique(self.cluster, return_index=True)[1]

    def predicts_level(self, codes: Ints) -> bool:
        return _p_value(*self._mean_square(codes, self._levels)) < P_VALUE

    def predicts_outcome(self, codes: Ints) -> bool:
        return _p_value(*self._mean_square(codes, self._ranks)) < P_VALUE

    def jagged(self, codes: Ints) -> bool:
        """Whether groups, in the order of their codes, differ from their neighbours by more than any smooth curve."""
        sizes = np.bincount(codes)
        heaps = sizes > max(HEAP * np.median(sizes), len(codes) / HEAP)
        codes = np.where(heaps[codes], -1, codes)
        if not (codes[self.rows] >= 0).any():
            return False
        tests = (self._mean_square(codes, values, differenced=True) for values in (self._levels, self._ranks))
        # Neighbouring second differences overlap, which halves their degrees of freedom.
        return any(mean > 1.15 and _p_value(mean, freedom / 2) < JAGGED_P_VALUE for mean, freedom in tests)

    def orderless(self, codes: Ints) -> bool:
        """Whether neighbours are hardly more alike than other groups, as with codes and unlike with amounts."""
        both = [*self._levels, *self._ranks]
        return self._mean_square(codes, both, True, np.inf)[0] - 1 > (self._mean_square(codes, both)[0] - 1) / 2

    @cached_property
    def _levels(self) -> list[Counted]:
        return [(1.0 * (self.level == level), self.count) for level in range(1, self.level.max() + 1)]

    @cached_property
    def _ranks(self) -> list[Counted]:
        """Of the outcome, within each level so that the effect plays no part. A missing one is 0, their mean."""
        ranks, count = np.zeros(len(self.y)), self.count if self.tallied else None
        for level in range(self.level.max() + 1):
            rows = np.flatnonzero((self.level == level) & ~np.isnan(self.y))
            ranks[rows] = centred_ranks(self.y[rows], np.ones(len(rows)) if count is None else count[rows])
        return [(ranks, count)]

    def _mean_square(
        self, codes: Ints, columns: Sequence[Counted], differenced: bool = False, largest: float = LARGEST_SQUARE
    ) -> tuple[float, float]:
        """Of the groups' standardised means, or of their second differences; and its degrees of freedom.

        Rows with a negative code are left out.
        """
        rows = self.rows[codes[self.rows] >= 0]
        codes, squares = codes[rows], []
        for column, counts in columns:
            values, count = column[rows], None if counts is None else counts[rows]
            sizes = np.bincount(codes, count)
            sizes, present = sizes[sizes > 0], sizes > 0
            values = values - np.average(values, weights=count)
            means = np.bincount(codes, values if count is None else values * count)[present] / sizes
            total, between = np.average(values**2, weights=count) * sizes.sum(), sizes @ means**2
            within = max(total - between, 1e-12) / max(sizes.sum() - len(sizes), 1)
            if differenced:
                variance = within * (1 / sizes[:-2] + 4 / sizes[1:-1] + 1 / sizes[2:])
                squares.append(np.minimum(np.diff(means, 2) ** 2 / variance, largest).sum() / max(len(sizes) - 2, 1))
            else:
                squares.append(between / max(len(sizes) - 1, 1) / within)
        # As in an F test, the variance within groups is itself an estimate.
        freedom = (len(sizes) - 1) * (1 - len(sizes) / sizes.sum())
        return float(np.mean(squares)), freedom * max(len(columns) / 2, 1)


def within_share(codes: Ints, level: Ints) -> float:
    """How often two rows of a group differ in their level, as a share of how often any two rows do."""
    sizes, levels = np.bincount(codes), int(level.max()) + 1
    cells, rows = np.unique(codes.astype(np.int64) * levels + level, return_counts=True)
    differing = sizes - np.bincount(cells // levels, rows**2.0) / sizes.clip(1)
    expected = (len(codes) - np.count_nonzero(sizes)) * disagreement(level)
    return float(differing.sum() / expected) if expected else 1.0


def disagreement(level: Ints) -> float:
    """The chance that two rows differ in their level."""
    shares = np.bincount(level) / len(level)
    return float(1 - shares @ shares)


def split_by(groups: Ints, codes: Ints) -> Ints:
    """The groups of rows that share both."""
    return np.unique(groups * (int(codes.max()) + 1) + codes, return_inverse=True)[1]


def typical_size(codes: Ints, count: Floats | None) -> float:
    """Of the group of the median row."""
    return float(np.median(np.bincount(codes, count)[codes]))


def _p_value(mean_square: float, freedom: float) -> float:
    return float(chdtrc(freedom, mean_square * freedom)) if freedom > 0 else 1.0
