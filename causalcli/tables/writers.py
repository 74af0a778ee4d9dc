"""Write a table batch by batch, as CSV or Parquet."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalcli import workers
from causalcli.arrays import blocks
from causalcli.errors import UsageError
from causalcli.tables import arrow
from causalcli.tables.atomic import Location, replacing
from causalcli.tables.names import normalize

Write = Callable[[pa.Table], None]

_PARQUET = (".parquet", ".parq", ".pq")
_CODECS = {".gz": "gzip", ".zst": "zstd"}
_UNWRITTEN = ".xlsx .xls .ods .json .jsonl .ndjson .feather .arrow .pkl .zip .bz2 .xz .html .dta .sav .orc .avro"
_CELLS_AT_ONCE = 200_000


def check_table_path(path: Location | None) -> None:
    """Refuse a name that promises a format which is not written."""
    suffix, codec = _suffixes(path or "-")
    if suffix in _UNWRITTEN.split() or (codec and suffix in _PARQUET):
        raise UsageError(f"Cannot write a table as {path}. End the name in .csv, .tsv, .csv.gz, .csv.zst or .parquet.")


@contextmanager
def table_writer(path: Location | None) -> Iterator[Write]:
    """Yields a function to call with each batch. None and "-" are standard output."""
    check_table_path(path)
    suffix, codec = _suffixes(path or "-")
    with replacing(path or "-") as file, ExitStack() as stack:
        if suffix in _PARQUET:
            yield _parquet_writer(file, stack)
        else:
            yield _text_writer(file, "\t" if suffix in (".tsv", ".tab") else ",", codec)


def table_of(columns: Mapping[str, Any]) -> pa.Table:
    """A table of numpy arrays, lists of strings or Arrow arrays, with null for NaN. It needs no pandas."""
    return pa.Table.from_arrays([_array(values) for values in columns.values()], list(columns))


def with_columns(table: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    """The table followed by these columns, which displace any of the same names."""
    added = set(map(normalize, columns))
    kept = {name: table[name] for name in table.column_names if normalize(name) not in added}
    return table_of(kept | dict(columns))


def _array(values: Any) -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    values = np.asarray(values, None if len(values) or isinstance(values, np.ndarray) else object)
    array = arrow.from_numpy(values)
    return arrow.nan_as_null(array) if values.dtype.kind == "f" and np.isnan(values).any() else array


def _suffixes(path: Location) -> tuple[str, str | None]:
    name = Path(Path(path).name.lower())
    codec = _CODECS.get(name.suffix)
    return Path(name.stem).suffix if codec else name.suffix, codec


def _parquet_writer(file: BinaryIO, stack: ExitStack) -> Write:
    import pyarrow.parquet

    writer = None

    def write(batch: pa.Table) -> None:
        nonlocal writer
        if writer is None:
            # Measurements seldom repeat, and trying a dictionary on them takes most of the time.
            repeating = [field.name for field in batch.schema if not pa.types.is_floating(field.type)]
            schema = pa.schema(map(_roomy, batch.schema))
            writer = stack.enter_context(pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=repeating))
        writer.write_table(batch if batch.schema == writer.schema else batch.cast(writer.schema))

    return write


def _roomy(field: pa.Field) -> pa.Field:
    """Batches with their own dictionaries may have more values together than a small index can number."""
    if not pa.types.is_dictionary(field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))


def _text_writer(file: BinaryIO, sep: str, compression: str | None) -> Write:
    """Each piece is compressed by itself, which both formats allow."""
    started = False

    def rendered(columns: list[pa.Array]) -> memoryview:
        lines = _lines(columns, sep)
        # As bytes, because a view of Arrow's compressed buffer runs on past its end.
        return memoryview(pa.Codec(compression, 3).compress(lines, asbytes=True) if compression else lines)

    def put(data: memoryview) -> None:
        while data:  # An unbuffered standard output may take only a part.
            data = data[file.write(data) :]

    def write(batch: pa.Table) -> None:
        nonlocal started
        if not started:
            put(rendered([arrow.from_texts([name]) for name in batch.column_names]))
            started = True
        pieces = batch.to_batches(max(100, _CELLS_AT_ONCE // batch.num_columns))
        for window in blocks(len(pieces), 4 * workers.jobs()):
            for data in workers.share(rendered, [piece.columns for piece in pieces[window] if piece.num_rows]):
                put(data)

    return write


def _lines(columns: list[pa.Array], sep: str) -> pa.Buffer:
    """Arrow's own CSV writer quotes either every string or none."""
    cells = [_quoted(column, sep) for column in columns]
    null = '""' if len(cells) == 1 else ""  # A blank line would be no row.
    cells[-1] = _joined(cells[-1], arrow.text_scalar("\n"), null=null)
    return arrow.text_bytes(_joined(*cells, sep=sep))


def _quoted(column: pa.Array, sep: str) -> pa.Array:
    text = arrow.to_text(column)
    if arrow.is_number(column.type):
        return text
    data = arrow.text_bytes(text).to_pybytes()
    if not any(mark.encode() in data for mark in f'"\r\n{sep}'):
        return text
    quote = arrow.text_scalar('"')
    wrapped = _joined(quote, pc.replace_substring(text, '"', '""'), quote)
    return pc.if_else(pc.match_substring_regex(text, f'["\r\n{sep}]'), wrapped, text)


def _joined(*parts: Any, sep: str = "", null: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*parts, arrow.text_scalar(sep), null_handling="replace", null_replacement=null)
