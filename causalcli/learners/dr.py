"""DR-learner: regress the doubly robust pseudo-outcome."""

from causalcli.designs import design_of
from causalcli.designs.design import pseudo_outcomes
from causalcli.learners.fit import Fit, from_effects
from causalcli.nuisance.task import Target, Task


def learn(task: Task) -> Fit:
    pseudo = pseudo_outcomes(design_of(task))
    return from_effects(task.regress("effect", [Target(column) for column in pseudo.T]))
