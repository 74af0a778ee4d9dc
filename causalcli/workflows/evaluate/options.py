"""The flags of `evaluate`."""

from dataclasses import dataclass, field

from causalcli.policy.objective import ObjectiveOptions


@dataclass(frozen=True)
class EvaluateOptions:
    truth: tuple[str, ...] = ()
    truth_only: bool = False
    by: str | None = None
    placebo: bool = False
    trim: bool = False
    objective: ObjectiveOptions = field(default_factory=ObjectiveOptions)
    plots: bool = False
    against: str | None = None
    seed: int = 0
