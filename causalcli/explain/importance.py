"""The covariates that drive the predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats
from causalcli.explain.features import TREE_CELLS, fit_on_features

SMALLEST_DRIVER = 0.01


@dataclass(frozen=True)
class Driver:
    covariate: str
    share: float


def drivers(names: Sequence[str], shares: Floats) -> list[Driver]:
    ranked = sorted(map(Driver, names, shares.tolist()), key=lambda driver: -driver.share)
    return [driver for driver in ranked if driver.share >= SMALLEST_DRIVER]


def importances(x: Floats, categories: tuple[int, ...], weight: Floats, effects: Floats) -> Floats:
    """Each covariate's share of the variation in the predicted effects, by a small forest that imitates them."""
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(10, max_depth=6, min_samples_leaf=5, random_state=0)
    features = fit_on_features(forest, x, categories, weight, effects, TREE_CELLS // 10)
    return np.bincount([feature.column for feature in features], forest.feature_importances_, x.shape[1]).astype(float)
