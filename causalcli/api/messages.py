"""Messages are written for the command line. In Python they name keywords: `--bins 4` becomes `bins=4`."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import cache

from causalcli import options
from causalcli.declaration import Flag, Option, options_of
from causalcli.errors import CausalError, CausalWarning
from causalcli.notices import Notice

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")(?!\w)"""
# A user's text is in quotes, and stays as it is. The word after a flag may be its value.
_FLAG = re.compile(
    rf"{_QUOTED}|(?<![\w-])(?P<flag>--[a-z-]+|-[a-z])(?![\w.-]*\w)(?= (?P<next>{_QUOTED}|[.,]|\S*[^\s.,:;)]))?"
)
_NUMBER = re.compile(r"N|-?\d+(\.\d+)?")


def in_keywords(message: str) -> str:
    pieces, done = [], 0
    for found in _FLAG.finditer(message):
        if found.start() >= done and (option := _by_flag().get(found["flag"])):
            value = _literal(option, found["next"], ends_line=message[found.end("next") :][:1] in ("", "\n"))
            pieces += [message[done : found.start()], f"{option.name}={value}" if value else _alone(option)]
            done = found.end("next" if value else 0)
    return "".join([*pieces, message[done:]])


def _alone(option: Option) -> str:
    return f"{option.name}=True" if option.kind is bool else f"`{option.name}`"


def _literal(option: Option, word: str | None, ends_line: bool) -> str | None:
    """None if the word is the rest of the sentence."""
    if word is None or option.kind is bool:
        return None
    if word[0] in "'\"" or _NUMBER.fullmatch(word):
        return word
    return repr(word) if word in option.flag.words or ends_line else None


@cache
def _by_flag() -> dict[str, Option]:
    groups = [each for each in vars(options).values() if is_dataclass(each) and each is not Flag]
    found = [option for group in groups for option in options_of(group)]  # type: ignore[arg-type]
    found += [Option(name, str, None, Flag("", "")) for name in ("jobs", "scheduler", "report")]
    found.append(Option("model", str, None, Flag("", "", short="-m")))
    return {flag: each for each in reversed(found) for flag in (each.long, each.flag.short) if flag}


@contextmanager
def naming_keywords() -> Iterator[None]:
    try:
        yield
    except CausalError as error:
        error.args = (in_keywords(str(error)),)
        raise


def warn_of(notices: Iterable[Notice], depth: int = 1) -> None:
    """The warnings point at the line that called a public function, `depth` calls above this one's caller."""
    for notice in notices:
        if notice.severity == "warning":
            warnings.warn(in_keywords(notice.message), CausalWarning, stacklevel=3 + depth)
