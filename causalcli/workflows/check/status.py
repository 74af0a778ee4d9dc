"""The checks of `causalcli check`. To add one, write a function that returns a Check and list it in its module."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["pass", "warn", "fail"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    finding: str
    remedy: str | None
    """Given unless it passed."""


def graded(name: str, finding: str, remedy: str, *, warn: bool, fail: bool = False) -> Check:
    status: Status = "fail" if fail else "warn" if warn else "pass"
    return Check(name, status, finding, None if status == "pass" else remedy)
