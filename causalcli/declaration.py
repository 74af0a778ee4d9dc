"""How an option is declared, once, for the command line and for Python.

An option is a parameter or a dataclass field annotated with a `Flag`. A parameter whose type is such a dataclass stands
for all of its fields.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields, is_dataclass
from typing import Annotated, Any, get_args, get_origin

REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class Flag:
    heading: str
    """Its section of --help."""
    help: str
    metavar: str = ""
    """Empty for a switch."""
    _: KW_ONLY
    short: str | None = None
    long: str | None = None
    """If it is not the option's name."""
    positional: bool = False
    least: int | None = None
    most: int | None = None
    words: tuple[str, ...] = ()
    """Values that have a fixed meaning."""
    takes: str | None = None
    """Its type in Python, if that is wider than the field's."""


@dataclass(frozen=True)
class Option:
    name: str
    kind: Any
    default: Any
    flag: Flag

    @property
    def long(self) -> str:
        return self.flag.long or flag_named(self.name)

    @property
    def takes_list(self) -> bool:
        return str(self.kind).startswith("tuple")

    @property
    def takes_pairs(self) -> bool:
        return get_origin(self.kind) is Mapping


def flag_named(name: str) -> str:
    return "--" + name.replace("_", "-")


def options_of(function: Callable[..., Any]) -> list[Option]:
    """Of a function or a dataclass. A parameter named like a field of one of its dataclasses replaces that field."""
    found: dict[str, Option] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if get_origin(parameter.annotation) is Annotated:
            kind, flag = get_args(parameter.annotation)
            several = str(kind).startswith(("tuple", "collections.abc.Mapping"))
            found[name] = Option(name, kind, None if several else parameter.default, flag)
        elif _is_group(parameter.annotation):
            found |= {each.name: each for each in options_of(parameter.annotation) if each.name not in found}
    return list(found.values())


def arguments_for(function: Callable[..., Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """The function's keyword arguments, from the values of those of its options that were given."""
    parameters = inspect.signature(function).parameters
    arguments = {name: value for name, value in values.items() if name in parameters}
    for name, parameter in parameters.items():
        if _is_group(parameter.annotation):
            given = {each.name for each in fields(parameter.annotation)} & values.keys() - parameters.keys()
            arguments[name] = parameter.annotation(**{key: values[key] for key in given})
    return arguments


def _is_group(kind: Any) -> bool:
    return is_dataclass(kind) and all(get_origin(each.type) is Annotated for each in fields(kind))
