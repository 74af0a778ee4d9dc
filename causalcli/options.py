"""The commands' options. Each field is the flag of the same name; None means not given."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from causalcli.errors import UsageError

Param = bool | int | float | str | None


@dataclass(frozen=True)
class ReadOptions:
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    sheet: str | None = None


@dataclass(frozen=True)
class StudyOptions:
    treatment: str = "treatment"
    outcome: str = "outcome"
    features: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    control: str | None = None
    exact_levels: bool = False
    merge_levels: bool = False
    categorical: tuple[str, ...] = ()
    bins: int | None = None
    dose: bool = False
    at: tuple[str, ...] = ()
    weight: str | None = None
    cluster: str | None = None
    propensity: str | None = None
    count: str | None = None
    instrument: str | None = None
    event: str | None = None
    horizon: float | None = None
    modifiers: tuple[str, ...] = ()
    select_confounders: bool = False


@dataclass(frozen=True)
class LearnOptions:
    learner: str = "auto"
    base: str | None = None
    param: Mapping[str, Param] = field(default_factory=dict)
    tune: bool = False
    trials: int | None = None
    outcome_model: str | None = None
    folds: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class Questions:
    """What `fit` and `evaluate` can both be asked of a study."""

    estimand: str | None = None
    trim: bool = False
    pairs: bool = False
    by: tuple[str, ...] = ()
    projection: tuple[str, ...] = ()
    benchmark: tuple[str, ...] = ()
    negative_control: str | None = None
    against: str | None = None

    @property
    def asked(self) -> list[str]:
        """The flags among these that were given."""
        return ["--" + each.name.replace("_", "-") for each in fields(Questions) if getattr(self, each.name)]


@dataclass(frozen=True)
class FitOptions(Questions):
    no_summary: bool = False
    minimize: bool = False
    maximize: bool = False


@dataclass(frozen=True)
class PredictOptions:
    keep: tuple[str, ...] | None = None
    at: tuple[str, ...] = ()
    slope: bool = False
    intervals: bool = False
    outcomes: bool = False
    support: bool = False
    recommend: bool = False
    explain: int | None = None


@dataclass(frozen=True)
class ObjectiveOptions:
    minimize: bool = False
    maximize: bool = False
    cost: Mapping[str, float | str] = field(default_factory=dict)
    budget: str | None = None
    capacity: Mapping[str, float | str] = field(default_factory=dict)
    outcome_value: float = 1.0
    unit_cost: float | None = None
    price: bool = False


@dataclass(frozen=True)
class EvaluateOptions(Questions):
    truth: tuple[str, ...] = ()
    truth_only: bool = False
    placebo: bool = False
    policy: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class PolicyOptions:
    depth: int = 2


@dataclass(frozen=True)
class Scoring:
    truth: tuple[str, ...] = ()
    split: str | None = None
    in_sample: bool = False

    def __post_init__(self) -> None:
        if self.split and self.in_sample:
            raise UsageError("--split holds rows out and --in-sample holds none out. Give one of them.")


@dataclass(frozen=True)
class SimulateOptions:
    rows: int | None = None
    levels: int | None = None
    covariates: int | None = None
    confounding: float | None = None
    noise: float | None = None
    effect_scale: float | None = None
    heterogeneity: float | None = None
    raw: bool = False
    dose: bool = False
    fracture_table: str | None = None
    generator: str | None = None
    no_realism: bool = False
