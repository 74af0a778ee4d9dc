"""Brings each stored object of an older model file up to today's format."""

from dataclasses import replace
from typing import Any

from causalcli.predictors.response import Response

RENAMED_IN_2 = {"gaps": "has_missing", "gap_left": "missing_left", "gappy": "with_missing"}


def migrated(version: int, tag: str, fields: dict[str, Any]) -> dict[str, Any]:
    if version < 2:
        fields = {RENAMED_IN_2.get(name, name): value for name, value in fields.items()}
        if tag == "model":  # It stored the effects alone.
            response = Response.of_effects(fields.pop("predictor"), len(fields["encoding"].labels))
            fields["response"] = replace(response, half_width=fields.pop("half_width"))
    return fields
