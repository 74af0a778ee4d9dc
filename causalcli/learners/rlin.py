"""The joint R-loss in closed form, with each effect linear in 1, x and x squared."""

import numpy as np

from causalcli import workers
from causalcli.arrays import Floats, contrasts
from causalcli.designs import design_of
from causalcli.learners.fit import Fit, from_effects
from causalcli.learners.r import DOSE_BENDS
from causalcli.nuisance.crossfit import CrossFitted
from causalcli.nuisance.folds import splits_of
from causalcli.nuisance.task import Task
from causalcli.predictors.linear import Linear, Regression
from causalcli.predictors.matrix import design_matrix


def learn(task: Task) -> Fit:
    study = task.study
    outcome, treatment = design_of(task).partialled_out()
    design = design_matrix(study.x, study.categories, squares=True)
    directions: Floats = np.eye(study.n_levels)[1:]
    sloped = None
    if study.scale:  # The plainest shapes vary between rows, and the average curve has them all.
        directions, sloped = study.scale.shapes(study.n_levels), len(study.scale.shapes(DOSE_BENDS))
    regression = Regression(design, study.x, treatment @ directions.T, outcome, study.weight, sloped=sloped)
    parts = [np.arange(len(study))] if task.in_sample else [split.train for split in splits_of(task.folds)]
    models = workers.share(lambda rows: Linear(design, regression.solve(rows) @ contrasts(directions)), parts)
    return from_effects(CrossFitted(models, study.n_levels - 1, study.x, task.folds))
