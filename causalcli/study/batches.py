"""A table's covariates under a model's encoding, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from causalcli.arrays import Floats
from causalcli.errors import DataError
from causalcli.notices import Notice
from causalcli.options import ReadOptions
from causalcli.study.doses.knots import doses_in
from causalcli.study.encoding import Encoding, Novelties
from causalcli.study.units import costs_in
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.names import listed, quoted
from causalcli.tables.sources import Source, open_table
from causalcli.tables.table import Table


class Batch(NamedTuple):
    kept: pa.Table
    x: Floats
    dose: Floats | None
    costs: Floats


class CovariateBatches:
    """Yields (the kept input columns as typed, x) for every row, in order, and at least once."""

    def __init__(
        self,
        table: Table,
        encoding: Encoding,
        keep: Sequence[str] | None = (),
        rows: int | None = None,
        lenient: bool = False,
        seen: tuple[Floats, Floats] | None = None,
        unseen_as: float = np.nan,
    ) -> None:
        """`keep` has names, globs and ranges; None keeps every column. `lenient` lets covariates be unusable.

        Values beyond the ends of `seen` are counted.
        """
        self.table, self.encoding, self._rows, self._seen, self._unseen_as = table, encoding, rows, seen, unseen_as
        self.keep = list(table.columns) if keep is None else table.select(keep, "--keep")
        needed = encoding.needed
        found = dict(zip(needed, map(table.find, needed) if lenient else covariate_columns(table, needed), strict=True))
        self.names = list(map(found.get, encoding.names))
        self.novelties = Novelties(unreadable={} if lenient else None)
        self.dose: str | None = None
        """A column to read each row's own dose from."""
        self.costs: list[str] = []
        """Columns to read each row's costs from."""

    def __iter__(self) -> Iterator[tuple[pa.Table, Floats]]:
        return ((batch.kept, batch.x) for batch in self.in_full())

    def in_full(self) -> Iterator[Batch]:
        rows, table = range(0), self.table
        read = [*self.costs, *filter(None, [*self.names, self.dose])]
        for batch in table.batches([*self.keep, *read] or table.columns[:1], self._rows):
            rows = range(rows.stop, rows.stop + batch.num_rows)
            x = np.empty((len(rows), len(self.names)), np.float32)
            column = {name: Column(name, arrow.whole(batch[name]), table, rows) for name in read}
            self.encoding.encode(
                (column[name] if name else None for name in self.names), x, self.novelties, self._unseen_as
            )
            if self._seen:
                counts = np.count_nonzero(((x < self._seen[0]) | (x > self._seen[1])) & np.isfinite(x), axis=0)
                self.novelties.out_of_range += Counter(dict(zip(self.encoding.names, counts.tolist(), strict=True)))
            dose = self._doses(column[self.dose]) if self.dose else None
            costs = [costs_in(column[name]) for name in self.costs]
            yield Batch(batch.select(self.keep), x, dose, np.reshape(costs, (len(costs), len(x))).T)

    def _doses(self, column: Column) -> Floats:
        scale, dose = self.encoding.levels.scale, doses_in(column)
        assert scale is not None
        self.novelties.far_doses += int(scale.beyond(dose).sum())
        return dose

    @property
    def notices(self) -> list[Notice]:
        """Complete after the last batch."""
        return self.table.notices + self.novelties.notices()


def open_for(encoding: Encoding, source: Source, read: ReadOptions, expect: Sequence[str] = ()) -> Table:
    """A table that should hold a model's covariates, read with the model's words for missing and its notation."""
    table = open_table(source, read, [*encoding.needed, *expect])
    table.missing = tuple(dict.fromkeys([*encoding.missing, *table.missing]))
    for covariate in encoding.covariates:
        if covariate.notation and (name := table.find(covariate.name)):
            table.remembered[name] = covariate.notation
    return table


def covariate_columns(table: Table, covariates: Sequence[str]) -> list[str]:
    absent = [name for name in covariates if table.find(name) is None]
    others = f" It also needs {listed(map(quoted, absent[1:]))}." if absent[1:] else ""
    names = [table.require(name, f"The model needs that covariate.{others}") for name in covariates]
    if len(set(names)) < len(names):
        twins = [own for own, name in zip(covariates, names, strict=True) if names.count(name) > 1]
        raise DataError(f"The model needs {listed(map(quoted, twins))}, and {table.name} has only one. Add the rest.")
    return names
