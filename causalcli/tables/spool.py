"""Rows of numbers that move from memory to a temporary file once they are many."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile

import numpy as np

from causalcli.arrays import Floats
from causalcli.tables.streams import using_scratch

IN_MEMORY_BYTES = 32 << 20


@dataclass(frozen=True)
class Spool:
    file: SpooledTemporaryFile[bytes]
    count: int
    width: int
    _reading: threading.Lock = field(default_factory=threading.Lock)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: slice) -> Floats:
        with self._reading:
            self.file.seek(8 * self.width * rows.start)
            return np.frombuffer(self.file.read(8 * self.width * (rows.stop - rows.start))).reshape(-1, self.width)


@contextmanager
def spooled(name: str, pieces: Iterable[Floats], width: int) -> Iterator[Spool]:
    with SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
        for piece in pieces:
            with using_scratch(name):
                file.write(np.asarray(piece, np.float64).tobytes())
                file.flush()
        yield Spool(file, file.tell() // (8 * width), width)
