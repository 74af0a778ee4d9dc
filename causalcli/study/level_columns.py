"""Columns that each belong to one level, such as cate_email or p_email."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from causalcli.arrays import Floats, Ints
from causalcli.tables.names import normalize
from causalcli.tables.spellings import Lookup


def level_columns(pattern: str, labels: Sequence[str | int], values: Floats | Ints) -> dict[str, Any]:
    """The columns of `values`, each named by its level."""
    return {pattern.format(label): column for label, column in zip(labels, values.T, strict=True)}


def in_level_order(columns: Iterable[tuple[str, str]], labels: Sequence[str], exact: bool = False) -> list[str] | None:
    """From pairs of a level, as typed, and its column. None unless they name each level once."""
    lookup = Lookup(labels, None, exact)
    coded = sorted((lookup.code(label), name) for label, name in columns)
    return [name for _, name in coded] if [code for code, _ in coded] == list(range(len(labels))) else None


def level_named_by(name: str, labels: Sequence[str]) -> str:
    """The longest label that a column's name ends in; empty if there is none."""
    words = re.sub(r"[\W_]+", "_", normalize(name))
    for label in sorted(labels, key=len, reverse=True):
        ending = re.escape(re.sub(r"[\W_]+", "_", normalize(label)))
        if re.search(rf"(^|_|^p|\D(?=\d)){ending}$", words):
            return label
    return ""
