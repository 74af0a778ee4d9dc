"""Künzel's X-learner: an effect model on each level's rows and one on the control's, blended by the propensity."""

import numpy as np

from causalcli.learners.fit import Fit
from causalcli.learners.x import imputed_effects
from causalcli.nuisance.task import Target, Task
from causalcli.predictors.combine import Crossfade
from causalcli.predictors.response import Response


def learn(task: Task) -> Fit:
    outcomes = task.outcomes(task.options.outcome_model or "t")
    study, means = task.study, outcomes.values
    rows = [np.flatnonzero(study.level == level) for level in range(study.n_levels)]
    imputed = {level: imputed_effects(study, means, level) for level in range(1, study.n_levels)}
    from_control = task.regress("control effect", [Target(effects, rows[0]) for effects in imputed.values()])
    from_treated = task.regress("treated effect", [Target(effects, rows[level]) for level, effects in imputed.items()])
    effects = Crossfade(from_control.model, from_treated.model, task.propensity.model)
    return Fit(Response.of_effects(effects, study.n_levels).with_baseline(outcomes.model, study.n_levels), outcomes)
