"""The generator of boosted trees: a small booster for each question, with the level among its inputs."""

import numpy as np
from scipy.special import logit

from causalcli import workers
from causalcli.arrays import Floats, Ints
from causalcli.nuisance.folds import assign_folds, splits_of
from causalcli.nuisance.propensity import fit_propensity
from causalcli.predictors.combine import mean_of
from causalcli.predictors.predictor import Predictor
from causalcli.regressors import base_named
from causalcli.regressors.contract import LevelInput, Memo, TrainingSet
from causalcli.simulation.lookalike.generator import Predict
from causalcli.study.data import Study

FOLDS = 3


def learn(study: Study, answers: Ints, seed: int) -> Predict:
    propensity = fit_propensity(study, assign_folds(study, FOLDS, seed), seed).model
    questions = workers.share(lambda answer: _fit_question(study, answer, seed), answers.T)

    def predict(x: Floats) -> tuple[Floats, Floats]:
        yes = np.empty((len(x), study.n_levels, len(questions)))
        for index, question in enumerate(questions):
            yes[:, :, index] = question.predict(x)
        return propensity.predict(x), logit(yes.clip(1e-9, 1 - 1e-9))

    return predict


def _fit_question(study: Study, answer: Ints, seed: int) -> Predictor:
    rows = np.flatnonzero(answer)
    asked = study.take(rows)
    levels = LevelInput(asked.level, study.n_levels, study.doses)
    sample = TrainingSet(
        asked.x, study.categories, (answer[rows] > 0).astype(float), asked.weight, Memo(), "binary", levels
    )
    splits = splits_of(assign_folds(asked, FOLDS, seed))
    return mean_of(base_named("lightgbm").fit(sample, splits, {"learning_rate": 0.2}, seed), study.n_levels)
