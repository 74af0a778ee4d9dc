"""The life of the process: signals that act at once, and an exit that does not linger."""

import contextlib
import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from causalcli.tables.atomic import discard_unfinished


def supervise(work: Callable[[], int]) -> NoReturn:
    """Run `work` and exit with its code.

    Python handles signals in the main thread, between native calls, and one such call can be a whole fit.
    So the work gets a thread of its own, and the main thread only waits.
    """
    _fill_closed_streams()
    for number in _stop_signals():
        signal.signal(number, lambda number, _: _exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    codes: list[int] = []
    worker = threading.Thread(target=lambda: codes.append(work()), daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.2)  # A signal that lands on another thread does not end the wait.
    with contextlib.suppress(OSError):  # Only a run that has already failed leaves anything to flush.
        sys.stdout.flush()
    _exit(codes[0] if codes else 1)


def _fill_closed_streams() -> None:
    """What is printed to one goes nowhere, and not into the next file that is opened, which would get its number."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            if name != "stdin":
                setattr(sys, name, os.fdopen(descriptor, "w", errors="backslashreplace"))


def _stop_signals() -> list[signal.Signals]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Ignored under nohup.
        numbers.append(signal.SIGHUP)
    return numbers


def _exit(code: int) -> NoReturn:
    """Skip the interpreter's teardown, which waits for worker threads and is slow once the boosters are loaded."""
    discard_unfinished()
    os._exit(code)
