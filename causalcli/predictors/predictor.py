"""What every fitted shape can do, and running one on many rows."""

from collections.abc import Hashable, Sequence
from typing import Protocol, Self, runtime_checkable

import numpy as np

from causalcli import workers
from causalcli.arrays import Floats, Ints, blocks

ROWS_PER_JOB = 16_384


class Predictor(Protocol):
    def predict(self, x: Floats) -> Floats:
        """Encoded covariates to a (rows, outputs) float64 array."""


@runtime_checkable
class Mergeable(Predictor, Protocol):
    """A predictor that is linear in its weights, so that several of one family can be evaluated as one."""

    @property
    def family(self) -> Hashable: ...

    def transformed(self, matrix: Floats) -> Self:
        """With its outputs multiplied by `matrix`."""

    def total(self, parts: Sequence[Self]) -> Self: ...


def predict_in_threads(predictor: Predictor, x: Floats) -> Floats:
    # Predictors need a row to work on, even to tell how many outputs they have.
    if not len(x):
        return predictor.predict(np.zeros((1, x.shape[1]), x.dtype))[:0]
    return np.concatenate(workers.share(lambda rows: predictor.predict(x[rows]), blocks(len(x), ROWS_PER_JOB)))


def cross_predict(fold_models: Sequence[Predictor], x: Floats, folds: Ints, into: Floats) -> Floats:
    """Each row's outputs from the model of its fold."""

    def fill(job: tuple[Predictor, Ints]) -> None:
        model, rows = job
        into[rows] = model.predict(x.take(rows, axis=0))

    held = [(model, np.flatnonzero(folds == fold)) for fold, model in enumerate(fold_models)]
    workers.share(fill, [(model, rows[part]) for model, rows in held for part in blocks(len(rows), ROWS_PER_JOB)])
    return into
