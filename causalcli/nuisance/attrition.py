"""The chance that a row's outcome is observed, given its covariates, at each level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli import workers
from causalcli.arrays import Floats, Ints
from causalcli.nuisance.propensity import Blended, fit_propensity, least_chance
from causalcli.study.data import Study

FEWEST_ROWS = 10
"""Of a level's rows, with an outcome and without, before their covariates are asked to tell them apart."""


@dataclass(frozen=True)
class Attrition:
    study: Study
    folds: Ints
    by_level: Sequence[Blended | float]

    @cached_property
    def values(self) -> Floats:
        return self.at(self.study, self.folds)

    def at(self, study: Study, folds: Ints) -> Floats:
        """(rows, levels), floored as a propensity is."""
        shares, x = observed_shares(self.study), _with_uptake(study).x
        each = (np.full(len(x), own) if isinstance(own, float) else own.at(x, folds)[:, 1] for own in self.by_level)
        return np.maximum(np.column_stack(list(each)), np.minimum(least_chance(self.study), shares / 20))


def fit_attrition(study: Study, folds: Ints, seed: int) -> Attrition:
    shares = observed_shares(study).tolist()

    def fit_level(level: int) -> Blended | float:
        rows = np.flatnonzero(study.level == level)
        observed = study.observed[rows].astype(int)
        own_folds = np.unique(folds[rows], return_inverse=True)[1]
        if np.bincount(observed, minlength=2).min() < FEWEST_ROWS or own_folds.max() < 1:
            return shares[level]
        return fit_propensity(
            replace(_with_uptake(study.take(rows)), level=observed, n_levels=2, scale=None), own_folds, seed
        )

    return Attrition(study, folds, workers.share(fit_level, range(study.n_levels)))


def _with_uptake(study: Study) -> Study:
    """Whether a row took the treatment may decide whether it has an outcome."""
    if study.uptake is None:
        return study
    return replace(
        study, x=np.column_stack([study.x, study.uptake.astype(np.float32)]), categories=(*study.categories, 0)
    )


def observed_shares(study: Study) -> Floats:
    return np.bincount(study.level, study.weight * study.observed) / np.bincount(study.level, study.weight)
