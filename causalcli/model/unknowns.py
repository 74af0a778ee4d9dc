"""Rows with a value that training never showed: an unknown category, a missing number, one far out of range."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, sample_rows
from causalcli.predictors.response import Response
from causalcli.serialize import stored
from causalcli.study.data import Study

ENOUGH_MISSING = 30
"""With fewer missing values in a column, a model has not learnt what they mean."""
UNSEEN = -np.inf
"""Stands in x for a category that training never showed, which is not the same as a missing one."""
CATEGORIES = 20
NUMBER_SHARES = np.array([0.5, 0.025, 0.2, 0.8, 0.975])
FARTHEST = 10.0
"""In standard deviations. Beyond that, a row is no more of a guess."""

Predict = Callable[[Floats], Floats]


@stored("unknowns")
@dataclass(frozen=True)
class Unknowns:
    stand_ins: tuple[Floats, ...]
    """Per covariate, values that an unknown one may be, the most typical first; and under them their weights."""
    learnt_missing: Bools
    spread: Floats
    """The standard deviation of each level's effect."""

    @classmethod
    def of(cls, study: Study, response: Response) -> Unknowns:
        sample = study.take(sample_rows(len(study), 5000, seed=0))
        stand_ins = tuple(
            _stand_ins(values, sample.weight, count) for values, count in zip(sample.x.T, study.categories, strict=True)
        )
        spread = response.effects.predict(sample.x[:500]).std(axis=0)
        return cls(stand_ins, np.isnan(study.x).sum(axis=0) >= ENOUGH_MISSING, spread)

    def among(self, x: Floats) -> Bools:
        return (np.isnan(x) & ~self.learnt_missing) | (x == UNSEEN)

    def mean(self, predict: Predict, x: Floats) -> Floats:
        """An unknown category gets the mean over the categories, and an unknown number its median."""
        typical, unknown = self._filled(x)
        values = predict(typical)
        shifts = np.zeros_like(values)
        for rows, weight, changed in self._alternatives(typical, unknown):
            if weight:
                shifts[rows] += weight * (predict(changed) - values[rows])
        return values + shifts

    def interval(self, predict: Predict, half_width: Predict, x: Floats, beyond: Floats) -> tuple[Floats, Floats]:
        """It spans what the unknown values may be, and grows with how far `beyond` the training range a row lies."""
        typical, unknown = self._filled(x)
        values, reach = predict(typical), half_width(typical)
        lower, upper = values - reach, values + reach
        for rows, _, changed in self._alternatives(typical, unknown):
            other, its_reach = predict(changed), half_width(changed)
            lower[rows] = np.minimum(lower[rows], other - its_reach)
            upper[rows] = np.maximum(upper[rows], other + its_reach)
        wider = np.minimum(beyond, FARTHEST)[:, None] * (reach + self.spread)
        return lower - wider, upper + wider

    def _filled(self, x: Floats) -> tuple[Floats, Bools]:
        unknown = self.among(x)
        if not unknown.any():
            return x, unknown[:0]
        return np.where(unknown, np.array([each[0, 0] for each in self.stand_ins], np.float32), x), unknown

    def _alternatives(self, typical: Floats, unknown: Bools) -> Iterator[tuple[Ints, float, Floats]]:
        for column in np.flatnonzero(unknown.any(axis=0)):
            rows = np.flatnonzero(unknown[:, column])
            for value, weight in self.stand_ins[column].T[1:]:
                changed = typical[rows]
                changed[:, column] = value
                yield rows, weight, changed


def as_missing(x: Floats) -> Floats:
    return np.where(x == UNSEEN, np.nan, x)


def _stand_ins(values: Floats, weight: Floats, categories: int) -> Floats:
    known = ~np.isnan(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    if not len(distinct):
        return np.zeros((2, 1))
    if not categories and len(distinct) > 2:
        # Rounded to a twentieth of a standard deviation, so that no row's own value is kept.
        places = np.round(20 * np.quantile(values[known], NUMBER_SHARES)) / 20
        return np.array([places, np.eye(len(places))[0]])
    shares = np.bincount(codes, weight[known])
    commonest = np.argsort(-shares, kind="stable")[:CATEGORIES]
    return np.array([distinct[commonest], shares[commonest] / shares[commonest].sum()])
