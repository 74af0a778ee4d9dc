"""One column's cells, read as numbers, dates or labels. A cell that does not fit is named with its line."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalcli.arrays import Bools, Floats, Ints
from causalcli.errors import DataError
from causalcli.tables import arrow, dates
from causalcli.tables.names import normalize, quoted, tidy
from causalcli.tables.numbers import DASHES, FLAGS, MISSING_WORDS, number, readings, usual_numbers
from causalcli.tables.spellings import display, natural_order

if TYPE_CHECKING:
    from causalcli.tables.table import Table


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.Array
    """As `arrow.whole` gives them."""
    table: Table
    rows: Ints | range | None
    """Each cell's row in the table; None spares a refusal the search for its line."""

    @property
    def is_text(self) -> bool:
        return arrow.is_text(self.cells.type)

    @property
    def is_date(self) -> bool:
        return pa.types.is_temporal(self.cells.type) and not pa.types.is_duration(self.cells.type)

    @cached_property
    def decimal(self) -> str | None:
        return self.table.decimal(self.name) if self.is_text else "."

    def where(self, kept: Bools) -> Column:
        if kept.all():
            return self
        return replace(self, cells=self.cells.filter(arrow.from_numpy(kept)), rows=np.asarray(self.rows)[kept])

    def numbers(self, remedy: str = "", flags: bool = False) -> Floats:
        """Finite float64, with NaN for missing values. With `flags`, yes and true are 1, and no and false are 0."""
        if self.is_text:
            text = arrow.to_text(self.cells)
            values = self._complete(
                text,
                usual_numbers(text, self.decimal),
                lambda cell: self._number(cell, flags),
                lambda cell: self._not_a_number(cell, remedy),
            )
        elif not arrow.is_number(self.cells.type):
            raise DataError(
                f"Column {quoted(self.name)} holds {self.cells.type}, where numbers are needed. {remedy}".strip()
            )
        else:
            values = _typed_numbers(self.cells)
        if self._missing_numbers:
            values = np.where(np.isin(values, self._missing_numbers), np.nan, values)
        self.refuse_any(np.abs(values) > 1e150, "is infinite or too large. Correct it, or name it with --missing.")
        return values

    def dates(self, remedy: str = "", usual_order: str | None = None) -> Floats:
        """Seconds since 1970, or NaN if missing. `usual_order` serves where the table does not show its own."""
        if self.is_date and not self.table.missing and not pa.types.is_time(self.cells.type):
            return _typed_seconds(self.cells)
        text = arrow.to_text(self.cells)
        if not self.table.missing:
            for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
                with suppress(pa.ArrowInvalid):
                    text[:64].cast(kind)  # A failing cast is slow, so try a little first.
                    return _typed_seconds(text.cast(kind))
        order = (self.table.date_order(self.name) or usual_order) if self.needs_date_order() else None
        return self._complete(
            text,
            np.full(len(text), np.nan),
            lambda cell: dates.seconds(cell, order),
            lambda cell: _not_a_date(cell, order, remedy),
        )

    def needs_date_order(self) -> bool:
        return self.is_text and len(year_last_dates(self.cells)) > 0

    def labels(self) -> tuple[Ints, list[str]]:
        """Each row's code and the codes' labels as typed. Empty cells and the words of --missing have code -1."""
        texts, codes = arrow.distinct(self.cells)
        labels = texts.to_pylist()
        present = np.array([not self.is_declared_missing(label) for label in labels], bool)
        recoded = np.append(np.where(present, np.cumsum(present) - 1, -1), -1)
        return recoded[codes], [label for label, kept in zip(labels, present, strict=True) if kept]

    def rows_by_label(self) -> dict[str, int]:
        codes, labels = self.labels()
        return dict(zip(labels, np.bincount(codes[codes >= 0], minlength=len(labels)).tolist(), strict=True))

    def groups(self) -> tuple[Ints, list[str]]:
        """As `labels`, but regardless of padding and of a whole number's .0, and sorted."""
        codes, labels = self.labels()
        shown = [display(label, self.decimal) for label in labels]
        order = sorted(set(shown), key=lambda label: natural_order(label, self.decimal))
        place = {label: code for code, label in enumerate(order)}
        return np.array([*(place[label] for label in shown), -1])[codes], order

    def is_missing(self, cell: str) -> bool:
        """Whether this means missing in a column of numbers or dates."""
        stored, is_amount = self.table.stored_number(self.name, cell) or (None, False)
        declared = self.is_declared_missing(cell) or stored in self._missing_numbers
        return declared or (normalize(cell) in MISSING_WORDS and not is_amount)

    def dashes(self) -> Bools:
        """The cells that hold only a dash which --missing does not name."""
        dashes = "|".join(dash for dash in DASHES if not self.is_declared_missing(dash))
        if not (self.is_text and dashes):
            return np.zeros(len(self.cells), bool)
        return arrow.to_bools(pc.match_substring_regex(arrow.to_text(self.cells), rf"^[\s\pZ]*(?:{dashes})[\s\pZ]*$"))

    def refuse_dashes_for_zero(self) -> None:
        """Spreadsheets show 0 as a dash, so among numbers a dash is surely a missing value only beside a 0."""
        if not (dashes := self.dashes()).any():
            return
        try:
            values = self.numbers(flags=True)
        except DataError:  # Among words it is one more word.
            return
        if not (values == 0).any():
            first = int(dashes.argmax())
            dash = tidy(arrow.to_text(self.cells)[first].as_py())
            self.refuse(first, f"could be 0 or no value, and no cell is 0. Write 0 for it, or give --missing {dash}")

    def refuse_any(self, wrong: Bools, problem: str) -> None:
        if wrong.any():
            self.refuse(int(wrong.argmax()), problem)

    def refuse(self, index: int, problem: str) -> NoReturn:
        cell = arrow.to_text(self.cells[index : index + 1])[0].as_py()
        value = "an empty cell" if cell in (None, "nan") else quoted(cell)
        raise DataError(f"{self.place(index)}, column {quoted(self.name)}: {value} {problem}")

    def place(self, index: int) -> str:
        return self.table.name if self.rows is None else self.table.place(int(self.rows[index]))

    @cached_property
    def _missing_numbers(self) -> list[float]:
        values = (number(word, self.decimal or ".") for word in self.table.missing)
        return [value for value in values if value is not None]

    def is_declared_missing(self, cell: str) -> bool:
        if not self.table.missing:
            return not tidy(cell)
        return normalize(cell) in ("", *map(normalize, self.table.missing)) or (
            bool(self._missing_numbers) and number(cell, self.decimal) in self._missing_numbers
        )

    def _complete(
        self, text: pa.Array, values: Floats, parse: Callable[[str], float | None], problem: Callable[[str], str]
    ) -> Floats:
        """Read the cells that `values` still lacks, each different one once."""
        unread = np.isnan(values)
        if unread.sum() == text.null_count:
            return values
        cells, codes = arrow.distinct(text.filter(arrow.from_numpy(unread)))
        parsed = np.full(len(cells) + 1, np.nan)
        for code, cell in enumerate(cells.to_pylist()):
            value = np.nan if self.is_missing(cell) else parse(cell)
            if value is None:
                self.refuse(int(np.flatnonzero(unread)[np.argmax(codes == code)]), problem(cell))
            parsed[code] = value
        values = values.copy()
        values[unread] = parsed[codes]
        return values

    def _number(self, cell: str, flags: bool) -> float | None:
        if flags and normalize(cell) in FLAGS:
            return FLAGS[normalize(cell)]
        stored, is_amount = self.table.stored_number(self.name, cell) or (None, False)
        return stored if is_amount else number(cell, self.decimal)

    def _not_a_number(self, cell: str, remedy: str) -> str:
        found = readings(cell)
        if len(found) == 2:
            return f"could be {found['.']:g} or {found[',']:g}. Give the decimal mark: --decimal . or --decimal ,"
        if found:
            return f"is not a number with the decimal mark {self.decimal!r}. Correct it, or give --decimal."
        return f"is not a number. Correct it, or name it with --missing if it is a missing value. {remedy}".strip()


def year_last_dates(cells: pa.Array) -> pa.Array:
    """The different dates in which the day or the month comes first."""
    text = pc.unique(arrow.to_text(cells))
    return text.filter(pc.match_substring_regex(text, rf"^[\s\pZ]*(?:{dates.YEAR_LAST})(?:\D|$)"))


def _not_a_date(cell: str, order: str | None, remedy: str) -> str:
    if not dates.is_date(cell):
        return f"is not a date. Write it as 2024-01-31, or name it with --missing if it means no date. {remedy}".strip()
    if order:
        return f"does not follow the order {order} of the other dates. Correct it, or give --date-order."
    return "could have the day or the month first. Give --date-order dmy or --date-order mdy."


def _typed_numbers(cells: pa.Array) -> Floats:
    if pa.types.is_duration(cells.type):
        return _typed_seconds(cells)
    # Through text a decimal becomes the nearest float, as it does from a CSV file.
    return arrow.to_floats(arrow.to_text(cells) if pa.types.is_decimal(cells.type) else cells)


def _typed_seconds(cells: pa.Array) -> Floats:
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    per_second = arrow.PER_SECOND[cells.type.unit]
    full, part = np.divmod(arrow.to_ints(cells), per_second)
    return np.where(arrow.to_bools(cells.is_null()), np.nan, full + part / per_second)
