"""Writes what is derived from the options' declarations: docs/commands.md, and the API's stub for editors."""

import inspect
import re
from collections import defaultdict
from importlib import import_module
from pathlib import Path

from causalcli import api
from causalcli.cli.help import Help, meaning_of, usage_of
from causalcli.cli.main import COMMANDS

ROOT = Path(__file__).parent.parent
INTRODUCTION = """\
# Command reference

`causalcli COMMAND --help` explains a command's main flags, and `--help-all` all of them. A flag that takes several
values takes them comma-separated or repeated, and one that takes one value refuses a second. Every switch has an
opposite, which overrides `--config`: `--no-trim` for `--trim`, and `--summary` for `--no-summary`.
[files.md](files.md) has the rules for reading tables, and [automation.md](automation.md) the exit codes and JSON.
"""
STUB = """\
# Written by tests/reference.py. The signatures are built at run time, where editors and type checkers cannot see them.
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator

from causalcli.arrays import Floats
from causalcli.errors import CausalError as CausalError
from causalcli.errors import CausalWarning as CausalWarning
from causalcli.errors import DataError as DataError
from causalcli.errors import ModelError as ModelError
from causalcli.errors import UsageError as UsageError
from causalcli.tables.sources import Source
"""


def table(options):
    cells = ((f"`{usage_of(each)}`", meaning_of(each)) for each in options)
    rows = (" | ".join(cell.replace("|", r"\|").replace("<level>", r"\<level>") for cell in row) for row in cells)
    return "\n".join(["| flag | meaning |", "| --- | --- |", *(f"| {row} |" for row in rows)]) + "\n"


def commands():
    pages = [getattr(import_module(f"causalcli.cli.{name}"), name).help for name in COMMANDS]
    users, shared, parts = defaultdict(list), defaultdict(list), [INTRODUCTION]
    for page in pages:
        for option in page.options:
            users[option].append(f"`{page.name}`")
    for page in pages:
        own = [each for each in page.options if each.flag.positional or len(users[each]) <= 2]
        examples = "\n".join(page.examples)
        parts += [f"## {page.name}\n", page.summary + "\n", f"```bash\n{examples}\n```\n", table(own)]
    for heading, options in Help.sections(each for each in users if len(users[each]) > 2).items():
        for option in options:
            shared[heading, ", ".join(users[option])].append(option)
    parts.append("## Shared flags\n")
    for (heading, names), options in shared.items():
        parts += [f"**{heading}**, on {names}:\n", table(options)]
    return "\n".join(parts)


def declared(function):
    """Types are written as the source has them."""
    source = inspect.getsource(function)
    parameters, starred = [], False
    for name, each in inspect.signature(function).parameters.items():
        if each.kind is each.KEYWORD_ONLY and not starred:
            parameters, starred = [*parameters, "*"], True
        kind = each.annotation
        if name != "self" and not isinstance(kind, str):
            kind = re.search(rf"\b{name}: ((?:[^,=)\[]|\[.*?\])+)", source)[1].strip().replace("os.", "")
        parameters.append(name if name == "self" else f"{name}: {kind}" + " = ..." * (each.default is not each.empty))
    returned = re.search(r'-> "?(.*?)"?:\n', source)[1].replace("Document", "dict[str, Any]")
    return f"def {function.__name__}({', '.join(parameters)}) -> {returned}: ..."


def members(owner, constructor):
    for name, member in vars(owner).items():
        if not name.startswith(("set_", "_")) or (constructor and name == "__init__"):
            yield from ["@property", declared(member.fget)] if isinstance(member, property) else [declared(member)]


def stub():
    fitted = ["model_: CateModel", "control_: str", "levels_: list[str]", "n_features_in_: int"]
    lines = [STUB, "class CateModel:", *(f"    {line}" for line in members(api.CateModel, constructor=False))]
    lines += ["", "class CateEstimator(BaseEstimator):  # type: ignore[misc]"]
    lines += [*(f"    {line}" for line in [*fitted, *members(api.CateEstimator, constructor=True)]), ""]
    return "\n".join([*lines, *(declared(getattr(api, name)) for name in api.__all__ if name.islower())]) + "\n"


DERIVED = {"docs/commands.md": commands, "causalcli/api/__init__.pyi": stub}

if __name__ == "__main__":
    for path, text in DERIVED.items():
        (ROOT / path).write_text(text(), encoding="utf-8")
