"""XGBoost as a base learner."""

import json
from functools import partial
from typing import Any

import numpy as np
import xgboost

from causalcli.arrays import Floats, Ints
from causalcli.predictors.combine import logistic
from causalcli.predictors.predictor import Predictor
from causalcli.predictors.rules import rules_from_trees
from causalcli.predictors.trees import join_trees
from causalcli.regressors import boosting
from causalcli.regressors.contract import AMOUNT, COUNT, SHARE, Base, Params, Range, TrainingSet


class _Grower:
    def __init__(
        self, sample: TrainingSet, train: Ints, watched: Ints, origin: Floats, params: Params, seed: int
    ) -> None:
        defaults = boosting.defaults_for(sample, len(train))
        self.binary = sample.kind == "binary"
        self.categories = sample.categories
        chance = float(logistic(origin)[0])
        settings = {
            "objective": "binary:logistic" if self.binary else "reg:squarederror",
            "base_score": chance if self.binary else float(origin[0]),
            "max_depth": int(np.ceil(np.log2(defaults.leaves))),
            # XGBoost counts a leaf's size in curvature, not in rows.
            "min_child_weight": defaults.leaf_rows * (chance * (1 - chance) if self.binary else 1),
            "learning_rate": defaults.learning_rate,
            "reg_lambda": defaults.penalty,
            "nthread": 1,
            "verbosity": 0,
            "seed": seed,
            "seed_per_iteration": True,  # its generator belongs to the thread, and folds move between threads
            **params,
        }
        self.train = _matrix(sample, train)
        self.watched = [_matrix(sample, watched, self.train)] if len(watched) else []
        self.booster = xgboost.Booster(settings, [self.train, *self.watched])
        self.rounds = 0

    def grow(self) -> None:
        self.booster.update(self.train, self.rounds)
        self.rounds += 1

    def loss(self) -> float:
        loss = float(self.booster.eval(self.watched[0]).rpartition(":")[2])
        return loss if self.binary else loss**2

    def scores(self, rounds: int, scale: float, shift: Floats) -> Predictor:
        trees = json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"][:rounds]

        def field(name: str, kind: type) -> Any:
            return np.array([value for tree in trees for value in tree[name]], kind)

        # A leaf keeps its value where a split keeps its threshold. Rows go left when strictly below that.
        conditions = field("split_conditions", np.float32)
        joined = join_trees(
            [len(tree["left_children"]) for tree in trees],
            field("left_children", int),
            field("right_children", int),
            field("split_indices", int),
            np.nextafter(conditions, np.float32(-np.inf)),
            field("default_left", bool),
            conditions.astype(float),
        )
        among = {}
        for root, tree in zip(joined.roots.tolist(), trees, strict=True):
            lists = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
            for node, start, size in lists:
                codes = set(tree["categories"][start : start + size])  # these go right
                if not tree["default_left"][node]:
                    codes = set(range(self.categories[tree["split_indices"][node]])) - codes
                among[root + node] = tuple(sorted(codes))
        return rules_from_trees(joined, among, scale, float(shift[0]))


def _matrix(sample: TrainingSet, rows: Ints, reference: xgboost.DMatrix | None = None) -> xgboost.DMatrix:
    return xgboost.QuantileDMatrix(
        sample.x[rows],
        sample.y[rows],
        weight=sample.weight[rows],
        # Only where needed: XGBoost compares the types in Python on every round.
        feature_types=["c" if count else "q" for count in sample.categories] if any(sample.categories) else None,
        enable_categorical=True,
        ref=reference,
        nthread=1,
    )


BASE = Base(
    partial(boosting.boost, _Grower),
    settings={
        "n_estimators": COUNT,
        "learning_rate": Range(1e-6, 1),
        "max_depth": Range(1, 16, whole=True),
        "min_child_weight": AMOUNT,
        "gamma": AMOUNT,
        "reg_alpha": AMOUNT,
        "reg_lambda": AMOUNT,
        "subsample": SHARE,
        "colsample_bytree": SHARE,
        "colsample_bylevel": SHARE,
    },
    grid={
        "n_estimators": range(10, 300),
        "learning_rate": boosting.LEARNING_RATES,
        "max_depth": [3, 5, 7, 9],
        "min_child_weight": [0.5, 1.0, 3.0, 5.0, 7.0, 10.0],
        "gamma": [0, 0.25, 0.5, 1.0],
        "reg_lambda": boosting.PENALTIES,
        "subsample": boosting.ROW_SHARES,
        "colsample_bytree": boosting.COLUMN_SHARES,
        "colsample_bylevel": boosting.COLUMN_SHARES,
    },
    stops_early=True,
)
