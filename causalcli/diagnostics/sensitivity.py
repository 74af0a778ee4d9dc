"""Two ways to doubt an average effect: an unmeasured confounder, and a placebo treatment."""

import math
from dataclasses import replace

import numpy as np

from causalcli.arrays import weighted_mean
from causalcli.designs.unconfounded import Unconfounded
from causalcli.inference.estimands import FEWEST_ROWS, average_effect
from causalcli.study.data import Study


def robustness(design: Unconfounded, level: int) -> tuple[float, float]:
    """The strengths that would erase the average effect, and that would stretch its interval to zero.

    A confounder of strength r explains that share of what the covariates leave unexplained, of the outcome and of
    the inverse propensity weights alike. It can move the effect by scale * r / sqrt(1 - r), the bound of
    Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis.
    """
    study, effect = design.study, average_effect(design, level)
    compared = (study.level == level) | (study.level == 0)
    noise = weighted_mean(design.residual**2, study.weight * compared)
    scale = math.sqrt(noise * weighted_mean((compared * design.inverse) ** 2, study.weight))
    clearance = float(np.max([effect.lower, -effect.upper, 0]))
    return _strength(abs(effect.value), scale), _strength(clearance, scale)


def placebo_study(design: Unconfounded, seed: int) -> Study:
    """The study with levels drawn afresh from the propensities: as confounded as the real ones, but with no effect."""
    study = design.study
    random = np.random.default_rng([seed, *b"placebo"])  # Not the stream that may have simulated the data.
    unit = np.arange(len(study)) if study.cluster is None else study.cluster
    luck = random.random(unit.max() + 1)[unit]
    level = (luck[:, None] >= design.propensity[:, :-1].cumsum(axis=1)).sum(axis=1)
    if np.bincount(level, minlength=study.n_levels).min() < FEWEST_ROWS:
        level = random.permutation(study.level)
    return replace(study, level=level.astype(study.level.dtype))


def _strength(bias: float, scale: float) -> float:
    return 2 * bias / (bias + math.hypot(bias, 2 * scale)) if bias else 0.0
