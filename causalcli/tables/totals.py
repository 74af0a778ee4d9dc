"""The row of totals that spreadsheets put below a table."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.names import normalize
from causalcli.tables.numbers import number, readings, usual_numbers

_LABEL = re.compile(r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|suma|gesamt\w*|average|mean)\b.{0,12}")


def totals_label(
    last: Sequence[str],
    columns: Sequence[str],
    blocks: Callable[[], Iterable[pa.Table]],
    decimal: Callable[[str], str | None],
) -> str | None:
    """The word that marks the last row as totals. A customer called Total has company, or figures of its own."""
    cells = {column: cell for column, cell in zip(columns, last, strict=True) if cell.strip()}
    words = [column for column, cell in cells.items() if not readings(cell)]
    if len(words) != 1 or not _LABEL.fullmatch(normalize(label := cells.pop(words[0]))):
        return None
    namesakes, sums = 0, dict.fromkeys(cells, 0.0)
    empty = dict.fromkeys(set(columns) - {*cells, *words}, 0)
    for block in blocks():
        namesakes += block[words[0]].to_pylist().count(label)
        for column in empty:
            empty[column] += block[column].null_count
        for column in sums:
            sums[column] += float(np.nansum(usual_numbers(arrow.whole(block[column]), decimal(column))))
    claims = {column: number(cell, decimal(column)) for column, cell in cells.items()}
    # With the last row itself, a column adds up to twice its total.
    adds_up = any(claim and np.isclose(2 * claim, sums[column], rtol=1e-3, atol=0) for column, claim in claims.items())
    only_empty = 1 in empty.values()
    return label if namesakes == 1 and (adds_up or only_empty) else None


def ends_in_total(column: Column) -> bool:
    """Whether the last number is the sum of the rest, and too far out for that to be chance. It needs no label."""
    if column.is_text:
        values = usual_numbers(arrow.to_text(column.cells), column.decimal or ".")
    elif arrow.is_number(column.cells.type) and not pa.types.is_duration(column.cells.type):
        values = arrow.to_floats(column.cells)
    else:
        return False
    rest = values[:-1][np.isfinite(values[:-1])]
    if np.count_nonzero(rest) < 10:
        return False
    return bool(abs(values[-1]) > 2 * np.abs(rest).max() and np.isclose(values[-1], rest.sum(), rtol=1e-3, atol=0))
