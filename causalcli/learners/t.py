"""T-learner: one model of the outcome for each level."""

from causalcli.learners.fit import Fit, from_means
from causalcli.nuisance.task import Task


def learn(task: Task) -> Fit:
    return from_means(task.outcomes("t"))
