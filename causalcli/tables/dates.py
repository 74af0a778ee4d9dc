"""Dates and times as people write them, as seconds since 1970. A time without a zone is read as UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:size]: month for month, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_CLOCK = re.compile(
    r"(?:^|,? |t)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})|(\d{4})-(\d\d)")
# With points and a short year every part has two digits, which tells a date from a version such as 1.2.10.
YEAR_LAST = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})|(\d{1,2})[-/](\d{1,2})[-/](\d\d)|(\d\d)\.(\d\d)\.(\d\d)"
_YEAR_LAST = re.compile(YEAR_LAST)
_NAMED = re.compile(
    r"(?:[a-z]+,? )?(?:(?P<before>\d{1,2})(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]+)\.?"
    r"|(?P<first>[a-z]+)\.? (?P<after>\d{1,2})(?:st|nd|rd|th)?\b),?[- /]?(?P<year>\d{4}|\d\d)"
)


def seconds(text: str, order: str | None) -> float | None:
    """None if this is no date, or if it needs an order and has none."""
    text = " ".join(text.lower().split())
    clock = _CLOCK.search(text)
    day = _day(text[: clock.start()] if clock else text, order) if not clock or clock.start() else (1970, 1, 1)
    if day is None:
        return None
    try:
        return datetime(*day, tzinfo=UTC).timestamp() + (_time_of_day(clock) if clock else 0)
    except ValueError:
        return None


def is_date(text: str) -> bool:
    return seconds(text, "dmy") is not None or seconds(text, "mdy") is not None


def proven_order(cells: Iterable[str]) -> str | None:
    """The order of the first date that can be read in one way only."""
    for cell in cells:
        fitting = [order for order in ("dmy", "mdy") if seconds(cell, order) is not None]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _day(text: str, order: str | None) -> tuple[int, int, int] | None:
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = [*filter(None, found.groups()), "1"][:3]
        return int(year), int(month), int(day)
    if found := _YEAR_LAST.fullmatch(text):
        if order is None:
            return None
        parts = dict(zip(order, filter(None, found.groups()), strict=True))
        return _year(parts["y"]), int(parts["m"]), int(parts["d"])
    if (found := _NAMED.fullmatch(text)) and (name := found["month"] or found["first"]) in _MONTH:
        return _year(found["year"]), _MONTH[name], int(found["before"] or found["after"])
    return None


def _year(digits: str) -> int:
    """Two digits stand for 1969 to 2068, as in POSIX."""
    return int(digits) if len(digits) > 2 else 1969 + (int(digits) - 69) % 100


def _time_of_day(clock: re.Match[str]) -> float:
    hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")
    zone = (int(zone_hours) * 60 + int(zone_minutes)) * (-60 if sign == "-" else 60)
    return hours * 3600 + int(minute) * 60 + float(second.replace(",", ".")) - zone
