"""Our own evaluation of trees agrees with the libraries that grew them."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from causalcli.predictors.combine import AtSettings, Constant, Mix, at_settings, mix
from causalcli.regressors import base_named, lightgbm, xgboost
from causalcli.regressors.contract import Memo, Split, TrainingSet

CATEGORIES = (0, 0, 0, 70, 3)


def rows(seed, count=1500, with_missing=(1, 3)):
    random = np.random.default_rng(seed)
    codes = [random.integers(n, size=count) for n in (70, 3)]
    x = np.column_stack([random.normal(size=(count, 3)).round(1), *codes]).astype(np.float32)
    for column in with_missing:
        x[random.random(count) < 0.15, column] = np.nan
    filled = np.nan_to_num(x, nan=1.5)
    y = filled[:, 0] * filled[:, 1] + (filled[:, 3] % 3 == 0) + filled[:, 4] * (filled[:, 2] > 0)
    return x, y + random.normal(size=count) / 3


def grown(library, seed, kind="outcome"):
    x, y = rows(seed)
    y = {"outcome": y, "binary": 1.0 * (y > 1), "propensity": np.digitize(y, [0, 1.5]).astype(float)}[kind]
    origin = np.zeros(3 if kind == "propensity" else 1)
    sample = TrainingSet(x, CATEGORIES, y, np.ones(len(y)), Memo(), kind)
    grower = library._Grower(sample, np.arange(len(y)), np.arange(0), origin, {"max_depth": 5}, seed)
    for _ in range(25):
        grower.grow()
    return grower.booster, grower.scores(25, 1.0, origin)


NEW = rows(99, 5000, with_missing=range(5))[0]


@pytest.mark.parametrize(("seed", "kind"), [(0, "outcome"), (1, "outcome"), (2, "binary"), (3, "propensity")])
def test_lightgbm(seed, kind):
    booster, rules = grown(lightgbm, seed, kind)
    np.testing.assert_allclose(rules.predict(NEW).squeeze(), booster.predict(NEW, raw_score=True), atol=1e-4)


@pytest.mark.parametrize(("seed", "kind"), [(0, "outcome"), (1, "outcome"), (2, "binary")])
def test_xgboost(seed, kind):
    booster, rules = grown(xgboost, seed, kind)
    np.testing.assert_allclose(rules.predict(NEW)[:, 0], booster.inplace_predict(NEW, predict_type="margin"), atol=1e-4)


def test_a_forest():
    x, y = rows(0)
    y = (y - y.mean()) / y.std()
    params = {"n_estimators": 5, "max_features": 1.0, "min_samples_leaf": 20}
    sample = TrainingSet(x, (0,) * 5, y, np.ones(len(y)), Memo())
    (forest,) = base_named("random-forest").fit(sample, [Split.whole(len(y))], params, 0)
    twin = RandomForestRegressor(random_state=0, **params).fit(x, y.round(4), sample.weight)
    np.testing.assert_allclose(forest.predict(NEW)[:, 0], twin.predict(NEW), atol=1e-9)


def test_merging_rule_sums_changes_no_prediction():
    random = np.random.default_rng(0)
    parts = [grown(lightgbm, 0)[1], grown(xgboost, 1)[1], Constant(np.ones(1)), grown(lightgbm, 0)[1]]
    terms = [(part, random.normal(size=(1, 3))) for part in parts]
    np.testing.assert_allclose(mix(terms).predict(NEW), Mix(terms).predict(NEW), atol=2e-4)


def test_fixing_columns_changes_no_prediction():
    rules = grown(lightgbm, 0)[1]
    settings = np.array([[-1, 3, 0], [1, 69, 2], [np.nan, np.nan, 1]], np.float32)
    expected = AtSettings(rules, settings).predict(NEW[:, :2])
    np.testing.assert_allclose(at_settings(rules, 2, settings).predict(NEW[:, :2]), expected, atol=1e-4)


def test_a_row_gets_the_same_bits_in_any_batch():
    rules = grown(lightgbm, 0, "propensity")[1]
    pieces = [rules.predict(part) for part in np.split(NEW, [1, 14, 4200])]
    np.testing.assert_array_equal(np.vstack(pieces), rules.predict(NEW))
