"""How effects are identified. A design turns a study and its nuisances into the scores behind every estimate."""

from causalcli.arrays import Floats
from causalcli.designs.design import Design
from causalcli.designs.dose import DoseResponse
from causalcli.designs.instrumented import Instrumented
from causalcli.designs.unconfounded import Unconfounded
from causalcli.nuisance.task import Task
from causalcli.study.data import Study


def design_for(
    study: Study, means: Floats, propensity: Floats, retention: Floats | None, uptake: Floats | None = None
) -> Design:
    """The design that suits what the study observed. `uptake` is the outcome model of an instrument's first stage."""
    design = Unconfounded.of(study, means, propensity, retention)
    if study.uptake is not None and uptake is not None:
        return Instrumented.over(design, Unconfounded.of(study.with_outcome(study.uptake), uptake, propensity))
    return DoseResponse.over(design) if study.scale else design


def design_of(task: Task, means: Floats | None = None) -> Design:
    """On the task's nuisances. `means` takes the place of its outcome model."""
    means, propensity = task.means_and_propensity() if means is None else (means, task.propensity.values)
    uptake = None if task.study.uptake is None else task.uptake.prepared.outcomes().values
    return design_for(task.study, means, propensity, task.attrition.values if task.attrition else None, uptake)
