"""Whether 80.400 is eighty or eighty thousand: from a table's first rows, and from the table that trained a model."""

from collections.abc import Iterable, Mapping, Sequence

from causalcli.tables.numbers import decimal_marks

Notation = tuple[str | None, str]
"""A column's decimal mark, and those of the point and the comma that occur in it."""

PLAIN: Notation = (None, ".")
"""Of numbers that needed no rule. In a later table they have the mark that is usual for its kind of file."""


class DecimalMarks:
    def __init__(self, sample: Iterable[tuple[str, Sequence[str]]], usual: str | None) -> None:
        self._usual = usual
        self._proofs: dict[str, set[str]] = {}
        self.used: dict[str, str] = {}
        for column, cells in sample:
            self._proofs[column], text = decimal_marks(cells), "".join(cells)
            self.used[column] = "".join(mark for mark in ".," if mark in text)
        self._proven_anywhere = set().union(*self._proofs.values()) - {"?"}

    def decimal(self, column: str, remembered: Mapping[str, Notation]) -> str | None:
        """What the column proves, or else the other columns. None leaves only cells that can be read in one way."""
        own, used = self._proofs.get(column, set()), set(self.used.get(column, ""))
        proven = own - {"?"} or self._proven_anywhere
        if column in remembered:
            decimal, marks = remembered[column]
            if (decimal := decimal or self._usual) and (not used or used.intersection(marks)):
                # A proof of the other mark does not win, or a cell's value would depend on the rows beside it.
                return decimal if decimal in proven or not proven else None
        if len(proven) == 1:
            return next(iter(proven))
        unusual = any(mark == "," for mark, _ in remembered.values())
        return None if proven or own or unusual else self._usual
