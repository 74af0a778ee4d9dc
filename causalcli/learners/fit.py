"""What a learner returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from causalcli.arrays import Floats, contrasts
from causalcli.nuisance.crossfit import CrossFitted
from causalcli.predictors.response import Response


@dataclass(frozen=True)
class BlendEntry:
    name: str
    weight: float
    loss: float


@dataclass(frozen=True)
class Fit:
    response: Response
    out_of_fold: Floats | Callable[[], Floats] | None = None
    """Effects for the training rows that owe nothing to their own outcomes. Without them, each fold is refitted."""
    means: Floats | Callable[[], Floats] | None = None
    """Out-of-fold means of each level's outcome, for the doubly robust summary. Without them, a model is fitted."""
    blend: Sequence[BlendEntry] = ()


def from_effects(effects: CrossFitted) -> Fit:
    return Fit(Response.of_effects(effects.model, effects.outputs + 1), out_of_fold=lambda: effects.values)


def from_means(means: CrossFitted) -> Fit:
    """The plug-in estimate: each level's mean outcome less the control's."""
    return Fit(
        Response(means.model, means.outputs), out_of_fold=lambda: contrasts(means.values), means=lambda: means.values
    )
