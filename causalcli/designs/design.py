"""What every design provides. Estimates, calibration, rankings and policy values know a design only by this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from causalcli.arrays import Bools, Floats, Ints
from causalcli.study.data import Study

Contrast = Mapping[int, Floats | float]
"""A coefficient for each of some levels, for all rows or for each. An effect is {level: 1, 0: -1}."""


@dataclass(frozen=True)
class Score:
    """Out-of-fold values for each row. The estimate is the ratio of their weighted means."""

    numerator: Floats
    denominator: Floats | float = 1.0
    bias_bound: float = 0.0
    """A 95% bound on the error of extrapolating, which the values cannot show."""


@dataclass(frozen=True)
class Signal:
    """Pseudo-outcomes whose mean, given the covariates, is one level's effect."""

    values: Floats
    weight: Floats
    """The sampling weight times the precision of the value; zero where the row says nothing of this effect."""


class Design(Protocol):
    @property
    def study(self) -> Study: ...

    @property
    def unsupported(self) -> Bools:
        """(rows, levels): where the outcome at that level can only be extrapolated."""

    def take(self, rows: Ints) -> Self: ...

    def score(self, contrast: Contrast) -> Score:
        """For the mean, over rows, of this combination of the outcomes that a row would have at each level."""

    def signal(self, level: int) -> Signal: ...

    def partialled_out(self) -> tuple[Floats, Floats]:
        """For the R-loss: what the covariates leave unexplained of the outcome, and of each level's indicator."""


def effect_of(level: int, emphasis: Floats | float = 1.0) -> Contrast:
    return {level: emphasis, 0: -emphasis}


def pseudo_outcomes(design: Design) -> Floats:
    """The signals' values, as (rows, levels - 1)."""
    return np.array([design.signal(level).values for level in range(1, design.study.n_levels)]).T
