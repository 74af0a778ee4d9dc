"""What `evaluate` reports. A figure is None where the table lacks what it needs: the truth, or the outcomes."""

from dataclasses import dataclass, field

from causalcli.explain.importance import Driver
from causalcli.inference.estimate import Estimate
from causalcli.inference.ranking import Quintile
from causalcli.notices import Notice
from causalcli.policy.value import PolicyValue
from causalcli.results.answers import Answers
from causalcli.results.groups import Group
from causalcli.results.levels import LevelResult
from causalcli.results.plot_data import PlotData


@dataclass(frozen=True)
class LevelEvaluation(LevelResult):
    predicted: float | None = None
    pehe: float | None = None
    ate_error: float | None = None
    slope: Estimate | None = None
    loss_gain: Estimate | None = None
    autoc: Estimate | None = None
    qini: Estimate | None = None
    quintiles: list[Quintile] | None = None
    placebo: Estimate | None = None


@dataclass(frozen=True)
class ObservedMetrics(Answers):
    """The figures that need no truth."""

    outcome: str | None = None
    control_rows: int | None = None
    verdict: str | None = None
    heterogeneity_found: bool | None = None
    mean_loss_gain: Estimate | None = None
    mean_autoc: Estimate | None = None
    mean_qini: Estimate | None = None
    policy: PolicyValue | None = None
    placebo_passed: bool | None = None
    segments: list[Group] | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation(ObservedMetrics):
    control: str | None
    rows: int
    levels: list[LevelEvaluation]
    in_sample: bool
    """Whether the model was trained on rows of this table."""
    notices: list[Notice]
    mpehe: float | None
    mean_ate_error: float | None
    drivers: list[Driver] | None
    plot_data: PlotData | None = field(metadata={"json": False}, repr=False)
