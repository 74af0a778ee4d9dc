"""Which rows are units of the study, with each one's level, outcome, weight, count and stated cluster."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from causalcli.arrays import Bools, Floats, Ints
from causalcli.errors import DataError
from causalcli.notices import Notice
from causalcli.options import StudyOptions
from causalcli.study.doses.knots import doses_in, learn_scale
from causalcli.study.levels import Levels
from causalcli.study.propensity import known_propensity
from causalcli.study.roles import assigned_columns, stated_cluster
from causalcli.study.times import events_in, within_horizon
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.column_cache import ColumnCache
from causalcli.tables.names import counted, listed, quoted
from causalcli.tables.numbers import are_flags

MIN_LEVEL_ROWS = 5


@dataclass(frozen=True)
class Units:
    kept: Bools
    level: Ints
    y: Floats
    weight: Floats
    cluster: Ints | None
    known_propensity: Floats | None
    count: Floats | None
    dose: Floats | None
    uptake: Floats | None
    event: Bools | None
    notices: list[Notice]


def find_units(cache: ColumnCache, levels: Levels, options: StudyOptions) -> Units:
    column = cache.column
    treatments = list(map(column, assigned_columns(cache.table, options)))
    for treatment in treatments:
        treatment.refuse_dashes_for_zero()
    level = levels.codes(*treatments)
    uptake = levels.uptake.codes(column(options.treatment)) if levels.uptake else level
    kept, notices = (level >= 0) & (uptake >= 0), []
    if unassigned := int((~kept).sum()):
        needed = "an instrument or a treatment" if levels.uptake else "a treatment"
        notices.append(Notice("no-treatment", f"Left out for lack of {needed}: {counted(unassigned)}."))
    if levels.scale and (far := kept & levels.scale.beyond(doses_in(treatments[0]))).any():
        found = f"{counted(int(far.sum()))} (see {treatments[0].place(int(far.argmax()))})"
        message = f"Left out for a dose far beyond all the others: {found}. If that is a typing error, correct it."
        notices.append(Notice("stray-doses", message))
        kept &= ~far
    y, weight, count = np.full(len(level), np.nan), np.ones(len(level)), np.ones(len(level))
    y[kept] = outcomes_in(column(options.outcome).where(kept))
    if options.weight:
        weight[kept] = _survey_weights(column(options.weight).where(kept), y[kept])
    if options.count:
        count[kept] = counts_in(column(options.count).where(kept))
    weight *= count
    if weightless := int((weight[kept] == 0).sum()):
        notices.append(Notice("zero-weights", f"Left out for a weight or count of 0: {counted(weightless)}.", "note"))
    kept &= weight > 0
    cluster = _clusters(column(name).where(kept)) if (name := stated_cluster(options)) else None
    level, y, weight, count = level[kept], y[kept], weight[kept], count[kept]
    observed = ~np.isnan(y)
    if not observed.any():
        raise DataError(f"No row has both a treatment and an outcome in {quoted(options.outcome)}. Check -y.")
    _refuse_small_levels(
        replace(treatments[0].where(kept), name=options.instrument or options.treatment),
        level,
        count * observed,
        cluster,
        levels,
    )
    event = None
    if options.event:
        event = events_in(column(options.event).where(kept), column(options.outcome).where(kept), y)
        y, event = within_horizon(y, event, level, weight, levels.labels, options.horizon)
    if np.ptp(y[observed]) == 0:
        raise DataError(
            f"The outcome {quoted(options.outcome)} is {np.nanmax(y):g} in every row, so nothing affects it. Check -y."
        )
    if not observed.all():
        notices.append(_missing_outcome_notice(np.bincount(level, count * ~observed).astype(int), levels))
    weight, known = weight / weight.mean(), None
    if stated := options.propensity:
        known = known_propensity(stated, cache.table, lambda name: column(name).where(kept), levels, level, weight)
    dose = doses_in(treatments[0])[kept] if levels.scale else None
    taken = uptake[kept].astype(float) if levels.uptake else None
    return Units(kept, level, y, weight, cluster, known, count if options.count else None, dose, taken, event, notices)


def with_own_knots(cache: ColumnCache, levels: Levels, options: StudyOptions) -> Levels:
    """A dose's knots are placed among the rows of this table that have an outcome and a weight."""
    if not (scale := levels.scale):
        return levels
    doses = cache.column(options.treatment)
    usable = ~np.isnan(doses_in(doses))
    dosed = usable.copy()
    usable[dosed] = ~np.isnan(outcomes_in(cache.column(options.outcome).where(dosed)))
    for name in filter(None, (options.weight, options.count)):
        usable &= cache.column(name).numbers() != 0
    return Levels.of_dose(learn_scale(doses.where(usable), scale.at[0], scale.at[1:]))


def outcomes_in(column: Column) -> Floats:
    """Yes and no are read if the column starts with them. Among numbers they are refused."""
    column.refuse_dashes_for_zero()
    first = arrow.to_text(column.cells.drop_null()[:100]).to_pylist()
    flags = are_flags(cell for cell in first if not column.is_missing(cell))
    return column.numbers("An outcome is a number, yes or no, or true or false.", flags)


def costs_in(column: Column) -> Floats:
    costs = column.numbers("--cost needs a number in every row.")
    column.refuse_any(~(costs >= 0), "is no cost. --cost needs a number of 0 or more in every row.")
    return costs


def weights_in(column: Column) -> Floats:
    weight = column.numbers()
    column.refuse_any(~(weight >= 0), "is not a weight. --weight needs a number of 0 or more in every row.")
    return weight


def counts_in(column: Column) -> Floats:
    count = column.numbers()
    wrong = ~((count >= 0) & (count % 1 == 0) & (count < 2**53))
    column.refuse_any(
        wrong, "is not a count. --count needs a whole number in every row. Give other weights to --weight."
    )
    return count


def _survey_weights(column: Column, y: Floats) -> Floats:
    """A survey gives no weight to those who did not answer, and the others' weights already stand for them."""
    weight, answered = np.zeros(len(y)), ~(np.isnan(y) & np.isnan(column.numbers()))
    weight[answered] = weights_in(column.where(answered))
    return weight


def _clusters(column: Column) -> Ints:
    cells = pc.utf8_trim_whitespace(arrow.to_text(column.cells)) if column.is_text else column.cells
    names, codes = arrow.distinct(cells)
    words = np.flatnonzero(arrow.to_bools(pc.match_substring_regex(names, r"^\D*$"))).tolist()
    # NA is a missing value among numbers, but North America among words.
    is_missing = column.is_missing if len(words) < len(names) / 2 else column.is_declared_missing
    absent = [
        code for code in (range(len(names)) if column.table.missing else words) if is_missing(names[code].as_py())
    ]
    column.refuse_any(np.isin(codes, [-1, *absent]), "is a missing value. --cluster needs a value in every row.")
    return codes


def _refuse_small_levels(
    treatment: Column, level: Ints, outcomes: Floats, cluster: Ints | None, levels: Levels
) -> None:
    rows = np.bincount(level, outcomes, len(levels.labels)).astype(int)
    if small := np.flatnonzero(rows < MIN_LEVEL_ROWS).tolist():
        found = listed((f"{quoted(levels.labels[code])} has {counted(rows[code])}" for code in small), 8)
        if rows[small[0]]:
            found += f" (see {treatment.place(int(np.argmax(level == small[0])))})"
        remedy = "Correct or remove those rows, or merge levels."
        if levels.scale:
            remedy = "Remove the rows with such doses, or use --bins."
        elif levels.doses:
            remedy = "Give fewer --bins." if levels.edges else f"{remedy} If it is an amount, give --dose."
        raise DataError(
            f"Each level of {quoted(treatment.name)} needs {MIN_LEVEL_ROWS} rows with an outcome, but {found}. {remedy}"
        )
    for code, label in enumerate(levels.labels):
        if cluster is not None and not levels.scale and np.ptp(cluster[(level == code) & (outcomes > 0)]) == 0:
            raise DataError(
                f"Level {quoted(label)} lies in one cluster, and each level needs two."
                " Check --cluster, or remove or merge the level."
            )


def _missing_outcome_notice(missing: Ints, levels: Levels) -> Notice:
    """`missing` has the people without an outcome at each level."""
    found = listed(
        f"{counted(int(n))} of {quoted(label)}" for label, n in zip(levels.labels, missing, strict=True) if n
    )
    causes = "the covariates, the instrument and the treatment" if levels.uptake else "the covariates and the treatment"
    return Notice(
        "no-outcome",
        f"The outcome is missing in {counted(int(missing.sum())) if levels.scale or levels.uptake else found}."
        f" The effects are for {'all compliers' if levels.uptake else 'everybody'}, and assume that outcomes are"
        f" missing at random given {causes}.",
    )
