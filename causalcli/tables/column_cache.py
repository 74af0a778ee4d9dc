"""A table's columns held in memory at the least cost: text that is all numbers is kept as numbers."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from causalcli import workers
from causalcli.errors import DataError
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.table import Table

_BATCH_CELLS = 400_000
_MIN_BATCH_ROWS = 1000


class ColumnCache:
    def __init__(self, table: Table, names: Iterable[str], numeric: Collection[str] = ()) -> None:
        """Only the `numeric` columns may lose their spelling."""
        self.count, names = 0, list(dict.fromkeys(names))
        self.table, self._numeric = table, set(numeric) - table.labelled
        self._chunks: dict[str, deque[pa.Array]] = {name: deque() for name in names}
        self._spans: list[range] = []
        for batch in workers.ahead(table.batches(names, max(_MIN_BATCH_ROWS, _BATCH_CELLS // len(names)))):
            self._add(batch)
        if not self.count:
            raise DataError(f"{table.name} has a header but no rows. Check the step that wrote it.")
        # A column that began as numbers and is not needs its first rows as they were typed.
        if turned := [name for name, chunks in self._chunks.items() if chunks[0].type != chunks[-1].type]:
            again = table.read(turned)
            for name in turned:
                self._chunks[name] = deque(arrow.whole(again[name][rows.start : rows.stop]) for rows in self._spans)
        pa.default_memory_pool().release_unused()

    def column(self, name: str) -> Column:
        return Column(name, arrow.whole(pa.chunked_array(self._chunks[name])), self.table, range(self.count))

    def drop_last_row(self) -> None:
        self.count -= 1
        self._spans[-1] = self._spans[-1][:-1]
        for chunks in self._chunks.values():
            chunks[-1] = chunks[-1][:-1]

    def drain(self, names: Sequence[str]) -> Iterator[tuple[range, list[Column]]]:
        """These columns batch by batch. Each batch's memory is given back as the next is asked for."""
        self._chunks = {name: self._chunks[name] for name in names}
        for rows in self._spans:
            pa.default_memory_pool().release_unused()
            yield rows, [Column(name, self._chunks[name].popleft(), self.table, rows) for name in names]

    def _add(self, batch: pa.Table) -> None:
        for (name, chunks), cells in zip(self._chunks.items(), map(arrow.whole, batch.columns), strict=True):
            if name in self._numeric and arrow.is_text(cells.type):
                if (numbers := self._as_numbers(name, cells, probe=not chunks)) is None:
                    self._numeric.remove(name)
                else:
                    cells = numbers
            chunks.append(cells)
        self._spans.append(range(self.count, self.count + batch.num_rows))
        self.count += batch.num_rows

    def _as_numbers(self, name: str, cells: pa.Array, probe: bool) -> pa.Array | None:
        """None if there are words, or dashes, whose meaning depends on the column's role."""
        if probe and self._as_numbers(name, cells[:16], probe=False) is None:
            return None
        column = Column(name, cells, self.table, None)
        try:
            values = column.numbers()
        except DataError:
            return None
        return None if np.isnan(values).sum() > cells.null_count and column.dashes().any() else arrow.from_numpy(values)
