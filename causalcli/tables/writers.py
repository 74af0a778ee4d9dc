"""Write a table batch by batch, as CSV or Parquet."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from causalcli import workers
from causalcli.arrays import blocks
from causalcli.errors import UsageError
from causalcli.tables import arrow
from causalcli.tables.atomic import Location, replacing
from causalcli.tables.names import inert, normalize, printable
from causalcli.tables.streams import suffix_of

Write = Callable[[pa.Table], None]

_PARQUET = (".parquet", ".parq", ".pq")
_CODECS = {".gz": "gzip", ".zst": "zstd"}
_UNSUPPORTED = ".xlsx .xls .ods .json .jsonl .ndjson .feather .arrow .pkl .zip .bz2 .xz .html .dta .sav .orc .avro"
_CELLS_AT_ONCE = 200_000
_ADDED = {b"causalcli": b"added"}


def check_table_path(path: Location | None) -> None:
    """Refuse a name that promises a format which is not written."""
    suffix, codec = _suffixes(path or "-")
    if {suffix, Path(path or "-").suffix.lower()} & {*_UNSUPPORTED.split()} or (codec and suffix in _PARQUET):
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
    """The table followed by these columns, which displace any of the same names.

    They are marked, so that a text file gets their names and labels `inert` and the table's own cells as they are.
    """
    added = set(map(normalize, columns))
    kept = {
        name: cells
        for name, cells in zip(table.column_names, table.columns, strict=True)
        if normalize(name) not in added
    }
    joined = table_of(kept | dict(columns))
    fields = [field if field.name in kept else field.with_metadata(_ADDED) for field in joined.schema]
    return pa.Table.from_arrays(joined.columns, schema=pa.schema(fields))


def _array(values: Any) -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    values = np.asarray(values, None if len(values) or isinstance(values, np.ndarray) else object)
    array = arrow.from_numpy(values)
    return arrow.nan_as_null(array) if values.dtype.kind == "f" and np.isnan(values).any() else array


def _suffixes(path: Location) -> tuple[str, str | None]:
    return suffix_of(path), _CODECS.get(Path(path).suffix.lower())


def _parquet_writer(file: BinaryIO, stack: ExitStack) -> Write:
    writer = None

    def write(batch: pa.Table) -> None:
        nonlocal writer
        if writer is None:
            # Measurements seldom repeat, and trying a dictionary on them takes most of the time.
            repeating = [field.name for field in batch.schema if not pa.types.is_floating(field.type)]
            schema = pa.schema(_with_wide_index(field).remove_metadata() for field in batch.schema)
            writer = stack.enter_context(pq.ParquetWriter(file, schema, use_dictionary=repeating))
        writer.write_table(batch if batch.schema == writer.schema else batch.cast(writer.schema))

    return write


def _with_wide_index(field: pa.Field) -> pa.Field:
    """Batches with their own dictionaries may have more values together than a small index can number."""
    if not pa.types.is_dictionary(field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))


def _text_writer(file: BinaryIO, sep: str, compression: str | None) -> Write:
    """Each piece is compressed by itself, which both formats allow."""
    started, on_terminal = False, file.isatty()

    def rendered(columns: list[pa.Array]) -> memoryview:
        lines = _lines(columns, sep)
        if on_terminal:
            lines = printable(lines.to_pybytes().decode(), spared="\t\n").encode()
        # As bytes, because a view of Arrow's compressed buffer runs on past its end.
        return memoryview(pa.Codec(compression, 3).compress(lines, asbytes=True) if compression else lines)

    def put(data: memoryview) -> None:
        while data:  # An unbuffered standard output may take only a part.
            data = data[file.write(data) :]

    def write(batch: pa.Table) -> None:
        nonlocal started
        batch = _with_inert_labels(batch)
        if not started:
            put(rendered([arrow.from_texts([name]) for name in batch.column_names]))
            started = True
        pieces = batch.to_batches(max(100, _CELLS_AT_ONCE // batch.num_columns))
        for window in blocks(len(pieces), 4 * workers.jobs()):
            for data in workers.share(rendered, [piece.columns for piece in pieces[window] if piece.num_rows]):
                put(data)

    return write


def _with_inert_labels(batch: pa.Table) -> pa.Table:
    """Levels are named by the training table, and whoever opens this file did not choose to trust that."""
    names, columns = batch.column_names, batch.columns
    for place, field in enumerate(batch.schema):
        if field.metadata == _ADDED:
            names[place] = inert(field.name)
            if arrow.is_text(field.type):
                labels = arrow.whole(columns[place]).dictionary_encode()
                columns[place] = arrow.from_texts(list(map(inert, labels.dictionary.to_pylist()))).take(labels.indices)
    return pa.Table.from_arrays(columns, names)


def _lines(columns: list[pa.Array], sep: str) -> pa.Buffer:
    """Arrow's own CSV writer quotes either every string or none."""
    cells = [_quoted(column, sep) for column in columns]
    null = '""' if len(cells) == 1 else ""  # A blank line would be no row.
    cells[-1] = _joined(cells[-1], arrow.text_scalar("\n"), null=null)
    return arrow.text_bytes(_joined(*cells, sep=sep))


def _quoted(column: pa.Array, sep: str) -> pa.Array:
    text = arrow.to_written(column)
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
