"""Dataclasses to plain builtins and back, so that a model file names no class of any library.

A stored class's tag and field names are part of the model file's format.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

_classes: dict[str, type] = {}
_tags: dict[type, str] = {}


def stored[Class: type](tag: str) -> Callable[[Class], Class]:
    """Let a dataclass of builtins, arrays and other stored dataclasses into the model file."""

    def register(cls: Class) -> Class:
        _classes[tag], _tags[cls] = cls, tag
        return cls

    return register


def serialize(value: Any) -> Any:
    if type(value) in _tags:
        fields = {field.name: serialize(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"shape": _tags[type(value)], "fields": fields}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {"dtype": value.dtype.str, "size": value.shape, "bytes": value.tobytes()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {"items": [(serialize(key), serialize(item)) for key, item in value.items()]}
    if isinstance(value, list):
        return [serialize(item) for item in value]
    if isinstance(value, tuple):
        return tuple(serialize(item) for item in value)
    if value is None or type(value) in (bool, int, float, str, bytes):
        return value
    raise TypeError(f"{type(value).__name__} cannot be stored in a model file")


def deserialize(value: Any, migrate: Callable[[str, dict[str, Any]], dict[str, Any]] = lambda _, fields: fields) -> Any:
    match value:
        case {"shape": tag, "fields": fields}:
            return _classes[tag](**migrate(tag, {name: deserialize(item, migrate) for name, item in fields.items()}))
        case {"dtype": dtype, "size": size, "bytes": data}:
            return np.frombuffer(data, dtype).reshape(size)
        case {"items": items}:
            return {deserialize(key): deserialize(item, migrate) for key, item in items}
        case list() | tuple():
            return type(value)(deserialize(item, migrate) for item in value)
    return value
