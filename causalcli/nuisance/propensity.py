"""The chance of each level given the covariates: a blend of the shares, logistic models and small boosted trees."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
lazy from scipy.optimize import nnls

from causalcli import workers
from causalcli.arrays import Floats, Ints, at_level, sample_rows
from causalcli.nuisance.crossfit import CrossFitted, Estimated
from causalcli.nuisance.folds import splits_of
from causalcli.predictors.combine import Constant, mean_of, weighted_sum
from causalcli.predictors.linear import fit_multinomial
from causalcli.predictors.matrix import design_matrix
from causalcli.predictors.predictor import Predictor
from causalcli.regressors import base_named
from causalcli.regressors.contract import Memo, Split, TrainingSet
from causalcli.study.data import Study

DESIGN_CELLS = 10_000_000
PENALTIES = (1.0, 100.0)


@dataclass(frozen=True)
class Known:
    """Stated probabilities. Where they vary by row, new rows need a model all the same."""

    values: Floats
    estimate: Callable[[], Estimated]

    @cached_property
    def model(self) -> Predictor:
        return (
            Constant(self.values[0].astype(float)) if (self.values == self.values[0]).all() else self.estimate().model
        )


@dataclass(frozen=True)
class Blended:
    parts: Sequence[CrossFitted]
    weights: Floats

    @cached_property
    def model(self) -> Predictor:
        return weighted_sum([part.model for part in self.parts], self.weights, self.parts[0].outputs)

    @cached_property
    def values(self) -> Floats:
        return self.at(self.parts[0].x, self.parts[0].folds)

    def at(self, x: Floats, folds: Ints) -> Floats:
        outputs, each_fold = self.parts[0].outputs, zip(*(part.fold_models for part in self.parts), strict=True)
        return CrossFitted(
            [weighted_sum(models, self.weights, outputs) for models in each_fold], outputs, x, folds
        ).values


def fit_propensity(
    study: Study, folds: Ints, seed: int, in_sample: bool = False, most_rows: int | None = None
) -> Blended:
    rows, sample = _thinned(study, seed, most_rows)
    splits = splits_of(folds[rows])
    fitters: list[Callable[[], list[Predictor]]] = [
        lambda: base_named("lightgbm").fit(sample, splits, {}, seed),
        *(partial(_logistic, sample, splits, penalty) for penalty in PENALTIES),
        lambda: [Constant(level_shares(study))] * len(splits),
    ]
    candidates = workers.share(lambda fit: fit(), fitters)
    given = np.eye(study.n_levels)[study.level[rows]]
    root = np.sqrt(sample.weight)[:, None]
    held_out = [CrossFitted(models, study.n_levels, sample.x, folds[rows]).values for models in candidates]
    weights = convex_weights(np.column_stack([(root * (values - given)).ravel() for values in held_out]))
    if in_sample:
        candidates = [[mean_of(models, study.n_levels)] for models in candidates]
    return Blended([CrossFitted(models, study.n_levels, study.x, folds) for models in candidates], weights)


def logistic_propensity(study: Study, seed: int) -> Predictor:
    """One multinomial logistic fit on all rows, as the baselines call for."""
    rows, sample = _thinned(study, seed)
    return _logistic(sample, [Split.whole(len(rows))], PENALTIES[0])[0]


def level_shares(study: Study) -> Floats:
    return np.bincount(study.level, study.weight, study.n_levels) / study.weight.sum()


def convex_weights(errors: Floats) -> Floats:
    """The weights, none negative and summing to 1, that give the columns of errors their smallest sum of squares."""
    gram = errors.T @ errors
    gram = gram / (gram.diagonal().min() or 1.0) + 1 + 1e-9 * np.eye(len(gram))
    # Least squares with the added row (1, ..., 1) = 1 has the constrained solution's direction.
    lower = np.linalg.cholesky(gram)
    weights = nnls(lower.T, np.linalg.solve(lower, np.ones(len(gram))))[0]
    return weights / weights.sum()


def _thinned(study: Study, seed: int, most_rows: int | None = None) -> tuple[Ints, TrainingSet]:
    """Common levels are thinned and weighted up: more rows would barely sharpen a propensity, at a cost per level."""
    limit = max(5000, 200_000 // study.n_levels**2, len(study) // (10 * study.n_levels))
    limit = most_rows // study.n_levels if most_rows else limit
    kept, weight = [], study.weight.copy()
    for code in range(study.n_levels):
        rows = np.flatnonzero(study.level == code)
        kept.append(rows[sample_rows(len(rows), limit, seed)])
        weight[kept[-1]] *= len(rows) / max(len(kept[-1]), 1)
    rows = np.sort(np.concatenate(kept))
    weight = weight[rows] / weight[rows].mean()
    return rows, TrainingSet(
        study.x[rows], study.categories, study.level[rows].astype(float), weight, Memo(), "propensity"
    )


def _logistic(sample: TrainingSet, splits: Sequence[Split], penalty: float) -> list[Predictor]:
    design = design_matrix(sample.x, sample.categories)
    given = np.eye(int(sample.y.max()) + 1)[sample.y.astype(int)]
    thinned = (
        split.train[sample_rows(len(split.train), max(DESIGN_CELLS // design.width, 5000), 0)] for split in splits
    )
    return [fit_multinomial(design, sample.x[rows], given[rows], sample.weight[rows], penalty) for rows in thinned]


def inverse_propensity(study: Study, propensity: Floats) -> Floats:
    """For each row, one over the floored chance of the level that it was given."""
    return 1 / np.maximum(at_level(propensity, study.level), propensity_floor(study)[study.level])


def propensity_floor(study: Study) -> Floats:
    """Per level. It falls as rows grow, stays well under the level's share, and is zero for stated probabilities."""
    if study.known_propensity is not None:
        return np.zeros(study.n_levels)
    return np.minimum(least_chance(study), level_shares(study) / 5)


def least_chance(study: Study) -> float:
    return 5 / (math.sqrt(study.people) * math.log(study.people))
