"""The weighted mean and its error. Every estimate is a ratio of such means, and gets its error here."""

import math
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any

import numpy as np
lazy from scipy.optimize import brentq
lazy from scipy.special import stdtr, stdtrit

from causalcli.arrays import Floats, Ints, centred, effective_rows, weighted_mean
from causalcli.designs.design import Events, Score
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
    bias_bound: float | None = None
    """The allowance for extrapolation, where there is one. The interval includes it, and `se` does not."""

    @classmethod
    def around(cls, value: float, se: float, freedom: float = math.inf) -> Estimate:
        reach = se * _critical(freedom)
        return cls(value, se, value - reach, value + reach, freedom)

    def figures(self, name: str) -> dict[str, Any]:
        """For a result that holds them as plain numbers, with the value under `name`."""
        return {
            name: self.value,
            "se": self.se,
            "lower": self.lower,
            "upper": self.upper,
            "bias_bound": self.bias_bound,
        }

    def allowing_for(self, bias_bound: float) -> Estimate:
        if not bias_bound:
            return self
        down, up = (math.hypot(end - self.value, bias_bound) for end in (self.lower, self.upper))
        return replace(self, lower=self.value - down, upper=self.value + up, bias_bound=bias_bound)

    def within(self, ceiling: float | None) -> Estimate:
        """For a mean that must lie from 0 to this."""
        if ceiling is None:
            return self
        value, lower, upper = np.clip([self.value, self.lower, self.upper], 0, ceiling).tolist()
        return replace(self, value=value, lower=lower, upper=upper)

    def times(self, factor: float) -> Estimate:
        """For a factor above zero."""
        value, se, lower, upper = (factor * each for each in (self.value, self.se, self.lower, self.upper))
        return Estimate(value, se, lower, upper, self.freedom, self.bias_bound and factor * self.bias_bound)

    def among(self, count: int) -> Estimate:
        """With an interval that holds together with those of so many estimates in all (Šidák)."""
        stretch = _critical(self.freedom, 0.95 ** (1 / count)) / _critical(self.freedom)
        lower, upper = (self.value + stretch * (end - self.value) for end in (self.lower, self.upper))
        return replace(self, lower=lower, upper=upper)

    @property
    def p_above_zero(self) -> float:
        """The one-sided p-value against a true value of zero or less. It agrees with the interval."""
        error = (self.value - self.lower) / _critical(self.freedom)
        if not error > 0:
            return 0.0 if error == 0 and self.value > 0 else 1.0
        if self.freedom > NORMAL_FREEDOM:
            return NormalDist().cdf(-self.value / error)
        return float(stdtr(self.freedom, -self.value / error))

    @property
    def p_two_sided(self) -> float:
        return min(2 * (self.negated if self.value < 0 else self).p_above_zero, 1.0)

    @property
    def excludes_zero(self) -> bool:
        return self.lower > 0 or self.upper < 0

    @property
    def negated(self) -> Estimate:
        return replace(self, value=-self.value, lower=-self.upper, upper=-self.lower)


UNKNOWN = Estimate(math.nan, math.nan, math.nan, math.nan)


def estimate(score: Score, study: Study, weight: Floats | None = None) -> Estimate:
    """`weight` takes the place of the study's sampling weights."""
    weight = study.weight if weight is None else weight
    if score.divisor:
        top = estimate(replace(score, denominator=1.0, divisor=None), study, weight)
        bottom = estimate(*score.divisor, weight)
        ratio = ratio_of(top, bottom, correlation_of(score.numerator, score.divisor[0].numerator, study))
        return ratio or replace(UNKNOWN, lower=-math.inf, upper=math.inf)
    denominator, score = score.denominator, score.linearised(weight)
    values = score.numerator
    if isinstance(denominator, np.ndarray):
        values = _allowing_for_leverage(values, weight, denominator / study.people_per_row / (weight @ denominator))
    found = average(values, weight, study.cluster, study.count)
    if score.events and score.riesz is not None and found.se >= 0:
        found = _score_interval(found, score.numerator, score.riesz, score.events, study)
    return found.allowing_for(score.bias_bound)


def average(values: Floats, weight: Floats, cluster: Ints | None = None, count: Floats | None = None) -> Estimate:
    """The weighted mean, with the cluster-robust error of Bell and McCaffrey (CR2). Clusters are codes from 0."""
    if not weight.any():
        return UNKNOWN
    share = weight / weight.sum(dtype=np.float64)
    mean = float(share @ values)
    pull = share * (values - mean)
    if cluster is not None:
        share, pull, count = np.bincount(cluster, share), np.bincount(cluster, pull), None
    count = np.ones(len(share)) if count is None else count
    share, pull, units = share / count, pull / count, int(count @ (share > 0))
    if units < 2 or share.max() >= 1:
        return replace(UNKNOWN, value=mean)
    parts = pull**2 / (1 - share)
    variance = float(count @ parts)
    if not variance > 0:
        return Estimate.around(mean, variance)
    return Estimate.around(mean, math.sqrt(variance), _freedom(float(count @ (parts / variance) ** 2), units))


def correlation_of(first: Floats, second: Floats, study: Study) -> float:
    """Between the errors of their weighted means."""
    one, other = (by_unit(centred(each, study.weight, None), study) for each in (first, second))
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1.0))


def by_unit(values: Floats, study: Study) -> Floats:
    """Independent parts of the weighted sum of values with a mean of zero. Their squares add up to its variance."""
    pull = study.weight * values
    if study.cluster is None:
        return pull / np.sqrt(study.people_per_row)
    return np.bincount(study.cluster, pull).astype(float)


def ratio_of(top: Estimate, bottom: Estimate, correlation: float) -> Estimate | None:
    """None where the bottom's interval reaches zero.

    The interval is Fieller's: the ratios r for which top - r * bottom may be zero. Each side's error is read from the
    interval that it has (Donner and Zou), so rare events and extrapolation are allowed for as they are there.
    """
    if bottom.upper < 0:
        top, bottom = top.negated, bottom.negated
    if not (bottom.lower > 0 and top.se >= 0):
        return None
    ratio = top.value / bottom.value
    se = math.sqrt(max(top.se**2 + (ratio * bottom.se) ** 2 - 2 * correlation * ratio * top.se * bottom.se, 0))
    for each in (top, bottom):  # Errors of extrapolation are not shared.
        correlation *= each.se / (math.hypot(each.se, (each.bias_bound or 0) / 2) or 1.0)

    def end(top_end: float, side: int) -> float:
        def slack(r: float) -> float:
            own, other = abs(top_end - top.value), abs((bottom.upper if r * side < 0 else bottom.lower) - bottom.value)
            variance = own**2 + (r * other) ** 2 - 2 * correlation * own * r * other
            return math.sqrt(max(variance, 0)) - side * (r * bottom.value - top.value)

        far = ratio + side * (top.upper - top.lower + abs(ratio) * (bottom.upper - bottom.lower)) / bottom.lower
        return brentq(slack, ratio, far) if slack(far) < 0 < slack(ratio) else ratio

    return Estimate(ratio, se / bottom.value, end(top.lower, -1), end(top.upper, 1))


def _allowing_for_leverage(values: Floats, weight: Floats, share: Floats) -> Floats:
    """A row that carries much of a ratio draws the ratio to itself, and hides its own error. The mean is unchanged."""
    mean = weighted_mean(values, weight)
    return mean + centred((values - mean) / np.sqrt(1 - (weight * share).clip(0, 0.999)), weight, None)


def _score_interval(plain: Estimate, values: Floats, riesz: Floats, events: Events, study: Study) -> Estimate:
    """Where events are few, their variance is no guide to what it would be at the interval's ends.

    Wilson's interval uses the variance at each end instead. It is worked out for the rows that raise the estimate and
    for those that lower it, and the two are joined as Newcombe does.
    """
    count = study.people_per_row
    squares = (study.weight * (values - plain.value)) ** 2 / count
    variances = plain.se**2 * squares / (squares.sum() or 1.0)
    # How many clusters the weights make count. The residuals would say that it is only those with events.
    expected: np.ndarray = (study.weight * riesz) ** 2 / count
    expected = expected if study.cluster is None else np.bincount(study.cluster, expected)
    z = _critical(math.inf if study.cluster is None else max(effective_rows(expected.astype(float)) - 1, 1))
    down = up = z**2 * float(variances @ (riesz == 0))
    floored = down / z**2
    for side in (riesz > 0, riesz < 0):
        if side.any():
            weight, variance = (study.weight * riesz)[side], float(variances[side].sum())
            step = events.size * events.weight * weighted_mean(riesz[side], weight) / study.people
            lean = z**2 / 2 * step * (1 - 2 * weighted_mean(study.y[side] != events.usual, weight))
            reach = math.sqrt(z**2 * variance + lean**2)
            down, up, floored = down + (reach - lean) ** 2, up + (reach + lean) ** 2, floored + max(variance, step**2)
    down, up = math.sqrt(down), math.sqrt(up)
    if not study.binary:  # The sizes of the events vary too, and the largest may carry the variance.
        down, up = (max(reach, plain.upper - plain.value) for reach in (down, up))
    return replace(plain, se=math.sqrt(floored), lower=plain.value - down, upper=plain.value + up)


def _freedom(concentration: float, units: int) -> float:
    """Satterthwaite's degrees of freedom, which are few when a few rows or clusters make up most of the variance."""
    unevenness = concentration - 1 / units
    return float(min(units - 1, 2 / unevenness) if unevenness > 0 else units - 1)


def _critical(freedom: float, confidence: float = 0.95) -> float:
    if freedom > NORMAL_FREEDOM:
        return NormalDist().inv_cdf((1 + confidence) / 2)
    return float(stdtrit(freedom, (1 + confidence) / 2))
