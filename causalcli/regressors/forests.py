"""scikit-learn's random forest and extremely randomised trees as base learners."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from causalcli import workers
from causalcli.arrays import Floats, Ints
from causalcli.predictors.forest import Forest, ranked
from causalcli.predictors.predictor import Predictor
from causalcli.predictors.trees import join_trees
from causalcli.regressors.contract import COUNT, SHARE, Base, Params, Split, TrainingSet, level_as_columns, standardised

TREES = 100
"""In all: the folds' forests are averaged, so they share these out."""
ROWS_PER_TREE = 50_000


def _fit(grower: Any, sample: TrainingSet, splits: Sequence[Split], params: Params, seed: int) -> list[Predictor]:
    sample, centre, scale = standardised(sample)

    def fit_split(index: int) -> Predictor:
        rows = splits[index].train
        drawn = min(len(rows), ROWS_PER_TREE)
        settings = {
            "n_estimators": max(TREES // len(splits), 20),
            "max_features": 0.5,
            "min_samples_leaf": {"outcome": 5, "binary": 20}.get(sample.kind, int(2 * drawn**0.5)),
            **({"bootstrap": True, "max_samples": drawn} if drawn < len(rows) else {}),
            **{key: float(value or 0) if key == "max_features" else value for key, value in params.items()},
        }
        ranks = {column: _ranks(sample, rows, column) for column, count in enumerate(sample.categories) if count}
        forest = grower(random_state=seed + index, **settings)
        # A 0/1 outcome is regressed as it is: leaf means are then probabilities.
        # Rounding the target keeps its last bits, and so its units, from deciding between tied splits.
        forest.fit(ranked(sample.x[rows], ranks), sample.y[rows].round(4), sample.weight[rows])
        trees = [estimator.tree_ for estimator in forest.estimators_]
        names = ("children_left", "children_right", "feature", "threshold", "missing_go_to_left", "value")
        fields = [np.concatenate([getattr(tree, name).ravel() for tree in trees]) for name in names]
        joined = join_trees([tree.node_count for tree in trees], *fields)
        return Forest(replace(joined, value=centre + scale * joined.value), ranks)

    return workers.share(fit_split, range(len(splits)))


def _ranks(sample: TrainingSet, rows: Ints, column: int) -> Floats:
    """Categories in order of their shrunken mean target, so that one threshold can part the high from the low."""
    count = sample.categories[column]
    codes = np.fmin(sample.x[rows, column], count).astype(np.intp)
    y, weight = sample.y[rows], sample.weight[rows]
    totals = np.bincount(codes, weight * (y - np.average(y, weights=weight)), count + 1)
    means = totals / (np.bincount(codes, weight, count + 1) + 10)
    return np.argsort(np.argsort(means[:count], kind="stable")).astype(np.float32)


def _base(grower: Any) -> Base:
    return Base(
        level_as_columns(partial(_fit, grower)),
        settings={"n_estimators": COUNT, "max_depth": COUNT, "max_features": SHARE, "min_samples_leaf": COUNT},
        grid={
            "n_estimators": [30],
            "max_depth": [3, 5, 7, 9, 14, 30],
            "max_features": [0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0],
            "min_samples_leaf": [3, 5, 10, 20, 50, 100, 200],
        },
    )


RANDOM_FOREST = _base(RandomForestRegressor)
EXTRA_TREES = _base(ExtraTreesRegressor)
