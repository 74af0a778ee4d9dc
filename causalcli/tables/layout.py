"""Where the table lies in a text file: its separator, its header and the rows around it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from causalcli.tables.names import normalize
from causalcli.tables.numbers import DASHES, MISSING_WORDS, readings

MAX_ROW_BYTES = 1 << 20
SEPARATORS = "\t;|,"
"""Where two fit alike, the one that is rarer in text wins."""

_TITLE_ROWS = 100
_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Layout:
    sep: str
    names: list[str]
    """As typed, without the empty columns at the end."""
    width: int
    """The cells in a row, with those columns."""
    skipped: int
    """The lines above the header."""
    units: bool
    """Whether a row of units follows the header."""
    lines: int
    """The lines before the first row."""
    offset: int
    """The bytes before the first row."""
    loose: bool
    """Whether spaces stand between a separator and a quote, or line the columns up."""
    sparse: bool
    """Whether the columns are very few or all have empty cells, so that an empty row is a unit like any other."""
    sample: list[list[str]]
    """The first rows."""


def records(
    lines: Iterable[str], sep: str, loose: bool = True, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the number of lines up to its end."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_BYTES))
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=loose, strict=strict)
    return ((reader.line_num, cells) for cells in reader)


def end_of_rows(data: bytes, sep: str) -> int:
    """Where the last whole row ends, in data that starts with a row. A quote opens only at the start of a cell."""
    end = max(data.rfind(b"\n"), data.rfind(b"\r"), 0)
    if (quote := data.rfind(b'"', 0, end)) < 0:
        return end
    within = rf"[^{re.escape(sep)}\r\n]"
    rows = re.compile(rf'(?:(?:[^"\r\n]++|(?<={within})"|"(?:[^"]++|"")*+")*+[\r\n])+'.encode())
    # No quote is open after a single one within a cell, which spares most of the scan.
    closed = re.match(rf'(?s).*(?!"){within}"(?!")'.encode(), data[: quote + 2])
    found = (closed and rows.match(data, closed.end())) or rows.match(data)
    return found.end() if found else 0


def filled(cells: Iterable[str | None]) -> int:
    return sum(bool(cell and cell.strip()) for cell in cells)


def is_filler(text: str, sep: str) -> bool:
    """Whether a line of the wrong width holds nothing: bare separators, a code fence, the end mark of DOS."""
    return not text.strip(f' \t\r\n"\xa0\x1a{sep}') or bool(re.fullmatch(r"```\w*", text.strip()))


def is_swallowed_rows(cell: str, position: int, layout: Layout) -> bool:
    """Whether a cell reads as the rest of its own row, any whole rows, and the start of another."""
    seps = [line.count(layout.sep) for line in re.split(r"\r\n?|\n", cell)]
    expected = [layout.width - 1 - position, *[layout.width - 1] * (len(seps) - 2), position]
    return seps == expected and sum(seps) >= (5 if layout.sep == "," else 3)  # An address can have fewer by chance.


def find_layout(head: str, expect: Sequence[str], sep: str | None) -> Layout | None:
    """The header is the first row with the expected names, and the separator the one under which they appear."""
    lines = io.StringIO(head, newline="").readlines()
    bare = [lines[0].removeprefix("\ufeff"), *lines[1:]] if lines else []
    if bare and (declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', bare[0], re.IGNORECASE)):
        sep, bare[0] = sep or declared[1], "\n"
    wanted = {normalize(name) for name in expect}
    guesses = [(guess, mark) for mark in sep or SEPARATORS if (guess := _header(bare, mark, wanted))]
    if not guesses:
        return None
    (_, before), sep = max(guesses, key=lambda guess: guess[0][0])
    (end, names), *below = islice(records(bare[before:], sep), _SAMPLE_ROWS)
    rows = [cells for _, cells in below if filled(cells)]
    if units := len(rows) > 5 and _are_units(below[0][1], rows[1:20]):
        end, rows = below[0][0], rows[1:]
    named = max(position + 1 for position, name in enumerate(names) if name.strip())
    widths = Counter(len(cells) for cells in rows if len(cells) >= named and not filled(cells[len(names) :]))
    width = widths.most_common(1)[0][0] if widths else len(names)
    rows = [cells for cells in rows if len(cells) == width]
    while named < width and any(filled(cells[named:]) for cells in rows):
        named += 1
    body = bare[before + end : before + _SAMPLE_ROWS]
    return Layout(
        sep=sep,
        names=[name.strip() for name in names[:named]],
        width=width,
        skipped=before,
        units=units,
        lines=before + end,
        offset=len("".join(lines[: before + end]).encode()),
        loose=sep == " " or _has_padded_quotes(bare[before], "".join(body), sep),
        sparse=named <= 2 or all(any(not cells[column].strip() for cells in rows) for column in range(named)),
        sample=rows,
    )


def _header(lines: list[str], sep: str, wanted: set[str]) -> tuple[tuple[float, ...], int] | None:
    """How well this separator fits, and the number of lines above the header under it."""
    first = [(0, []), *islice(records(lines, sep), _TITLE_ROWS)]
    rows = [(before, cells) for (before, _), (_, cells) in pairwise(first) if filled(cells)]
    if not rows:
        return None
    width, agreeing = max(Counter(len(cells) for _, cells in rows).items(), key=lambda item: (item[1], item[0]))
    usual = sorted(filled(cells) for _, cells in rows if len(cells) == width)[agreeing // 2]
    for before, cells in rows:
        found = len(wanted.intersection(map(normalize, cells)))
        if found > len(wanted) / 2 and (found > 1 or filled(cells) > usual / 2):
            return (found, len(cells) == width, len(cells)), before
    # Without the names to go by, it is the first row that is as full as the others.
    before, cells = next((row for row in rows if filled(row[1]) >= max(usual - 1, min(usual, 2))), rows[0])
    return (0, width > 1 and len(cells) > 1, agreeing / len(rows) * (len(cells) == width), width), before


def _are_units(first: list[str], others: list[list[str]]) -> bool:
    """Whether a row has words above columns of numbers, and nothing else. A row with an NA is somebody's."""
    if filled(first) < 2 or any(len(cells) != len(first) for cells in others):
        return False
    columns = [(cell.strip(), below) for cell, *below in zip(first, *others, strict=True)]
    if not all(not readings(cell) and any(map(readings, below)) for cell, below in columns if cell):
        return False
    words = {normalize(cell) for cell, _ in columns if cell}
    lacks_something = any(not cell and filled(below) == len(below) for cell, below in columns)
    return not words & (MISSING_WORDS - DASHES) and (lacks_something or not words & DASHES)


def _has_padded_quotes(header: str, body: str, sep: str) -> bool:
    """Whether quotes that follow spaces enclose cells. Otherwise both are part of the text, as CSV has it."""
    if ' "' not in body:
        return False
    mark = re.escape(sep)
    cells = re.findall(rf'(?<![^{mark}\r\n])( *+)"((?:[^"]|"")*+)"([^{mark}\r\n]*)', body)
    padded = [(inside, after) for spaces, inside, after in cells if spaces]
    if not padded or any(after.strip() for _, after in padded):
        return False
    return f"{sep} " in sep + header or any(sep in inside for inside, _ in padded)
