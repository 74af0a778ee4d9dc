"""The weighted mean and its error. Every estimate is a ratio of such means, and gets its error here."""

import math
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from causalcli.arrays import Floats, Ints, weighted_mean
from causalcli.designs.design import Score
from causalcli.study.data import Study

# Beyond this, Student's t is the normal distribution to three digits, and scipy need not be loaded.
NORMAL_FREEDOM = 500


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. What the rows cannot tell is NaN."""

    value: float
    se: float
    lower: float
    upper: float
    freedom: float = field(default=math.inf, metadata={"json": False})

    @classmethod
    def around(cls, value: float, se: float, freedom: float = math.inf) -> "Estimate":
        reach = se * _critical(freedom)
        return cls(value, se, value - reach, value + reach, freedom)

    def figures(self, name: str) -> dict[str, Any]:
        """For a result that holds them as plain numbers, with the value under `name`."""
        return {name: self.value, "se": self.se, "lower": self.lower, "upper": self.upper}

    def widened(self, error: float) -> "Estimate":
        """With a further, independent standard error."""
        reach = math.hypot(self.upper - self.value, error * _critical(math.inf))
        return replace(self, se=math.hypot(self.se, error), lower=self.value - reach, upper=self.value + reach)

    @property
    def p_above_zero(self) -> float:
        """The one-sided p-value against a true value of zero or less."""
        if not self.se > 0:
            return 0.0 if self.se == 0 and self.value > 0 else 1.0
        if self.freedom > NORMAL_FREEDOM:
            return NormalDist().cdf(-self.value / self.se)
        from scipy.special import stdtr

        return float(stdtr(self.freedom, -self.value / self.se))

    @property
    def p_two_sided(self) -> float:
        return min(2 * replace(self, value=abs(self.value)).p_above_zero, 1.0)


UNKNOWN = Estimate(math.nan, math.nan, math.nan, math.nan)


def estimate(score: Score, study: Study, weight: Floats | None = None) -> Estimate:
    """`weight` takes the place of the study's sampling weights."""
    weight = study.weight if weight is None else weight
    values = score.numerator
    if isinstance(score.denominator, np.ndarray):  # The delta method.
        size = weighted_mean(score.denominator, weight)
        ratio = weighted_mean(values, weight) / size
        values = ratio + (values - ratio * score.denominator) / size
    return average(values, weight, study.cluster).widened(score.bias_bound / 2)


def average(values: Floats, weight: Floats, cluster: Ints | None = None) -> Estimate:
    """The weighted mean, with the cluster-robust error of Bell and McCaffrey (CR2). Clusters are codes from 0."""
    if not weight.any():
        return UNKNOWN
    share = weight / weight.sum(dtype=np.float64)
    mean = float(share @ values)
    pull = share * (values - mean)
    if cluster is not None:
        share, pull = np.bincount(cluster, share), np.bincount(cluster, pull)
    units = int(np.count_nonzero(share))
    if units < 2 or share.max() >= 1:
        return replace(UNKNOWN, value=mean)
    parts = pull**2 / (1 - share)
    variance = float(parts.sum())
    if not variance > 0:
        return Estimate.around(mean, variance)
    return Estimate.around(mean, math.sqrt(variance), _freedom(parts / variance, units))


def _freedom(parts: Floats, units: int) -> float:
    """Satterthwaite's degrees of freedom, which are few when a few rows or clusters make up most of the variance."""
    unevenness = float(parts @ parts) - 1 / units
    return float(min(units - 1, 2 / unevenness) if unevenness > 0 else units - 1)


def _critical(freedom: float) -> float:
    if freedom > NORMAL_FREEDOM:
        return NormalDist().inv_cdf(0.975)
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))
