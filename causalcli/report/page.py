"""A result laid out for people. The terminal, Markdown and HTML each draw the same blocks; every string is text."""

import math
from collections.abc import Callable, Mapping, Sequence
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
class Brief:
    """The first screen of a report file, for the person who decides."""

    advice: str
    answers: Sequence[tuple[str, Sequence[str]]]
    """Each question, and the lines that answer it."""


@dataclass(frozen=True)
class Details:
    """Shown in report files, and left out of the terminal."""

    blocks: Sequence[Block]


Block = Heading | Paragraph | Grid | Plot | Brief | Details
Page = list[Block]


def unfolded(blocks: Sequence[Block]) -> Page:
    """With the blocks of every Details, at any depth, in its place."""
    return [each for block in blocks for each in (unfolded(block.blocks) if isinstance(block, Details) else [block])]


def on_screen(page: Page) -> Page:
    """The rest is for report files."""
    return [block for block in page if isinstance(block, Heading | Paragraph | Grid)]


def formatted(value: float | None, scale: float | None = None) -> str:
    """Three significant digits, or as many decimals as show two digits of `scale`, such as a standard error."""
    if value is None or not math.isfinite(value):
        return "-"
    size, digits = (scale, 2) if scale and math.isfinite(scale) else (value, 3)
    decimals = digits - 1 - math.floor(math.log10(abs(size))) if size else 0
    if decimals > 7 or abs(value) >= 1e12:
        return f"{value:z.3g}"
    return f"{value:z,.{max(decimals, 0)}f}"


def with_error(value: float | None, se: float | None) -> str:
    return "-" if value is None or math.isnan(value) else f"{formatted(value, se)} ({formatted(se, se)})"


def interval(estimate: Mapping[str, Any] | None) -> str:
    if not estimate or "lower" not in estimate:
        return "-"
    return " to ".join(formatted(estimate[end], estimate.get("se")) for end in ("lower", "upper"))


def p_text(value: float | None) -> str:
    return "-" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"
