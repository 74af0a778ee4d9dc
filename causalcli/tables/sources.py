"""Open a table, whatever it comes in. Parquet and text are told by their first bytes, and the rest by their names."""

import codecs
import io
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
lazy import pandas as pd

from causalcli.errors import DataError, UsageError
from causalcli.options import ReadOptions
from causalcli.tables.dates import ORDERS
from causalcli.tables.json_lines import JsonLinesTable
from causalcli.tables.parquet import ParquetFile, ParquetTable
from causalcli.tables.stata import StataTable
from causalcli.tables.streams import Stream, suffix_of
from causalcli.tables.table import Table
from causalcli.tables.text_table import TextTable
from causalcli.tables.typed_tables import FeatherTable, MemoryTable
lazy from causalcli.tables.workbook import sheet_table

__all__ = ["Source", "Table", "open_table"]

type Source = str | os.PathLike[str] | Table | pa.Table | pd.DataFrame

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|", "space": " "}
_WORKBOOK = (".xlsx", ".xlsm")
_FOREIGN = {
    rb"PK\x03\x04": "a zip archive, or a workbook whose name does not end in .xlsx",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook of the old kind (.xls), or one with a password",
    rb"ARROW1": "an Arrow file whose name does not end in .arrow or .feather",
    rb"FEA1|\xff{4}.{3}\x00": "an Arrow stream, or a Feather file of version 1",
    rb"(?s).{257}ustar(\x00|  \x00)": "a tar archive",
    rb"\x1f[\x8b\x9d]|\x04\x22\x4d\x18": "compressed twice, or with lz4 or compress",
    rb"SQLite format": "an SQLite database",
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00": "a Stata file whose name does not end in .dta",
    rb"\$FL[23]": "an SPSS file",
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*": "a SAS file",
    rb"RD[AX][23]\n|X\n\x00\x00": "an R data file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a numpy array",
    rb"Obj\x01": "an Avro file",
    rb"ORC[\x00-\x1f]": "an ORC file",
    rb"%PDF": "a PDF document",
    rb"\xfd7zXZ|7z\xbc\xaf": "an xz or 7z archive",
    rb"\x80[\x02-\x05]": "a pickle, such as a model file",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': "JSON, which is read only as JSON Lines from a name that ends in .jsonl",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "HTML or XML",
    rb"version https://git-lfs": "a Git LFS pointer to a file that was not fetched",
}


def open_table(source: Source, read: ReadOptions | None = None, expect: Sequence[str] = ()) -> Table:
    """`expect` has names that the header should hold. They tell it from the titles above it, and show the separator."""
    if isinstance(source, Table):
        return source
    read = _checked(read or ReadOptions())
    if read.sheet is not None and not (isinstance(source, str | os.PathLike) and suffix_of(source) in _WORKBOOK):
        raise UsageError("--sheet chooses a sheet of an .xlsx workbook, and this table is not one. Leave it out.")
    if not isinstance(source, str | os.PathLike):
        if not (isinstance(source, pa.Table) or (hasattr(source, "iloc") and hasattr(source, "columns"))):
            raise UsageError(f"A table is a path, a pandas DataFrame or a pyarrow Table, not {type(source).__name__}.")
        return MemoryTable(source, read)
    if source != "-" and os.fspath(source) and os.path.isdir(source):  # noqa: PTH112 (Path.is_dir can raise)
        return ParquetTable.of_folder(Path(source), read)
    return _open_file(Stream.of(source), read, expect)


def _open_file(stream: Stream, read: ReadOptions, expect: Sequence[str]) -> Table:
    start, suffix = stream.start(), suffix_of(stream.name)
    if start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable():
        return ParquetTable(stream.name, [ParquetFile(stream.uncompressed())], read)
    if suffix in _WORKBOOK:
        return sheet_table(stream.uncompressed(), read, expect)
    if suffix == ".dta":
        return StataTable(stream.uncompressed(), read)
    if suffix in (".arrow", ".feather", ".ipc"):
        return FeatherTable(stream.uncompressed(), read)
    if suffix in (".jsonl", ".ndjson"):
        return JsonLinesTable(_decoded(stream, read.encoding), read)
    for signature, kind in _FOREIGN.items():
        if re.match(signature, start):
            raise DataError(f"{stream.name} is {kind}. Unpack or export the table as CSV or Parquet.")
    return TextTable(_decoded(stream, read.encoding), read, expect)


def _decoded(stream: Stream, encoding: str | None) -> Stream:
    if encoding and codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        return stream.as_utf8(encoding)
    return stream


def _checked(read: ReadOptions) -> ReadOptions:
    sep = _SEPARATOR_NAMES.get(read.sep or "", read.sep)
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0'):
        raise UsageError(f"--sep takes one ASCII character or the word tab, not {sep!r}.")
    if read.decimal not in (None, ".", ","):
        raise UsageError(f"--decimal takes . or , and not {read.decimal!r}.")
    if read.date_order not in (None, *ORDERS):
        raise UsageError(f"--date-order takes one of {', '.join(ORDERS)}, not {read.date_order!r}.")
    try:
        io.TextIOWrapper(io.BytesIO(), read.encoding or "utf-8")
    except LookupError as error:
        raise UsageError(f"--encoding {read.encoding!r} is unknown. Try utf-8, cp1252 or utf-16.") from error
    return replace(read, sep=sep)
