"""The covariates that drive the predictions."""

from dataclasses import dataclass

import numpy as np
lazy from sklearn.ensemble import RandomForestRegressor

from causalcli.arrays import Floats
from causalcli.explain.features import TREE_CELLS, fit_on_features
from causalcli.study.covariates import Covariate
from causalcli.study.encoding import Encoding

SMALLEST_DRIVER = 0.01


@dataclass(frozen=True)
class Driver:
    covariate: str
    share: float


def drivers(
    encoding: Encoding, x: Floats, weight: Floats, effects: Floats
) -> tuple[list[Driver], tuple[Covariate, Floats]]:
    """Covariates by their share of the effects' variation, in a forest that imitates them; and the first one."""
    forest = RandomForestRegressor(10, max_depth=6, min_samples_leaf=5, random_state=0)
    features = fit_on_features(forest, x, encoding.categories, weight, effects, TREE_CELLS // 10)
    shares = np.bincount([feature.column for feature in features], forest.feature_importances_, x.shape[1])
    order = np.argsort(-shares, kind="stable")
    ranked = [Driver(encoding.names[i], float(shares[i])) for i in order if shares[i] >= SMALLEST_DRIVER]
    return ranked, (encoding.covariates[order[0]], x[:, order[0]])
