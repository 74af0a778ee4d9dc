"""R-learner: minimise the R-loss of all the levels jointly, by backfitting any base learner."""

import numpy as np

from causalcli.designs import design_of
from causalcli.inference.losses import r_constant
from causalcli.learners.fit import Fit
from causalcli.nuisance.task import Target, Task
from causalcli.predictors.combine import Constant, Summand, mix
from causalcli.predictors.response import Response

SWEEPS = 2
DOSE_BENDS = 2


def learn(task: Task) -> Fit:
    """Fit outcome ~ sum over levels of treatment[:, t] * g_t(x), a level at a time, from the best constants.

    The control gets a function too. Without it, a change shared by all effects would take a sweep per level to find.
    With a dose, its plainest shapes take the levels' place.
    """
    design, n_levels = design_of(task), task.study.n_levels
    outcome, treatment = design.partialled_out()
    constants = np.append(0, r_constant(design))
    left = outcome - treatment @ constants
    terms: list[Summand] = [(Constant(constants), np.eye(n_levels))]
    directions = scale.shapes(DOSE_BENDS) if (scale := task.study.scale) else np.eye(n_levels)
    for step, direction in enumerate(directions[-1:] if n_levels == 2 else [*directions] * SWEEPS, 1):
        loading = treatment @ direction
        loading = np.copysign(np.maximum(np.abs(loading), 1e-4), loading)
        fitted = task.regress(f"effect step {step}", [Target(left / loading, weight=loading**2)])
        left = left - loading * fitted.values[:, 0]
        terms.append((fitted.model, direction[None]))
    effects = Response(mix(terms), n_levels).effects
    return Fit(Response.of_effects(effects, n_levels))
