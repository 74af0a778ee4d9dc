"""What the two boosters share: defaults that scale with the data, and early stopping on all folds at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from causalcli import workers
from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.predictors.combine import Constant, Linked, weighted_sum
from causalcli.predictors.predictor import Predictor
from causalcli.regressors.contract import Params, Split, TrainingSet, level_as_columns, standardised

MAX_ROUNDS = 1500
ROUNDS_PER_LOOK = 10
WATCHED_ROWS = 50_000
LEARNING_RATES = np.geomspace(0.001, 0.6, 200).round(5).tolist()
ROW_SHARES = [0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
COLUMN_SHARES = [0.4, *ROW_SHARES]
PENALTIES = [0.1, 1.0, 5.0, 10.0, 50.0, 100.0]


@dataclass(frozen=True)
class Defaults:
    leaves: int
    leaf_rows: int
    learning_rate: float
    penalty: float


def defaults_for(sample: TrainingSet, rows: int) -> Defaults:
    """More rows support larger trees and longer steps."""
    size = int(np.searchsorted([5_000, 30_000, 200_000], rows))
    leaf_rows = int(np.clip(rows // 20, 2, 20))
    if sample.kind == "propensity":
        return Defaults(5, 2 * leaf_rows, 0.25, 10.0)
    if sample.kind == "effect":
        return Defaults((4, 4, 4, 6)[size], max(leaf_rows, int(rows**0.5)), (0.1, 0.15, 0.2, 0.25)[size], 10.0)
    leaves = (6, 8, 10, 12)[size] + (4 if sample.levels else 0)
    return Defaults(leaves, leaf_rows, (0.1, 0.15, 0.25, 0.35)[size], 5.0 if sample.kind == "binary" else 1.0)


def bins_for(sample: TrainingSet) -> int:
    """On few rows, searching the bins takes most of the time, and finer ones would find only noise."""
    return 63 if sample.kind == "propensity" else int(np.clip(len(sample.y) // 40, 63, 255))


class Grower(Protocol):
    """One library's booster on one split."""

    def grow(self) -> None: ...

    def loss(self) -> float:
        """On the watched rows."""

    def scores(self, rounds: int, scale: float, shift: Floats) -> Predictor:
        """`shift + scale * (the first trees)`."""


Start = Callable[[TrainingSet, Ints, Ints, Floats, Params, int], Grower]
"""From the sample, its training rows, the rows to watch, the starting scores, the params and a seed."""


def boost(start: Start, sample: TrainingSet, splits: Sequence[Split], params: Params, seed: int) -> list[Predictor]:
    models = level_as_columns(partial(_boost, start))(sample, splits, params, seed)
    if sample.levels is None or "n_estimators" in params:
        return models
    return workers.share(lambda i: _with_level_offsets(models[i], sample, splits[i].train), range(len(splits)))


def _with_level_offsets(model: Predictor, sample: TrainingSet, train: Ints) -> Predictor:
    """Trees that stop early may never split on a small level, and would give it no effect. Add what each one lacks."""
    assert sample.levels
    offsets = np.zeros(sample.levels.count)
    for level in np.unique(sample.levels.codes[train]):
        rows = train[sample.levels.codes[train] == level]
        rows = rows[sample_rows(len(rows), WATCHED_ROWS, seed=0)]
        fitted = sample.levels.at_own(model.predict(sample.x[rows]), rows)
        weight = sample.weight[rows] / sample.weight[rows].mean()
        pull = weight * (sample.y[rows] - fitted)
        curvature = weight @ (fitted * (1 - fitted)) + 1 if isinstance(model, Linked) else weight.sum()
        # A Newton step, less the part of it that noise explains.
        offsets[level] = pull.sum() / curvature * max(1 - pull @ pull / (pull.sum() ** 2 or 1), 0)
    if isinstance(model, Linked):
        return Linked(weighted_sum([model.scores, Constant(offsets)], [1, 1], len(offsets)), model.link)
    return weighted_sum([model, Constant(offsets)], [1, 1], len(offsets))


def _boost(start: Start, sample: TrainingSet, splits: Sequence[Split], params: Params, seed: int) -> list[Predictor]:
    sample, centre, scale = standardised(sample)
    fixed = params.get("n_estimators")
    settings = {key: value for key, value in params.items() if key != "n_estimators"}
    watched = [split.held[sample_rows(len(split.held), 0 if fixed else WATCHED_ROWS, seed)] for split in splits]
    origins = [_starting_scores(sample, split.train) for split in splits]
    indexes = range(len(splits))
    growers = workers.share(lambda i: start(sample, splits[i].train, watched[i], origins[i], settings, seed), indexes)
    if fixed:
        rounds = int(fixed)
        workers.share(partial(_advance, growers, np.zeros(len(growers)), rounds), indexes)
    else:
        first = [_loss_at(origin, sample, rows) for origin, rows in zip(origins, watched, strict=True)]
        rounds = _grow_while_it_helps(growers, np.array([sample.weight[rows].sum() for rows in watched]), first)
    models = [growers[i].scores(rounds, scale, centre + scale * origins[i]) for i in indexes]
    if sample.kind == "binary":
        return [Linked(model, "logistic") for model in models]
    return [Linked(model, "softmax") for model in models] if sample.kind == "propensity" else models


def _grow_while_it_helps(growers: list[Grower], weights: Floats, first_losses: list[float]) -> int:
    """One fold's held-out loss is too noisy to stop on, so all grow in step and their losses are pooled."""
    losses = [float(np.average(first_losses, weights=weights))]
    while len(losses) <= MAX_ROUNDS and not _stalled(losses):
        latest = workers.share(partial(_advance, growers, weights, ROUNDS_PER_LOOK), range(len(growers)))
        losses.extend(np.average(latest, axis=0, weights=weights))
    return int(np.argmin(losses))


def _advance(growers: list[Grower], weights: Floats, rounds: int, index: int) -> list[float]:
    losses = []
    for _ in range(rounds):
        growers[index].grow()
        losses.append(growers[index].loss() if weights[index] else 0.0)
    return losses


def _stalled(losses: list[float]) -> bool:
    """The last stretch won nothing, or next to nothing beside both what was won and what is left."""
    patience = ROUNDS_PER_LOOK + len(losses) // 10
    if len(losses) <= patience:
        return False
    best, earlier = min(losses), min(losses[:-patience])
    return earlier - best <= 2e-3 * min(best, losses[0] - best) or best < 1e-5 * losses[0]


def _starting_scores(sample: TrainingSet, rows: Ints) -> Floats:
    y, weight = sample.y[rows], sample.weight[rows]
    if sample.kind == "propensity":
        return np.log((np.bincount(y.astype(int), weight, int(sample.y.max()) + 1) + 0.5) / weight.sum())
    if sample.kind == "binary":
        return np.log([(weight @ y + 0.5) / (weight @ (1 - y) + 0.5)])
    return np.array([np.average(y, weights=weight)])


def _loss_at(origin: Floats, sample: TrainingSet, rows: Ints) -> float:
    y = sample.y[rows]
    if sample.kind == "propensity":
        losses = np.logaddexp.reduce(origin) - origin[y.astype(int)]
    else:
        losses = np.logaddexp(0, origin) - y * origin if sample.kind == "binary" else (y - origin) ** 2
    return float(np.average(losses, weights=sample.weight[rows])) if len(rows) else 0.0
