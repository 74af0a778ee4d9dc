"""Ridge regression, or its logistic form, as a base learner."""

from collections.abc import Sequence

import numpy as np

from causalcli import workers
from causalcli.predictors.combine import Linked
from causalcli.predictors.linear import Linear, Regression
from causalcli.predictors.matrix import design_matrix
from causalcli.predictors.predictor import Predictor
from causalcli.regressors.contract import AMOUNT, Base, Params, Split, TrainingSet, standardised


def fit_ridge(
    sample: TrainingSet, splits: Sequence[Split], params: Params, seed: int, interactions: bool = True
) -> list[Predictor]:
    """With the level as an input, each level but the control adds its own intercept and slopes to the shared ones."""
    sample, centre, scale = standardised(sample)
    levels = sample.levels
    settings, loadings = levels.linear_columns() if levels else (np.ones((1, 1)), np.ones((len(sample.y), 1)))
    design = design_matrix(sample.x, sample.categories)
    binary = sample.kind == "binary"
    regression = Regression(design, sample.x, loadings, sample.y, sample.weight, binary, None if interactions else 1)
    penalty = params.get("alpha")

    def fit_split(split: Split) -> Predictor:
        coefficients = scale * regression.solve(split.train, None if penalty is None else float(penalty)) @ settings.T
        coefficients[0] += centre
        model = Linear(design, coefficients)
        return Linked(model, "logistic") if binary else model

    return workers.share(fit_split, splits)


BASE = Base(fit_ridge, settings={"alpha": AMOUNT}, grid={"alpha": np.geomspace(1e-3, 1e5, 200).round(5).tolist()})
