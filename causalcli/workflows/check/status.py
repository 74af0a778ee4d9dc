"""The checks of `causalcli check`. To add one, write a function that returns a Check and list it in its module."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["pass", "warn", "fail"]
    finding: str
    remedy: str | None
    """Given unless it passed."""


def graded(name: str, finding: str, remedy: str, *, warn: bool, fail: bool = False) -> Check:
    return Check(name, "fail" if fail else "warn" if warn else "pass", finding, remedy if warn or fail else None)


def tallied(checks: list[Check]) -> dict[str, Any]:
    statuses = [check.status for check in checks]
    return {"checks": checks, "failed": statuses.count("fail"), "warned": statuses.count("warn")}
