"""What every table offers, whatever it is stored in."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import pyarrow as pa

from causalcli.arrays import blocks
from causalcli.errors import DataError
from causalcli.notices import Notice
from causalcli.options import ReadOptions
from causalcli.tables import arrow, dates
from causalcli.tables.column import year_last_dates
from causalcli.tables.names import Header
from causalcli.tables.notation import PLAIN, DecimalMarks, Notation

MAX_COLUMNS = 20_000
BATCH_BYTES = 16 << 20

_BATCH_ROWS = 65_536
_BATCH_CELLS = 2_000_000
_SAMPLE_ROWS = 1000


class Table(Header, ABC):
    """A table that can be read any number of times, and gives the same rows each time."""

    usual_decimal: str | None = "."
    native_numbers: frozenset[str] = frozenset()
    """Columns that are given as text, but whose numbers were all stored as numbers and so have a decimal point."""
    labelled: frozenset[str] = frozenset()
    """Columns with a `stored_number` for some cells."""

    def __init__(self, name: str, typed: Sequence[str], options: ReadOptions) -> None:
        if len(typed) > MAX_COLUMNS:
            raise DataError(f"{name} has {len(typed):,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer.")
        super().__init__(name, typed)
        self.options = options
        self.missing = options.missing
        self.remembered: dict[str, Notation] = {}
        """How an earlier table wrote these columns' numbers."""
        self._notices: dict[str, Notice] = {}
        self._orders: dict[str, str | None] = {}

    @abstractmethod
    def _pieces(self, columns: list[str], rows: int) -> Iterator[pa.Table]:
        """The rows in order, in at least one piece, of any sizes up to about `rows`."""

    @property
    def notices(self) -> list[Notice]:
        """What was skipped. Complete once the table has been read to its end."""
        return list(self._notices.values())

    @property
    def parts(self) -> Sequence[Table]:
        """Tables that make up this one in order. Those of a folder can be sent to other processes."""
        return [self]

    def batches(self, columns: Sequence[str] | None = None, rows: int | None = None) -> Iterator[pa.Table]:
        """At least one batch, even of a table without rows."""
        names = list(self.columns if columns is None else dict.fromkeys(columns))
        known = set(self.columns)
        names = [name if name in known else self.require(name) for name in names]
        rows = rows or min(_BATCH_ROWS, _BATCH_CELLS // max(len(names), 1))
        return _in_batches(self._pieces(names, rows), rows)

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        return pa.concat_tables(self.batches(columns))

    def note(self, code: str, message: str) -> None:
        self._notices[code] = Notice(code, message, "note")

    def place(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"

    def stored_number(self, column: str, cell: str) -> tuple[float, bool] | None:
        """If the cell is a label for a number: that number, and whether it is an amount and no code for missing."""
        return None

    def decimal(self, column: str) -> str | None:
        """A text column's decimal mark. None if that is in doubt."""
        if column in self.native_numbers:
            return "."
        return self.options.decimal or self._marks.decimal(column, self.remembered)

    def notation(self, column: str) -> Notation:
        """What a later table needs to be read like this one."""
        decimal, marks = self.decimal(column), self._marks.used.get(column)
        if decimal is None or marks is None or (decimal == self.usual_decimal and "," not in marks):
            return PLAIN
        return decimal, marks

    @cached_property
    def _marks(self) -> DecimalMarks:
        texts = ((name, cells) for name, cells in self._sample() if name not in self.native_numbers)
        return DecimalMarks(texts, self.usual_decimal)

    def date_order(self, column: str) -> str | None:
        """The order of day and month that any of a column's dates proves."""
        if self.options.date_order:
            return self.options.date_order
        if column not in self._orders:
            found = (year_last_dates(arrow.whole(batch[column])).to_pylist() for batch in self.batches([column]))
            self._orders[column] = dates.proven_order(cell for cells in found for cell in cells)
        return self._orders[column]

    def _sample(self) -> Iterator[tuple[str, Sequence[str]]]:
        """The first cells of each column of text."""
        first = next(self.batches(rows=_SAMPLE_ROWS))
        for name, cells in zip(first.column_names, first.columns, strict=True):
            if arrow.is_text(arrow.value_type(cells.type)):
                yield name, arrow.to_text(arrow.whole(cells)).drop_null().to_pylist()


def _in_batches(pieces: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Of that many rows, or of fewer where they would take over BATCH_BYTES."""
    waiting: list[pa.Table] = []
    count, size, given = 0, 0, False
    for piece, width in _measured(pieces):
        waiting.append(piece)
        count, size = count + piece.num_rows, size + piece.num_rows * width
        while count >= rows or size >= BATCH_BYTES:
            joined = pa.concat_tables(waiting)
            yield joined.slice(0, rows)
            waiting, count, given = [joined.slice(min(rows, count))], max(count - rows, 0), True
            size = count * width
    if count or not given:
        yield pa.concat_tables(waiting)


def _measured(pieces: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, int]]:
    """The pieces, cut where they are large, each with the bytes of its mean row."""
    for piece in pieces:
        if not piece.num_rows:
            yield piece, 0
            continue
        width = 1 + sum(arrow.plain_size(chunk) for cells in piece.columns for chunk in cells.chunks) // piece.num_rows
        for rows in blocks(piece.num_rows, 1 + BATCH_BYTES // width):
            yield piece[rows], width
