"""Baseline: match on the standardised covariates."""

import numpy as np

from causalcli.learners.fit import Fit
from causalcli.nuisance.task import Task
from causalcli.predictors.matrix import design_matrix
from causalcli.predictors.neighbours import Neighbours, pools_of
from causalcli.predictors.predictor import Predictor
from causalcli.predictors.response import Response
from causalcli.study.data import Study


def matched(study: Study, space: Predictor) -> Fit:
    pools = pools_of(space.predict(study.x).astype(np.float32), study.level, study.y, study.weight)
    return Fit(Response(Neighbours(space, pools), study.n_levels))


def learn(task: Task) -> Fit:
    return matched(task.study, design_matrix(task.study.x, task.study.categories))
