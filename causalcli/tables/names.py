"""Column names and labels as people type them, and the lists of them that flags take."""

import difflib
import fnmatch
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from causalcli.errors import DataError, UsageError

# Control characters, line separators, the marks that reverse the direction of text, and what XML cannot hold.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A signed number, or a bin such as -2..-1, computes nothing.
_FORMULA = re.compile(r"[=@]|[-+](?!(?:\.\.-|e[-+]?\d|[\d.,%$€£ ])*$)")


def printable(text: str, spared: str = "") -> str:
    """Spell out the characters that a terminal would obey or a parser reject."""
    return _ACTIVE.sub(lambda at: at[0] if at[0] in spared else at[0].encode("unicode_escape").decode(), text)


def inert(text: str) -> str:
    """Printable, and behind the apostrophe by which a spreadsheet knows text from a formula."""
    return "'" * bool(_FORMULA.match(text)) + printable(text)


def tidy(text: str) -> str:
    """Without padding, and with one spelling for accents and spaces."""
    return " ".join(unicodedata.normalize("NFC", text).strip("\0\ufeff\u200b").split())


def normalize(text: str) -> str:
    return tidy(unicodedata.normalize("NFKC", text)).casefold()


def quoted(text: str) -> str:
    """A user's text for a message: short, with control characters spelled out."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(items: Iterable[str], limit: int = 30) -> str:
    shown = list(items)
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit:,} more" if len(shown) > limit else "")


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Header:
    """A table's column names, found regardless of case and padding."""

    def __init__(self, name: str, typed: Sequence[str]) -> None:
        self.name = name
        self.columns = _unique(typed)
        unsplit = len(typed) == 1 and not typed[0].isidentifier()
        self.hint = " If the columns have another separator, give --sep." if unsplit else ""
        """Why a column might seem to be absent."""
        self._alike: dict[str, list[str]] = {}
        for column, original in zip(self.columns, typed, strict=True):
            self._alike.setdefault(normalize(column), []).append(column)
            if original and column != original:
                self._alike[normalize(original)].append(original)

    def find(self, name: str) -> str | None:
        """The table's spelling of a name."""
        alike = self._alike.get(normalize(name), [])
        matches = [c for c in alike if c == name] or [c for c in alike if tidy(c) == tidy(name)] or alike
        if len(matches) > 1:
            raise DataError(f"{self.name} has {len(matches)} columns named {quoted(name)}. Rename all but one.")
        return matches[0] if matches else None

    def require(self, name: str, remedy: str = "") -> str:
        if (found := self.find(name)) is not None:
            return found
        close = difflib.get_close_matches(normalize(name), self._alike, n=1, cutoff=0.75)
        hint = f" Did you mean {quoted(self._alike[close[0]][0])}?" if close else ""
        hint += self.hint
        columns = listed(map(quoted, self.columns))
        raise DataError(f"{self.name} has no column {quoted(name)}.{hint} Its columns are {columns}. {remedy}".strip())

    def select(self, patterns: Iterable[str], flag: str) -> list[str]:
        """The columns that names, globs and first:last ranges stand for, each once."""
        return list(dict.fromkeys(column for pattern in patterns for column in self._expand(pattern, flag)))

    def _expand(self, pattern: str, flag: str) -> Sequence[str]:
        if (found := self.find(pattern)) is not None:
            return [found]
        if "," in pattern:
            return self.select(filter(str.strip, pattern.split(",")), flag)
        if ":" in pattern:
            ends = (self.require(end, f"Correct {flag}.") for end in pattern.split(":", 1))
            first, last = map(self.columns.index, ends)
            if first > last:
                raise UsageError(f"The range {quoted(pattern)} in {flag} runs backwards in {self.name}. Swap its ends.")
            return self.columns[first : last + 1]
        matches = [column for column in self.columns if fnmatch.fnmatchcase(normalize(column), normalize(pattern))]
        return matches or [self.require(pattern, f"Correct {flag}.")]


def _unique(typed: Sequence[str]) -> tuple[str, ...]:
    """A name for every column, as pandas gives them: `Unnamed: 0` for none, `id.1` for a second `id`."""
    names: dict[str, None] = {}
    given = set(typed)
    copies: Counter[str] = Counter()
    for position, original in enumerate(typed):
        name = stem = original or f"Unnamed: {position}"
        while name in names or (name != original and name in given):
            copies[stem] += 1
            name = f"{stem}.{copies[stem]}"
        names[name] = None
    return tuple(names)
