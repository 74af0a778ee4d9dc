"""R-learner: minimise the R-loss of all the levels jointly, by backfitting any base learner."""

import numpy as np

from causalcli.designs import design_of
from causalcli.inference.losses import r_constant
from causalcli.learners.fit import Fit
from causalcli.nuisance.task import Target, Task
from causalcli.predictors.combine import Constant, Summand, mix
from causalcli.predictors.response import Response

SWEEPS = 2


def learn(task: Task) -> Fit:
    """Fit outcome ~ sum over levels of treatment[:, t] * g_t(x), a level at a time, from the best constants.

    The control gets a function too. Without it, a change shared by all effects would take a sweep per level to find.
    """
    design, n_levels = design_of(task), task.study.n_levels
    outcome, treatment = design.partialled_out()
    constants = np.append(0, r_constant(design))
    left = outcome - treatment @ constants
    terms: list[Summand] = [(Constant(constants), np.eye(n_levels))]
    for step, level in enumerate([1] if n_levels == 2 else list(range(n_levels)) * SWEEPS, 1):
        loading = np.copysign(np.maximum(np.abs(treatment[:, level]), 1e-4), treatment[:, level])
        fitted = task.regress(f"effect step {step}", [Target(left / loading, weight=loading**2)])
        left = left - loading * fitted.values[:, 0]
        terms.append((fitted.model, np.eye(n_levels)[[level]]))
    effects = Response(mix(terms), n_levels).effects
    return Fit(Response.of_effects(effects, n_levels))
