"""Baseline: one effect per level, the difference of means weighted by the inverse of a logistic propensity."""

import numpy as np

from causalcli.learners.fit import Fit
from causalcli.nuisance.propensity import inverse_propensity, logistic_propensity
from causalcli.nuisance.task import Task
from causalcli.predictors.combine import Constant
from causalcli.predictors.response import Response


def learn(task: Task) -> Fit:
    study = task.study
    propensity = study.known_propensity
    if propensity is None:
        propensity = logistic_propensity(study, task.seed).predict(study.x)
    weight = study.weight * inverse_propensity(study, propensity)
    means = np.bincount(study.level, weight * study.y) / np.bincount(study.level, weight)
    return Fit(Response.of_effects(Constant(means[1:] - means[0]), study.n_levels))
