"""How effects are identified. A design turns a study and its nuisances into the scores behind every estimate."""

from causalcli.arrays import Floats
from causalcli.designs.unconfounded import Unconfounded
from causalcli.nuisance.task import Task


def design_of(task: Task, means: Floats | None = None) -> Unconfounded:
    """The design that suits the study, on the task's nuisances. `means` takes the place of its outcome model."""
    nuisances = task.means_and_propensity() if means is None else (means, task.propensity.values)
    return Unconfounded.of(task.study, *nuisances)
