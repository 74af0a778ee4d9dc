"""Given the same nuisances and base model, our learners give EconML's numbers.

    python benchmarks/agreement.py      # needs econml beside causalcli

The table has text levels in groups of unequal size. The base is LightGBM with fixed settings, fitted on all rows.
"""

import argparse
import sys

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier

import causalcli

PARAMS = {"n_estimators": 30, "learning_rate": 0.2, "num_leaves": 6, "min_child_samples": 20, "reg_lambda": 1.0}
LEVELS = ["control", "email", "phone"]
TOLERANCE = 1e-4


class Base(BaseEstimator):
    """EconML's DR-learner shows its outcome model no column for the control; `indicators` adds it, as ours has it."""

    def __init__(self, indicators=False):
        self.indicators = indicators

    def _columns(self, x):
        return np.column_stack([x[:, :-2], 1 - x[:, -2:].sum(axis=1), x[:, -2:]]) if self.indicators else x

    def fit(self, x, y):
        columns, targets = self._columns(x), y.reshape(len(y), -1).T
        self.models_ = [LGBMRegressor(verbose=-1, n_jobs=1, **PARAMS).fit(columns, target) for target in targets]
        return self

    def predict(self, x):
        return np.column_stack([model.predict(self._columns(x)) for model in self.models_]).squeeze()


def main():
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    from econml.dr import DRLearner
    from econml.metalearners import SLearner, TLearner, XLearner

    random = np.random.default_rng(0)
    x = random.integers(0, 30, (3000, 4)).astype(float)
    level = random.choice(3, len(x), p=[0.6, 0.3, 0.1])
    y = np.sin(x[:, 0] / 5) + level * (x[:, 1] / 15 - 0.5) + random.normal(size=len(x))
    treatment = np.array(LEVELS)[level]
    table = pd.DataFrame(x, columns=list("abcd")).assign(treatment=treatment, outcome=y)
    shares = DummyClassifier()
    peers = {
        "s": SLearner(overall_model=Base(), categories=LEVELS),
        "t": TLearner(models=Base(), categories=LEVELS),
        "x-kunzel": XLearner(models=Base(), propensity_model=shares, categories=LEVELS),
        "dr": DRLearner(
            model_propensity=shares,
            model_regression=Base(True),
            model_final=Base(),
            cv=1,
            categories=LEVELS,
        ),
    }
    gaps = {}
    for name, peer in peers.items():
        peer.fit(y, treatment, X=x)
        flags = {"learner": name, "param": PARAMS, "folds": 1, "propensity": "randomized", "no_summary": True}
        ours = causalcli.fit(table, features="all", **flags).predict(table)
        gaps[name] = np.abs(ours.to_numpy() - peer.const_marginal_effect(x).reshape(ours.shape)).max()
        print(f"{name}: largest difference {gaps[name]:.1e}, in effects that span {np.ptp(ours.to_numpy()):.1f}")
    sys.exit(int(max(gaps.values()) > TOLERANCE))


if __name__ == "__main__":
    main()
