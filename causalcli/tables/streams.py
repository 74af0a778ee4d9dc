"""The bytes of an input, readable as often as needed: files, standard input and pipes, compressed or not."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, BinaryIO

import pyarrow as pa

from causalcli.errors import CausalError, DataError
from causalcli.tables.atomic import OPEN_FILES

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh91AY": "bz2"}


@dataclass(frozen=True)
class Stream:
    name: str
    path: Path
    compression: str | None = None
    scratch: IO[bytes] | None = None
    """Keeps a temporary copy alive."""

    @staticmethod
    def of(source: str | os.PathLike[str]) -> Stream:
        if source == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise DataError("Nothing is piped to standard input. Pipe a table in, or name its file.")
            stream = Stream._copy("standard input", sys.stdin.buffer)
        else:
            stream = Stream(os.fspath(source), Path(source))
            with reading(stream.name), stream.path.open("rb") as file:
                if not stream.path.is_file():  # A pipe can be read only once.
                    stream = Stream._copy(stream.name, file)
        start = stream.start()
        return replace(stream, compression=next((c for m, c in _COMPRESSIONS.items() if start.startswith(m)), None))

    @staticmethod
    @contextmanager
    def writing(name: str) -> Iterator[tuple[Stream, BinaryIO]]:
        """A temporary stream, and the file that fills it."""
        with using_scratch(name):
            nameless = OPEN_FILES.is_dir()  # Then not even SIGKILL leaves it behind.
            scratch: Any = (tempfile.TemporaryFile if nameless else tempfile.NamedTemporaryFile)()
            path = OPEN_FILES / str(scratch.fileno()) if nameless else Path(scratch.name)
            with path.open("wb") as file:
                yield Stream(name, path, scratch=scratch), file

    @staticmethod
    def _copy(name: str, source: BinaryIO) -> Stream:
        with Stream.writing(name) as (stream, file):
            shutil.copyfileobj(source, file, 1 << 20)
        return stream

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        """Arrow's own file. It is left for Arrow to close, whose threads may still be reading ahead."""
        with reading(self.name):
            yield pa.input_stream(pa.OSFile(os.fsencode(self.path)), self.compression)

    def start(self) -> bytes:
        with self.open() as file:
            return file.read(512)

    def uncompressed(self) -> Stream:
        if self.compression is None:
            return self
        with Stream.writing(self.name) as (stream, copy), self.open() as file:
            shutil.copyfileobj(file, copy, 1 << 20)
        return stream

    def as_utf8(self, encoding: str) -> Stream:
        with Stream.writing(self.name) as (stream, copy), self.open() as file, reading(self.name, encoding):
            text = io.TextIOWrapper(file, encoding, newline="")
            while block := text.read(1 << 20):
                copy.write(block.encode())
        return stream


def suffix_of(path: str | os.PathLike[str]) -> str:
    """In lower case, and before that of any compression."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in (".gz", ".zst", ".bz2") else name.suffix


@contextmanager
def using_scratch(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CausalError(
            f"Cannot make a temporary copy of {name}: {error.strerror}. Set TMPDIR to a folder with room."
        ) from error


@contextmanager
def reading(name: str, encoding: str = "UTF-8") -> Iterator[None]:
    """Turn a failure to get at the text into a refusal."""
    try:
        yield
    except UnicodeError as error:
        raise DataError(
            f"{name} is not {encoding} text. Give its --encoding, such as cp1252 or utf-16, or save it as UTF-8."
        ) from error
    except OSError as error:
        if error.errno:
            raise DataError(f"Cannot read {name}: {os.strerror(error.errno)}. Check the path.") from error
        raise DataError(f"{name} is damaged or cut off ({error}). Copy or export it again.") from error


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Turn a library's failure to read its format into a refusal. On a damaged file it may raise anything."""
    try:
        yield
    except CausalError, MemoryError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:300]
        raise DataError(f"Cannot read {name} as {kind} ({reason}). Save it again, or export it as CSV.") from error
