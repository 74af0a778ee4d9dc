"""Parquet files, and folders of them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from causalcli.errors import DataError
from causalcli.options import ReadOptions
from causalcli.tables import arrow
from causalcli.tables.folders import files_in
from causalcli.tables.names import listed, quoted
from causalcli.tables.streams import Stream, reading
from causalcli.tables.table import BATCH_BYTES, Table
from causalcli.tables.typed_tables import with_pandas_types

# A file does not say how large its repeated texts are once they are spelled out.
_ROWS_WITH_TEXT = 1024


@dataclass(frozen=True)
class ParquetFile:
    stream: Stream
    partition: dict[str, str | None] = field(default_factory=dict)
    """The columns that the names of its folders give, as in region=north."""
    int96_unit: str = "us"

    @contextmanager
    def open(self) -> Iterator[Any]:
        try:
            with reading(self.stream.name), pa.OSFile(os.fsencode(self.stream.path)) as file:
                yield pq.ParquetFile(
                    file,
                    buffer_size=1 << 16,
                    pre_buffer=False,
                    page_checksum_verification=True,
                    coerce_int96_timestamp_unit=self.int96_unit,
                )
        except pa.ArrowException as error:
            raise DataError(f"{self.stream.name} is not a complete Parquet file ({error}). Export it again.") from error

    def schema(self) -> pa.Schema:
        own = with_pandas_types(self._own_schema)
        return pa.schema([*own, *((name, pa.string()) for name in self.partition if name not in own.names)])

    def _own_schema(self) -> pa.Schema:
        with self.open() as file:
            return file.schema_arrow

    def fits_nanoseconds(self) -> bool:
        """Spark's and Hive's INT96 times hold any year to the nanosecond, and Arrow's only those of 1677 to 2262."""
        with self.open() as file:
            if not (paths := [each.path for each in file.schema if each.physical_type == "INT96"]):
                return True
            if not set(paths) <= set(file.schema_arrow.names):  # Nested ones are not searched.
                return False
            times = (cells for batch in file.iter_batches(columns=paths) for cells in batch.columns)
            return all((pc.max(pc.abs(cells.cast(pa.int64()))).as_py() or 0) < 2**63 // 1000 for cells in times)


class ParquetTable(Table):
    def __init__(self, name: str, files: Sequence[ParquetFile], options: ReadOptions, schema: pa.Schema = None) -> None:
        if schema is None and all(file.fits_nanoseconds() for file in files):
            files = [replace(file, int96_unit="ns") for file in files]
        self._files, self._schema = files, _common_schema(files) if schema is None else schema
        super().__init__(name, self._schema.names, options)

    @staticmethod
    def of_folder(folder: Path, options: ReadOptions) -> ParquetTable:
        files = []
        for path in files_in(folder):
            stream = Stream(str(path), path.absolute())
            if not stream.start().startswith(b"PAR1"):
                raise DataError(
                    f"{path} is not a Parquet file, and a folder may hold nothing else."
                    " Move it out, or start its name with _ to have it skipped."
                )
            files.append(ParquetFile(stream, _partition(path.relative_to(folder))))
        if not files:
            raise DataError(f"The folder {folder} holds no Parquet files. Name a file, or a folder of them.")
        return ParquetTable(str(folder), files, options)

    @property
    def parts(self) -> Sequence[Table]:
        if len(self._files) == 1:
            return [self]
        parts = [ParquetTable(file.stream.name, [file], self.options, self._schema) for file in self._files]
        for part in parts:
            part.missing, part.remembered = self.missing, self.remembered
        return parts

    def _pieces(self, columns: list[str], rows: int) -> Iterator[pa.Table]:
        types = dict(zip(self.columns, self._schema.types, strict=True))
        schema = pa.schema([(name, types[name]) for name in columns])
        yield pa.Table.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)
        for part in self._files:
            with part.open() as file:
                present = set(file.schema_arrow.names)
                stored = dict(zip(self.columns, self._schema.names, strict=True))
                wanted = [stored[name] for name in columns if stored[name] in present]
                for batch in file.iter_batches(_rows_at_once(file, wanted, rows), columns=wanted, use_threads=False):
                    cells = [
                        batch[stored[name]]
                        if stored[name] in present
                        else pa.repeat(arrow.text_scalar(part.partition[name]), batch.num_rows)
                        for name in columns
                    ]
                    yield pa.Table.from_arrays(list(map(_as_field, cells, schema, strict=True)), schema=schema)


def _as_field(cells: pa.Array, field: pa.Field) -> pa.Array:
    try:
        return cells if cells.type == field.type else cells.cast(field.type)
    except pa.ArrowException as error:
        problem = f"The files of the folder disagree on the type of {quoted(field.name)} ({error})."
        raise DataError(f"{problem} Export them with the same types.") from error


def _rows_at_once(file: Any, columns: list[str], rows: int) -> int:
    schema = file.schema_arrow
    if all(pa.types.is_primitive(schema.field(name).type) for name in columns):
        return rows
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    widest = max((group.total_byte_size // group.num_rows for group in groups if group.num_rows), default=0)
    return min(rows, _ROWS_WITH_TEXT, 1 + BATCH_BYTES // (1 + widest))


def _partition(path: Path) -> dict[str, str | None]:
    pairs = (map(unquote, step.split("=", 1)) for step in path.parent.parts if "=" in step)
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}


def _common_schema(files: Sequence[ParquetFile]) -> pa.Schema:
    schemas = [file.schema() for file in files]
    for file, schema in zip(files, schemas, strict=True):
        if len(set(schema.names)) < len(schema.names):
            raise DataError(f"{file.stream.name} has two columns of one name. Rename one.")
        if odd := set(schema.names) ^ set(schemas[0].names):
            raise DataError(
                f"Only one of {files[0].stream.name} and {file.stream.name} has {listed(map(quoted, sorted(odd)))}."
                " Keep only the files of one table in the folder."
            )
    if all(schema.types == schemas[0].types and schema.names == schemas[0].names for schema in schemas):
        return schemas[0]
    plain = [pa.schema([(f.name, arrow.value_type(f.type)) for f in schema]) for schema in schemas]
    try:
        return pa.unify_schemas(plain, promote_options="permissive")
    except pa.ArrowException as error:
        raise DataError(
            f"The files of the folder disagree on a column's type ({error}). Export them with the same types."
        ) from error
