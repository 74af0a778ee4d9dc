"""Shows the stages of a run: bars on a terminal, or plain lines for a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from causalcli.cli.text import say
from causalcli.notices import Advance
from causalcli.tables.names import printable
lazy from causalcli.cli.screen import console_on


@contextmanager
def lines(title: str, steps: int | None) -> Iterator[Advance]:
    started = time.monotonic()
    say(f"{time.strftime('%H:%M:%S')} {title}" + (f" ({steps:,} steps)" if steps and steps > 1 else ""))
    yield lambda: None
    say(f"{time.strftime('%H:%M:%S')} {title}: done in {time.monotonic() - started:.1f} s")


class Bars:
    """A bar for each open stage. They are gone from the screen whenever no stage is open."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._display: Progress | None = None

    @contextmanager
    def __call__(self, title: str, steps: int | None) -> Iterator[Advance]:
        with self._lock:
            display = self._display = self._display or _started_display()
            task = display.add_task(printable(title), total=steps)
        try:
            yield lambda: display.advance(task)
        finally:
            with self._lock:
                display.remove_task(task)
                if not display.tasks:
                    display.stop()
                    self._display = None


def _started_display() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(24), TaskProgressColumn(), TimeElapsedColumn()
    display = Progress(
        *columns, console=console_on(sys.stderr), transient=True, redirect_stdout=False, refresh_per_second=5
    )
    display.start()
    display.console.show_cursor()  # A signal ends the process with no chance to bring it back.
    return display
