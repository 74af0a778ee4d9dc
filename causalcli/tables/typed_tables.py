"""Tables whose columns have types: those in memory, and Arrow files."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
lazy import pandas as pd

from causalcli.options import ReadOptions
from causalcli.tables import arrow
from causalcli.tables.streams import Stream, parsing
from causalcli.tables.table import Table


class MemoryTable(Table):
    """A pyarrow Table, or a DataFrame, whose columns are converted only when they are asked for."""

    def __init__(self, data: Any, options: ReadOptions, name: str = "the table") -> None:
        names = data.column_names if isinstance(data, pa.Table) else map(str, data.columns)
        super().__init__(name, list(names), options)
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


class FeatherTable(Table):
    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        self._stream = stream
        self._schema = with_pandas_types(self._own_schema)
        super().__init__(stream.name, self._schema.names, options)

    def _own_schema(self) -> pa.Schema:
        with self._open() as file:
            return file.schema

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with parsing(self._stream.name, "an Arrow file"), pa.OSFile(os.fsencode(self._stream.path)) as file:
            yield pa.ipc.open_file(file)

    def _pieces(self, columns: list[str], rows: int) -> Iterator[pa.Table]:
        yield pa.Table.from_batches([], self._schema).rename_columns(self.columns).select(columns)
        with self._open() as file:
            for batch in map(file.get_batch, range(file.num_record_batches)):
                batch.validate(full=True)  # The format has no checksums, and Arrow trusts its offsets.
                yield pa.Table.from_batches([batch]).rename_columns(self.columns).select(columns)


def with_pandas_types(read_schema: Callable[[], pa.Schema]) -> pa.Schema:
    """Periods and intervals are bare numbers to Arrow until pandas has declared their types."""
    schema = read_schema()
    if not any((field.metadata or {}).get(b"ARROW:extension:name", b"").startswith(b"pandas.") for field in schema):
        return schema
    pa.array(pd.PeriodIndex([], freq="D").array)  # The first conversion declares them all.
    return read_schema()
