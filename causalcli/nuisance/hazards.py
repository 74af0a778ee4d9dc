"""The hazards of the event and of censoring, given the covariates and the level.

A regression gives each row a risk score. Within a level, rows of like risk then share a Kaplan-Meier curve, so hazards
need be neither proportional nor smooth in time.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli import workers
from causalcli.arrays import Bools, Floats, Ints, centred_ranks
from causalcli.nuisance.crossfit import CrossFitted
from causalcli.nuisance.propensity import convex_weights
from causalcli.nuisance.task import Target, Task
from causalcli.options import LearnOptions
from causalcli.predictors.linear import MAX_TERMS
from causalcli.predictors.matrix import design_matrix
from causalcli.regressors.contract import LevelInput
from causalcli.study.data import Study

MOST_STEPS = 1000
STRATUM_ROWS, MOST_STRATA = 60, 20
PRIOR_ROWS = 3.0
"""Made-up rows with the level's hazard, scaled to the stratum's risk. They carry a stratum whose own have run out."""


@dataclass(frozen=True)
class Steps:
    """The times at which rows leave before the horizon. At a tie, the event comes before the censoring."""

    times: Floats
    step: Ints
    """Each row's. One that reaches the horizon without the event has a step past the last."""
    event: Bools
    censored: Bools

    @classmethod
    def of(cls, study: Study) -> Steps:
        assert study.event is not None and study.horizon is not None
        leaves = study.event | (study.y < study.horizon)
        ends = np.unique(study.y[leaves])
        if len(ends) > MOST_STEPS:
            ends = np.unique(np.quantile(study.y[leaves], np.arange(1, MOST_STEPS + 1) / MOST_STEPS, method="higher"))
        step = np.where(leaves, np.searchsorted(ends, study.y), len(ends))
        times = np.bincount(step[leaves], study.y[leaves]) / np.bincount(step[leaves])
        return cls(times.clip(np.append(0, ends[:-1]), ends), step, study.event, leaves & ~study.event)


@dataclass(frozen=True)
class Hazards:
    stratum: Ints
    rates: Floats
    """(strata, steps)"""

    @cached_property
    def surviving(self) -> Floats:
        """(strata, steps + 1): the chance of reaching each step, and of passing the last."""
        return np.cumprod(np.pad(1 - self.rates, ((0, 0), (1, 0)), constant_values=1), axis=1, dtype=float)


def fit_hazards(study: Study, steps: Steps, seed: int) -> tuple[Hazards, Hazards]:
    """Of the event and of censoring. A row that has the event is not at risk of censoring at that step."""
    task = Task(replace(study.with_outcome(study.y), groupings=()), LearnOptions(seed=seed))
    reached = np.minimum(steps.step + 1, len(steps.times))
    kinds = [(steps.event, reached), (steps.censored, reached - steps.event)]
    events, censoring = workers.share(lambda kind: _hazards(task, *kind, len(steps.times)), kinds)
    return events, censoring


def _hazards(task: Task, ends: Bools, exposed: Ints, count: int) -> Hazards:
    """`exposed` is the number of steps at which each row was at risk. If it `ends`, it does so at the last of them."""
    study = task.study
    weight = study.weight * study.people / len(study)

    def sums(group: Ints) -> tuple[Floats, Floats]:
        shape = (group.max() + 1, count + 1)
        ended, left = (
            np.bincount(group * shape[1] + exposed, w, shape[0] * shape[1]).reshape(shape)
            for w in (weight * ends, weight)
        )
        return ended[:, 1:].astype(float), np.cumsum(left[:, ::-1], axis=1)[:, ::-1][:, 1:].astype(float)

    ended, at_risk = sums(study.level.astype(int))
    plain = ended / at_risk.clip(1e-300)
    due = np.pad(np.cumsum(plain, axis=1), ((0, 0), (1, 0)))[study.level, exposed]
    stratum, level = _strata(study, _risk(task, ends, due))
    ended, at_risk = sums(stratum)
    risk = (ended.sum(axis=1) + 1) / ((at_risk * plain[level]).sum(axis=1) + 1)
    prior = 1 - (1 - plain[level].clip(max=1)) ** risk[:, None]
    return Hazards(stratum, ((ended + PRIOR_ROWS * prior) / (at_risk + PRIOR_ROWS)).clip(max=1 - 1e-9))


def _risk(task: Task, ends: Bools, due: Floats) -> Floats:
    """Out of fold: a blend of regressions of the martingale residuals, the endings less those that were due."""
    study, residual = task.study, ends - due
    if not ends.any() or not np.ptp(residual):
        return np.zeros(len(study))
    linear = design_matrix(study.x[:1000], study.categories).width * study.n_levels < MAX_TERMS / 4
    target = Target(residual, kind="outcome", levels=LevelInput.of(study))

    def fit(base: str) -> CrossFitted:
        return task.using(replace(task.options, base=base)).regress("hazard", [target])

    each = np.column_stack([study.at_own(own.values) for own in workers.share(fit, ["lightgbm", *["linear"] * linear])])
    return each @ convex_weights((each - residual[:, None]) * np.sqrt(study.weight)[:, None])


def _strata(study: Study, risk: Floats) -> tuple[Ints, Ints]:
    """Each row's, and the level of each."""
    counts = np.clip(study.tally() // STRATUM_ROWS, 1, MOST_STRATA)
    stratum = np.zeros(len(study), int)
    for level, (first, count) in enumerate(zip(np.cumsum(counts) - counts, counts, strict=True)):
        rows = study.level == level
        share_below = centred_ranks(risk[rows], study.weight[rows]) + 0.5
        stratum[rows] = first + (share_below * count).astype(int).clip(0, count - 1)
    return stratum, np.repeat(np.arange(study.n_levels), counts)[: stratum.max() + 1]
