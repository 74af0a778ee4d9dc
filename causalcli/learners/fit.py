"""What a learner returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from causalcli.nuisance.crossfit import CrossFitted, OutOfFold
from causalcli.predictors.response import Response


@dataclass(frozen=True)
class BlendEntry:
    name: str
    weight: float
    loss: float


@dataclass(frozen=True)
class Fit:
    response: Response
    means: OutOfFold | None = None
    """Of each level's outcome, for the doubly robust summary. Without them, the task's outcome model serves."""
    held_out: OutOfFold | None = None
    """Means whose contrasts are the out-of-fold effects. Without them, the learner is refitted without each fold."""
    blend: Sequence[BlendEntry] = ()


def from_effects(effects: CrossFitted) -> Fit:
    return Fit(Response.of_effects(effects.model, effects.outputs + 1))


def from_means(means: CrossFitted) -> Fit:
    """The plug-in estimate: each level's mean outcome less the control's."""
    return Fit(Response(means.model, means.outputs), means)
