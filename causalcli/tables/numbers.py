"""Numbers as people write them: either decimal mark, grouped thousands, currency signs, accountants' negatives."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalcli.arrays import Floats
from causalcli.tables.arrow import text_scalar, to_floats

DASHES = frozenset(["-", "--", "\N{EN DASH}", "\N{EM DASH}"])
MISSING_WORDS = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "(null)", "\\n", "none", "nil", "missing"]
) | {".", "?", *DASHES}
FLAGS = dict.fromkeys(["true", "yes", "t", "y"], 1.0) | dict.fromkeys(["false", "no", "f", "n"], 0.0)

_GROUP_MARK = {".": ",", ",": "."}
_CURRENCY = "$€£¥₹"


def _pattern(decimal: str, group: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{2,3}})*[{group}][0-9]{{3}}"  # Twos are Indian lakhs.
    return rf"^[+-]?(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


_MARKED = re.compile(rf"[\s(+\-{_CURRENCY}]*\d[\d\s']*[.,]\d")
_USUAL = {decimal: _pattern(decimal, group) for decimal, group in _GROUP_MARK.items()}
_ANY = {decimal: re.compile(_pattern(decimal, group + " '")) for decimal, group in _GROUP_MARK.items()}


def has_mark(cell: object) -> bool:
    """Whether it is text that looks like a number with a point or a comma."""
    return isinstance(cell, str) and bool(_MARKED.match(cell))


def with_mark(text: str, decimal: str | None) -> str:
    return text.replace(".", decimal or ".")


def are_flags(cells: Iterable[str]) -> bool:
    """Whether these all mean yes or no. Single letters must be a pair, since F and N may be anything."""
    words = {cell.strip().lower() for cell in cells} - {"true", "false", "yes", "no", "0", "1"}
    return words <= {"t", "f"} or words <= {"y", "n"}


def readings(text: str) -> dict[str, float]:
    """The value of a cell under each decimal mark that makes it a number."""
    text = unicodedata.normalize("NFKC", text).strip()
    text = text.replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(rf"\s*[{_CURRENCY}]\s*", "", text, count=1) if text.strip(_CURRENCY) else text
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", text):
        text = "-" + (negative[1] or negative[2]).strip()
    if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return dict.fromkeys(_ANY, np.inf)
    percent = text.endswith("%")
    text = text.removesuffix("%").rstrip()
    return {
        decimal: float(re.sub(f"[{group} ']", "", text).replace(decimal, ".")) / (100 if percent else 1)
        for decimal, group in _GROUP_MARK.items()
        if _ANY[decimal].match(text)
    }


def number(text: str, decimal: str | None) -> float | None:
    """A cell's value. Where the decimal mark is unknown, only a cell that can be read in one way has one."""
    found = readings(text)
    if decimal:
        return found.get(decimal)
    return next(iter(found.values())) if len(set(found.values())) == 1 else None


def usual_numbers(text: pa.Array, decimal: str | None) -> Floats:
    """What `number` gives for the cells that Arrow can convert in bulk, and NaN for the rest."""
    if decimal is None:
        point, comma = usual_numbers(text, "."), usual_numbers(text, ",")
        return np.where(np.isnan(point), comma, np.where(np.isnan(comma) | (comma == point), point, np.nan))
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            text[:64].cast(pa.float64())  # A failing cast is slow, so try a little first.
            return to_floats(text)
    text = pc.ascii_trim_whitespace(text)
    usual = pc.match_substring_regex(text, _USUAL[decimal])
    text = pc.if_else(usual, text, text_scalar(None))
    text = pc.replace_substring(text, _GROUP_MARK[decimal], "")
    return to_floats(pc.replace_substring(text, ",", ".") if decimal == "," else text)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that a column of numbers proves, as 1,5 does; "?" for a cell such as 1,500, which proves neither."""
    marks: set[str] = set()
    numbers = words = 0
    for cell in cells:
        if "." in cell or "," in cell:
            found = readings(cell)
            numbers, words = numbers + bool(found), words + (not found and cell.strip().lower() not in MISSING_WORDS)
            marks |= set(found) if len(found) < 2 else {"?"} if "," in cell else set()
            if numbers + words >= 20 and marks != {"?"} and (marks or words > numbers):
                break
    return marks if numbers > words else set()
