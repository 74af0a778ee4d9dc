"""A result laid out for people. The terminal, Markdown and HTML each draw the same blocks; every string is text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    strong: bool = False


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Sequence[int] = (0,)
    """The other columns hold numbers, and align right."""


@dataclass(frozen=True)
class Plot:
    """Drawn on a matplotlib Figure, in HTML only."""

    caption: str
    draw: Callable[[Any], None]


@dataclass(frozen=True)
class Details:
    """Shown in report files, and left out of the terminal."""

    blocks: Sequence["Block"]


Block = Heading | Paragraph | Grid | Plot | Details
Page = list[Block]


def formatted(value: float | None, scale: float | None = None) -> str:
    """Three significant digits, or as many decimals as show two digits of `scale`, such as a standard error."""
    if value is None or not math.isfinite(value):
        return "-"
    size, digits = (scale, 2) if scale and math.isfinite(scale) else (value, 3)
    decimals = digits - 1 - math.floor(math.log10(abs(size))) if size else 0
    if decimals > 7 or abs(value) >= 1e12:
        return f"{value:z.3g}"
    return f"{value:z,.{max(decimals, 0)}f}"
