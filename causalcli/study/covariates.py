"""What kind of covariate a column is, decided once over all its rows, and how its cells become numbers."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Literal

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.serialize import stored
from causalcli.tables import arrow, dates, spellings
from causalcli.tables.column import Column
from causalcli.tables.names import normalize, quoted
from causalcli.tables.notation import Notation
from causalcli.tables.numbers import are_flags, readings

Kind = Literal["number", "flag", "date", "category"]

MAX_CATEGORIES = 1000
MIN_CATEGORY_ROWS = 3
"""A rarer value teaches nothing and could identify someone, so it is not kept."""

IDENTIFIER = "identifies rows"
_IF_CODES = "If the column holds codes, name it with --categorical."
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|rownames|seqn)$|id_?(num|number|nr)$|^id[\W_]|^unnamed: |^__index)|[a-z]I[dD]$"
)

NO_ROWS = np.zeros(0, int)

_lookup = lru_cache(maxsize=256)(spellings.Lookup)


@stored("covariate")
@dataclass(frozen=True)
class Covariate:
    name: str
    kind: Kind
    centre: float = 0.0
    scale: float = 1.0
    values: tuple[str, ...] = ()
    """The categories, from the commonest on."""
    has_missing: bool = False
    """Whether any training row lacked a value."""
    rare: float = 0.0
    """The share of training rows whose category was too rare to keep."""
    date_order: str | None = None
    notation: Notation | None = None
    """None in format 1, where every table is read by its own proof alone."""

    @property
    def categories(self) -> int:
        return len(self.values) if len(self.values) > 2 else 0

    def encode(self, column: Column, remedy: str = "") -> tuple[Floats, Ints]:
        """The column of x, and the rows whose category is unknown. Those count as missing."""
        values, unknown = self.read(column, remedy)
        values = values - self.centre
        values /= self.scale
        return np.clip(values, -1e30, 1e30, out=values), unknown

    def read(self, column: Column, remedy: str = "") -> tuple[Floats, Ints]:
        if self.kind == "date":
            return column.dates(remedy, self.date_order), NO_ROWS
        if self.kind != "category":
            return column.numbers(remedy, flags=self.kind == "flag"), NO_ROWS
        codes, labels = column.labels()
        lookup = _lookup(self.values, column.decimal)
        found = np.array([*map(lookup.code, labels), -1])
        unknown = np.array(
            [code < 0 and not column.is_missing(label) for code, label in zip(found, labels, strict=False)]
        )
        return np.where(found < 0, np.nan, found)[codes], np.flatnonzero(np.append(unknown, False)[codes])

    def decode(self, x: Floats) -> Floats:
        """A column of x in the user's units: seconds since 1970 for dates, places in `values` for categories."""
        values = np.asarray(x, np.float64) * self.scale + self.centre
        return np.round(values) + 0.0 if self.kind in ("flag", "category") else values

    def describe(self, x: float) -> str:
        """One value of x, as the user would write it."""
        value = float(self.decode(np.array(x)))
        if np.isnan(value):
            return "missing"
        if self.kind == "category":
            return self.values[int(value)]
        if self.kind == "date":
            moment = datetime(1970, 1, 1) + timedelta(minutes=round(value / 60))
            return moment.isoformat(" ", "minutes").removesuffix(" 00:00")
        # Digits below float32's precision are noise.
        value = round(value, 5 - int(np.floor(np.log10(self.scale)))) + 0.0
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def learn_covariate(column: Column, categorical: bool, chosen: bool) -> Covariate | str:
    """How to encode a column, or why it is no covariate. A `chosen` one was asked for by more than `all`."""
    if not chosen and not categorical and names_identifier(column.name) and _mostly_distinct(column):
        return IDENTIFIER
    kind = "category" if categorical else _kind(column)
    draft = _with_categories(column) if kind == "category" else Covariate(column.name, kind)
    if isinstance(draft, str):
        return draft
    values, unknown = draft.read(column, _IF_CODES)
    known = values[~np.isnan(values)]
    if not len(known):
        return "empty"
    if len(known) == len(values) and known.min() == known.max():
        return "constant"
    if kind == "number" and not chosen and _is_row_number(values):
        return IDENTIFIER
    if kind == "number" and ((known == 0) | (known == 1)).all():
        draft = replace(draft, kind="flag")
    if draft.kind in ("number", "date") and (reason := _too_few_differ(known, len(values))):
        return reason
    if kind in ("number", "flag"):
        draft = replace(draft, notation=column.table.notation(column.name))
    if kind == "date" and column.needs_date_order():
        draft = replace(draft, date_order=column.table.date_order(column.name))
    centre, scale = (0.0, 1.0) if draft.categories else _centre_and_scale(known)
    has_missing = len(known) + len(unknown) < len(values)
    return replace(draft, centre=centre, scale=scale, has_missing=has_missing, rare=len(unknown) / len(values))


def names_identifier(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def _kind(column: Column) -> Kind:
    if column.is_date:
        return "date"
    if not column.is_text:
        return "number" if arrow.is_number(column.cells.type) else "category"
    texts, codes = arrow.distinct(column.cells)
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    sample = np.arange(0, len(texts), len(texts) // 1000 + 1)
    cells = dict(zip(texts.take(arrow.from_numpy(sample)).to_pylist(), counts[sample].tolist(), strict=True))
    cells = {cell: count for cell, count in cells.items() if not column.is_missing(cell)}
    if are_flags(map(spellings.key, cells)):
        return "flag"
    if _are_usual([cell for cell in cells if readings(cell)], cells):
        return "number"
    if _are_usual([cell for cell in cells if dates.is_date(cell)], cells):
        return "date"
    _refuse_units(column, cells)
    return "category"


def _are_usual(fitting: list[str], cells: dict[str, int]) -> bool:
    """Whether the other cells are exceptions: a minority of the rows, or a few words among many different values."""
    most_rows = 2 * sum(cells[cell] for cell in fitting) > sum(cells.values())
    return most_rows or len(fitting) >= 10 * (len(cells) - len(fitting))


def _refuse_units(column: Column, cells: dict[str, int]) -> None:
    """Measurements such as `72 kg` would lose their order as categories."""
    found = [re.fullmatch(r"\s*(?:[A-Z]{3} [-\d.,]+|[-+]?\d[\d.,]*\s*[^\d\s.,]{1,12})\s*", cell) for cell in cells]
    units = Counter(re.sub(r"[-+\d.,\s]", "", match[0]) for match in found if match)
    for unit, count in units.most_common(1):
        if count > max(10, len(cells) / 2):
            codes, labels = column.labels()
            first = next(code for code, label in enumerate(labels) if unit in label)
            column.refuse_any(codes == first, f"has the unit {quoted(unit)} beside it. Remove the units. {_IF_CODES}")


def _with_categories(column: Column) -> Covariate | str:
    codes = arrow.distinct(column.cells)[1]
    repeats = np.bincount(codes[codes >= 0])
    if repeats[repeats >= MIN_CATEGORY_ROWS].sum() < repeats.sum() / 4:
        return IDENTIFIER
    spelled = column.rows_by_label()
    labels, counts = list(spelled), list(spelled.values())
    rows: Counter[str] = Counter()
    for family in spellings.families(labels, counts, column.decimal):
        head = family[0]
        for member in family:
            apart = spellings.is_rival(labels[member], counts[member], labels[head], counts[head])
            rows[spellings.display(labels[member if apart else head])] += counts[member]
    common = sorted(
        (label for label in rows if rows[label] >= MIN_CATEGORY_ROWS), key=lambda v: (-rows[v], normalize(v), v)
    )
    return Covariate(column.name, "category", values=tuple(common[:MAX_CATEGORIES]))


def _mostly_distinct(column: Column) -> bool:
    if arrow.is_number(column.cells.type) and (column.numbers() % 1 > 0).any():
        return False  # A price index, say.
    many = len(arrow.distinct(column.cells)[0])
    return many > 0.9 * len(column.cells) if column.name.lower().endswith("index") else many > len(column.cells) / 4


def _is_row_number(values: Floats) -> bool:
    """Whole numbers, all different, and too close together for a measurement."""
    dense = np.ptp(values) < len(values) * (2 if len(values) >= 50 else 1) and (values[:100] % 1 == 0).all()
    return bool(dense and (values % 1 == 0).all() and len(np.unique(values)) == len(values))


def _too_few_differ(known: Floats, rows: int) -> str | None:
    """Like a rare category, such a column teaches nothing, and its centre and scale would give those rows away."""
    if len(known) < MIN_CATEGORY_ROWS:
        return "nearly empty"
    usual = np.median(known[: 2 * MIN_CATEGORY_ROWS - 1])
    return "nearly constant" if rows - np.count_nonzero(known == usual) < MIN_CATEGORY_ROWS else None


def _centre_and_scale(known: Floats) -> tuple[float, float]:
    mean, scale = float(known.mean()), float(known.std())
    sample = np.sort(known[:: len(known) // 2000 + 1])
    low, middle, high = sample[np.array([1, 2, 3]) * len(sample) // 4]
    # Far from a mean that a few huge values have dragged away, float32 could not tell the others apart.
    centre = float(low + high) / 2 if 0 < 1000 * (high - low) < abs(mean - middle) else mean
    return centre, scale if scale > 0 and known.min() < known.max() else 1.0
