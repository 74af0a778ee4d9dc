"""The options of the commands and of the Python functions. None means not given."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from causalcli.declaration import Flag, flag_named
from causalcli.errors import UsageError

Param = bool | int | float | str | None

column_flag = partial(Flag, "Columns")
design_flag = partial(Flag, "Study design")
average_flag = partial(Flag, "Average effects")
sensitivity_flag = partial(Flag, "Sensitivity")
objective_flag = partial(Flag, "Recommendations")
scoring_flag = partial(Flag, "Scoring")
learn_flag = partial(Flag, "Learner")
scenario_flag = partial(Flag, "Simulation")
read_flag = partial(Flag, "Reading files")
output_flag = partial(Flag, "Output")
run_flag = partial(Flag, "Running")

META_LEARNERS = ("s", "t", "regt", "m", "dr", "x", "r", "rlin", "ra", "x-kunzel")
BASELINES = ("linear", "iptw", "psm", "knn", "forest-embedding")
LEARNER_NAMES = ("auto", *META_LEARNERS, *BASELINES)
BASE_NAMES = ("lightgbm", "xgboost", "random-forest", "extra-trees", "linear")
_NUMBERS = "str | float | Sequence[str | float]"
_BY_LEVEL = "Mapping[Any, float | str]"

Seed = Annotated[int, run_flag("Seeds every random choice.", "N", least=0, most=2**30 - 1)]
SimulationSeed = Annotated[int, run_flag("Seeds every random choice.", "N", least=0)]
RowCount = Annotated[int | None, scenario_flag("The number of rows. Default: 10,000.", "N")]
Jobs = Annotated[int | None, run_flag("Threads or processes. Default: all the CPUs.", "N", least=1)]
Scheduler = Annotated[str | None, run_flag("Send the work to this Dask cluster.", "ADDRESS")]
Reports = Annotated[
    tuple[Path, ...],
    output_flag(
        "Also write a report: .html, .md, .json or JUnit .xml.",
        "FILE",
        takes="str | PathLike[str] | Sequence[str | PathLike[str]]",
    ),
]
Learners = Annotated[
    tuple[str, ...], learn_flag("Learners, or all. Default: auto,s,t,dr,x,r,linear.", "NAMES", words=LEARNER_NAMES)
]
Bases = Annotated[tuple[str, ...], learn_flag("Base learners, or all. Default: lightgbm.", "NAMES", words=BASE_NAMES)]


@dataclass(frozen=True)
class ReadOptions:
    sep: Annotated[str | None, read_flag("The separator, if it is not recognised.", "CHAR")] = None
    decimal: Annotated[str | None, read_flag("The decimal mark: a point or a comma.", "CHAR", words=(".", ","))] = None
    encoding: Annotated[str | None, read_flag("For text that is not UTF-8, such as cp1252.", "NAME")] = None
    date_order: Annotated[
        str | None, read_flag("How to read 03/04/05: dmy, mdy or ymd.", "ORDER", words=("dmy", "mdy", "ymd"))
    ] = None
    missing: Annotated[
        tuple[str, ...],
        read_flag("Words or codes that mean a missing value.", "WORDS", words=("-", "none"), takes=_NUMBERS),
    ] = ()
    sheet: Annotated[str | None, read_flag("The sheet of a workbook. Default: the first.", "NAME")] = None


class Unstated(str):
    """A column's default name. A model's own name replaces it, but not the same name if that was typed."""


@dataclass(frozen=True)
class StudyOptions:
    treatment: Annotated[
        str,
        column_flag(
            "What each row was given. Several columns are combined.", "COLUMN", short="-t", takes="str | Sequence[str]"
        ),
    ] = Unstated("treatment")
    outcome: Annotated[str, column_flag("A number or yes/no, measured afterwards.", "COLUMN", short="-y")] = Unstated(
        "outcome"
    )
    features: Annotated[
        tuple[str, ...],
        column_flag(
            "Covariates, all measured before treatment: names, globs, first:last ranges, or all.",
            "COLUMNS",
            short="-x",
            words=("all",),
        ),
    ] = ()
    exclude: Annotated[tuple[str, ...], column_flag("Columns to leave out. Alone, it implies -x all.", "COLUMNS")] = ()
    control: Annotated[
        str | None, column_flag("The level that the others are compared with.", "LABEL", takes=_NUMBERS)
    ] = None
    exact_levels: Annotated[bool, column_flag("Keep apart levels that differ only in case or spelling.")] = False
    merge_levels: Annotated[bool, column_flag("Merge levels that differ only in case or spelling.")] = False
    categorical: Annotated[tuple[str, ...], column_flag("Numeric columns that hold category codes.", "COLUMNS")] = ()
    bins: Annotated[int | None, design_flag("Cut a continuous treatment into N levels.", "N")] = None
    dose: Annotated[bool, design_flag("The treatment is an amount, such as a price.")] = False
    at: Annotated[
        tuple[str, ...], design_flag("The doses to report. Default: five round ones.", "DOSES", takes=_NUMBERS)
    ] = ()
    weight: Annotated[str | None, design_flag("Sampling weights.", "COLUMN")] = None
    cluster: Annotated[
        str | None, design_flag("Groups of dependent rows, or none. Default: detected.", "COLUMN", words=("none",))
    ] = None
    propensity: Annotated[
        str | None,
        design_flag(
            "For an experiment: randomized, a=0.7,b=0.3, or a column for each level. Default: estimated.",
            "SHARES",
            words=("randomized",),
            takes=f"str | Sequence[str] | {_BY_LEVEL}",
        ),
    ] = None
    count: Annotated[str | None, design_flag("Each row stands for this many people.", "COLUMN")] = None
    instrument: Annotated[
        str | None, design_flag("A yes/no offer or eligibility. -t is then who took it up.", "COLUMN")
    ] = None
    event: Annotated[str | None, design_flag("-y is a time, and this is 1 for the event, 0 if censored.", "COLUMN")] = (
        None
    )
    horizon: Annotated[float | None, design_flag("With --event: count event-free time up to here.", "TIME")] = None
    modifiers: Annotated[
        tuple[str, ...], design_flag("Let effects vary only with these. predict then needs no others.", "COLUMNS")
    ] = ()
    select_confounders: Annotated[bool, design_flag("Leave out covariates that predict only the treatment.")] = False


@dataclass(frozen=True)
class LearnOptions:
    learner: Annotated[
        str,
        learn_flag(
            f"auto; a meta-learner: {', '.join(META_LEARNERS)}; or a baseline: {', '.join(BASELINES)}.",
            "NAME",
            words=LEARNER_NAMES,
        ),
    ] = "auto"
    base: Annotated[
        str | None, learn_flag(f"A meta-learner's base learner: {', '.join(BASE_NAMES)}.", "NAME", words=BASE_NAMES)
    ] = None
    param: Annotated[
        Mapping[str, Param], learn_flag("A hyperparameter of the base learner.", "KEY=VALUE", takes="Mapping[str, Any]")
    ] = field(default_factory=dict)
    tune: Annotated[bool, learn_flag("Choose the hyperparameters by random search.")] = False
    trials: Annotated[int | None, learn_flag("Draws for --tune. Default: 60.", "N", least=1)] = None
    outcome_model: Annotated[
        str | None,
        learn_flag("One outcome model for all levels (s), or one each (t).", "s|t", words=("s", "t", "regt")),
    ] = None
    folds: Annotated[int | None, learn_flag("Folds for cross-fitting. 1 fits in-sample.", "N", least=1)] = None
    seed: Seed = 0


@dataclass(frozen=True)
class Questions:
    """What `fit` and `evaluate` can both be asked of a study."""

    estimand: Annotated[
        str | None,
        average_flag(
            "Average over everybody (ate), the treated (att) or overlap.", "NAME", words=("ate", "att", "overlap")
        ),
    ] = None
    trim: Annotated[bool, average_flag("Average only over rows that had a chance of every level.")] = False
    pairs: Annotated[bool, average_flag("Also compare each level with each other.")] = False
    by: Annotated[tuple[str, ...], average_flag("Also give the effects in each subgroup.", "COLUMNS")] = ()
    projection: Annotated[tuple[str, ...], average_flag("Also regress the effects on these.", "COLUMNS")] = ()
    benchmark: Annotated[
        tuple[str, ...], sensitivity_flag("Sensitivity to a hidden confounder as strong as these.", "COLUMNS")
    ] = ()
    negative_control: Annotated[
        str | None, sensitivity_flag("Test an outcome that the treatment cannot have changed.", "COLUMN")
    ] = None
    against: Annotated[str | None, output_flag("The column that an HTML report plots effects against.", "COLUMN")] = (
        None
    )

    @property
    def asked(self) -> list[str]:
        """The flags among these that were given."""
        return [flag_named(each.name) for each in fields(Questions) if getattr(self, each.name)]


@dataclass(frozen=True)
class FitOptions(Questions):
    no_summary: Annotated[bool, output_flag("Skip the average effects, which saves time.")] = False
    minimize: Annotated[bool, objective_flag("A lower outcome is better. The model remembers it.")] = False
    maximize: Annotated[bool, objective_flag("A higher outcome is better. The model remembers it.")] = False


@dataclass(frozen=True)
class PredictOptions:
    keep: Annotated[
        tuple[str, ...] | None, output_flag("Input columns to copy. The command copies all by default.", "COLUMNS")
    ] = None
    at: Annotated[tuple[str, ...], output_flag("For a dose: give the effects at these.", "DOSES", takes=_NUMBERS)] = ()
    slope: Annotated[bool, output_flag("For a dose: add the effect of one more unit.")] = False
    intervals: Annotated[bool, output_flag("Add a 95% interval to each effect.")] = False
    outcomes: Annotated[bool, output_flag("Add the expected outcome under each level.")] = False
    support: Annotated[bool, output_flag("Add `supported`: false where effects are extrapolated.")] = False
    recommend: Annotated[bool, objective_flag("Add each row's best level or dose, and its gain.")] = False
    explain: Annotated[
        int | None, output_flag("Add the N covariates that move each effect most.", "N", least=1, most=100)
    ] = None


@dataclass(frozen=True)
class ObjectiveOptions:
    minimize: Annotated[bool, objective_flag("A lower outcome is better.")] = False
    maximize: Annotated[bool, objective_flag("A higher outcome is better.")] = False
    cost: Annotated[
        Mapping[str, float | str],
        objective_flag("A level's cost per row: a number or a column.", "LEVEL=AMOUNT", takes=_BY_LEVEL),
    ] = field(default_factory=dict)
    budget: Annotated[
        str | None,
        objective_flag(
            "The most to spend. Without --cost, or as 25%, the most rows to treat.", "AMOUNT", takes="float | str"
        ),
    ] = None
    capacity: Annotated[
        Mapping[str, float | str],
        objective_flag("The most rows that can get a level, or a share such as 10%.", "LEVEL=N", takes=_BY_LEVEL),
    ] = field(default_factory=dict)
    outcome_value: Annotated[float, objective_flag("The money that a unit of the outcome is worth.", "AMOUNT")] = 1.0
    unit_cost: Annotated[
        float | None, objective_flag("The cost of a unit of dose or, with --price, of a unit sold.", "AMOUNT")
    ] = None
    price: Annotated[bool, objective_flag("Maximize profit: the dose is a price, the outcome units sold.")] = False


Truth = Annotated[tuple[str, ...], scoring_flag("The true effects. Default: true_cate_<level>.", "COLUMNS")]


@dataclass(frozen=True)
class EvaluateOptions(Questions):
    truth: Truth = ()
    truth_only: Annotated[bool, scoring_flag("Score against the true effects alone.")] = False
    placebo: Annotated[bool, sensitivity_flag("Test a made-up treatment, which should show no effect.")] = False
    policy: Annotated[
        str | None, objective_flag("Also value the levels in this column, such as today's rule.", "COLUMN")
    ] = None
    seed: Seed = 0


@dataclass(frozen=True)
class PolicyOptions:
    depth: Annotated[int, objective_flag("The depth of the tree.", "N", least=1, most=6)] = 2


@dataclass(frozen=True)
class Scoring:
    truth: Truth = ()
    split: Annotated[str | None, scoring_flag("Marks rows as train or test. Default: hold out quarters.", "COLUMN")] = (
        None
    )
    in_sample: Annotated[bool, scoring_flag("Score the rows that were fitted, as papers do.")] = False

    def __post_init__(self) -> None:
        if self.split and self.in_sample:
            raise UsageError("--split holds rows out and --in-sample holds none out. Give one of them.")


@dataclass(frozen=True)
class ScenarioOptions:
    rows: RowCount = None
    levels: Annotated[int | None, scenario_flag("The number of levels, the control included.", "N")] = None
    covariates: Annotated[int | None, scenario_flag("The number of covariates, most of them noise.", "N")] = None
    confounding: Annotated[float | None, scenario_flag("0 assigns levels at random, 1 as designed.", "N")] = None
    noise: Annotated[float | None, scenario_flag("The standard deviation of the outcome's noise.", "N")] = None
    effect_scale: Annotated[float | None, scenario_flag("Multiplies the effects, and not the noise.", "N")] = None
    heterogeneity: Annotated[float | None, scenario_flag("0 gives every row the average effect, 1 its own.", "N")] = (
        None
    )
    raw: Annotated[bool, scenario_flag("For egs: heat itself, not its logarithm.")] = False
    dose: Annotated[bool, scenario_flag("For egs: wells of any length.")] = False
    fracture_table: Annotated[
        str | None, scenario_flag("For egs: the authors' simulated fractures.", "FILE", takes="str | PathLike[str]")
    ] = None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None and value is not False}


@dataclass(frozen=True)
class SimulateOptions(ScenarioOptions):
    generator: Annotated[
        str | None, scenario_flag("For --from: boosted (the default) or neural.", "NAME", words=("boosted", "neural"))
    ] = None
    no_realism: Annotated[bool, scenario_flag("For --from: skip the realism report, its slowest part.")] = False
