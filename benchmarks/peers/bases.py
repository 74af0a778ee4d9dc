"""The models that peers take as their base: LightGBM at its defaults, or "tuned" boosting of small trees."""

from sklearn.base import BaseEstimator, RegressorMixin

LEAVES, LEAF_ROWS, LEARNING_RATE, MOST_TREES, PATIENCE = 8, 10, 0.05, 1000, 30


def regressor(**settings):
    from lightgbm import LGBMRegressor

    return LGBMRegressor(verbose=-1, random_state=0, **settings)


def classifier():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1, random_state=0)


class TunedRegressor(RegressorMixin, BaseEstimator):
    """A fifth of the rows chooses the number of trees, and then all rows fit them."""

    def fit(self, x, y):
        from lightgbm import early_stopping
        from sklearn.model_selection import train_test_split

        model = regressor(
            num_leaves=LEAVES,
            min_child_samples=LEAF_ROWS,
            learning_rate=LEARNING_RATE,
            n_estimators=MOST_TREES,
            subsample=0.8,
            subsample_freq=1,
            colsample_bytree=0.8,
        )
        x_fit, x_held, y_fit, y_held = train_test_split(x, y, test_size=0.2, random_state=0)
        model.fit(x_fit, y_fit, eval_set=[(x_held, y_held)], callbacks=[early_stopping(PATIENCE, verbose=False)])
        self.model_ = model.set_params(n_estimators=model.best_iteration_).fit(x, y)
        return self

    def predict(self, x):
        return self.model_.predict(x)


def tuned_classifier():
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_leaf_nodes=LEAVES,
        min_samples_leaf=LEAF_ROWS,
        learning_rate=LEARNING_RATE,
        max_iter=MOST_TREES,
        early_stopping=True,
        n_iter_no_change=PATIENCE,
        random_state=0,
    )
