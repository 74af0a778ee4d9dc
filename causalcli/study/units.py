"""Which rows are units of the study, with each one's level, outcome, weight and cluster."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from causalcli.arrays import Bools, Floats, Ints
from causalcli.errors import DataError
from causalcli.notices import Notice
from causalcli.options import StudyOptions
from causalcli.study.levels import Levels
from causalcli.study.propensity import known_propensity
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.column_cache import ColumnCache
from causalcli.tables.names import counted, listed, quoted
from causalcli.tables.numbers import are_flags

MIN_LEVEL_ROWS = 5


@dataclass(frozen=True)
class Dropped:
    """Rows that were left out."""

    no_treatment: int
    no_outcome: dict[str, int]
    """For every level."""


@dataclass(frozen=True)
class Units:
    kept: Bools
    level: Ints
    y: Floats
    weight: Floats
    cluster: Ints | None
    known_propensity: Floats | None
    dropped: Dropped
    notices: list[Notice]


def find_units(cache: ColumnCache, levels: Levels, options: StudyOptions) -> Units:
    column = cache.column
    treatment = column(options.treatment)
    level = levels.codes(treatment)
    treated = level >= 0
    y = np.full(len(level), np.nan)
    y[treated] = _outcomes(column(options.outcome).where(treated))
    kept = ~np.isnan(y)
    lacking = np.bincount(level[treated & ~kept], minlength=len(levels.labels))
    dropped = Dropped(int((~treated).sum()), dict(zip(levels.labels, lacking.tolist(), strict=True)))
    notices = _dropped_notices(dropped)
    weight = np.ones(len(level))
    if options.weight:
        weight[kept] = weights_in(column(options.weight).where(kept))
        if weightless := int((weight == 0).sum()):
            notices.append(Notice("zero-weights", f"Left out for a weight of 0: {counted(weightless)}.", "note"))
        kept &= weight > 0
    cluster = _clusters(column(options.cluster).where(kept)) if options.cluster else None
    level, y, weight = level[kept], y[kept], weight[kept]
    if not len(y):
        raise DataError(f"No row has both a treatment and an outcome in {quoted(options.outcome)}. Check -y.")
    _refuse_small_levels(treatment.where(kept), level, cluster, levels)
    if y.min() == y.max():
        raise DataError(
            f"The outcome {quoted(options.outcome)} is {y[0]:g} in every row, so it shows no effect. Check -y."
        )
    weight, known = weight / weight.mean(), None
    if stated := options.propensity:
        known = known_propensity(stated, cache.table, lambda name: column(name).where(kept), levels, level, weight)
    return Units(kept, level, y, weight, cluster, known, dropped, notices)


def _outcomes(column: Column) -> Floats:
    """Yes and no count where they lead the column. Among numbers they are stray words."""
    first = arrow.to_text(column.cells.drop_null()[:100]).to_pylist()
    flags = are_flags(cell for cell in first if not column.is_missing(cell))
    return column.numbers("An outcome is a number, yes or no, or true or false.", flags)


def weights_in(column: Column) -> Floats:
    weight = column.numbers()
    column.refuse_any(~(weight >= 0), "is no weight. --weight needs a number of 0 or more in every row.")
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
    column.refuse_any(np.isin(codes, [-1, *absent]), "names no cluster. --cluster needs a value in every row.")
    return codes


def _refuse_small_levels(treatment: Column, level: Ints, cluster: Ints | None, levels: Levels) -> None:
    rows = np.bincount(level, minlength=len(levels.labels))
    if small := np.flatnonzero(rows < MIN_LEVEL_ROWS).tolist():
        found = listed((f"{quoted(levels.labels[code])} has {counted(rows[code])}" for code in small), 8)
        if rows[small[0]]:
            found += f" (see {treatment.place(int(np.argmax(level == small[0])))})"
        remedy = "Correct or remove those rows, or merge levels."
        if levels.doses:
            remedy = "Give fewer --bins." if levels.edges else f"{remedy} If it is a dose, cut it with --bins N."
        raise DataError(
            f"Each level of {quoted(treatment.name)} needs {MIN_LEVEL_ROWS} rows with an outcome, but {found}. {remedy}"
        )
    for code, label in enumerate(levels.labels):
        if cluster is not None and np.ptp(cluster[level == code]) == 0:
            raise DataError(
                f"Level {quoted(label)} lies in one cluster, and each level needs two."
                " Check --cluster, or remove or merge the level."
            )


def _dropped_notices(dropped: Dropped) -> list[Notice]:
    notices = []
    if dropped.no_treatment:
        notices.append(Notice("no-treatment", f"Left out for lack of a treatment: {counted(dropped.no_treatment)}."))
    if lacking := [f"{counted(rows)} of {quoted(label)}" for label, rows in dropped.no_outcome.items() if rows]:
        notices.append(Notice("no-outcome", f"Left out for lack of an outcome: {listed(lacking)}."))
    return notices
