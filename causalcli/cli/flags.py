"""A declared option as a flag of Typer's, and what was typed for it as the option's value."""

import csv
import inspect
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from causalcli.cli.config import load_config
from causalcli.declaration import Flag, Option
from causalcli.errors import UsageError
from causalcli.options import Param, run_flag
from causalcli.report.requirements import Requirement

TABLE_HELP = "CSV, Parquet, .xlsx, .dta, .jsonl or .feather; - is standard input."
TableArgument = Annotated[str, Flag("", TABLE_HELP, "TABLE", positional=True)]
model_flag = partial(Flag, "Model", metavar="MODEL", short="-m")
Quiet = Annotated[bool, run_flag("Print no notes or summary on success.", short="-q")]


def parameter_of(option: Option) -> inspect.Parameter:
    flag, several = option.flag, option.takes_list or option.takes_pairs
    if flag.positional:
        declared = typer.Argument(metavar=flag.metavar, help=flag.help)
    else:
        declared = typer.Option(
            *filter(None, [flag.short, _with_opposite(option.long) if option.kind is bool else option.long]),
            metavar=flag.metavar,
            help=flag.help,
            min=flag.least,
            max=flag.most,
            autocompletion=(lambda: flag.words) if len(flag.words) > 1 else None,
            is_eager=option.name == "config",
            callback=load_config if option.name == "config" else None,
        )
    kind = Annotated[list[str] | None if several else option.kind, declared]  # type: ignore[valid-type]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=kind)


def _with_opposite(switch: str) -> str:
    """So that a typed flag can undo what --config set."""
    return f"{switch}/{switch.replace('--no-', '--') if switch.startswith('--no-') else switch.replace('--', '--no-')}"


def parsed(option: Option, typed: Any) -> Any:
    if option.name == "require":
        return tuple(map(Requirement.parse, typed))
    if option.name == "report":
        return tuple(map(Path, typed))
    if option.takes_pairs:
        return dict(_pair(option, item) for item in _split_commas(typed))
    return _split_commas(typed) if option.takes_list else typed


def _pair(option: Option, item: str) -> tuple[str, Param]:
    key, _, value = (part.strip() for part in item.rpartition("="))
    if not key or not value:
        raise UsageError(f"{option.long} takes {option.flag.metavar}, but got {item!r}.")
    return key, _param(value) if option.name == "param" else value


def _param(text: str) -> Param:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    words: dict[str, Param] = {"true": True, "false": False, "none": None}
    return words.get(text.lower(), text)


def _split_commas(values: Iterable[str]) -> tuple[str, ...]:
    """The items of a repeatable, comma-separated flag. An item that holds a comma goes in double quotes."""
    rows = csv.reader(values, skipinitialspace=True)
    return tuple(item.strip() for row in rows for item in row if item.strip())
