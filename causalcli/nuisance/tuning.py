"""Random search on held-out loss, by successive halving."""

import math
from collections.abc import Sequence
from functools import partial
from random import Random

import numpy as np

from causalcli import workers
from causalcli.arrays import sample_rows
from causalcli.notices import stage
from causalcli.regressors.contract import Base, Params, Split, TrainingSet

RUNGS = ((1, 2_000), (1, 10_000), (2, 100_000))
"""How many folds, and how many rows of each, a draw is tried on. A quarter of the draws go on to the next rung."""
ROUGH_RATE = 0.2


def tune(base: Base, sample: TrainingSet, splits: Sequence[Split], fixed: Params, trials: int, seed: int) -> Params:
    """The best of the defaults and `trials` draws from the base's grid. Settings in `fixed` are not searched."""
    random = Random(seed)
    draws = [{key: random.choice(values) for key, values in base.grid.items()} for _ in range(trials)]
    contenders = [{**draw, **fixed} for draw in [{}, *draws]]
    scored = [split for split in splits if len(split.held)]
    for folds, rows in RUNGS:
        if len(contenders) == 1:
            break
        trial = [Split(*(part[sample_rows(len(part), rows, seed)] for part in split)) for split in scored[:folds]]
        with stage(f"Tuning: {len(contenders)} settings", len(contenders)) as advance:
            tried = contenders if (folds, rows) == RUNGS[-1] else map(_rough, contenders)
            losses = workers.spread(partial(_loss, base, sample, trial, seed), tried, advance)
        contenders = [contenders[index] for index in np.argsort(losses, kind="stable")[: -(-len(contenders) // 4)]]
    return contenders[0]


def _rough(params: Params) -> Params:
    """A booster's many short steps as fewer long ones, which end in nearly the same place."""
    rounds, rate = params.get("n_estimators"), params.get("learning_rate")
    if not isinstance(rounds, int) or not isinstance(rate, float) or rate >= ROUGH_RATE:
        return params
    fewer = math.ceil(rounds * rate / ROUGH_RATE)
    return {**params, "n_estimators": fewer, "learning_rate": rounds * rate / fewer}


def _loss(base: Base, sample: TrainingSet, splits: Sequence[Split], seed: int, params: Params) -> float:
    total = 0.0
    for model, (_, held) in zip(base.fit(sample, splits, params, seed), splits, strict=True):
        output = sample.levels.codes[held] if sample.levels else 0
        predicted = model.predict(sample.x[held])[np.arange(len(held)), output]
        total += float(sample.weight[held] @ (sample.y[held] - predicted) ** 2)
    return total
