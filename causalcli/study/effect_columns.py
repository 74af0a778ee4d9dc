"""Effects that a table already holds: predictions in cate_<level>, and the truth in true_cate_<level>."""

from collections.abc import Iterable, Sequence

import numpy as np

from causalcli.arrays import Floats, contrasts
from causalcli.errors import DataError, UsageError
from causalcli.study.encoding import Encoding
from causalcli.study.level_columns import in_level_order, level_named_by
from causalcli.study.loading import Inputs
from causalcli.tables.column import Column
from causalcli.tables.names import listed, normalize, quoted
from causalcli.tables.spellings import Lookup
from causalcli.tables.table import Table

PREDICTED = "cate_"
TRUE = "true_cate_"


def columns_by_level(table: Table, prefix: str) -> dict[str, str]:
    """Each level that has a column with this prefix, and that column. An interval's ends are no levels."""
    found = {name.strip()[len(prefix) :]: name for name in table.columns if normalize(name).startswith(prefix)}
    ends = {f"{level}_{end}" for level in found for end in ("lower", "upper")}
    return {level: name for level, name in found.items() if level not in ends}


def one_per_level(columns: dict[str, str], levels: Sequence[str], what: str) -> list[str]:
    """Each of `levels` must have a column, and each column a level: another one would mean another control."""
    if (names := in_level_order(columns.items(), levels)) is None:
        raise DataError(
            f"{what} must be one column for each of the levels {listed(map(quoted, levels))}, against the same control,"
            f" but are {listed(map(quoted, columns.values()))}. Add or rename columns."
        )
    return names


def truth_columns(table: Table, levels: Sequence[str], stated: Sequence[str] = ()) -> list[str]:
    """For each level but the control; none if the table has no truth. `stated` is --truth."""
    if not stated:
        found = columns_by_level(table, TRUE)
        return one_per_level(found, levels, "The true effects (see --truth)") if found else []
    if all("=" in item and table.find(item) is None for item in stated):
        pairs = (item.rsplit("=", 1) for item in stated)
        return one_per_level({level: table.require(name) for level, name in pairs}, levels, "--truth")
    names = table.select(stated, "--truth")
    if len(names) != len(levels):
        raise UsageError(
            f"--truth needs one column for each of the levels {listed(map(quoted, levels))}, but names {len(names)}."
            " List them in that order, or as level=column."
        )
    return in_level_order(((level_named_by(name, levels), name) for name in names), levels) or names


def truth_levels(table: Table, encoding: Encoding) -> Sequence[str]:
    """A dose's true effects may be against another dose, if the control is among them."""
    doses = list(columns_by_level(table, TRUE)) if encoding.levels.scale else []
    return encoding.labels if Lookup(doses).code(encoding.labels[0]) >= 0 else encoding.labels[1:]


def against_control(effects: Floats, levels: Sequence[str]) -> Floats:
    return contrasts(effects) if effects.shape[1] > len(levels) else effects


def true_effects(inputs: Inputs, stated: Sequence[str] = ()) -> Floats | None:
    """(rows, levels - 1) for the study's rows."""
    names = truth_columns(inputs.table, truth_levels(inputs.table, inputs.encoding), stated)
    return against_control(effects_in(map(inputs.column, names)), inputs.encoding.labels[1:]) if names else None


def effects_in(columns: Iterable[Column]) -> Floats:
    """(rows, columns). Leaving out a row without a value would flatter whatever failed on it, so that is refused."""
    effects = []
    for column in columns:
        effects.append(column.numbers())
        column.refuse_any(
            np.isnan(effects[-1]), "is no effect. Every row needs a number here: fill it in, or remove the row."
        )
    return np.array(effects).T


def stated_columns(table: Table, stated: Sequence[str]) -> list[str]:
    """Those that --truth names, in any order."""
    return table.select((item if table.find(item) else item.rpartition("=")[2] for item in stated), "--truth")
