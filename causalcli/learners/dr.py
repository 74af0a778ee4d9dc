"""DR-learner: regress the doubly robust pseudo-outcome."""

from causalcli.designs import design_of
from causalcli.learners.fit import Fit, from_effects
from causalcli.learners.second_stage import signal_targets
from causalcli.nuisance.task import Task


def learn(task: Task) -> Fit:
    return from_effects(task.regress("effect", signal_targets(design_of(task))))
