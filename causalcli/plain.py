"""Results as the builtins that JSON holds."""

import dataclasses
import math
import os
from collections.abc import Mapping
from typing import Any


def shown_fields(result: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(result) if field.metadata.get("json", True)]


def plain(value: Any) -> Any:
    """Without fields marked `metadata={"json": False}`, or figures that are None or not finite."""
    if dataclasses.is_dataclass(value):
        value = {name: getattr(value, name) for name in shown_fields(value)}
    if hasattr(value, "tolist"):  # A numpy array or number.
        value = value.tolist()
    if isinstance(value, Mapping):
        items = ((str(key), plain(item)) for key, item in value.items())
        return {key: item for key, item in items if item is not None}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value
