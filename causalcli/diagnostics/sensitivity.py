"""What a hidden confounder could do to an average effect.

One that explains the share a of what the covariates leave unexplained of the outcome, and b of the inverse propensity
weights, can move it by scale * sqrt(a * b / (1 - b)): the bound of Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from causalcli.arrays import Floats, weighted_mean
from causalcli.inference.estimands import Comparison
from causalcli.inference.estimate import Estimate, estimate


@dataclass(frozen=True)
class Bounds:
    """On the effect, under a hidden confounder of a given strength. They are NaN if it has none."""

    outcome_share: float
    treatment_share: float
    low: float = math.nan
    high: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    """`lower` and `upper` add the sampling error to `low` and `high`."""


def robustness(comparison: Comparison) -> tuple[float, float]:
    """The equal shares that would erase the effect, and that would stretch its interval to zero."""
    effect, scale = comparison.effect, math.sqrt(math.prod(_variances(comparison)))
    clearance = float(np.max([effect.lower, -effect.upper, 0]))
    value, interval = (2 * b / (b + math.hypot(b, 2 * scale)) if b else 0.0 for b in (abs(effect.value), clearance))
    return value, interval


def bounds(comparison: Comparison, outcome_share: float, treatment_share: float) -> Bounds:
    if not treatment_share < 1:
        return Bounds(outcome_share, treatment_share)
    study = comparison.design.study
    (noise, spread), (by_noise, by_spread) = _variances(comparison), _variance_scores(comparison)
    scale = (noise * by_spread + spread * by_noise) / (2 * math.sqrt(noise * spread) or 1.0)
    bias = scale * math.sqrt(outcome_share * treatment_share / (1 - treatment_share))
    score = comparison.score().linearised(study.weight)
    low, high = (estimate(replace(score, numerator=score.numerator + side * bias), study) for side in (-1, 1))
    return Bounds(outcome_share, treatment_share, low.value, high.value, low.lower, high.upper)


def strength(adjusted: Comparison, unadjusted: Comparison) -> tuple[float, float]:
    """The shares of a confounder that adds as much as the covariates that only the first of these adjusts for."""
    (noise, spread), (more_noise, less_spread) = _variances(adjusted), _variances(unadjusted)
    outcome, treatment = np.clip([more_noise / (noise or 1e-300) - 1, spread / less_spread - 1], 0, 1).tolist()
    return outcome, treatment


def e_values(ratio: Estimate) -> tuple[float, float]:
    """VanderWeele and Ding's, for a ratio above zero and for the end of its interval that is nearest to 1."""
    nearest = min(max(ratio.lower, 1), ratio.upper)
    value, interval = (r + math.sqrt(r * (r - 1)) for r in (max(each, 1 / each) for each in (ratio.value, nearest)))
    return value, interval


def _variances(comparison: Comparison) -> tuple[float, float]:
    """Of the residuals and of the weights."""
    noise, spread = (weighted_mean(each, comparison.design.study.weight) for each in _variance_scores(comparison))
    return noise, spread


def _variance_scores(comparison: Comparison) -> tuple[Floats, Floats]:
    design, study, balancing = comparison.design, comparison.design.study, comparison.balancing
    compared = study.observed & np.isin(study.level, list(balancing))
    noise = weighted_mean(design.residual**2, study.weight * compared)
    by_noise = noise + compared * (design.residual**2 - noise) / weighted_mean(compared, study.weight)
    size = weighted_mean(np.broadcast_to(comparison.counted, len(study)), study.weight)
    squares = np.sum([(study.level == level) * weight**2 for level, weight in balancing.items()], axis=0)
    # This form is not moved by small errors in the propensity. Large ones can turn it negative.
    debiased = 2 * comparison.counted * sum(balancing.values()) - squares
    return by_noise, (debiased if study.weight @ debiased > 0 else squares) / size**2
