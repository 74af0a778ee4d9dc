"""Where a level is almost never given. There the baseline's shape and the effect's cannot be told apart."""

from dataclasses import replace

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, contrasts
from causalcli.learners.auto.blend.candidates import Candidate, Part, best_fitting, blended
from causalcli.learners.auto.plan import carry_out
from causalcli.learners.auto.ridges import projection_of
from causalcli.learners.auto.ridges.layout import DIRECTIONS
from causalcli.learners.auto.sample import FITTING_ROWS, TUNING_ROWS, CandidateFit, Sample
from causalcli.learners.auto.sampler import terms
from causalcli.learners.auto.shrinkage import Moments, shrink
from causalcli.nuisance.propensity import level_shares
from causalcli.nuisance.task import Task
from causalcli.predictors.combine import Chained, Widened, logistic
from causalcli.predictors.expansion import Anchored, Expansion, Link
from causalcli.predictors.predictor import Predictor, cross_predict
from causalcli.predictors.ridges import Projection

SCARCE = 0.1
"""Odds under this share of the usual ones are poor overlap, as in the rule of Crump et al. (2009)."""
SCARCE_ROWS = 0.1
"""With fewer such rows, a candidate of their own would differ too little from the others to repay its time."""
FREE_COEFFICIENTS = 6
"""Effects that grow large just where no row can check them are unlikely. Their prior falls with their mean square as
it would if this many coefficients each had to be that large."""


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
    if np.mean(~rows & (sample.level > 0)) <= SCARCE_ROWS or not _enough(sample, rows):
        return candidates
    best = best_fitting(sample, candidates)
    candidates = [*candidates, _overlap(task, sample, link, rows, best)]

    def extrapolated_variance(candidate: Candidate) -> float:
        effects = contrasts(candidate.out_of_fold)
        return float(np.mean((effects[~rows] - effects[rows].mean(axis=0)) ** 2))

    # The comparable rows could not have shown variation smaller than the errors of those coefficients.
    undetectable = FREE_COEFFICIENTS * sample.noise * sample.design_effect * np.sum(1 / np.bincount(sample.level[rows]))
    sizes = np.array(list(map(extrapolated_variance, candidates))) + undetectable + 1e-12
    costs = FREE_COEFFICIENTS / 2 * np.log(np.maximum(sizes / sizes[-1], 1))
    return [replace(each, handicap=each.handicap + cost) for each, cost in zip(candidates, costs, strict=True)]


def _enough(sample: Sample, rows: Bools) -> bool:
    """Whether every fold's chain would see a few dozen rows of each level, or all that it has."""

    def counts(kept: Bools) -> Ints:
        return np.bincount(sample.level[kept], minlength=sample.n_levels)

    seen = (sample.folds != fold for fold in range(sample.n_folds))
    return all((counts(each & rows) >= counts(each).clip(1, 30)).all() for each in seen)


def _overlap(task: Task, sample: Sample, link: Link, rows: Bools, anchor: Candidate) -> Candidate:
    """The terms of the comparable rows, on the baseline that the anchor learnt from all rows."""
    assert sample.inputs is not None
    some, widened = sample.take(np.flatnonzero(rows)).thinned(FITTING_ROWS), Widened(_treatment_directions(sample))
    found: CandidateFit[Expansion]
    (found,) = carry_out(terms(replace(some, x=widened.predict(some.x)), link))
    inputs = Chained(sample.inputs, widened)

    def anchored(model: Predictor | None, without_fold: int | None = None) -> Predictor:
        assert isinstance(model, Expansion)
        return Anchored(inputs, model, blended([anchor], [1], without_fold), task.propensity.model)

    part = Part(anchored(found.model), list(map(anchored, found.fold_models, range(sample.n_folds), strict=True)))
    out_of_fold = cross_predict(part.fold_models, task.study.x, sample.folds, np.empty_like(anchor.out_of_fold))
    parts = [(part, np.eye(sample.n_levels))]
    return Candidate("overlap", parts, out_of_fold, anchored(found.draws), anchored(found.rivals), alternative=anchor)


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
