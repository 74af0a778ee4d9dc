"""The flags that several commands share. Each function declares one group and builds its dataclass."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from causalcli.cli.config import load_config
from causalcli.cli.output import Output
from causalcli.errors import UsageError
from causalcli.options import LearnOptions, Param, ReadOptions, StudyOptions
from causalcli.report.requirements import Requirement

# Options by the heading that they have in --help.
study_flag = partial(Option, rich_help_panel="The study")
learn_flag = partial(Option, rich_help_panel="The learner")
read_flag = partial(Option, rich_help_panel="Reading the table")
output_flag = partial(Option, rich_help_panel="Output")
run_flag = partial(Option, rich_help_panel="Running")

TABLE_HELP = "A CSV or Parquet file, a folder of Parquet files, or - for standard input."
TableArgument = Annotated[str, Argument(metavar="TABLE", help=TABLE_HELP)]
Quiet = Annotated[bool, run_flag("-q", "--quiet", help="Print no notes or summary on success.")]
Scheduler = Annotated[str | None, run_flag(metavar="ADDRESS", help="Send the work to this Dask cluster.")]


@dataclass(frozen=True)
class RunOptions:
    quiet: bool
    verbose: bool
    debug: bool
    jobs: int | None


def split_commas(values: Iterable[str] | None) -> tuple[str, ...]:
    """The items of a repeatable, comma-separated flag. An item that holds a comma goes in double quotes."""
    rows = csv.reader(values or (), skipinitialspace=True)
    return tuple(item.strip() for row in rows for item in row if item.strip())


def split_pairs(flag: str, values: Iterable[str] | None) -> dict[str, str]:
    """The items of a flag like `--param a=1,b=2 --param c=3`."""
    pairs = {}
    for item in split_commas(values):
        key, _, value = (part.strip() for part in item.rpartition("="))
        if not key or not value:
            raise UsageError(f"{flag} takes NAME=VALUE, but got {item!r}.")
        pairs[key] = value
    return pairs


def _typed(text: str) -> Param:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    words: dict[str, Param] = {"true": True, "false": False, "none": None}
    return words.get(text.lower(), text)


def _study_options(
    treatment: Annotated[
        str, study_flag("-t", "--treatment", metavar="COLUMN", help="The level that each row was given.")
    ] = StudyOptions.treatment,
    outcome: Annotated[
        str, study_flag("-y", "--outcome", metavar="COLUMN", help="What was measured afterwards: a number or yes/no.")
    ] = StudyOptions.outcome,
    features: Annotated[
        list[str] | None,
        study_flag(
            "-x",
            "--features",
            metavar="COLUMNS",
            help="Covariates, all measured before treatment: names, globs and first:last ranges, or all.",
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None, study_flag(metavar="COLUMNS", help="Columns to leave out. Alone, it implies -x all.")
    ] = None,
    control: Annotated[
        str | None, study_flag(metavar="LABEL", help="The level that the others are compared with.")
    ] = None,
    exact_levels: Annotated[
        bool, study_flag("--exact-levels", help="Keep apart labels that differ only in case, padding or spelling.")
    ] = False,
    merge_levels: Annotated[
        bool, study_flag("--merge-levels", help="Make one level of such labels, however common each spelling is.")
    ] = False,
    categorical: Annotated[
        list[str] | None, study_flag(metavar="COLUMNS", help="Numeric columns that are really codes.")
    ] = None,
    bins: Annotated[int | None, study_flag(metavar="N", help="Cut a continuous treatment into N levels.")] = None,
    weight: Annotated[str | None, study_flag(metavar="COLUMN", help="Sampling weights.")] = None,
    cluster: Annotated[
        str | None, study_flag(metavar="COLUMN", help="Groups of rows that are not independent.")
    ] = None,
    propensity: Annotated[
        str | None,
        study_flag(metavar="SHARES", help="Known chances of each level: randomized, a=0.7,b=0.3, or a column each."),
    ] = None,
) -> StudyOptions:
    return StudyOptions(
        treatment=treatment,
        outcome=outcome,
        features=split_commas(features),
        exclude=split_commas(exclude),
        control=control,
        exact_levels=exact_levels,
        merge_levels=merge_levels,
        categorical=split_commas(categorical),
        bins=bins,
        weight=weight,
        cluster=cluster,
        propensity=propensity,
    )


def _learn_options(
    learner: Annotated[
        str,
        learn_flag(
            metavar="NAME",
            help="auto; a meta-learner: s, t, regt, m, dr, x, r, rlin, ra, x-kunzel; "
            "or a baseline: linear, iptw, psm, knn, forest-embedding.",
        ),
    ] = LearnOptions.learner,
    base: Annotated[
        str | None,
        learn_flag(
            metavar="NAME", help="A meta-learner's models: lightgbm, xgboost, random-forest, extra-trees or linear."
        ),
    ] = None,
    param: Annotated[list[str] | None, learn_flag(metavar="KEY=VALUE", help="A setting of the base model.")] = None,
    tune: Annotated[bool, learn_flag("--tune", help="Choose the base model's settings by random search.")] = False,
    trials: Annotated[int | None, learn_flag(metavar="N", min=1, help="Draws for --tune; 60 unless given.")] = None,
    outcome_model: Annotated[
        str | None, learn_flag(metavar="s|t", help="One outcome model for all levels (s), or one each (t).")
    ] = None,
    folds: Annotated[
        int | None, learn_flag(metavar="N", min=1, help="Folds for cross-fitting; 1 fits the nuisances in-sample.")
    ] = None,
    seed: Annotated[int, learn_flag(metavar="N", min=0, help="Seeds every random choice.")] = LearnOptions.seed,
) -> LearnOptions:
    return LearnOptions(
        learner=learner,
        base=base,
        param={key: _typed(value) for key, value in split_pairs("--param", param).items()},
        tune=tune,
        trials=trials,
        outcome_model=outcome_model,
        folds=folds,
        seed=seed,
    )


def _read_options(
    sep: Annotated[str | None, read_flag(metavar="CHAR", help="The separator, where it is not recognised.")] = None,
    decimal: Annotated[str | None, read_flag(metavar="CHAR", help="The decimal mark: a point or a comma.")] = None,
    encoding: Annotated[str | None, read_flag(metavar="NAME", help="For text that is not UTF-8, as cp1252.")] = None,
    date_order: Annotated[str | None, read_flag(metavar="ORDER", help="How to read 03/04/05: dmy, mdy or ymd.")] = None,
    missing: Annotated[list[str] | None, read_flag(metavar="WORDS", help="Words that mean a missing value.")] = None,
) -> ReadOptions:
    return ReadOptions(sep, decimal, encoding, date_order, split_commas(missing))


def _output(
    json: Annotated[bool, output_flag("--json", help="Print one JSON document in place of the summary.")] = False,
    require: Annotated[
        list[str] | None,
        output_flag(metavar="'NAME<=N'", help="Exit 4 unless this holds for that figure of the JSON. Repeatable."),
    ] = None,
    report: Annotated[
        Path | None, output_flag(metavar="FILE", help="Also write a report: .html, .md, .json or JUnit .xml.")
    ] = None,
    quiet: Quiet = False,
) -> Output:
    return Output(json, tuple(Requirement.parse(text) for text in require or ()), report, quiet)


def _run_options(
    quiet: Quiet = False,
    verbose: Annotated[bool, run_flag("-v", "--verbose", help="Print progress as plain lines, for logs.")] = False,
    debug: Annotated[bool, run_flag("--debug", help="Show tracebacks and the libraries' warnings.")] = False,
    jobs: Annotated[int | None, run_flag(metavar="N", min=1, help="Threads; all the CPUs unless given.")] = None,
    config: Annotated[
        Path | None,
        run_flag(metavar="FILE", is_eager=True, callback=load_config, help="Read flags from TOML. Typed flags win."),
    ] = None,
) -> RunOptions:
    return RunOptions(quiet, verbose, debug, jobs)


GROUPS: dict[type, Callable[..., Any]] = {
    StudyOptions: _study_options,
    LearnOptions: _learn_options,
    ReadOptions: _read_options,
    Output: _output,
    RunOptions: _run_options,
}
