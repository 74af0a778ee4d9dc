"""The design that suits a study, on a task's nuisances."""

from causalcli.arrays import Floats
from causalcli.designs.unconfounded import Unconfounded
from causalcli.nuisance.task import Task


def design_of(task: Task, means: Floats | None = None) -> Unconfounded:
    """`means` takes the place of the task's outcome model."""
    nuisances = task.means_and_propensity() if means is None else (means, task.propensity.values)
    return Unconfounded.of(task.study, *nuisances)
