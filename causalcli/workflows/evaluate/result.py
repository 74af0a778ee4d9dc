"""What `evaluate` reports. A figure is None where the table lacks what it needs: the truth, or the outcomes."""

from dataclasses import dataclass, field

from causalcli.arrays import Ints
from causalcli.decisions.value import GainCurve, PolicyValue
from causalcli.explain.importance import Driver
from causalcli.inference.estimate import Estimate
from causalcli.inference.ranking import Quintile
from causalcli.notices import Notice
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


@dataclass(frozen=True, kw_only=True)
class Plans:
    policy: PolicyValue | None = None
    given_policy: PolicyValue | None = None
    over_given_policy: Estimate | None = None
    """The model's gain over the policy of --policy."""
    gain_curve: GainCurve | None = None
    choice: Ints | None = field(default=None, metadata={"json": False}, repr=False)
    """The model's level for each of the study's rows."""


@dataclass(frozen=True)
class ObservedMetrics(Answers, Plans):
    """The figures that need no truth."""

    treatment: str | None = None
    outcome: str | None = None
    control_rows: int | None = None
    verdict: str | None = None
    heterogeneity_found: bool | None = None
    mean_loss_gain: Estimate | None = None
    mean_autoc: Estimate | None = None
    mean_qini: Estimate | None = None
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
