"""Baseline: match on the propensities of all the levels."""

from causalcli.learners.fit import Fit
from causalcli.learners.knn import matched
from causalcli.nuisance.propensity import logistic_propensity
from causalcli.nuisance.task import Task


def learn(task: Task) -> Fit:
    study = task.study
    return matched(
        study, logistic_propensity(study, task.seed) if study.known_propensity is None else task.propensity.model
    )
