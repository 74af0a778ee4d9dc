"""Brings the serialized content of an older model file up to today's format."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from causalcli.predictors.response import Response
from causalcli.serialize import deserialize, serialize

RENAMED_IN_2 = {
    "covariate": {"gaps": "has_missing"},
    "profile": {"gaps": "has_missing"},
    "trees": {"gap_left": "missing_left"},
    "design": {"gappy": "with_missing"},
}


def migrated(content: Any, version: int) -> Any:
    for step in (_to_2,)[version - 1 :]:
        content = _each_shape(content, step)
    return content


def _each_shape(value: Any, step: Callable[[str, dict[str, Any]], dict[str, Any]]) -> Any:
    match value:
        case {"shape": tag, "fields": fields}:
            return {"shape": tag, "fields": step(tag, _each_shape(fields, step))}
        case dict():
            return {key: _each_shape(item, step) for key, item in value.items()}
        case list() | tuple():
            return type(value)(_each_shape(item, step) for item in value)
    return value


def _to_2(tag: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 stored the effects alone."""
    fields = {RENAMED_IN_2.get(tag, {}).get(name, name): value for name, value in fields.items()}
    if tag != "model":
        return fields
    n_levels = len(deserialize(fields["encoding"]).labels)
    response = Response.of_effects(deserialize(fields.pop("predictor")), n_levels)
    response = replace(response, half_width=deserialize(fields.pop("half_width")))
    return fields | {"response": serialize(response)}
