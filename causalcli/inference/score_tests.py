"""Tests of whether per-row values, which should have one mean everywhere, vary with a prediction or a covariate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
lazy from scipy.special import chdtrc

from causalcli import workers
from causalcli.arrays import Floats, Ints, centred, centred_ranks, rows_by_fold, sample_rows, weighted_sd
from causalcli.designs.design import Signal
from causalcli.study.data import Study

STEPS = 4
TREND_STEPS = 16


@dataclass(frozen=True)
class ScoreTest:
    weight: Floats
    pull: Floats
    """Each row's weighted distance from the mean."""
    squares: Floats
    """Its square, per person."""
    expected: Floats
    """The same as modelled. A few large values that happen to be absent would make the observed one too small."""
    cluster: Ints | None
    fold: Ints | None = None

    @classmethod
    def of(cls, study: Study, signal: Signal, fold: Ints | None = None) -> ScoreTest:
        weight, people = precision_weights(study, signal), study.people_per_row
        # Sampling weights may follow the outcome, and then only the observed squares are right.
        even = np.ptp(study.weight / people) < 1e-9
        pull = weight * centred(signal.values, weight, fold)
        return cls(weight, pull, pull**2 / people, weight**2 * signal.variance * even / people, study.cluster, fold)

    def direction_of(self, predicted: Floats) -> Floats:
        """Equal parts of the predictions and their ranks. One finds a few strong responders, the other resists them."""
        ranks = np.empty(len(predicted))
        for rows in rows_by_fold(self.fold):
            ranks[rows] = centred_ranks(predicted[rows].astype(np.float32), self.weight[rows])
        parts = (centred(values, self.weight, self.fold) for values in (predicted, ranks))
        return np.sum([part / (weighted_sd(part, self.weight) or 1.0) for part in parts], axis=0)

    def one_sided(self, direction: Floats) -> float:
        """The p-value against values that rise in this direction, which has a mean of zero."""
        pull, sizes = direction * self.pull, direction**2
        # Squares about zero, not about the mean, keep the tails light however few units carry the sum (Efron 1969).
        observed = sizes @ self.squares if self.cluster is None else np.sum(np.bincount(self.cluster, pull) ** 2)
        variance = max(observed, sizes @ self.expected)
        return NormalDist().cdf(-float(pull.sum()) / math.sqrt(variance)) if variance > 0 else 1.0

    def across(self, group: Ints) -> float:
        """The p-value against values that differ between the groups."""
        cells, group = self.summed(group)
        observed = np.bincount(group, cells.squares if cells.cluster is None else cells.pull**2)
        variance = np.maximum(observed, np.bincount(group, cells.expected))
        squares = np.bincount(group, cells.pull)[variance > 0] ** 2 / variance[variance > 0]
        return float(chdtrc(len(squares) - 1, squares.sum())) if len(squares) > 1 else 1.0

    def summed(self, group: Ints) -> tuple[ScoreTest, Ints]:
        """A row for each group within each cluster, and its group. Tests of the groups come out the same."""
        count, cluster = int(group.max()) + 1, None
        cell, groups = group.astype(np.intp), np.arange(count)
        if self.cluster is not None:
            cells, cell = np.unique(self.cluster.astype(np.int64) * count + group, return_inverse=True)
            cluster, groups = np.divmod(cells, count)
        sums = [np.bincount(cell, each) for each in (self.weight, self.pull, self.squares, self.expected)]
        weight, pull, squares, expected = np.array(sums, float)
        return ScoreTest(weight, pull, squares, expected, cluster), groups


@dataclass(frozen=True)
class CovariateScan:
    """Each covariate in steps, and each number also as a trend."""

    study: Study

    def p_values(self, by_row: ScoreTest) -> list[float]:
        found = []
        for bins, categories in zip(self.bins, self.study.categories, strict=True):
            test, fine = by_row.summed(bins)
            if categories or fine.max() <= 2:
                found.append(test.across(fine))
            else:
                trend = centred(np.where(fine, fine, (1 + fine.max()) / 2), test.weight, None)
                found.append(min(2 * test.one_sided(trend * np.sign(trend @ test.pull)), 1))
                found.append(test.across((fine * STEPS + fine.max() - 1) // fine.max()))
        return found

    @cached_property
    def bins(self) -> list[Ints]:
        """From 1, with 0 for missing values."""
        sample = self.study.x[sample_rows(len(self.study), 5000, 0)]

        def bins_of(column: int) -> Ints:
            values = self.study.x[:, column].copy()
            if self.study.categories[column]:
                return np.nan_to_num(values + 1).astype(np.int16)
            known = np.sort(sample[~np.isnan(sample[:, column]), column])
            # The largest value is no edge, and the one below it is, so that a rare one gets a bin.
            below = known[known < known.max(initial=-np.inf)]
            edges = (
                np.unique(below[np.minimum(np.arange(1, TREND_STEPS) * len(known) // TREND_STEPS, len(below) - 1)])
                if len(below)
                else below
            )
            return np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values)).astype(np.uint8)

        return workers.share(bins_of, range(self.study.x.shape[1]))


def precision_weights(study: Study, signal: Signal) -> Floats:
    """By the inverse of the modelled variance, so that noisy rows do not drown the others."""
    weight = study.weight * (signal.weight > 0) / signal.variance
    return weight / (weight.max() or 1.0)


def simes(*families: Sequence[float]) -> float:
    """The p-value against all of these hypotheses at once. Each family has an equal share of the error rate."""
    shares = np.concatenate([np.full(len(each), 1 / len(each) / len(families)) for each in families])
    p_values = np.concatenate(families)
    order = np.argsort(p_values)
    return float(min((p_values[order] / np.cumsum(shares[order])).min(), 1))
