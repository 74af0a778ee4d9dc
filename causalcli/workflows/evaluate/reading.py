"""What `evaluate` scores: a table's predicted effects, with its truth and its study where it has them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from causalcli.arrays import Floats
from causalcli.declaration import flag_named
from causalcli.errors import DataError, UsageError
from causalcli.model.model import Model
from causalcli.notices import Notice, stage
from causalcli.options import EvaluateOptions, ReadOptions, StudyOptions, Unstated
from causalcli.results.answers import columns_asked
from causalcli.results.selection import with_selected_confounders
from causalcli.study.batches import covariate_columns, open_for
from causalcli.study.covariates import IDENTIFIER, Covariate
from causalcli.study.effect_columns import (
    PREDICTED,
    TRUE,
    against_control,
    columns_by_level,
    effects_in,
    one_per_level,
    truth_columns,
    truth_levels,
)
from causalcli.study.encoding import Encoding, Novelties
from causalcli.study.inherited import structural_columns
from causalcli.study.loading import Inputs, assembled, cache_study, encode_cached, read_study
from causalcli.study.roles import treatment_columns, with_table_names
from causalcli.study.structure import find_structure
from causalcli.study.units import counts_in, find_units, weights_in, with_own_knots
from causalcli.tables.column import Column
from causalcli.tables.column_cache import ColumnCache
from causalcli.tables.sources import Source, open_table
from causalcli.tables.table import Table

# Another table may name these differently, or have been assigned differently, from the one that trained a model.
FREE_ROLES = ("treatment", "outcome", "weight", "count", "cluster", "propensity", "at", "instrument", "event")


@dataclass(frozen=True)
class Reading:
    """One pass over a table. Columns and `x` cover every row; `inputs.rows` says which are the study's."""

    columns: dict[str, Column]
    inputs: Inputs | None
    notices: list[Notice]
    encoding: Encoding | None = None
    x: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class Predicted(Reading):
    table: Table
    has_predictions: bool
    """If not, only a rule is valued, and the effects are zeros."""
    levels: Sequence[str]
    """All but the control."""
    effects: Floats
    truth: Floats | None
    weight: Floats
    own_outcome: Column | None
    """The model's outcome, if the table has it beside the one that -y names."""


def read_predicted(
    source: Source,
    model: Model | None,
    study: StudyOptions,
    read: ReadOptions,
    options: EvaluateOptions,
    costs: Sequence[str],
) -> Predicted:
    stated_truth, truth_only = options.truth, options.truth_only
    encoding, at = _with_roles(model.encoding, study) if model else None, study.at
    study = encoding.options if encoding else study
    table = open_for(encoding, source, read) if encoding else open_table(source, read, [study.treatment, study.outcome])
    if (
        model
        and encoding
        and (doses := at or (model.scale and not stated_truth and tuple(columns_by_level(table, TRUE))))
    ):
        encoding = encoding.reporting(doses, "--at" if at else "The true effect at")
        model = replace(model, encoding=replace(model.encoding, levels=encoding.levels))
    rule_alone = not encoding and options.policy and not columns_by_level(table, PREDICTED)
    predicted = {} if encoding or rule_alone else _predictions(table)
    plan = [table.require(name) for name in [*costs, *filter(None, [options.policy])]]
    truth = (
        []
        if rule_alone
        else truth_columns(table, truth_levels(table, encoding) if encoding else list(predicted), stated_truth)
    )
    if truth_only and not truth:
        raise DataError(f"{table.name} has no true_cate_<level> columns. Name the true effects with --truth.")
    weight, count = (
        name and (table.find(name) if model else table.require(name)) for name in (study.weight, study.count)
    )
    own = table.find(model.encoding.options.outcome) if model else None
    own = own if own != table.find(study.outcome) else None
    if own and study.event:
        raise UsageError("With --event, a model is valued on its own times. Leave out -y, or rename the column.")
    names = [*predicted.values(), *truth, *plan, *columns_asked(table, options), *filter(None, [weight, count, own])]
    if model and encoding:
        reading = read_under(encoding, table, names, bool(truth), model.summary)
    else:
        reading = _read_columns(table, None if truth_only else study, names, truth, plan[len(costs) :])
    levels, columns = reading.encoding.labels[1:] if reading.encoding else list(predicted), reading.columns
    if model and reading.x is not None:
        effects = model.effects(reading.x)
    elif rule_alone:
        effects = np.zeros((len(columns[plan[-1]].cells), len(levels)))
    else:
        effects = effects_in(columns[name] for name in one_per_level(predicted, levels, "The predicted effects"))
    true_levels = truth_levels(table, reading.encoding) if reading.encoding else levels
    known = [columns[name] for name in truth_columns(table, true_levels, stated_truth)] if truth else []
    return Predicted(
        **vars(reading),
        table=table,
        has_predictions=not rule_alone,
        levels=levels,
        own_outcome=columns[own] if own else None,
        effects=effects,
        truth=against_control(effects_in(known), levels) if known else None,
        weight=_weights(reading, weight, count, len(effects)),
    )


def read_under(
    encoding: Encoding, table: Table, also: list[str], optional: bool, summary: Mapping[str, Any] | None = None
) -> Reading:
    """Another table of a model's study. If the study is `optional`, a table without a usable one is still read."""
    names, options = covariate_columns(table, encoding.names), encoding.options
    coded = (name for name, each in zip(names, encoding.covariates, strict=True) if each.kind in ("category", "date"))
    as_typed, cache, found, notices = {*coded, *also}, None, None, []
    with stage(f"Reading {table.name}"):
        try:
            if not optional or _has_study(table, options):
                options = with_table_names(table, options, "The model's study needs it.")
                structural = structural_columns(table, options, summary) if summary else []
                adjustable: dict[str, Covariate | str] = dict.fromkeys(structural, IDENTIFIER)
                cache, suspects = cache_study(table, options, [*names, *adjustable, *also], as_typed)
                encoding = replace(encoding, levels=with_own_knots(cache, encoding.levels, options))
                units = find_units(cache, encoding.levels, options)
                adjustable |= zip(names, encoding.covariates, strict=True)
                found = units, find_structure(cache, suspects, adjustable, units, options)
        except DataError as error:
            if not optional:
                raise
            notices = [Notice("truth-only", f"Scored against the true effects alone. {error}")]
        cache = cache or ColumnCache(table, [*names, *also], set(names) - as_typed)
        columns, novelties = {name: cache.column(name) for name in also}, Novelties()
        x = encode_cached(cache, encoding, np.ones(cache.count, bool), novelties)
    inputs = None
    if found:
        units, structure = found
        inputs = assembled(table, encoding, units, structure, x if units.kept.all() else x[units.kept], columns, [], {})
    notices = [*(inputs.notices if inputs else table.notices), *novelties.notices(), *notices]
    return Reading(columns, inputs, notices, encoding, x)


def _read_columns(
    table: Table, study: StudyOptions | None, names: list[str], truth: list[str], rule: list[str]
) -> Reading:
    """Any tool's predictions. With the truth at hand, they need no study."""
    notices = []
    if study and truth and not _has_study(table, study):
        named = (study.treatment, study.outcome) != (StudyOptions.treatment, StudyOptions.outcome)
        study = study if named else None
    if study and not study.features and not study.exclude:
        if study.propensity:  # Nothing is left to adjust for, and the predictions are known before treatment.
            study = replace(study, features=tuple(columns_by_level(table, PREDICTED).values()) or tuple(rule))
        elif truth:
            study, notices = None, [Notice("truth-only", "Add -x for the measures that need no truth.", "note")]
    if study:
        if study.modifiers:
            raise UsageError("--modifiers shapes a model, and evaluate fits none. Give --projection or --by.")
        inputs = with_selected_confounders(read_study(table, table.options, study, names, reserved=[*truth, *rule]))
        if inputs.study.scale:
            if study.control is None:
                raise UsageError("The cate_ columns of a dose are against some control dose. Name it with --control.")
            inputs = inputs.reporting(list(_predictions(table)), "The predicted effect at")
        return Reading(inputs.columns, inputs, inputs.notices, inputs.encoding)
    cache = ColumnCache(table, names)
    return Reading({name: cache.column(name) for name in names}, None, table.notices + notices)


def _weights(reading: Reading, weight: str | None, count: str | None, rows: int) -> Floats:
    """The study has vetted its own rows' weights, and a row outside it may have none."""
    weights = np.ones(rows)
    for name, strict in ((weight, weights_in), (count, counts_in)):
        if name:
            column = reading.columns[name]
            weights *= np.nan_to_num(column.numbers()).clip(0) if reading.inputs else strict(column)
    return weights


def _has_study(table: Table, study: StudyOptions) -> bool:
    return all(
        map(
            table.find,
            [*treatment_columns(table, study), study.outcome, *filter(None, [study.instrument, study.event])],
        )
    )


def _predictions(table: Table) -> dict[str, str]:
    if not (found := columns_by_level(table, PREDICTED)):
        raise UsageError(f"{table.name} has no cate_<level> columns to evaluate. Give a model with -m.")
    return found


def _with_roles(encoding: Encoding, study: StudyOptions) -> Encoding:
    default, trained = asdict(StudyOptions()), asdict(encoding.options)
    stated = {name: value for name, value in asdict(study).items() if value != default[name]}
    stated |= {name: own for name in ("treatment", "outcome") if not isinstance(own := getattr(study, name), Unstated)}
    given = {name: value for name, value in stated.items() if value != trained[name]}
    if encoding.levels.scale:
        given.pop("dose", None)
    if given.get("control") == encoding.labels[0]:
        del given["control"]
    if fixed := [name for name in given if name not in FREE_ROLES]:
        raise UsageError(f"The model fixes {flag_named(fixed[0])}. Leave it out, or fit again with it.")
    if added := [name for name in ("instrument", "event") if name in given and not trained[name]]:
        raise UsageError(f"The model was fitted without --{added[0]}. Leave it out, or fit again with it.")
    return replace(encoding, roles=trained | given)
