"""A command's help. --help explains its main flags and names the others, and --help-all explains them all."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from causalcli.declaration import REQUIRED, Option

WIDEST = 110
FLAG_COLUMN = 27


@dataclass(frozen=True)
class Help:
    name: str
    summary: str
    examples: Sequence[str]
    options: Sequence[Option]
    main: Sequence[str]
    """The names of the options that most users need, in order."""

    def brief(self) -> str:
        named = {option.name: option for option in self.options}
        others = self.sections(option for option in self.options if option.name not in self.main)
        return self._page(
            ["Main options:", *(_explained(named[name]) for name in self.main)],
            [
                "More options, which --help-all explains:",
                *(_row(heading, " ".join(each.long for each in own), 19) for heading, own in others.items()),
            ],
        )

    def full(self) -> str:
        sections = ([f"{heading}:", *map(_explained, own)] for heading, own in self.sections(self.options).items())
        return self._page(*sections)

    @staticmethod
    def sections(options: Iterable[Option]) -> dict[str, list[Option]]:
        sections: dict[str, list[Option]] = {}
        for option in options:
            if not option.flag.positional:
                sections.setdefault(option.flag.heading, []).append(option)
        return sections

    def _page(self, *sections: list[str]) -> str:
        (argument,) = (option for option in self.options if option.flag.positional)
        typed = argument.flag.metavar if argument.default is REQUIRED else f"[{argument.flag.metavar}]"
        top = [
            [f"Usage: causalcli {self.name} {typed} [OPTIONS]"],
            [textwrap.fill(self.summary, _width())],
            ["Examples:", *(f"  {example}" for example in self.examples)],
            [_row(argument.flag.metavar, argument.flag.help, len(argument.flag.metavar) + 4)],
        ]
        return "\n\n".join("\n".join(lines) for lines in [*top, *sections])


def usage_of(option: Option) -> str:
    names = [] if option.flag.positional else filter(None, [option.flag.short, option.long])
    return f"{', '.join(names)} {option.flag.metavar}".strip()


def meaning_of(option: Option) -> str:
    if option.default is REQUIRED:
        return option.flag.help + " Required." * (not option.flag.positional)
    return option.flag.help + f" Default: {option.default}." * (option.default is not None and option.kind is not bool)


def _explained(option: Option) -> str:
    return _row(usage_of(option), meaning_of(option), FLAG_COLUMN)


def _row(left: str, text: str, column: int) -> str:
    first = f"  {left} ".ljust(column)
    return textwrap.fill(text, _width(), initial_indent=first, subsequent_indent=" " * column, break_on_hyphens=False)


def _width() -> int:
    return max(min(shutil.get_terminal_size((WIDEST, 0)).columns - 1, WIDEST), 2 * FLAG_COLUMN)
