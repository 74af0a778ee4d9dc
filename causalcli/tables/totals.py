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

_SUM = re.compile(r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|suma|gesamt\w*)\b:?(?P<more>.{0,12})")
_MEAN = ("average", "mean")


def totals_label(
    row: Sequence[str],
    columns: Sequence[str],
    above: Callable[[], Iterable[pa.Table]],
    decimal: Callable[[str], str | None],
) -> str | None:
    """The word that marks a row as totals, if every figure in it sums up the rows above."""
    cells = {column: cell for column, cell in zip(columns, row, strict=True) if normalize(cell) not in MISSING_WORDS}
    words = [column for column, cell in cells.items() if not readings(cell)]
    if len(words) != 1:
        return None
    label = cells.pop(words[0])
    of_means, of_sums = normalize(label).rstrip(":") in _MEAN, _SUM.fullmatch(normalize(label))
    if not (of_means or of_sums):
        return None
    marks = [decimal(column) for column in cells]
    claims = np.array(list(map(number, cells.values(), marks, strict=True)), float)
    counts, sums, squares = moments = np.zeros((3, len(cells)))
    for block in above():
        for place, column in enumerate(cells):
            values = _figures(arrow.whole(block[column]), marks[place])
            moments[:, place] += np.isfinite(values).sum(), np.nansum(values), np.nansum(values**2)
    rounding, means = list(map(_rounding, cells.values(), marks, strict=True)), sums / counts.clip(1)
    is_sum, is_mean = (np.isclose(claims, expected, rtol=1e-3, atol=rounding) for expected in (sums, means))
    distinctive = is_mean & ~np.isclose(squares, sums * means) if of_means else is_sum & ~is_mean
    # A name such as Total Wine needs more proof than the bare word, under which means and counts are usual too.
    fitting = is_sum if of_sums and of_sums["more"] else is_sum | is_mean | (claims == counts)
    return label if fitting.all() and (distinctive & (counts > 1) & (claims != 0)).any() else None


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
