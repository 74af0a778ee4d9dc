"""Two ways to doubt an average effect: an unmeasured confounder, and a placebo treatment."""

import math
from dataclasses import replace

import numpy as np

from causalcli.arrays import weighted_mean
from causalcli.designs import design_of
from causalcli.designs.design import Design
from causalcli.inference.calibration import FALSE_POSITIVE_RATE
from causalcli.inference.estimands import FEWEST_ROWS, average_effect, average_effects
from causalcli.inference.estimate import Estimate
from causalcli.notices import Notice
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions
from causalcli.study.structure.associations import within_share
from causalcli.study.structure.dependence import ONE_LEVEL


def robustness(design: Design, level: int) -> tuple[float, float]:
    """The strengths that would erase the average effect, and that would stretch its interval to zero.

    A confounder of strength r explains that share of what the covariates leave unexplained, of the outcome and of
    the inverse propensity weights alike. It can move the effect by scale * r / sqrt(1 - r), the bound of
    Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis.
    """
    study, effect = design.study, average_effect(design, level)
    compared = (study.level == level) | (study.level == 0)
    noise = weighted_mean(design.residual**2, study.weight * compared * study.observed)
    scale = math.sqrt(noise * weighted_mean((compared * design.inverse) ** 2, study.weight))
    clearance = float(np.max([effect.lower, -effect.upper, 0]))
    return _strength(abs(effect.value), scale), _strength(clearance, scale)


def placebo_effects(design: Design, seed: int) -> tuple[list[Estimate], list[Notice]]:
    """The effects of levels drawn from the fitted propensities, which have none. What those miss, this cannot see."""
    study = design.study
    random = np.random.default_rng([seed, *b"placebo"])  # Not the stream that may have simulated the data.
    unit = study.unit if within_share(study.unit, study.level) <= ONE_LEVEL else np.arange(len(study))
    luck = random.random(unit.max() + 1)[unit]
    level = (luck[:, None] >= design.propensity[:, :-1].cumsum(axis=1)).sum(axis=1)
    if np.bincount(level, minlength=study.n_levels).min() < FEWEST_ROWS:
        level = random.permutation(study.level)
    # All of a row's people get one level, so their count is now only a weight.
    placebo = replace(study, level=level.astype(study.level.dtype), count=None, part=None)
    effects = average_effects(design_of(Task(placebo, LearnOptions(seed=seed))))
    passed = min(each.p_two_sided for each in effects) * len(effects) >= FALSE_POSITIVE_RATE
    message = (
        "A made-up treatment shows an effect. That happens by chance in one run of twenty: if another --seed"
        " shows it too, even the confounding that was found is not removed, and the effects are biased."
    )
    return effects, [] if passed else [Notice("placebo-effect", message)]


def _strength(bias: float, scale: float) -> float:
    return 2 * bias / (bias + math.hypot(bias, 2 * scale)) if bias else 0.0
