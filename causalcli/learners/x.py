"""Multi-level X-learner: regress, on all rows, the effect imputed from each row's outcome and the outcome models."""

import numpy as np

from causalcli.arrays import Floats, at_level
from causalcli.learners.fit import Fit, from_effects
from causalcli.nuisance.task import Target, Task
from causalcli.study.data import Study


def imputed_effects(study: Study, means: Floats, level: int) -> Floats:
    residual = study.y - at_level(means, study.level)
    return means[:, level] - means[:, 0] + np.where(study.level == level, residual, -residual)


def learn(task: Task) -> Fit:
    study, means = task.study, task.outcomes().values
    targets = [Target(imputed_effects(study, means, level)) for level in range(1, study.n_levels)]
    return from_effects(task.regress("effect", targets))
