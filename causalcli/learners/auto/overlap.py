"""Where a level is almost never given. There the baseline's shape and the effect's cannot be told apart."""

from dataclasses import replace

import numpy as np

from causalcli.arrays import Bools, Floats, contrasts
from causalcli.learners.auto.blend.candidates import Candidate, Part, blended, candidate_of
from causalcli.learners.auto.plan import carry_out
from causalcli.learners.auto.ridges import DIRECTIONS, projection_of
from causalcli.learners.auto.sample import FITTING_ROWS, TUNING_ROWS, Sample
from causalcli.learners.auto.sampler import terms_along
from causalcli.learners.auto.shrinkage import Moments, shrink
from causalcli.nuisance.propensity import level_shares
from causalcli.nuisance.task import Task
from causalcli.predictors.combine import Expected, logistic
from causalcli.predictors.expansion import Link
from causalcli.predictors.predictor import Predictor
from causalcli.predictors.ridges import Projection

SCARCE = 0.1
"""Odds under this share of the usual ones are poor overlap, as in the rule of Crump et al. (2009)."""
SCARCE_ROWS = 0.1
"""With fewer such rows, a candidate of their own would differ too little from the others to repay its time."""
STRAYING = 3.0
"""Effects that grow large just where no row can check them are unlikely. Their prior falls with this power of their
mean square, as it would for six coefficients that each had to be that large."""


def scarce_levels(task: Task) -> Bools:
    scarce = (task.propensity.values < SCARCE * level_shares(task.study)).mean(axis=0) > SCARCE_ROWS
    return scarce & (task.study.scale is None)


def comparable(task: Task) -> Bools:
    """Treated rows that could have been controls, and controls that could have been treated."""
    if task.study.scale:
        return np.ones(len(task.study), bool)
    lift = task.propensity.values / level_shares(task.study)
    control, treated = lift[:, 0], lift[:, 1:].max(axis=1)
    return np.where(task.study.level == 0, treated > SCARCE * control, control > SCARCE * treated)


def with_overlap(task: Task, sample: Sample, link: Link, candidates: list[Candidate]) -> list[Candidate]:
    """Adds one whose effects only the comparable rows decide, if many treated rows have no controls like them.

    A term acts on all levels or on treated ones, and it is there that the two look alike.
    """
    rows = comparable(task)
    if np.mean(~rows & (sample.level > 0)) <= SCARCE_ROWS:
        return candidates
    directions = [_treatment_directions(sample)] * sample.n_folds
    (found,) = carry_out(
        terms_along("overlap", sample.take(np.flatnonzero(rows)).thinned(FITTING_ROWS), link, directions)
    )
    best = min(candidates, key=lambda candidate: sample.loss(candidate.out_of_fold))
    candidates = [*candidates, _anchored(task, candidate_of(sample, found), best)]

    def straying(candidate: Candidate) -> float:
        effects = contrasts(candidate.out_of_fold)
        return float(np.mean((effects[~rows] - effects[rows].mean(axis=0)) ** 2)) + 1e-12

    sizes = np.array(list(map(straying, candidates)))
    costs = STRAYING * np.log(np.maximum(sizes / sizes[-1], 1))
    return [replace(each, handicap=each.handicap + cost) for each, cost in zip(candidates, costs, strict=True)]


def _treatment_directions(sample: Sample) -> Projection:
    """The sums of covariates that best tell the levels apart. A confounded baseline often bends along them."""
    sample = sample.thinned(TUNING_ROWS)
    projection = projection_of(sample)
    x = projection.centred(sample.x)
    given = np.eye(sample.n_levels)[sample.level, 1:]
    slopes = np.array([_logistic_slopes(x, each) for each in given.T[:DIRECTIONS]])
    return replace(projection, directions=slopes / ((x @ slopes.T).std(axis=0)[:, None] + 1e-12))


def _logistic_slopes(x: Floats, given: Floats) -> Floats:
    """Shrunk one by one, so that the covariates that play no part do not blur the direction."""
    terms = np.column_stack([np.ones(len(x)), x])
    group = np.arange(terms.shape[1])
    score, fit = np.zeros(len(x)), None
    for _ in range(8):
        chance = logistic(score).clip(1e-3, 1 - 1e-3)
        variance = chance * (1 - chance)
        table = np.column_stack([terms, score + (given - chance) / variance]) * np.sqrt(variance)[:, None]
        fit = shrink(Moments(table.T @ table, len(x)), group, group.clip(max=1), 2, fit)
        score = terms @ fit.mean
    assert fit is not None
    return fit.mean[1:]


def _anchored(task: Task, candidate: Candidate, anchor: Candidate) -> Candidate:
    """The candidate's effects, on a baseline under which the levels that rows do get have the anchor's means."""

    def shift(without_fold: int | None) -> Predictor:
        return Expected(blended([anchor, candidate], [1, -1], without_fold), task.propensity.model)

    part = Part(shift(None), list(map(shift, range(task.folds.max() + 1))))
    shifts = np.einsum("nk,nk->n", anchor.out_of_fold - candidate.out_of_fold, task.propensity.values)
    parts = [*candidate.parts, (part, np.ones((1, task.study.n_levels)))]
    return replace(candidate, parts=parts, out_of_fold=candidate.out_of_fold + shifts.astype(np.float32)[:, None])
