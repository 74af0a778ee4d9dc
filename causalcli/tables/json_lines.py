"""JSON Lines: an object on each line, whose keys are the columns. Every cell is read as text, as in CSV."""

import io
import json
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

import pyarrow as pa

from causalcli.errors import DataError
from causalcli.options import ReadOptions
from causalcli.tables import arrow
from causalcli.tables.layout import MAX_ROW_BYTES
from causalcli.tables.numbers import has_mark, with_mark
from causalcli.tables.streams import Stream, reading
from causalcli.tables.table import MAX_COLUMNS, Table
from causalcli.tables.values import as_text

# Arrow's own reader would round long numbers, and rewrite the texts that look like dates.
_decode = json.JSONDecoder(parse_float=Decimal).decode
_PIECE_CHARACTERS = 1 << 20


class JsonLinesTable(Table):
    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        self._stream = stream
        keys: dict[str, Any] = {}
        fractional: set[str] = set()
        typed: set[str] = set()
        for _, _, record in self._records():
            keys |= record
            fractional.update(key for key, value in record.items() if type(value) is Decimal)
            typed.update(key for key, value in record.items() if has_mark(value))
            if len(keys) > MAX_COLUMNS:
                break
        if not keys:
            raise DataError(f"{stream.name} is empty. Check the step that wrote it.")
        super().__init__(stream.name, list(keys), options)
        self._keys = dict(zip(self.columns, keys, strict=True))
        self._marks_of = dict.fromkeys(typed, options.decimal)  # Beside numbers in quotes, the others take their mark.
        native = fractional - typed
        self.native_numbers = frozenset(name for name, key in self._keys.items() if key in native)

    def place(self, row: int) -> str:
        line, _, _ = next(islice(self._records(), row, None))
        return f"{self.name}, line {line}"

    def _pieces(self, columns: list[str], rows: int) -> Iterator[pa.Table]:
        records, size = [], 0
        for _, characters, record in self._records():
            records.append(record)
            size += characters
            if size >= _PIECE_CHARACTERS or len(records) >= rows:
                yield self._piece(records, columns)
                records, size = [], 0
        yield self._piece(records, columns)

    def _piece(self, records: list[dict[str, Any]], columns: list[str]) -> pa.Table:
        keys = (self._keys[name] for name in columns)
        with reading(self.name):  # An escape may stand for half a character.
            cells = [arrow.from_texts([self._text(key, record.get(key)) for record in records]) for key in keys]
        return pa.Table.from_arrays(cells, columns)

    def _text(self, key: str, value: Any) -> str | None:
        return with_mark(str(value), self._marks_of.get(key)) if type(value) is Decimal else as_text(value)

    def _records(self) -> Iterator[tuple[int, int, dict[str, Any]]]:
        """Each object, after its line and its length."""
        with self._stream.open() as file:
            text = io.TextIOWrapper(file, "utf-8-sig")
            for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES + 1), ""), 1):
                if line.strip():
                    yield number, len(line), _record(line, f"{self._stream.name}, line {number}")


def _record(line: str, place: str) -> dict[str, Any]:
    if len(line) > MAX_ROW_BYTES:
        raise DataError(f"{place} is over 1 MB, which is the limit. Write one object on each line.")
    try:
        record = _decode(line)
    except (ValueError, ArithmeticError, RecursionError) as error:
        reason = getattr(error, "msg", "Too large or too deep")
        raise DataError(f"{place} is not JSON ({reason}). Write one whole object on each line.") from error
    if not isinstance(record, dict):
        raise DataError(f"{place} is not a JSON object. Write one object on each line.")
    return record
