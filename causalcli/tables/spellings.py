"""When two labels are the same label: 1 and 1.0, `Email` and `email `."""

import re
from collections.abc import Sequence
from decimal import Decimal

from causalcli.tables.names import inert, normalize, tidy
from causalcli.tables.numbers import number

_SAME = {"yes": "1", "true": "1", "no": "0", "false": "0"}
_GRADES = ("none", "very low", "low", "small", "mild", "medium", "moderate", "high", "large", "severe", "very high")
_NUMBER = re.compile(r"(?:(?<![\w%.)])-)?[0-9]+(?:[.,][0-9]+)*")
_BELOW = re.compile(r"[<≤]|\b(?:under|below|up to|(?:less|fewer)(?: than)?)\b")


def display(label: str, decimal: str | None = None) -> str:
    """The user's spelling, without padding or the .0 of a whole number."""
    whole = re.fullmatch(r"([+-]?\d+)([.,])(0+)", label := tidy(label))
    return whole[1] if whole and (len(whole[3]) != 3 or whole[2] == decimal) else label


def key(label: str, decimal: str | None = ".") -> str:
    """What is left of a label when case, padding, a word's full stop and the spelling of a number are set aside."""
    text = normalize(label)
    digits = text.replace(",", ".") if decimal != "." else text
    if re.fullmatch(r"[+-]?([0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,20})(e[+-]?[0-9]{1,2})?", digits):
        return format(Decimal(digits).normalize() + 0, "f")
    return re.sub(r"(?<=[^\W\d])\.$", "", text)


def natural_order(label: str, decimal: str | None) -> tuple[bool, str, list[float], str, str]:
    """Grades such as low and high by rank, other words by the alphabet, then numbers and ranges by value."""
    text = normalize(label)
    if (value := number(label, decimal)) is not None:
        return True, "", [value, 0], text, label
    if text in _GRADES:
        return False, "", [_GRADES.index(text)], text, label
    if not (first := _NUMBER.search(text)):
        return False, text, [], text, label
    stem, below = _BELOW.subn("", text[: first.start()])
    stem = re.sub(r"over|above|more than|at least|from|[\W_]", "", stem)
    lean = -1 if below or _BELOW.search(text[first.end() :]) else 1
    values = [number(each, decimal) or number(each, ".") or 0.0 for each in _NUMBER.findall(text)]
    return not stem, stem, [values[0], lean, *values[1:]], text, label


def families(labels: Sequence[str], counts: Sequence[int], decimal: str | None) -> list[list[int]]:
    """The positions of the labels that share a key, the commonest spelling first."""
    found: dict[str, list[int]] = {}
    for position in sorted(range(len(labels)), key=lambda position: (-counts[position], labels[position])):
        found.setdefault(key(labels[position], decimal), []).append(position)
    return list(found.values())


def is_rival(label: str, count: int, commonest: str, its_count: int) -> bool:
    """Whether a second spelling is too common to be a slip, and could mean something else."""
    harmless = display(label) == display(commonest) or normalize(label) in _SAME
    return not harmless and count >= 5 and count >= its_count / 10


class Lookup:
    """Finds a label among known ones: as spelled if it can, otherwise by key. Yes, true and 1 are alike."""

    def __init__(self, known: Sequence[str], decimal: str | None = ".", exact: bool = False) -> None:
        self._decimal, self._exact = decimal, exact
        self._codes: dict[tuple[int, str], int] = {}
        for code, label in enumerate(known):
            for form in self._forms(label, ","):
                self._codes.setdefault(form, code)
            self._codes.setdefault((3, key(label)), code)

    def code(self, label: str) -> int:
        """-1 for an unknown label."""
        forms = self._forms(label, self._decimal)[: 3 if self._exact else None]
        return next((self._codes[form] for form in forms if form in self._codes), -1)

    @staticmethod
    def _forms(label: str, decimal: str | None) -> list[tuple[int, str]]:
        loose = key(label, decimal)
        return list(enumerate([label, display(label), inert(label), loose, _SAME.get(loose, loose)]))
