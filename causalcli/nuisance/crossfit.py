"""A model per fold, each fitted without that fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.errors import DataError
from causalcli.nuisance.folds import TOO_FEW_CLUSTERS, splits_of
from causalcli.nuisance.tuning import tune
from causalcli.predictors.combine import mean_of
from causalcli.predictors.predictor import Predictor, cross_predict
from causalcli.regressors import base_named
from causalcli.regressors.contract import Params, Split, TrainingSet


class OutOfFold(Protocol):
    @property
    def values(self) -> Floats:
        """For each training row, from a fit that did not see it (unless --folds is 1)."""

    def at(self, x: Floats, folds: Ints) -> Floats:
        """The same for other rows, each from the fit without its fold."""


class Estimated(Protocol):
    @property
    def values(self) -> Floats:
        """Out of fold."""

    @property
    def model(self) -> Predictor:
        """For new rows."""


@dataclass(frozen=True)
class CrossFitted:
    """Both results are worked out only when asked for. A lone fold model was fitted on every row."""

    fold_models: Sequence[Predictor]
    outputs: int
    x: Floats
    folds: Ints

    @cached_property
    def model(self) -> Predictor:
        return mean_of(self.fold_models, self.outputs)

    @cached_property
    def values(self) -> Floats:
        return self.at(self.x, self.folds)

    def at(self, x: Floats, folds: Ints) -> Floats:
        return cross_predict(self.fold_models, x, folds % len(self.fold_models), np.empty((len(x), self.outputs)))


@dataclass(frozen=True)
class Recipe:
    """How to fit a regression. It is all that a worker needs besides the sample and its folds."""

    base: str
    params: Params
    seed: int = 0
    trials: int = 0
    in_sample: bool = False

    def fit(self, sample: TrainingSet, folds: Ints, n_folds: int) -> tuple[list[Predictor], Params]:
        """A model for each fold, or one for all rows if `in_sample`; and the params that were used."""
        base = base_named(self.base)
        splits = splits_of(folds)
        splits += [Split.whole(len(folds))] * (n_folds - len(splits))
        if not all(len(split.train) for split in splits):
            raise DataError(TOO_FEW_CLUSTERS)
        params = tune(base, sample, splits, self.params, self.trials, self.seed) if self.trials else self.params
        if not self.in_sample:
            return base.fit(sample, splits, params, self.seed), params
        watched = splits if base.stops_early and "n_estimators" not in params else []
        return base.fit(sample, [*watched, Split.whole(len(folds))], params, self.seed)[-1:], params
