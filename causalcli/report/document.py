"""A result dataclass as the JSON document that scripts read."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any, get_args, get_origin, get_type_hints

from causalcli.plain import plain, shown_fields

SCHEMA_VERSION = 1
DEEPEST = 8

Document = dict[str, Any]


def document_of(result: Any) -> Document:
    document = {"schema_version": SCHEMA_VERSION, **plain(result)}
    notices = document.pop("notices")
    for key, severity in (("warnings", "warning"), ("notes", "note")):
        chosen = (notice for notice in notices if notice["severity"] == severity)
        document[key] = [{"code": notice["code"], "message": notice["message"]} for notice in chosen]
    return document


def as_json(document: Document) -> str:
    return json.dumps(document, indent=2, allow_nan=False)


def figure_names(result: type, forward: Mapping[str, type]) -> list[str]:
    """The dotted path of each figure that a document of this class can have, with * for keys that the data names."""

    def paths(kind: Any, path: str) -> Iterator[str]:
        if path.count(".") > DEEPEST:  # A tree holds trees.
            return
        if dataclasses.is_dataclass(kind):
            hints = get_type_hints(kind, localns=forward)
            for name in shown_fields(kind):
                yield from paths(hints[name], f"{path}.{name}".lstrip("."))
        elif get_origin(kind) in (dict, Mapping):
            yield from paths(get_args(kind)[1], f"{path}.*")
        elif kind in (int, float, bool, Any):
            yield path
        else:  # A union or a list.
            for inner in get_args(kind):
                yield from paths(inner, path)

    return list(dict.fromkeys(["schema_version", *paths(result, "")]))
