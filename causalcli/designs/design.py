"""What every design provides. Estimates, calibration, rankings and policy values know a design only by this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, weighted_mean
from causalcli.study.data import Study

Contrast = Mapping[int, Floats | float]
"""A coefficient for each of some levels, for all rows or for each. An effect is {level: 1, 0: -1}."""


@dataclass(frozen=True)
class Events:
    """Of an outcome that mostly has one value. How much it varies depends on how many rows depart from that."""

    usual: float
    size: float
    """The mean departure."""
    weight: float
    """Of a person with an event, relative to the average person."""

    @classmethod
    def of(cls, study: Study) -> Events | None:
        study = study.complete()
        usual = 0.0 if study.binary else float(np.median(study.y))
        event = study.y != usual
        if not event.any() or (not study.binary and event.mean() > 0.5):
            return cls(0.0, 1.0, 1.0) if study.binary else None
        count = study.people_per_row
        weight = study.weight[event].sum() / count[event].sum() / (study.weight.sum() / count.sum())
        return cls(usual, weighted_mean(study.y[event] - usual, study.weight[event]), float(weight))


@dataclass(frozen=True)
class Score:
    """Out-of-fold values for each row. The estimate is the ratio of their weighted means."""

    numerator: Floats
    denominator: Floats | float = 1.0
    bias_bound: float = 0.0
    """A 95% bound on the error of extrapolating, which the values cannot show."""
    riesz: Floats | None = None
    """How far one more unit of a row's outcome moves its numerator."""
    events: Events | None = None
    divisor: tuple[Score, Study] | None = None
    """The denominator's own score and the study of its outcome, where it may be too near zero for the delta method."""

    def linearised(self, weight: Floats) -> Score:
        """Without a denominator, and with the same estimate and error: the delta method."""
        if not isinstance(self.denominator, np.ndarray):
            return self
        size = weighted_mean(self.denominator, weight)
        ratio = weighted_mean(self.numerator, weight) / size
        values = ratio + (self.numerator - ratio * self.denominator) / size
        riesz = None if self.riesz is None else self.riesz / size
        return Score(values, 1.0, self.bias_bound / abs(size), riesz, self.events)


@dataclass(frozen=True)
class Signal:
    """Pseudo-outcomes whose mean, given the covariates, is one level's effect."""

    values: Floats
    weight: Floats
    """The sampling weight times the precision of the value; zero where the row says nothing of this effect."""
    variance: Floats
    """Of each value, as modelled from rows with a like prognosis."""


class Design(Protocol):
    @property
    def study(self) -> Study: ...

    @property
    def propensity(self) -> Floats:
        """(rows, levels): the chance of being assigned each."""

    @property
    def inverse(self) -> Floats:
        """Each row's weight among those of its level, by which they stand for everybody."""

    @property
    def residual(self) -> Floats: ...

    @property
    def cutoffs(self) -> Floats:
        """Per level, the propensity under which a new row is unsupported."""

    @property
    def unsupported(self) -> Bools:
        """(rows, levels): where the outcome at that level can only be extrapolated."""

    @property
    def counted(self) -> Floats | float:
        """How much each row counts in an average effect: the denominator of its score."""

    def take(self, rows: Ints) -> Self: ...

    def score(self, contrast: Contrast, balancing: Contrast | None = None) -> Score:
        """For the mean, over rows, of this combination of the outcomes that a row would have at each level.

        `balancing` has the weight of a row's residual, were it given each level. It is needed where the coefficients
        depend on the level given; otherwise it is the coefficient over the propensity.
        """

    def as_given(self) -> Score:
        """For the mean outcome under the levels that were given."""

    def signal(self, level: int, winsorised: bool = False) -> Signal:
        """`winsorised` is for tests: it may shift the mean, but leaves a constant effect constant."""

    def partialled_out(self) -> tuple[Floats, Floats]:
        """For the R-loss: what the covariates leave unexplained of the outcome, and of each level's indicator."""


def effect_of(level: int, emphasis: Floats | float = 1.0) -> Contrast:
    return {level: emphasis, 0: -emphasis}


def pseudo_outcomes(design: Design) -> Floats:
    """The signals' values, as (rows, levels - 1)."""
    return np.array([design.signal(level).values for level in range(1, design.study.n_levels)]).T


def unsupported_share(design: Design) -> float:
    """Of rows, at any level."""
    return weighted_mean(np.logical_or.reduce(design.unsupported, axis=1), design.study.weight)
