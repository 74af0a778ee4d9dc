"""--require 'NAME OP NUMBER': a limit on a figure of the JSON document."""

import difflib
import fnmatch
import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from causalcli.errors import UsageError
from causalcli.report.document import Document, figure_names

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_SYNTAX = re.compile(rf"\s*(\w[^<>=!]*?)\s*({'|'.join(_OPERATORS)})\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


@dataclass(frozen=True)
class RequirementResult:
    requirement: str
    passed: bool
    message: str


@dataclass(frozen=True)
class Requirement:
    name: str
    """A key of the document or of its levels, or a dotted path. A path through a list must hold for every item."""
    relation: str
    limit: str

    @classmethod
    def parse(cls, text: str) -> Requirement:
        if not (parts := _SYNTAX.fullmatch(text)):
            raise UsageError(
                f"--require takes 'NAME OP NUMBER', in quotes, such as 'mpehe<=0.1', but got {text!r}. "
                f"OP is one of {' '.join(_OPERATORS)}."
            )
        return cls(*parts.groups())

    def __str__(self) -> str:
        return f"{self.name}{self.relation}{self.limit}"

    def check_name(self, result: type, **forward: type) -> None:
        """Refuse a name that no result of this class has. `forward` has the classes that it names in quotes."""
        names = figure_names(result, forward)
        if not any(fnmatch.fnmatchcase(path, name) for path in self._paths for name in names):
            raise self._unknown(names)

    @property
    def _paths(self) -> tuple[str, str]:
        return self.name, f"levels.{self.name}"

    def _unknown(self, names: Sequence[str]) -> UsageError:
        near = ", ".join(difflib.get_close_matches(self.name, names, 8, cutoff=0))
        return UsageError(
            f"--require '{self}': this result has no figure {self.name}. The nearest names are {near}; "
            "--json shows them all."
        )

    def test(self, document: Document) -> RequirementResult:
        holds = _OPERATORS[self.relation]
        misses = [
            f"{value:.6g}{place}" for place, value in self._figures(document) if not holds(value, float(self.limit))
        ]
        message = f"{self} does not hold: {self.name} is {'; '.join(misses)}." if misses else f"{self} holds."
        return RequirementResult(str(self), not misses, message)

    def _figures(self, document: Document) -> list[tuple[str, float]]:
        names = list(dict.fromkeys(_names(document)))
        path = next((path for path in self._paths if path in names), None)
        if path is None:
            raise self._unknown(names)
        figures = list(_follow(document, path.split(".")))
        if absent := [place for place, value in figures if not isinstance(value, int | float)]:
            raise UsageError(f"--require '{self}' cannot be tested: {self.name} is missing{';'.join(absent)}.")
        return figures


def _names(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _names(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from _names(item, path)
    elif isinstance(value, int | float):
        yield path


def _follow(value: Any, keys: list[str], place: str = "") -> Iterator[tuple[str, Any]]:
    """Each value at the path, with words for where it is."""
    if isinstance(value, list):
        for item in value or [None]:
            yield from _follow(item, keys, place + _label(item))
    elif keys:
        yield from _follow(value.get(keys[0]) if isinstance(value, dict) else None, keys[1:], place)
    else:
        yield place, value


def _label(item: Any) -> str:
    fields = item.items() if isinstance(item, dict) else ()
    return next((f" at {key} {value!r}" for key, value in fields if isinstance(value, str)), "")
