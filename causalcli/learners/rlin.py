"""The joint R-loss in closed form, with each effect linear in 1, x and x squared."""

import numpy as np

from causalcli import workers
from causalcli.designs import design_of
from causalcli.learners.fit import Fit, from_effects
from causalcli.nuisance.crossfit import CrossFitted
from causalcli.nuisance.folds import splits_of
from causalcli.nuisance.task import Task
from causalcli.predictors.linear import Linear, Regression
from causalcli.predictors.matrix import design_matrix


def learn(task: Task) -> Fit:
    study = task.study
    outcome, treatment = design_of(task).partialled_out()
    design = design_matrix(study.x, study.categories, squares=True)
    regression = Regression(design, study.x, treatment[:, 1:], outcome, study.weight)
    parts = [np.arange(len(study))] if task.in_sample else [split.train for split in splits_of(task.folds)]
    models = workers.share(lambda rows: Linear(design, regression.solve(rows)), parts)
    return from_effects(CrossFitted(models, study.n_levels - 1, study.x, task.folds))
