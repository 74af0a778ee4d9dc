"""Between Arrow and numpy without pandas.

`pa.array`, `pa.scalar`, `to_numpy` and any compute call given a Python value import pandas, which would double
the time that a small `predict` takes. These functions build the same arrays from buffers.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from causalcli.arrays import Bools, Floats, Ints
from causalcli.tables.values import as_text, duration_text

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

# Few of Arrow's functions take views.
_VIEWED = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}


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
    """One plain array, out of any chunks, dictionaries, views and extension types."""
    chunks = (values.chunks or [pa.nulls(0, values.type)]) if isinstance(values, pa.ChunkedArray) else [values]
    return _plain(chunks[0]) if len(chunks) == 1 else pa.concat_arrays(list(map(_plain, chunks)))


def _plain(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _plain(values.dictionary).take(values.indices)
    if pa.types.is_run_end_encoded(kind):
        return _plain(pc.run_end_decode(values))
    if not isinstance(kind, pa.BaseExtensionType):
        return values.cast(_VIEWED[kind]) if kind.id in (view.id for view in _VIEWED) else values
    if kind.extension_name.startswith("pandas."):  # Periods and intervals.
        return pa.array(kind.to_pandas_dtype().__from_arrow__(values).astype("string"), from_pandas=True)
    return _each_as_text(values) if kind.extension_name == "arrow.uuid" else _plain(values.storage)


def plain_size(values: pa.Array) -> int:
    """About the bytes that it would take without a dictionary."""
    if pa.types.is_dictionary(values.type):
        return len(values) * (4 + values.dictionary.nbytes // max(len(values.dictionary), 1))
    return values.nbytes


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
    """Bytes count, since older writers of Parquet store text so."""
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), *_VIEWED)


def is_number(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_duration)
    return pa.types.is_null(kind) or any(test(kind) for test in tests)


def to_text(values: pa.Array) -> pa.Array:
    """Any column as strings."""
    values = whole(values)
    try:
        return values.cast(pa.string())
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:  # Lists, structures and raw bytes.
        return _each_as_text(values)


def to_written(values: pa.Array) -> pa.Array:
    """Any column as the cells of a text file, where no type says that they are bytes or gives a duration's unit."""
    values = whole(values)
    kind = values.type
    if pa.types.is_duration(kind):
        ticks = values.cast(pa.int64()).to_pylist()
        return from_texts([None if n is None else duration_text(Decimal(n) / PER_SECOND[kind.unit]) for n in ticks])
    raw = pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind)
    return _each_as_text(values) if raw else to_text(values)


def _each_as_text(values: pa.Array) -> pa.Array:
    return from_texts(list(map(as_text, values.to_pylist())))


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
