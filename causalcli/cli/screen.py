"""Draws a Page with rich: fitted to the width of a terminal, and unwrapped in a pipe."""

import os
from collections.abc import Iterator
from typing import TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from causalcli.report.page import Block, Grid, Heading, Page, Paragraph, on_screen
from causalcli.tables.names import printable

UNLIMITED = 1_000_000
GAP = 2
NARROWEST_TEXT = 16
RULE_UNDER_HEADER = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def console_on(stream: TextIO) -> Console:
    terminal = stream.isatty()
    return Console(
        file=stream,
        force_terminal=terminal,
        color_system="auto" if terminal and not os.environ.get("NO_COLOR") else None,
        width=None if terminal else UNLIMITED,
    )


def draw(page: Page, stream: TextIO) -> None:
    console = console_on(stream)
    blocks = on_screen(page)
    with console.capture() as drawn:
        for index, block in enumerate(blocks):
            if index and not isinstance(blocks[index - 1], Heading):
                console.line()
            console.print(*_renderables(block, console.width))
    stream.writelines(line.rstrip() + "\n" for line in drawn.get().splitlines())
    stream.flush()


def _renderables(block: Block, width: int) -> Iterator[RenderableType]:
    match block:
        case Heading(text):
            yield Text(printable(text), "bold underline")
        case Paragraph(text, strong):
            yield Text(printable(text), "bold" if strong else "")
        case Grid():
            for index, columns in enumerate(_column_groups(block, width)):
                if index:
                    yield Text()
                yield _table(block, columns, width)


def _column_groups(grid: Grid, width: int) -> Iterator[list[int]]:
    """A grid that is too wide continues below, with its first column again, so that no figure is ever cut."""
    group = [0]
    for column in range(1, len(grid.header)):
        if len(group) > 1 and sum(_least_width(grid, each) + GAP for each in [*group, column]) - GAP > width:
            yield group
            group = [0]
        group.append(column)
    yield group


def _table(grid: Grid, columns: list[int], width: int) -> Table:
    cramped = sum(_widest(grid.header[each], *_cells(grid, each)) + GAP for each in columns) - GAP > width
    table = Table(box=RULE_UNDER_HEADER, show_edge=False, pad_edge=False, padding=(0, GAP - 1, 0, 0))
    for column in columns:
        header = Text(printable(grid.header[column]))
        if column in grid.text_columns:
            table.add_column(header, overflow="fold")
        else:
            table.add_column(header, justify="right", width=_least_width(grid, column) if cramped else None)
    for row in grid.rows:
        table.add_row(*(Text(printable(row[column])) for column in columns))
    return table


def _least_width(grid: Grid, column: int) -> int:
    """Headers and text may wrap; numbers may not."""
    width = _widest(*grid.header[column].split(), *_cells(grid, column))
    return min(width, NARROWEST_TEXT) if column in grid.text_columns else width


def _cells(grid: Grid, column: int) -> list[str]:
    return [row[column] for row in grid.rows]


def _widest(*texts: str) -> int:
    return max((cell_len(printable(text)) for text in texts), default=0)
