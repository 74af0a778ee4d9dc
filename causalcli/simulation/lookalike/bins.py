"""Any distribution of the outcome, as a tree of yes-or-no questions that ends in narrow bins.

A generator only has to learn the chance of a yes to each question. Skew, point masses and 0/1 outcomes need no
family of their own, and the mean is an exact sum over the bins.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import log_expit

from causalcli.arrays import Bools, Floats, Ints

MOST_BINS = 32
FEWEST_ROWS_TO_HALVE = 60
POINT_MASS_SHARE = 0.05


@dataclass(frozen=True)
class Bins:
    paths: Ints
    """(bins, questions): 1 where the way to the bin answers yes, -1 where no, 0 where it is not asked."""
    values: Floats
    """The real outcomes, bin after bin."""
    sizes: Ints
    answers: Ints
    """(rows, questions): the path of each row that the bins were made from."""

    @property
    def means(self) -> Floats:
        return np.add.reduceat(self.values, self._starts) / self.sizes

    @property
    def _starts(self) -> Ints:
        return self.sizes.cumsum() - self.sizes

    def chances(self, log_odds: Floats) -> Floats:
        """From the log-odds of each question, on the last axis, to the chance of each bin."""
        return np.exp(log_expit(log_odds) @ (self.paths > 0).T + log_expit(-log_odds) @ (self.paths < 0).T)

    def draw(self, rng: Generator, chosen: Ints) -> Floats:
        """One of each chosen bin's real outcomes, which keeps their rounding and their smaller spikes."""
        return self.values[self._starts[chosen] + rng.integers(self.sizes[chosen])]


def point_masses(y: Floats) -> Floats:
    """Values that a good share of the rows hold exactly, the commonest first."""
    values, counts = np.unique(y, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return values[order][counts[order] >= max(POINT_MASS_SHARE * len(y), 5)]


def bin_outcomes(y: Floats) -> Bins:
    """Set the point masses apart, then halve the bin that hides most, so that long tails get bins of their own."""
    members = [np.arange(len(y))]
    paths = np.zeros((MOST_BINS, MOST_BINS - 1), np.int8)

    def ask(old: int, yes: Bools) -> None:
        new = len(members)
        paths[new] = paths[old]
        paths[[old, new], new - 1] = -1, 1
        members.append(members[old][yes])
        members[old] = members[old][~yes]

    for value in point_masses(y):
        if not (at_value := y[members[0]] == value).all():
            ask(0, at_value)
    while len(members) < MOST_BINS:
        hidden = [len(rows) * y[rows].std() if _can_halve(y[rows], len(y)) else 0 for rows in members]
        if not max(hidden):
            break
        widest = int(np.argmax(hidden))
        ask(widest, _upper_half(y[members[widest]]))

    paths = paths[: len(members), : len(members) - 1]
    sizes, order = np.array([len(rows) for rows in members]), np.concatenate(members)
    return Bins(paths, y[order], sizes, paths.repeat(sizes, axis=0)[order.argsort()])


def _can_halve(values: Floats, rows: int) -> bool:
    return len(values) >= min(FEWEST_ROWS_TO_HALVE, rows / 4) and bool(values.min() < values.max())


def _upper_half(values: Floats) -> Bools:
    """Equal values stay together."""
    middle = np.median(values)
    return min(values > middle, values >= middle, key=lambda upper: abs(upper.mean() - 0.5))
