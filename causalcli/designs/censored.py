"""Censored times. Each becomes a pseudo-outcome with the right mean, and the study is then like any other.

Follow a row step by step, and add up the surprises in its expected outcome, each weighted by the inverse chance of
still being followed. The mean is right if the hazard of either the event or of censoring is (Rubin and van der Laan).
"""

from dataclasses import replace

import numpy as np

from causalcli.arrays import Floats, Ints, weighted_mean
from causalcli.designs.design import Design
from causalcli.designs.unconfounded import Unconfounded
from causalcli.nuisance.hazards import Hazards, Steps, fit_hazards
from causalcli.nuisance.propensity import least_chance
from causalcli.study.data import Study

CURVE_TIMES = 20


def with_pseudo_outcomes(study: Study, seed: int) -> tuple[Study, float]:
    """Also the share of rows that had next to no chance of being followed to the horizon without the event."""
    assert study.horizon is not None
    timed, observed = study.complete(), np.flatnonzero(study.observed)
    steps = Steps.of(timed)
    events, censoring = fit_hazards(timed, steps, seed)
    followed, floor = censoring.surviving, least_chance(study)
    inverse = 1 / np.maximum(followed, floor)
    # What a row would count if its event came at each step, or after the last.
    values = [np.append(steps.times, study.horizon)]
    values += [np.append(steps.times > time, 1.0) for time in curve_times(study.horizon)]
    own = [timed.y, *(each[steps.step] for each in values[1:])]
    pseudo = np.full((len(study), len(values)), np.nan)
    for column, (value, exact) in enumerate(zip(values, own, strict=True)):
        pseudo[observed, column] = _pseudo(value, exact, steps, events, censoring.stratum, inverse)
    unreached = (followed[censoring.stratum, -1] < floor) * events.surviving[events.stratum, -1]
    study = replace(study, y=pseudo[:, 0].copy(), survival=pseudo[:, 1:].astype(np.float32))
    return study, weighted_mean(unreached, timed.weight)


def curve_times(horizon: float) -> Floats:
    return np.linspace(0, horizon, CURVE_TIMES + 1)[1:]


def _pseudo(value: Floats, exact: Floats, steps: Steps, events: Hazards, stratum: Ints, inverse: Floats) -> Floats:
    """`stratum` and `inverse` are of censoring."""
    ending = events.surviving * np.pad(events.rates, ((0, 0), (0, 1)), constant_values=1)
    # The expected value for a row that has reached each step.
    expected = np.cumsum((ending * value)[:, ::-1], axis=1)[:, ::-1] / events.surviving.clip(1e-300)
    pairs, pair = np.unique(events.stratum * len(inverse) + stratum, return_inverse=True)
    expected, inverse = expected[pairs // len(inverse)], inverse[pairs % len(inverse)]
    before = np.cumsum(np.column_stack([expected[:, 0], inverse[:, :-1] * np.diff(expected, axis=1)]), axis=1)
    step = steps.step
    last = np.where(steps.censored, expected[pair, np.minimum(step + 1, len(steps.times))], exact)
    return before[pair, step] + inverse[pair, step] * (last - expected[pair, step])


def survival_design(design: Design, time: int = -1) -> Design:
    """For having no event by one of the curve's times. Its outcome model is a cubic in that of the mean time."""
    assert isinstance(design, Unconfounded) and design.study.survival is not None
    study = design.study.with_outcome(design.study.survival[:, time].astype(float))
    means = np.empty_like(design.means)
    for level, prognosis in enumerate(design.means.T):
        rows = np.flatnonzero((study.level == level) & study.observed)
        terms = np.vander((prognosis - prognosis.mean()) / (prognosis.std() or 1.0), min(1 + len(rows) // 50, 4))
        root = np.sqrt(study.weight[rows])
        means[:, level] = (terms @ np.linalg.lstsq(terms[rows] * root[:, None], study.y[rows] * root)[0]).clip(0, 1)
    return design.with_outcome(study, means)
