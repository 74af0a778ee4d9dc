"""Output files that are written whole or not at all."""

import os
import re
import secrets
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from causalcli.errors import CausalError, UsageError

Location = str | os.PathLike[str]

OPEN_FILES = Path("/proc/self/fd")
_MOST_KEPT_OPEN = 64
_unfinished: set[Path] = set()
_held: ContextVar[list[_Draft] | None] = ContextVar("held", default=None)


@contextmanager
def replacing(path: Location) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds. Pipes, devices and "-" are written directly."""
    with _explained(path), _stream(path) if is_stream(path) else _drafted(path) as file:
        yield file


@contextmanager
def together() -> Iterator[None]:
    """The files written in this block take their places at its end, and none does if it fails."""
    drafts: list[_Draft] = []
    outer = _held.set(drafts)
    try:
        yield
        for step in (_Draft.close, _Draft.take_place):  # Only the first needs room, and is likely to fail.
            for draft in drafts:
                with _explained(draft.output):
                    step(draft)
    finally:
        _held.reset(outer)
        for draft in drafts:
            draft.discard()


@contextmanager
def _explained(path: Location) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        name = "standard output" if path == "-" else path
        kept = "" if is_stream(path) else " Any earlier file there is unchanged."
        raise CausalError(f"Cannot write {name}: {reason}.{kept} Make room, or write somewhere else.") from error


def check_outputs(outputs: Iterable[Location | None], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, outputs that could not be written or that would destroy something."""
    sources = [source for source in inputs if isinstance(source, str | os.PathLike)]
    taken: set[Path] = set()
    for output in outputs:
        if output is None or is_stream(output):
            continue
        target = Path(os.path.realpath(output))
        if problem := _obstacle(output, target) or _clash(target, sources, taken):
            raise UsageError(f"Cannot write {output}: {problem}. Choose another path.")
        taken.add(target)


def discard_unfinished() -> None:
    """Remove every temporary file. Safe in a signal handler."""
    for path in list(_unfinished):
        _discard(path)


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
    _unfinished.discard(path)


def _descriptor(path: Location) -> int | None:
    """The open descriptor that a path stands for. Replacing the file behind it would undo the shell's `>>`."""
    name = os.fspath(path)
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", name):
        return int(numbered[1])
    return {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}.get(name)


def is_stream(path: Location) -> bool:
    if _descriptor(path) is not None:
        return True
    try:
        mode = Path(path).stat().st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


@contextmanager
def _stream(path: Location) -> Iterator[BinaryIO]:
    descriptor = _descriptor(path)
    if descriptor == 1:
        if sys.__stdout__ is None:
            raise UsageError("Standard output is closed, so the result would be lost. Name a file with -o.")
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with Path(path).open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as file:
            yield file


class _Draft:
    """A file beside its target, which has no name for as long as it can."""

    def __init__(self, output: Location) -> None:
        self.output, self.target = output, Path(os.path.realpath(output))
        self._path = self.target.with_name(f".causalcli-{secrets.token_hex(8)}.tmp")
        _unfinished.add(self._path)
        self._nameless = _open_nameless(self.target.parent)
        self.file = self._nameless or self._path.open("xb")

    def close(self) -> None:
        if self._nameless and not self.file.closed:
            # Passing any src_dir_fd makes Python call linkat, which alone can follow this link.
            os.link(OPEN_FILES / str(self.file.fileno()), self._path, src_dir_fd=self.file.fileno())
        self.file.close()

    def take_place(self) -> None:
        self.close()
        self._path.replace(self.target)

    def discard(self) -> None:
        with suppress(OSError):
            self.file.close()
        _discard(self._path)


@contextmanager
def _drafted(output: Location) -> Iterator[BinaryIO]:
    draft, held = _Draft(output), _held.get()
    with ExitStack() as cleanup:
        cleanup.callback(draft.discard)
        _inherit_access(draft.file, draft.target)
        yield draft.file
        draft.file.flush()
        os.fsync(draft.file.fileno())
        if held is None:
            draft.take_place()
            return
        if len(held) >= _MOST_KEPT_OPEN:
            draft.close()
        held.append(draft)
        cleanup.pop_all()


def _open_nameless(folder: Path) -> BinaryIO | None:
    """A file that vanishes with the process, where the system and the file system offer one."""
    if hasattr(os, "O_TMPFILE") and OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _inherit_access(file: BinaryIO, target: Path) -> None:
    """A file that was private stays private when it is replaced."""
    if os.name == "posix":
        with suppress(FileNotFoundError, PermissionError):
            earlier = target.stat()
            os.fchmod(file.fileno(), stat.S_IMODE(earlier.st_mode))
            os.fchown(file.fileno(), -1, earlier.st_gid)


def _obstacle(output: Location, target: Path) -> str | None:
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            target.stat()  # The tests below hide other errors, such as a name that is too long.
        if target.is_dir() or os.fspath(output).endswith(os.sep):
            return "it is a folder"
        if not target.parent.is_dir():
            return f"the folder {target.parent} does not exist"
        if target.exists() and not os.access(target, os.W_OK):
            return "it is read-only"
        with tempfile.TemporaryFile(dir=target.parent):
            return None
    except OSError as error:
        return f"no file can be created in its folder ({error.strerror})"


def _clash(target: Path, sources: list[Location], taken: set[Path]) -> str | None:
    if target in taken:
        return "two outputs have this path"
    for source in sources:
        with suppress(OSError):
            if os.path.samestat(os.fstat(0) if source == "-" else Path(source).stat(), target.stat()):
                return "it is also an input"
        if target == Path(os.path.realpath(source)):
            return "it is also given to another flag"
        if target.is_relative_to(os.path.realpath(source)):
            return f"it is inside the input {source}"
    return None
