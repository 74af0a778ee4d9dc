"""The row of totals that spreadsheets put below a table."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from causalcli.arrays import Floats
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.names import normalize
from causalcli.tables.numbers import MISSING_WORDS, number, readings, usual_numbers

_SUM = re.compile(r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|suma|gesamt\w*)\b.{0,12}")
_MEAN = ("average", "mean")


def totals_label(
    last: Sequence[str],
    columns: Sequence[str],
    blocks: Callable[[], Iterable[pa.Table]],
    decimal: Callable[[str], str | None],
) -> str | None:
    """The word that marks the last row as totals, if every figure in it sums up the rows above."""
    cells = {column: cell for column, cell in zip(columns, last, strict=True) if normalize(cell) not in MISSING_WORDS}
    words = [column for column, cell in cells.items() if not readings(cell)]
    if len(words) != 1:
        return None
    label = cells.pop(words[0])
    of_means = normalize(label).rstrip(":") in _MEAN
    if not (of_means or _SUM.fullmatch(normalize(label))):
        return None
    marks = [decimal(column) for column in cells]
    claims = np.array(list(map(number, cells.values(), marks)), float)
    sums, counts = -claims, np.full(len(cells), -1)  # The blocks hold the last row too.
    for block in blocks():
        for place, column in enumerate(cells):
            values = _figures(arrow.whole(block[column]), marks[place])
            sums[place] += np.nansum(values)
            counts[place] += np.isfinite(values).sum()
    rounding = list(map(_rounding, cells.values(), marks))
    is_sum, is_mean = (np.isclose(claims, due, rtol=1e-3, atol=rounding) for due in (sums, sums / counts.clip(1)))
    telling = (is_mean if of_means else is_sum & ~is_mean) & (counts > 1) & (claims != 0)
    return label if (is_sum | is_mean).all() and telling.any() else None


def _figures(text: pa.Array, decimal: str | None) -> Floats:
    """NaN for a cell that is no number."""
    cells, codes = arrow.distinct(text)
    values = np.append(usual_numbers(cells, decimal), np.nan)
    for code in np.flatnonzero(np.isnan(values[:-1])).tolist():
        values[code] = number(cells[code].as_py(), decimal)
    return values[codes]


def _rounding(cell: str, decimal: str | None) -> float:
    """Half of the last decimal place shown."""
    places = re.search(rf"[{decimal or '.,'}](\d+)", cell)
    return 0.5 / 10 ** (len(places[1]) + 2 * ("%" in cell)) if places else 0.0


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
