"""CSV and its relatives. Every cell is read as the text that was typed; an empty one is null."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from causalcli.arrays import Bools
from causalcli.errors import DataError
from causalcli.options import ReadOptions
from causalcli.tables import arrow
from causalcli.tables.layout import (
    MAX_ROW_BYTES,
    end_of_rows,
    filled,
    find_layout,
    is_filler,
    is_swallowed_rows,
    records,
)
from causalcli.tables.names import counted, listed, quoted
from causalcli.tables.streams import Stream
from causalcli.tables.table import Table
from causalcli.tables.totals import totals_label

FOOTER_ROWS = 4


class TextTable(Table):
    def __init__(self, stream: Stream, options: ReadOptions, expect: Sequence[str]) -> None:
        with stream.open() as file:
            start = file.read(MAX_ROW_BYTES)
            head = codecs.getincrementaldecoder("utf-8")().decode(start, final=len(start) < MAX_ROW_BYTES)
        if head.count("\0") > len(head) / 4:
            raise DataError(f"{stream.name} is not UTF-8 text. If it is UTF-16, give --encoding utf-16-le.")
        if len(start) == MAX_ROW_BYTES:
            head = head[: max(head.rfind("\n"), head.rfind("\r")) + 1]
            if not head:
                raise _too_long(stream.name)
        layout = find_layout(head, expect, options.sep)
        if layout is None:
            raise DataError(f"{stream.name} is empty. Check the step that wrote it.")
        super().__init__(stream.name, layout.names, options)
        self._stream, self._layout = stream, layout
        self._rows, self._offset = (self._without_padding(), 0) if layout.loose else (stream, layout.offset)
        # Where semicolons separate, 1.234 is as likely to mean a thousand and more.
        self.usual_decimal = None if layout.sep == ";" else "."
        if layout.skipped:
            self.note("title-rows", f"The header of {self.name} is on line {layout.skipped + 1}.")
        if layout.units:
            self.note("units-row", f"Line {layout.lines} of {self.name} holds units and is skipped.")

    def place(self, row: int) -> str:
        layout = self._layout
        lines = (
            line for line, cells in self._records() if len(cells) == layout.width and (layout.sparse or filled(cells))
        )
        line = next(islice(lines, row, None), None)
        return f"{self.name}, line {line}" if line else super().place(row)

    def _sample(self) -> Iterator[tuple[str, Sequence[str]]]:
        return zip(self.columns, zip(*self._layout.sample, strict=True), strict=False)

    def _pieces(self, columns: list[str], rows: int) -> Iterator[pa.Table]:
        return (block.select(columns) for block in self._with_end(self._checked_end))

    def _with_end(self, change: Callable[[pa.Table], pa.Table]) -> Iterator[pa.Table]:
        """The blocks, with the last one changed. A short one is joined to the one before."""
        blocks = self._blocks()
        last = next(blocks)
        for block in blocks:
            if block.num_rows >= FOOTER_ROWS:
                yield last
                last = block
            else:
                last = pa.concat_tables([last, block])
        yield change(last)

    def _blocks(self) -> Iterator[pa.Table]:
        """Every column, since only a whole row shows whether it is empty."""
        names = [*self.columns, *(f"\0{extra}" for extra in range(self._layout.width - len(self.columns)))]
        yield pa.Table.from_arrays([pa.nulls(0, pa.string())] * len(self.columns), self.columns)
        empty = 0
        with self._explained(), self._rows.open() as file:
            file.read(self._offset)
            for batch in self._parse(file, names):
                if any(_has_text(cells).any() for cells in batch.columns[len(self.columns) :]):
                    raise self._misshapen_row()
                self._refuse_stray_quotes(batch)
                block = pa.Table.from_batches([batch]).select(self.columns)
                if not self._layout.sparse:
                    block = _without_empty_rows(block)
                empty += batch.num_rows - block.num_rows
                yield block
        if empty:
            self.note("empty-rows", f"Skipped in {self.name}: {counted(empty, 'empty row')}.")

    def _parse(self, file: pa.NativeFile, names: list[str]) -> Iterator[pa.RecordBatch]:
        """In blocks of whole rows. Where Arrow cuts its own blocks within a quoted CRLF, it loses the LF."""
        sep = self._layout.sep
        options = (
            pyarrow.csv.ReadOptions(column_names=names, block_size=4 * MAX_ROW_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=sep,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "skip" if is_filler(row.text, sep) else "error",
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
        rest, more = b"", True
        while more:
            data = rest + (more := file.read(MAX_ROW_BYTES))
            end = end_of_rows(data, sep) if more else len(data)
            if len(rest := data[end:]) > MAX_ROW_BYTES:
                raise self._misshapen_row(reason=None)
            if end:
                # In Arrow's own memory: its threads abort a process that is exiting if they touch Python's.
                block = pa.BufferOutputStream()
                block.write(memoryview(data)[:end])
                yield from pyarrow.csv.read_csv(pa.BufferReader(block.getvalue()), *options).to_batches()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except pa.ArrowInvalid as error:
            raise self._misshapen_row(str(error)) from error

    def _misshapen_row(self, reason: str | None = "") -> DataError:
        """Arrow does not count lines, so find the fault again with Python's slower reader. None is a row too long."""
        sep, width = self._layout.sep, self._layout.width
        for line, cells in self._records():
            if sum(map(len, cells)) > MAX_ROW_BYTES:
                return _too_long(f"{self.name}, line {line}")
            text = sep.join(cells)
            if (len(cells) != width and not is_filler(text, sep)) or filled(cells[len(self.columns) :]):
                return DataError(
                    f"{self.name}, line {line} has {counted(len(cells), 'cell')} where the header has"
                    f" {len(self.columns)}: {quoted(text)}. Correct or remove that line, and quote any cell that holds"
                    f" {sep!r}. If that is not the separator, give --sep."
                )
        if reason is None:
            return _too_long(self.name)
        return DataError(f"Cannot read {self.name} as CSV: {quoted(reason)}. Check its quotes, and --sep.")

    def _records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header, with its line."""
        above, done = self._layout.lines, 0
        with self._stream.open() as file:
            file.read(self._layout.offset)
            try:
                text = io.TextIOWrapper(file, "utf-8", newline="")
                for end, cells in records(text, self._layout.sep, self._layout.loose, strict):
                    yield above + done + 1, cells
                    done = end
            except csv.Error as error:
                where = f"{self.name}, line {above + done + 1}"
                if "limit" in str(error):
                    raise _too_long(where) from error
                raise _open_quote(where) from error

    def _refuse_stray_quotes(self, batch: pa.RecordBatch) -> None:
        """A quote at the start of a cell takes in every row down to the next quote, and the result is valid CSV."""
        for position, cells in enumerate(batch.columns):
            data = arrow.text_bytes(cells).to_pybytes()
            if b"\n" not in data and b"\r" not in data:
                continue
            for cell in cells.filter(pc.match_substring_regex(cells, "[\r\n]")).to_pylist():
                if is_swallowed_rows(cell, position, self._layout):
                    line = next((line for line, row in self._records() if cell in row), "?")
                    raise _open_quote(f"{self.name}, line {line}")

    def _without_padding(self) -> Stream:
        """Arrow cannot skip the spaces before a quote, so such a file is written again without them."""
        with Stream.writing(self.name) as (copy, file), io.TextIOWrapper(file, "utf-8", newline="") as text:
            csv.writer(text, delimiter=self._layout.sep).writerows(cells for _, cells in self._records())
        return copy

    def _checked_end(self, block: pa.Table) -> pa.Table:
        """The last block, without the rows of totals and any notes below them."""
        tail = [[cell or "" for cell in row.values()] for row in block[-FOOTER_ROWS:].to_pylist()]
        # An open quote takes in the rest of the file, and Arrow lets it.
        if tail and re.search("[\r\n]", tail[-1][-1]):
            for _ in self._records(strict=True):
                pass
        for footer in range(len(tail), 0, -1):
            labels: list[str] = []
            for cells in tail[-footer:]:
                label = totals_label(cells, self.columns, partial(self._blocks_but_last, footer), self.decimal)
                if not label and not (labels and _is_note(cells)):
                    break
                labels.append(quoted(label or "".join(cells)))
            else:
                self.note("totals-row", f"The end of {self.name} holds totals and is skipped: {listed(labels)}.")
                return block[:-footer]
        return block

    def _blocks_but_last(self, rows: int) -> Iterator[pa.Table]:
        return self._with_end(lambda last: last[:-rows])


def _is_note(cells: list[str]) -> bool:
    return filled(cells) == 1 and bool(re.search(r"[^\W\d]{2}.*[ :]", "".join(cells).strip()))


def _too_long(where: str) -> DataError:
    return DataError(f"{where} has a row of over 1 MB, which is the limit. Look for a quote that is not closed.")


def _open_quote(where: str) -> DataError:
    return DataError(f"{where} opens a quote that is not closed. Close it or remove it.")


def _has_text(cells: pa.Array) -> Bools:
    return arrow.to_bools(pc.invert(pc.utf8_is_space(cells)))


def _without_empty_rows(block: pa.Table) -> pa.Table:
    kept = np.zeros(block.num_rows, bool)
    for cells in block.columns:
        kept |= _has_text(cells)
        if kept.all():
            return block
    return block.filter(arrow.from_numpy(kept))
