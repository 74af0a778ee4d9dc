"""Stata files. A labelled cell shows its label, and gives its stored number where a number is needed."""

from collections import Counter
from typing import Any

lazy from pandas.io.stata import StataReader

from causalcli.options import ReadOptions
from causalcli.tables.names import normalize
from causalcli.tables.numbers import MISSING_WORDS
from causalcli.tables.streams import Stream, parsing
from causalcli.tables.typed_tables import MemoryTable

MARGIN = 0.1
"""Of the range of a column's unlabelled numbers. A labelled one beyond that is more likely a code, such as -9."""


class StataTable(MemoryTable):
    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        with parsing(stream.name, "a Stata file"), stream.path.open("rb") as file, StataReader(file) as reader:
            frame = reader.read(convert_categoricals=False)
            # pandas has no public way to tell which set of labels a column has.
            labels = [reader.value_labels().get(name, {}) for name in reader._lbllist]
        super().__init__(frame, options, stream.name)
        self._stored: dict[str, dict[str, tuple[float, bool]]] = {}
        for name, key, own in zip(self.columns, frame.columns, labels, strict=True):
            cells = frame[key]
            if cells.dtype.kind == "f" and ((cells.dropna() % 1 == 0) & (cells.dropna().abs() < 2**53)).all():
                frame[key] = cells = cells.astype("Int64")  # Stata has only doubles for long identifiers.
            if own:
                frame[key], self._stored[name] = _labelled(cells, own)
        self.labelled = frozenset(self._stored)

    def stored_number(self, column: str, cell: str) -> tuple[float, bool] | None:
        return self._stored.get(column, {}).get(cell)


def _labelled(cells: Any, labels: dict[int, str]) -> tuple[Any, dict[str, tuple[float, bool]]]:
    uses = Counter(labels.values())
    labels = {code: label if uses[label] == 1 else f"{label} ({code})" for code, label in labels.items()}
    plain = cells[~cells.isin(labels)].dropna().astype(float)

    def is_amount(code: int, label: str) -> bool:
        if code == 0 or normalize(label) in MISSING_WORDS or plain.empty:
            return code == 0 or (code > 0 and normalize(label) not in MISSING_WORDS)
        margin = max(MARGIN * (plain.max() - plain.min()), 1)
        return bool(plain.min() - margin <= code <= plain.max() + margin and (code > 0 or plain.min() < 0))

    shown = cells.map(labels).astype("string").fillna(cells.astype("string"))
    return shown, {label: (float(code), is_amount(code, label)) for code, label in labels.items()}
