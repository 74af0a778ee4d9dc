"""Peers for a dose. Each returns a column for every dose in `at`, with its effect against the control dose."""

from functools import partial

import numpy as np

from peers.bases import TunedRegressor

KERNEL_CENTRES = 1500


def with_dose_as_input(regression, x, dose, y, new, control, at):
    predict = regression(np.column_stack([x, dose]), y)
    means = np.column_stack([predict(np.column_stack([new, np.full(len(new), each)])) for each in (control, *at)])
    return means[:, 1:] - means[:, :1]


def boosting(x, y):
    return TunedRegressor().fit(x, y).predict


def bart(x, y):
    from stochtree import BARTModel

    model = BARTModel()
    model.sample(X_train=x, y_train=y, general_params={"random_seed": 0})
    return partial(model.predict, type="mean", terms="y_hat")


def kernel_ridge(x, y):
    """A Gaussian kernel, whose width and penalty have the least leave-one-out error."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    def fitted(gamma):
        kernel = Nystroem(gamma=gamma / x.shape[1], n_components=min(len(x), KERNEL_CENTRES), random_state=0)
        return make_pipeline(StandardScaler(), kernel, RidgeCV(np.logspace(-6, 2, 17))).fit(x, y)

    return max(map(fitted, (0.03, 0.1, 0.3, 1)), key=lambda model: model[-1].best_score_).predict


def cubic_dml(x, dose, y, new, control, at):
    """A cubic in the dose, whose coefficients are linear in the covariates."""
    from econml.dml import LinearDML
    from sklearn.multioutput import MultiOutputRegressor

    def powers(doses):
        return ((doses - dose.mean()) / dose.std())[:, None] ** [1, 2, 3]

    model = LinearDML(model_y=TunedRegressor(), model_t=MultiOutputRegressor(TunedRegressor()), random_state=0)
    terms = powers(np.array([control, *at]))
    return model.fit(y, powers(dose), X=x).const_marginal_effect(new) @ (terms[1:] - terms[0]).T


PEERS = {
    "boosting": partial(with_dose_as_input, boosting),
    "stochtree": partial(with_dose_as_input, bart),
    "kernel-ridge": partial(with_dose_as_input, kernel_ridge),
    "econml-cubic-dml": cubic_dml,
}
