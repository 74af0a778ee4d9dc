"""--config FILE: a TOML file's values become the defaults of the command's flags."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
lazy import tomllib

import typer

from causalcli.errors import UsageError
lazy from causalcli.cli import main


def load_config(context: typer.Context, path: Path | None) -> Path | None:
    if path is None or context.resilient_parsing:
        return path
    flags = {_key(flag.opts): flag for flag in context.command.params if not flag.is_eager}
    context.default_map = {}
    for key, value in _settings(path, context.command.name).items():
        flag = flags.get(key.replace("_", "-"))
        if flag is None:
            raise UsageError(
                f"{path}: {context.command.name} has no flag {key!r}. Its keys are: {', '.join(flags)}.\n"
                "Keys for another command go in a section with its name, such as [predict]."
            )
        # Typer takes an empty list for a flag that was not given, which for --keep means every column.
        items = _as_typed("" if key == "keep" and value == [] else value)
        context.default_map[str(flag.name)] = items if flag.multiple or flag.nargs == -1 else ",".join(items)
    return path


def _key(spellings: list[str]) -> str:
    return max(spellings, key=len).lstrip("-").replace("_", "-")


def _settings(path: Path, command: str | None) -> dict[str, Any]:
    """The keys at the top, then those in the command's own section."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"--config {path} cannot be read as TOML: {error}") from error
    sections = {name: settings.pop(name) for name in main.COMMANDS if isinstance(settings.get(name), dict)}
    return settings | sections.get(str(command), {})


def _as_typed(value: Any) -> list[str]:
    """A TOML value as it would be typed, so that it is checked as a flag is."""
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    return [str(item) for item in (value if isinstance(value, list) else [value])]
