"""M-learner: regress the inverse-propensity pseudo-outcome."""

import numpy as np

from causalcli.designs import design_of
from causalcli.designs.design import pseudo_outcomes
from causalcli.learners.fit import Fit, from_effects
from causalcli.nuisance.task import Target, Task


def learn(task: Task) -> Fit:
    study = task.study
    # Weighting the outcome's distance from its mean keeps the answer the same when a constant is added to it.
    overall = np.broadcast_to(np.average(study.y, weights=study.weight), (len(study), study.n_levels))
    pseudo = pseudo_outcomes(design_of(task, overall))
    return from_effects(task.regress("effect", [Target(column) for column in pseudo.T]))
