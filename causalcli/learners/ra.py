"""RA-learner: the X-learner's imputed effects, on the rows of the level and the control only."""

import numpy as np

from causalcli.learners.fit import Fit, from_effects
from causalcli.learners.x import imputed_effects
from causalcli.nuisance.task import Target, Task


def learn(task: Task) -> Fit:
    study, means = task.study, task.outcomes().values
    targets = [
        Target(imputed_effects(study, means, level), np.flatnonzero(np.isin(study.level, (0, level))))
        for level in range(1, study.n_levels)
    ]
    return from_effects(task.regress("effect", targets))
