"""The chance of each stratum of a dose. A few regressions sum up the covariates, and the strata are fitted on those.

The strata then share what is learnt of each covariate, and the doses of like rows can still have any shape.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy from scipy.special import ndtri

from causalcli import workers
from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.nuisance.crossfit import CrossFitted, Recipe
from causalcli.nuisance.propensity import Blended, fit_propensity
from causalcli.predictors.combine import Chained, side_by_side
from causalcli.predictors.linear import MAX_TERMS
from causalcli.predictors.matrix import design_matrix
from causalcli.predictors.predictor import Predictor
from causalcli.regressors.contract import Memo, TrainingSet
from causalcli.study.data import Study

REGRESSED_ROWS, STRATIFIED_ROWS = 50_000, 10_000


@dataclass(frozen=True)
class DosePropensity:
    summaries: CrossFitted
    strata: Blended

    @cached_property
    def values(self) -> Floats:
        return self.strata.at(self.summaries.values.astype(np.float32), self.summaries.folds)

    @cached_property
    def model(self) -> Predictor:
        return Chained(self.summaries.model, self.strata.model)


def fit_dose_propensity(study: Study, folds: Ints, seed: int) -> DosePropensity:
    summaries = _summaries(study, folds, seed)
    x = summaries.values.astype(np.float32)
    narrow = replace(study, x=x, categories=(0,) * x.shape[1])
    return DosePropensity(summaries, fit_propensity(narrow, folds, seed, most_rows=STRATIFIED_ROWS))


def _summaries(study: Study, folds: Ints, seed: int) -> CrossFitted:
    """How high a row's dose tends to be, how much it varies around that, and how often it is zero."""
    scale, dose = study.dosing
    count, zero = int(folds.max()) + 1, scale.in_heap(dose)
    every = sample_rows(len(study), REGRESSED_ROWS, seed)
    dosed = np.flatnonzero(~zero)[sample_rows(int((~zero).sum()), REGRESSED_ROWS, seed)]

    def fit(job: tuple[str, Ints, Floats]) -> list[Predictor]:
        base, rows, y = job
        sample = TrainingSet(
            study.x[rows], study.categories, (y - y.mean()) / (y.std() or 1.0), study.weight[rows], Memo()
        )
        return Recipe(base, {}, seed).fit(sample, folds[rows], count)[0]

    score = ndtri(scale.rank(dose[dosed]).clip(0.005, 0.995))
    bases = ["lightgbm", *["linear"] * (design_matrix(study.x[every], study.categories).width < MAX_TERMS / 4)]
    targets = [(dosed, score), *[(every, 1.0 * zero[every])] * bool(zero.any())]
    fits = workers.share(fit, [(base, *target) for target in targets for base in bases])
    each = [CrossFitted(models, 1, study.x[dosed], folds[dosed]).values[:, 0] for models in fits[: len(bases)]]
    terms = np.column_stack([np.ones(len(dosed)), *each])
    fits.append(fit(("lightgbm", dosed, np.abs(score - terms @ np.linalg.lstsq(terms, score)[0]))))
    return CrossFitted(list(map(side_by_side, zip(*fits, strict=True))), len(fits), study.x, folds)


def expected_exposure(study: Study, propensity: Floats) -> Floats:
    """(rows, levels), given the covariates. With levels, that is the propensity itself."""
    if study.scale is None:
        return propensity
    weights = np.bincount(study.level, study.weight, study.n_levels)[:, None]
    sums = np.column_stack([np.bincount(study.level, study.weight * each, study.n_levels) for each in study.exposure.T])
    return propensity @ np.where(weights > 0, sums / weights.clip(1e-300), np.eye(study.n_levels))
