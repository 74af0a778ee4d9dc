"""Rows that are not independent: those of a unit that was assigned as a whole."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from causalcli.arrays import Ints
from causalcli.notices import Notice
from causalcli.study.covariates import Covariate
from causalcli.study.roles import holds_effects
from causalcli.study.structure.associations import disagreement, within_share
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.table import Table

ONE_LEVEL = 0.1
"""Groups count as having one level each if their rows differ in it at most this share as often as any two rows."""
MIN_EXPECTED = 10
"""With fewer disagreements expected by chance, agreement proves nothing."""
FEWEST_UNITS = 3
"""At each level. Fewer are more likely the variants of a treatment."""
SCREENED_ROWS, SCREENED_CELLS = 20_000, 2_000_000


def possible_units(table: Table, treatments: Sequence[str], barred: Collection[str]) -> list[str]:
    """The columns whose equal values go with equal treatments in the first rows. Only these need to be read."""
    names = [name for name in table.columns if name not in barred and not holds_effects(name)]
    rows = int(np.clip(SCREENED_CELLS // max(len(names), 1), 1000, SCREENED_ROWS))
    first = next(table.batches([*treatments, *names], rows))
    given = np.column_stack([arrow.distinct(first[name])[1] for name in treatments])
    level = np.unique(given, axis=0, return_inverse=True)[1].ravel() if treatments[1:] else given[:, 0] + 1
    flat = (name for name in names if not pa.types.is_nested(first[name].type))
    return [name for name in flat if len(level) and _may_be_unit(arrow.distinct(first[name])[1], level)]


def assigned_groups(column: Column, level: Ints, numeric: Covariate | None) -> Ints | None:
    """Each row's group, if the column has many values that each got one level. `numeric` reads it as amounts."""
    codes = _missing_as_singles(column.labels()[0] if column.table.missing else arrow.distinct(column.cells)[1])
    if not are_units(codes, level):
        return None
    if numeric:
        # If neighbouring amounts share their level too, then the amount decided it, and nothing is comparable.
        first = np.unique(codes, return_index=True)[1]
        changes = np.diff(level[first][np.argsort(numeric.read(column)[0][first])]) != 0
        return codes if changes.mean() > disagreement(level) / 2 else None
    return codes


def are_units(codes: Ints, level: Ints) -> bool:
    sizes = np.bincount(codes)
    if (len(codes) - len(sizes)) * disagreement(level) < MIN_EXPECTED or within_share(codes, level) > ONE_LEVEL:
        return False
    by_level = [np.bincount(codes[level == each]) for each in np.unique(level)]
    several = all(np.count_nonzero(own) >= FEWEST_UNITS and own.max() < 0.7 * own.sum() for own in by_level)
    return several and sum(int(own.max()) > 1 for own in by_level) > 1


def comes_in_spells(codes: Ints, level: Ints) -> bool:
    """Whether a group's rows, in the table's order, keep their level for longer than chance allows."""
    order = np.argsort(codes, kind="stable")
    changes = (np.diff(level[order]) != 0)[np.diff(codes[order]) == 0]
    return bool(changes.mean() < 0.7 * within_share(codes, level) * disagreement(level))


def clustered_notice(finding: str, codes: Ints) -> Notice:
    groups = f"{np.count_nonzero(np.bincount(codes)):,}"
    message = f"{finding}, so errors are clustered by those {groups} groups. --cluster none turns that off."
    return Notice("clustered", message, "note")


def _missing_as_singles(codes: Ints) -> Ints:
    """Each row without a value becomes a group of its own."""
    return np.where(codes < 0, codes.max(initial=0) + np.cumsum(codes < 0), codes)


def _may_be_unit(codes: Ints, level: Ints) -> bool:
    codes = _missing_as_singles(codes)
    repeats = len(codes) - int(np.count_nonzero(np.bincount(codes)))
    return repeats >= 2 and (not disagreement(level) or within_share(codes, level) <= 2 * ONE_LEVEL)
