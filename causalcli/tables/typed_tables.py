"""Tables whose columns have types: Parquet files, folders of them, and tables in memory."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from causalcli.errors import DataError
from causalcli.options import ReadOptions
from causalcli.tables import arrow
from causalcli.tables.names import listed, quoted
from causalcli.tables.streams import Stream, reading
from causalcli.tables.table import Table


class MemoryTable(Table):
    """A pyarrow Table, or a DataFrame, whose columns are converted only when they are asked for."""

    def __init__(self, data: Any, options: ReadOptions) -> None:
        names = data.column_names if isinstance(data, pa.Table) else map(str, data.columns)
        super().__init__("the table", list(names), options)
        self._data = data
        self._positions = {name: position for position, name in enumerate(self.columns)}
        self._converted: dict[str, pa.Array] = {}

    def _pieces(self, columns: list[str], rows: int) -> Iterator[pa.Table]:
        yield pa.Table.from_arrays([self._cells(name) for name in columns], columns)

    def _cells(self, name: str) -> pa.Array:
        if isinstance(self._data, pa.Table):
            return self._data.column(self._positions[name])
        if name not in self._converted:
            self._converted[name] = _from_series(self._data.iloc[:, self._positions[name]])
        return self._converted[name]


def _from_series(series: Any) -> pa.Array:
    """What Arrow has no plain type for becomes text: intervals, periods, numbers among words."""
    with suppress(pa.ArrowException, TypeError, OverflowError):
        cells = pa.array(series, from_pandas=True)
        if not isinstance(arrow.value_type(cells.type), pa.BaseExtensionType):
            return cells
    return pa.array(series.astype("string"), from_pandas=True)


@dataclass(frozen=True)
class ParquetFile:
    stream: Stream
    partition: dict[str, str | None] = field(default_factory=dict)
    """The columns that the names of its folders give, as in region=north."""

    @contextmanager
    def open(self) -> Iterator[Any]:
        import pyarrow.parquet

        try:
            with reading(self.stream.name), pa.OSFile(os.fsencode(self.stream.path)) as file:
                yield pyarrow.parquet.ParquetFile(
                    file, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
                )
        except pa.ArrowException as error:
            raise DataError(f"{self.stream.name} is not a whole Parquet file ({error}). Export it again.") from error

    def schema(self) -> pa.Schema:
        with self.open() as file:
            own = file.schema_arrow
        return pa.schema([*own, *((name, pa.string()) for name in self.partition if name not in own.names)])


class ParquetTable(Table):
    def __init__(self, name: str, files: Sequence[ParquetFile], options: ReadOptions, schema: pa.Schema = None) -> None:
        self._files, self._schema = files, _common_schema(files) if schema is None else schema
        super().__init__(name, self._schema.names, options)

    @staticmethod
    def of_folder(folder: Path, options: ReadOptions) -> "ParquetTable":
        """Files in the order of their paths. Names that start with _ or . are the writer's own bookkeeping."""
        paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
        paths = [path for path in paths if not any(step[0] in "_." and "=" not in step for step in path.parts)]
        paths = [path for path in paths if path.suffix.lower() in (".parquet", ".parq", ".pq", "")]
        if not paths:
            raise DataError(f"The folder {folder} holds no Parquet files. Name a file, or a folder of them.")
        files = [
            ParquetFile(Stream(str(folder / path), (folder / path).absolute()), _partition(path)) for path in paths
        ]
        return ParquetTable(str(folder), files, options)

    @property
    def parts(self) -> Sequence[Table]:
        if len(self._files) == 1:
            return [self]
        parts = [ParquetTable(file.stream.name, [file], self.options, self._schema) for file in self._files]
        for part in parts:
            part.missing = self.missing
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
                for batch in file.iter_batches(rows, columns=wanted, use_threads=False):
                    cells = [
                        batch[stored[name]]
                        if stored[name] in present
                        else pa.repeat(arrow.text_scalar(part.partition[name]), batch.num_rows)
                        for name in columns
                    ]
                    cells = [array.cast(kind) for array, kind in zip(cells, schema.types, strict=True)]
                    yield pa.Table.from_arrays(cells, schema=schema)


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
        raise DataError(f"The files of the folder disagree on a column's type ({error}). Export them alike.") from error
