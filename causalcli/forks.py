"""Copies of this process that share a list of jobs. Threads would take turns at the interpreter's lock."""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, NoReturn

TICKET_BYTES = 2
MOST_JOBS = 2048
"""Their tickets fit in the smallest pipe."""


def on_forks[Result](
    jobs: Sequence[Callable[[], Result]], copies: int, own: Sequence[Callable[[], object]]
) -> list[Result]:
    """Each job's result. This process does its `own` work first, and then takes its share.

    No other thread may be computing, or a copy could inherit a lock that nobody will release.
    """
    with ExitStack() as stack:
        tickets, dealer = _pipe(stack)
        with dealer:
            dealer.write(b"".join(number.to_bytes(TICKET_BYTES) for number in range(len(jobs))))

        def drawn() -> Iterator[tuple[int, Result]]:
            while ticket := os.read(tickets.fileno(), TICKET_BYTES):
                yield int.from_bytes(ticket), jobs[int.from_bytes(ticket)]()

        lifeline, held = _pipe(stack)
        reports = []
        for _ in range(copies):
            report, reporter = _pipe(stack)
            with reporter:
                try:
                    copy = os.fork()
                except OSError:  # Out of processes or memory. The work is the same without them.
                    break
                if not copy:
                    held.close()
                    _serve(drawn, reporter, lifeline)
            stack.callback(_end, copy)
            reports.append(report)
        for job in own:
            job()
        results = dict(drawn())
        for report in reports:
            try:
                results |= pickle.load(report)
            except EOFError, pickle.UnpicklingError:
                continue
    # What a copy failed at is done again here, where its error can be raised.
    return [results[number] if number in results else job() for number, job in enumerate(jobs)]


def _serve[Result](
    drawn: Callable[[], Iterator[tuple[int, Result]]], reporter: BinaryIO, lifeline: BinaryIO
) -> NoReturn:
    def follow_parent() -> None:
        lifeline.read()
        os._exit(1)

    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # The parent's handlers remove its files.
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=follow_parent, daemon=True).start()
        pickle.dump(dict(drawn()), reporter)
        reporter.flush()
    finally:
        os._exit(0)


def _pipe(stack: ExitStack) -> tuple[BinaryIO, BinaryIO]:
    read, write = os.pipe()
    return stack.enter_context(os.fdopen(read, "rb")), stack.enter_context(os.fdopen(write, "wb"))


def _end(copy: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):  # Where SIGCHLD is ignored, it has gone already.
        os.kill(copy, signal.SIGKILL)
        os.waitpid(copy, 0)
