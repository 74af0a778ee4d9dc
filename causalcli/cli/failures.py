"""Whatever went wrong, as one message on standard error and an exit code."""

import contextlib
import logging
import sys
import threading
import traceback

import typer

from causalcli.cli.text import say
from causalcli.errors import CausalError

CLOSED_PIPE = 141


def explain(error: BaseException, debug: bool = False) -> int:
    if isinstance(error, BrokenPipeError):
        return CLOSED_PIPE
    with contextlib.suppress(OSError):  # Standard error may be closed or full too.
        if debug:
            traceback.print_exception(error)
        if message := message_of(error):
            say(f"error: {message}")
    return error.exit_code if isinstance(error, CausalError | typer.TyperException) else 1


def silence_libraries() -> None:
    """They log tracebacks, or raise in their threads and finalisers, over failures that we explain ourselves."""
    logging.disable()
    sys.unraisablehook, threading.excepthook = lambda _: None, lambda _: None


def let_libraries_speak() -> None:
    logging.disable(logging.NOTSET)
    sys.unraisablehook, threading.excepthook = sys.__unraisablehook__, threading.__excepthook__


def message_of(error: BaseException) -> str:
    match error:
        case CausalError():
            return str(error)
        case typer.TyperException():
            message, context = error.format_message(), getattr(error, "ctx", None)
            return f"{message}\nSee `{context.command_path} --help`." if message and context else message
        case OSError(strerror=str(reason)):
            return f"{error.filename}: {reason}." if error.filename else f"Could not read or write: {reason}."
        case MemoryError():
            return "Out of memory. Use fewer rows or covariates, or a lower --jobs."
    return f"Unexpected {type(error).__name__}: {error}\nRun again with --debug to see where."
