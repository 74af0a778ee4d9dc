"""Values that are neither text nor numbers, as the text that other programs read: JSON, hex and ISO 8601."""

import json
import math
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any


def as_text(value: Any) -> str | None:
    match value:
        case None | str():
            return value
        case dict() | list() | tuple() | bool():
            return _as_json(value)
        case bytes():
            return value.hex()
        case timedelta():
            return duration_text(Decimal(value // timedelta(microseconds=1)) / 10**6)
        case date() | time():
            return value.isoformat()
    return str(value)


def duration_text(seconds: Decimal) -> str:
    return f"{'-' * (seconds < 0)}PT{abs(seconds):f}S"


def _as_json(value: Any) -> str:
    """`json.dumps` has no way to write a Decimal as a number."""
    match value:
        case dict():
            return "{" + ", ".join(f"{_as_json(key)}: {_as_json(item)}" for key, item in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(_as_json, value)) + "]"
        case None | bool():
            return json.dumps(value)
        case int() | float() | Decimal() if -math.inf < value < math.inf:
            return str(value)
    return json.dumps(as_text(value), ensure_ascii=False)
