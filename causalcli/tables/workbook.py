"""A sheet of an Excel workbook. It is laid out like a text file, with titles and totals, so it is read as one."""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from causalcli.errors import DataError
from causalcli.options import ReadOptions
from causalcli.tables.names import listed, normalize, quoted
from causalcli.tables.numbers import has_mark, with_mark
from causalcli.tables.streams import Stream, parsing
from causalcli.tables.table import Table
from causalcli.tables.text_table import TextTable
from causalcli.tables.values import as_text


def sheet_table(stream: Stream, options: ReadOptions, expect: Sequence[str]) -> Table:
    with parsing(stream.name, "an Excel workbook"), stream.path.open("rb") as source:
        book = CalamineWorkbook.from_filelike(source)
        sheet = book.get_sheet_by_name(_sheet_name(book, stream.name, options.sheet), load_merged_cells=False)
    others = listed(quoted(name) for name in book.sheet_names if name != sheet.name)
    choice = others and f"The sheet {quoted(sheet.name)} is used; --sheet can choose {others}."
    if not sheet.height:
        raise DataError(f"{stream.name} is empty. {choice or 'Check the step that wrote it.'}")
    fractional: set[int] = set()
    typed: set[int] = set()
    for row in sheet.iter_rows(preserve_errors=True):
        fractional.update(place for place, cell in enumerate(row) if isinstance(cell, float) and cell % 1)
        typed.update(place for place, cell in enumerate(row) if has_mark(cell))
    marks = dict.fromkeys(typed, options.decimal)  # Beside numbers stored as text, the others take their mark.
    with Stream.writing(stream.name) as (copy, file), io.TextIOWrapper(file, "utf-8", newline="") as text:
        writer = csv.writer(text, quoting=csv.QUOTE_ALL)
        for row in sheet.iter_rows(preserve_errors=True):
            writer.writerow(_cell_text(cell, marks.get(place)) for place, cell in enumerate(row))
    table = TextTable(copy, replace(options, sep=","), expect)
    native = fractional - typed
    table.native_numbers = frozenset(name for place, name in enumerate(table.columns) if place in native)
    table.usual_decimal = None  # Nothing says in which country a number that is stored as text was typed.
    table.hint = f" {choice}" if choice else ""
    if choice and options.sheet is None:
        table.note("first-sheet", f"Reading {stream.name}. {choice}")
    return table


def _sheet_name(book: CalamineWorkbook, name: str, wanted: str | None) -> str:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    for sheet in sheets:
        if sheet.visible == SheetVisibleEnum.Visible if wanted is None else normalize(sheet.name) == normalize(wanted):
            return sheet.name
    lacking = "visible sheet" if wanted is None else f"sheet {quoted(wanted)}"
    raise DataError(f"{name} has no {lacking}. Give --sheet one of {listed(quoted(each.name) for each in sheets)}.")


def _cell_text(cell: Any, decimal: str | None) -> str | None:
    if isinstance(cell, CellError):
        return cell.value
    return with_mark(repr(cell).removesuffix(".0"), decimal) if isinstance(cell, float) else as_text(cell)
