"""The model file: a pickle of plain builtins, so that loading runs no code and outlives any library.

It is one dict. The first entry marks it as ours, and the last is the SHA-256 of the file with that entry blank.
Both stay as they are in every format, so that any release can tell foreign, damaged and newer files apart.
"""

import hashlib
import io
import pickle
import pickletools
import re
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from causalcli.errors import ModelError
from causalcli.model.migration import migrated
from causalcli.serialize import deserialize, serialize

FORMAT = 2
MARK = "causalcli model"
BLANK = "0" * 64
EDGE = 100
"""The mark and the checksum lie within this many bytes of their ends of the file."""


def encoded(content: Any) -> bytes:
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, protocol=5)
    pickler.fast = True  # without back-references, equal models are equal bytes
    pickler.dump({"kind": MARK, "format": FORMAT, "content": serialize(content), "checksum": BLANK})
    data = stream.getvalue()
    head, _, tail = data.rpartition(BLANK.encode())
    return head + hashlib.sha256(data).hexdigest().encode() + tail


def decoded(data: bytes, name: str) -> tuple[Any, int]:
    """The content, in today's format, and the format of the file. Errors call it by `name`."""
    # Checked before unpickling, because one wrong length can make that allocate without limit.
    digest = re.compile(rb"[0-9a-f]{64}").search(data, max(len(data) - EDGE, 0))
    blanked = data[: digest.start()] + BLANK.encode() + data[digest.end() :] if digest else b""
    if not digest or hashlib.sha256(blanked).hexdigest().encode() != digest[0]:
        raise ModelError(f"{name} is damaged or cut short: its checksum does not match. Copy it again, or refit.")
    try:
        _refuse_references(data)
        document = _BuiltinsOnly(io.BytesIO(data)).load()
        if document["format"] > FORMAT:
            raise ModelError(
                f"{name} has model format {document['format']}, and this causalcli reads up to {FORMAT}. Upgrade it."
            )
        return deserialize(document["content"], partial(migrated, document["format"])), document["format"]
    except (pickle.UnpicklingError, LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ModelError(f"{name} has content that causalcli never writes ({error}). Refit the model.") from error


def bytes_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            start = file.read(EDGE)
            if MARK.encode() not in start:
                raise ModelError(f"{path} is not a causalcli model. Give the file that `causalcli fit -o` wrote.")
            if b"causalcli.api." in start:
                raise ModelError(f"{path} was written by pickle.dump. Open it with pickle.load, or use model.save.")
            return start + file.read()
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error


def _refuse_references(data: bytes) -> None:
    """Lists that hold each other twice over let a few bytes stand for gigabytes. Only a short text may recur."""
    may_recur: list[bool] = []
    previous = None
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name == "MEMOIZE":
            may_recur.append(previous == "SHORT_BINUNICODE")
        elif opcode.name.endswith(("PUT", "DUP")) or (opcode.name.endswith("GET") and not may_recur[argument or 0]):
            raise pickle.UnpicklingError("it refers back to its own parts")
        previous = opcode.name


class _BuiltinsOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it names the code {module}.{name}")
