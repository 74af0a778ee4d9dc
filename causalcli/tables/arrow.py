"""Between Arrow and numpy without pandas.

`pa.array`, `pa.scalar`, `to_numpy` and any compute call given a Python value import pandas, which would double
the time that a small `predict` takes. These functions build the same arrays from buffers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from causalcli.arrays import Bools, Floats, Ints


def from_numpy(values: NDArray[Any]) -> pa.Array:
    if values.dtype.kind not in "biuf":
        return from_texts(values.tolist())
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def from_texts(texts: Sequence[str | None]) -> pa.Array:
    encoded = [(text or "").encode() for text in texts]
    present = np.packbits(np.array([text is not None for text in texts], bool), bitorder="little")
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [pa.py_buffer(part) for part in (present, offsets, b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def text_scalar(text: str | None) -> pa.Scalar:
    return from_texts([text])[0]


def whole(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One plain array, out of any chunks and dictionaries."""
    chunks = (values.chunks or [pa.nulls(0, values.type)]) if isinstance(values, pa.ChunkedArray) else [values]
    chunks = [chunk.dictionary_decode() if pa.types.is_dictionary(chunk.type) else chunk for chunk in chunks]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def to_floats(values: pa.Array) -> Floats:
    """Read-only float64, with NaN for null."""
    return _filled(values.cast(pa.float64(), safe=False), np.nan)


def to_ints(values: pa.Array, null: int = -1) -> Ints:
    return _filled(values.cast(pa.int64()), np.int64(null))


def to_bools(values: pa.Array) -> Bools:
    """False for null."""
    return _filled(whole(values).cast(pa.uint8()), np.uint8(0)).view(bool)


def nan_as_null(values: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_nan(values), pa.nulls(1, values.type)[0], values)


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


def is_number(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_duration)
    return pa.types.is_null(kind) or any(test(kind) for test in tests)


def to_text(values: pa.Array) -> pa.Array:
    """Any column as strings."""
    values = whole(values)
    try:
        return values.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists, structures and raw bytes.
        return from_texts([None if item is None else str(item) for item in values.to_pylist()])


def text_bytes(text: pa.Array) -> pa.Buffer:
    """The strings of an array, end to end."""
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    return pa.py_buffer(b"") if data is None else data[int(ends[0]) : int(ends[-1])]


def distinct(values: pa.Array) -> tuple[pa.Array, Ints]:
    """The different values as strings, by first appearance, and each row's place among them; -1 for null."""
    values = whole(values)
    if pa.types.is_floating(values.type):
        values = nan_as_null(values.cast(pa.float32()) if values.type == pa.float16() else values)
    elif not pa.types.is_integer(values.type):
        values = to_text(values)
    encoded = values.dictionary_encode()
    return to_text(encoded.dictionary), to_ints(encoded.indices)


def _filled(values: pa.Array, null: Any) -> NDArray[Any]:
    filler = np.array([null])
    if not len(values):
        return filler[:0]
    if values.null_count:
        values = values.fill_null(from_numpy(filler)[0])
    array = np.frombuffer(values.buffers()[1], filler.dtype, len(values), values.offset * filler.itemsize)
    array.flags.writeable = False
    return array
