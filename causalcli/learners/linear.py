"""Baseline: one unpenalised linear or logistic regression on the covariates and the level, without interactions."""

from causalcli.learners.fit import Fit
from causalcli.nuisance.task import Task
from causalcli.predictors.response import Response
from causalcli.regressors.contract import Split
from causalcli.regressors.ridge import fit_ridge


def learn(task: Task) -> Fit:
    everything = Split.whole(len(task.study))
    sample = task.sample(task.outcome_target(with_level=True))
    (means,) = fit_ridge(sample, [everything], {"alpha": 0}, task.seed, interactions=False)
    return Fit(Response(means, task.study.n_levels))
