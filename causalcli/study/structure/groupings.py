"""The ways in which a column can group the rows: by its values, by the calendar, or by stretches of its order."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalcli.arrays import Ints, centred, centred_ranks
from causalcli.study.covariates import Covariate
from causalcli.study.structure.associations import Associations, disagreement, within_share
from causalcli.study.structure.dependence import ONE_LEVEL
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.names import normalize

FEWEST_CODES = 10
REPEATING = 0.25
"""The share of rows whose value must recur before the values are groups."""
PERIODS = 20
MOST_SPELLINGS = 50_000
SAMPLE_ROWS = 5000
HOUR, DAY = 3600, 86_400


def repeated_values(column: Column, numeric: Covariate | None) -> Ints | None:
    """Each row's group, for text, days and numbers that take many values, again and again. Order is kept."""
    if numeric is None:
        codes = arrow.distinct(column.cells)[1]
        if column.is_text and codes.max() < MOST_SPELLINGS:
            codes = _regardless_of_spelling(column)
        codes = np.where(codes < 0, codes.max() + 1, codes)
    else:
        if numeric.kind == "flag":
            return None
        values = numeric.read(column)[0]
        values = values // DAY if numeric.kind == "date" else values
        some = values[:: len(values) // SAMPLE_ROWS + 1]
        if (some % 1 > 0).any() and len(np.unique(some)) > (1 - REPEATING) * np.count_nonzero(~np.isnan(some)):
            return None
        codes = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(codes)
    return codes if len(sizes) >= FEWEST_CODES and sizes[sizes > 1].sum() >= REPEATING * len(codes) else None


def calendar_cycles(column: Column, date: Covariate) -> dict[str, Ints]:
    """No curve through the dates follows the days of the week, or the hours of the day."""
    seconds = date.read(column)[0]
    cycles = {"weekday": seconds // DAY % 7, "hour": seconds // HOUR % 24}
    return {f"{name} of {column.name}": np.nan_to_num(codes + 1).astype(np.int64) for name, codes in cycles.items()}


def hidden_periods(column: Column, evidence: Associations) -> Ints | None:
    """Stretches of an identifier, if it counts the time over which the chances of the levels changed."""
    every = _in_counting_order(column)
    speaks = np.zeros(len(every), bool)
    speaks[evidence.rows] = True
    order, place = every[speaks[every]], (np.cumsum(speaks[every]) - 1).clip(0)
    rows = len(order)
    if rows < 10 * PERIODS:
        return None

    def stretches(count: int) -> Ints:
        codes = np.empty(len(every), np.int64)
        codes[every] = place * count // rows
        return codes

    if not any(evidence.predicts_level(stretches(count)) for count in (3, PERIODS)):
        return None
    # In a table that was sorted before it was numbered, neighbours are far more alike than a stretch's rows are.
    fine = stretches(max(PERIODS, math.isqrt(rows) // 2))
    level_changes = np.mean(np.diff(evidence.level[order]) != 0)
    ranks = centred_ranks(np.nan_to_num(evidence.y), np.ones(len(every)))
    within = centred(ranks, np.ones(len(every)), fine)
    by_level = level_changes <= 0.7 * within_share(fine, evidence.level) * disagreement(evidence.level)
    by_outcome = np.mean(np.diff(ranks[order]) ** 2) <= 0.2 * within.var()
    return None if by_level or by_outcome or within_share(fine, evidence.level) <= ONE_LEVEL else fine


def _regardless_of_spelling(column: Column) -> Ints:
    codes, labels = column.labels()
    keys: dict[str, int] = {}
    merged = [keys.setdefault(normalize(label), len(keys)) for label in labels]
    return np.array([*merged, -1])[codes]


def _in_counting_order(column: Column) -> Ints:
    if not column.is_text:
        return arrow.to_ints(pc.sort_indices(column.cells))
    text = arrow.to_text(column.cells)
    keys = pa.Table.from_arrays([pc.utf8_length(text), text], ["length", "text"])
    return arrow.to_ints(pc.sort_indices(keys, [("length", "ascending"), ("text", "ascending")]))
