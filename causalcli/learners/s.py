"""S-learner: one model of the outcome on the covariates and the level."""

from causalcli.learners.fit import Fit, from_means
from causalcli.nuisance.task import Task


def learn(task: Task) -> Fit:
    return from_means(task.outcomes("s"))
