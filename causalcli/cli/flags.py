"""How each field of the options is typed on the command line. Its type and default are the field's own."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from causalcli.cli.config import load_config
from causalcli.cli.output import Output
from causalcli.options import (
    EvaluateOptions,
    FitOptions,
    LearnOptions,
    ObjectiveOptions,
    PolicyOptions,
    PredictOptions,
    ReadOptions,
    Scoring,
    SimulateOptions,
    StudyOptions,
)

# Options by the heading that they have in --help.
study_flag = partial(Option, rich_help_panel="The study")
learn_flag = partial(Option, rich_help_panel="The learner")
average_flag = partial(Option, rich_help_panel="Average effects")
doubt_flag = partial(Option, rich_help_panel="Could it be confounding?")
read_flag = partial(Option, rich_help_panel="Reading the table")
output_flag = partial(Option, rich_help_panel="Output")
objective_flag = partial(Option, rich_help_panel="Recommendations")
scoring_flag = partial(Option, rich_help_panel="Scoring")
knob = partial(Option, metavar="N", rich_help_panel="Knobs (--list shows which a scenario has)")
run_flag = partial(Option, rich_help_panel="Running")

TABLE_HELP = "CSV, Parquet or a folder of it, .xlsx, .dta, .jsonl or .feather; - is standard input."
TableArgument = Annotated[str, Argument(metavar="TABLE", help=TABLE_HELP)]
Scheduler = Annotated[str | None, run_flag(metavar="ADDRESS", help="Send the work to this Dask cluster.")]


@dataclass(frozen=True)
class RunOptions:
    quiet: bool = False
    verbose: bool = False
    debug: bool = False
    jobs: int | None = None
    config: Path | None = None


_QUIET = run_flag("-q", "--quiet", help="Print no notes or summary on success.")

FLAGS: dict[type, dict[str, Any]] = {}
FLAGS[StudyOptions] = {
    "treatment": study_flag(
        "-t", "--treatment", metavar="COLUMN", help="The level that each row was given. Several columns are combined."
    ),
    "outcome": study_flag(
        "-y", "--outcome", metavar="COLUMN", help="What was measured afterwards: a number or yes/no."
    ),
    "features": study_flag(
        "-x",
        "--features",
        metavar="COLUMNS",
        help="Covariates, all measured before treatment: names, globs and first:last ranges, or all.",
    ),
    "exclude": study_flag(metavar="COLUMNS", help="Columns to leave out. Alone, it implies -x all."),
    "control": study_flag(metavar="LABEL", help="The level that the others are compared with."),
    "exact_levels": study_flag(help="Keep apart labels that differ only in case, padding or spelling."),
    "merge_levels": study_flag(help="Make one level of such labels, however common each spelling is."),
    "categorical": study_flag(metavar="COLUMNS", help="Numeric columns that are really codes."),
    "bins": study_flag(metavar="N", help="Cut a continuous treatment into N levels."),
    "dose": study_flag(help="The treatment is an amount, and each row gets a curve."),
    "at": study_flag(metavar="DOSES", help="The doses to report effects at; five round ones unless given."),
    "weight": study_flag(metavar="COLUMN", help="Sampling weights."),
    "cluster": study_flag(metavar="COLUMN", help="Groups of dependent rows; found unless given, or none."),
    "count": study_flag(metavar="COLUMN", help="Each row stands for this many people."),
    "instrument": study_flag(metavar="COLUMN", help="A two-valued offer that moves the treatment and nothing else."),
    "event": study_flag(
        metavar="COLUMN", help="The outcome is a time, which ends in the event (1) or is censored (0)."
    ),
    "horizon": study_flag(metavar="TIME", help="With --event: count the time without the event up to here."),
    "modifiers": study_flag(metavar="COLUMNS", help="Effects vary with these alone, and predict needs only these."),
    "select_confounders": study_flag(help="Leave out covariates that predict only the treatment."),
    "propensity": study_flag(
        metavar="SHARES", help="Known chances of each level: randomized, a=0.7,b=0.3, or a column each."
    ),
}
FLAGS[LearnOptions] = {
    "learner": learn_flag(
        metavar="NAME",
        help="auto; a meta-learner: s, t, regt, m, dr, x, r, rlin, ra, x-kunzel; "
        "or a baseline: linear, iptw, psm, knn, forest-embedding.",
    ),
    "base": learn_flag(
        metavar="NAME", help="A meta-learner's models: lightgbm, xgboost, random-forest, extra-trees or linear."
    ),
    "param": learn_flag(metavar="KEY=VALUE", help="A setting of the base model."),
    "tune": learn_flag(help="Choose the base model's settings by random search."),
    "trials": learn_flag(metavar="N", min=1, help="Draws for --tune; 60 unless given."),
    "outcome_model": learn_flag(metavar="s|t", help="One outcome model for all levels (s), or one each (t)."),
    "folds": learn_flag(metavar="N", min=1, help="Folds for cross-fitting; 1 fits the nuisances in-sample."),
    "seed": learn_flag(metavar="N", min=0, help="Seeds every random choice."),
}
FLAGS[ReadOptions] = {
    "sep": read_flag(metavar="CHAR", help="The separator, where it is not recognised."),
    "decimal": read_flag(metavar="CHAR", help="The decimal mark: a point or a comma."),
    "encoding": read_flag(metavar="NAME", help="For text that is not UTF-8, as cp1252."),
    "date_order": read_flag(metavar="ORDER", help="How to read 03/04/05: dmy, mdy or ymd."),
    "missing": read_flag(metavar="WORDS", help="Words that mean a missing value."),
    "sheet": read_flag(metavar="NAME", help="The sheet of a workbook; the first unless given."),
}
_QUESTIONS = {
    "estimand": average_flag(metavar="NAME", help="Lead with everybody (ate), the treated (att) or the overlap."),
    "trim": average_flag(help="Estimate only on rows that had a real chance of every level."),
    "pairs": average_flag(help="Also compare each level with each other."),
    "by": average_flag(metavar="COLUMNS", help="Also give the effects in each group, and test that they differ."),
    "projection": average_flag(metavar="COLUMNS", help="Also regress the effects on these."),
    "benchmark": doubt_flag(metavar="COLUMNS", help="Bound the effects, were a hidden confounder as strong as these."),
    "negative_control": doubt_flag(metavar="COLUMN", help="An outcome that the treatment cannot have changed."),
    "against": output_flag(metavar="COLUMN", help="Plot effects against this in an HTML report, not the top driver."),
}
FLAGS[FitOptions] = _QUESTIONS | {
    "no_summary": output_flag(help="Skip the average effects, and the work that only they need."),
    "minimize": objective_flag(help="Less of the outcome is better. The model remembers it."),
    "maximize": objective_flag(help="More of the outcome is better. The model remembers it."),
}
FLAGS[PredictOptions] = {
    "keep": output_flag(metavar="COLUMNS", help="The input's columns to pass on; all unless given."),
    "at": output_flag(metavar="DOSES", help="For a dose: give the effects at these, not at those of fit."),
    "slope": output_flag(help="For a dose: add the effect of one more unit, at the row's own dose or the control."),
    "intervals": output_flag(help="Add a 95% interval to each effect."),
    "outcomes": output_flag(help="Add the mean outcome that the row would have at each level."),
    "support": output_flag(help="Add `supported`: false where the effects are extrapolated."),
    "explain": output_flag(
        metavar="N", min=1, help="Add the N covariates that move each row's effect most from the average."
    ),
    "recommend": objective_flag(help="Add each row's best level and its expected gain over the control."),
}
FLAGS[ObjectiveOptions] = {
    "minimize": objective_flag(help="Less of the outcome is better, whatever fit was told."),
    "maximize": objective_flag(help="More of the outcome is better, whatever fit was told."),
    "cost": objective_flag(
        metavar="LEVEL=AMOUNT", help="What a level costs a row, or a column that says so. It is taken off the gain."
    ),
    "budget": objective_flag(
        metavar="AMOUNT", help="The most to spend; without --cost, or as 25%, the most rows to treat."
    ),
    "capacity": objective_flag(metavar="LEVEL=N", help="The most rows that can get a level, or a share such as 10%."),
    "outcome_value": objective_flag(
        metavar="AMOUNT", help="What one unit of the outcome is worth, in the units of --cost."
    ),
    "unit_cost": objective_flag(metavar="AMOUNT", help="What a unit of dose costs; with --price, a unit sold."),
    "price": objective_flag(help="The dose is a price and the outcome is units sold: aim for profit."),
}
FLAGS[EvaluateOptions] = _QUESTIONS | {
    "truth": Option(metavar="COLUMNS", help="The true effects; true_cate_<level> unless given."),
    "truth_only": Option(help="Score against the truth alone, which needs no fitting."),
    "policy": objective_flag(metavar="COLUMN", help="Also value the levels in this column, such as today's rule."),
    "placebo": doubt_flag(help="Also estimate the effects of a made-up treatment, which should be zero."),
    "seed": run_flag(metavar="N", min=0, max=2**30 - 1, help="Seeds every random choice."),
}
FLAGS[PolicyOptions] = {"depth": Option(metavar="N", min=1, max=6, help="The most questions to ask of a row.")}
FLAGS[Scoring] = {
    "truth": scoring_flag(metavar="COLUMNS", help="True effects, if not true_cate_<level>."),
    "split": scoring_flag(metavar="COLUMN", help="Says train or test. Default: hold out quarters."),
    "in_sample": scoring_flag(help="Score the rows that were fitted, as papers do."),
}
FLAGS[SimulateOptions] = {
    "rows": knob(help="10,000 unless given."),
    "levels": knob(help="Levels, the control included."),
    "covariates": knob(help="Covariates, most of them noise."),
    "confounding": knob(help="0 assigns levels at random, 1 as designed."),
    "noise": knob(help="The standard deviation of the outcome's noise."),
    "effect_scale": knob(help="Multiplies the effects, and not the noise."),
    "heterogeneity": knob(help="0 gives every row the average effect, 1 its own."),
    "raw": knob(help="egs: heat itself, not its logarithm."),
    "dose": knob(help="egs: wells of any length."),
    "fracture_table": knob(metavar="FILE", help="egs: the authors' simulated fractures."),
    "generator": knob(metavar="NAME", help="--from: boosted (the default) or neural."),
    "no_realism": Option(help="--from: skip the realism report, its slowest part."),
}
FLAGS[Output] = {
    "json": output_flag(help="Print one JSON document in place of the summary."),
    "require": output_flag(
        metavar="'NAME<=N'", help="Exit 4 unless this holds for that figure of the JSON. Repeatable."
    ),
    "report": output_flag(metavar="FILE", help="Also write a report: .html, .md, .json or JUnit .xml. Repeatable."),
    "quiet": _QUIET,
}
FLAGS[RunOptions] = {
    "quiet": _QUIET,
    "verbose": run_flag("-v", "--verbose", help="Print progress as plain lines, for logs."),
    "debug": run_flag(help="Show tracebacks and the libraries' warnings."),
    "jobs": run_flag(metavar="N", min=1, help="Threads or processes; all the CPUs unless given."),
    "config": run_flag(
        metavar="FILE",
        is_eager=True,
        callback=load_config,
        help="Read flags from TOML. Typed flags win, and --no-X turns off a switch --X.",
    ),
}
