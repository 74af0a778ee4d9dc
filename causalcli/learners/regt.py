"""T-learner with each level's rows weighted to resemble the whole population."""

from causalcli.learners.fit import Fit, from_means
from causalcli.nuisance.task import Task


def learn(task: Task) -> Fit:
    return from_means(task.outcomes("regt"))
