"""A tree in the user's own names and values: as words, as JSON, and as one SQL CASE expression."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from causalcli.arrays import Ints
from causalcli.decisions.trees.bins import Binning
from causalcli.decisions.trees.tree import Fork, Tree, sides
from causalcli.notices import Notice
from causalcli.study.doses.scale import dose_label
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.names import listed, quoted
from causalcli.tables.numbers import FLAGS, number
from causalcli.tables.table import Table

ISO_DATE = r"(\d{4}-\d\d-\d\d([ T][\d:.]+)?)?"
PLAIN_NUMBER = r"(-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)?"


@dataclass(frozen=True)
class Question:
    """It has one of `at_most`, `before`, `among`, `flag` and `equals`; with none, it asks whether there is a value."""

    column: str
    if_missing: bool
    """The answer for a missing value. A category that is not listed gets no."""
    at_most: float | None = None
    before: str | None = None
    among: list[str] | None = None
    """Every spelling that the table has."""
    flag: bool | None = None
    equals: int | None = None
    has_missing: bool = False
    missing_codes: list[float] | None = None

    def words(self, answer: bool) -> str:
        if self.at_most is not None:
            test = f"{'<=' if answer else '>'} {dose_label(self.at_most)}"
        elif self.before:
            test = f"is {'before' if answer else 'on or after'} {self.before}"
        elif self.among:
            test = f"is {'not ' * (not answer)}{'one of ' * (len(self.among) > 1)}{'; '.join(self.among)}"
        elif self.flag is not None:
            test = f"is {'yes' if answer == self.flag else 'no'}"
        elif self.equals is not None:
            test = f"= {int(answer == self.equals)}"
        else:
            return f"{self.column} is {'known' if answer else 'missing'}"
        return f"{self.column} {test}{' (or missing)' * (self.has_missing and answer == self.if_missing)}"

    def narrows(self, other: Question) -> bool:
        """Whether both cut one column, so that with equal answers the later one says all."""
        return self.column == other.column and all(each.at_most is not None or each.before for each in (self, other))

    def sql(self) -> str:
        column = '"' + self.column.replace('"', '""') + '"'
        for code in self.missing_codes or ():
            column = f"NULLIF({column}, {dose_label(code)})"
        if self.at_most is not None:
            test = f"{column} <= {dose_label(self.at_most)}"
        elif self.before:
            test = f"{column} < {_literal(self.before)}"
        elif self.among:
            test = f"{column} IN ({', '.join(map(_literal, self.among))})"
        elif self.equals is not None:
            test = f"{column} = {self.equals}"
        elif self.flag is not None:  # Databases hold it as a boolean, a number or a word.
            words = [
                f"{self.flag:d}",
                f"{self.flag:.1f}",
                *(word for word, value in FLAGS.items() if value == self.flag),
            ]
            test = f"LOWER(TRIM(CAST({column} AS VARCHAR))) IN ({', '.join(map(_literal, words))})"
        else:
            test = f"{column} IS NOT NULL"
        return f"({test} OR {column} IS NULL)" if self.if_missing else test


@dataclass(frozen=True)
class Branch:
    level: str | None = None
    """At a leaf."""
    share: float | None = None
    """Of the rows."""
    question: Question | None = None
    yes: Branch | None = None
    no: Branch | None = None

    def leaves(self) -> Iterator[tuple[list[tuple[Question, bool]], Branch]]:
        """Each with the answers that lead to it, those of yes first."""
        if not (self.question and self.yes and self.no):
            yield [], self
            return
        for answer, child in ((True, self.yes), (False, self.no)):
            yield from (([(self.question, answer), *path], leaf) for path, leaf in child.leaves())

    def sql(self) -> str:
        """A leaf needs only its answers of yes, since the rows with a no have been caught before it."""
        *tested, (_, last) = self.leaves()
        tests = (" AND ".join(question.sql() for question, answer in path if answer) for path, _ in tested)
        lines = [
            f"  WHEN {test} THEN {_literal(leaf.level or '')}" for test, (_, leaf) in zip(tests, tested, strict=True)
        ]
        rest = _literal(last.level or "")
        return "\n".join(["CASE", *(lines or [f"  WHEN 1 = 1 THEN {rest}"]), f"  ELSE {rest}", "END"])


def conditions(path: Sequence[tuple[Question, bool]]) -> str:
    return " and ".join(
        question.words(answer)
        for place, (question, answer) in enumerate(path, 1)
        if not any(later.narrows(question) and own == answer for later, own in path[place:])
    )


def type_notices(rule: Branch, table: Table) -> list[Notice]:
    """A database may load these as text, and would then compare them letter by letter."""
    asked = {question.column: question for path, _ in rule.leaves() for question, _ in path}
    plain = {
        name: ISO_DATE if each.before else PLAIN_NUMBER
        for name, each in asked.items()
        if each.before or each.at_most is not None
    }
    first = next(table.batches(list(plain), 5000)) if plain else {}
    texts = {name: arrow.whole(first[name]) for name in plain if arrow.is_text(arrow.value_type(first[name].type))}
    odd = [
        quoted(name)
        for name, cells in texts.items()
        if not all(re.fullmatch(plain[name], cell or "") for cell in cells.to_pylist())
    ]
    message = (
        f"The SQL needs {listed(odd)} as numbers or dates, with NULL for no value, and the table writes them otherwise."
    )
    return [Notice("sql-types", f"{message} Convert them when loading it.")] * bool(odd)


def branch_of(
    tree: Tree,
    bins: Sequence[Binning],
    codes: Ints,
    labels: Sequence[str],
    columns: Mapping[int, Column],
    rows: Ints | None = None,
) -> Branch:
    rows = np.arange(codes.shape[1]) if rows is None else rows
    share = len(rows) / codes.shape[1]
    if not isinstance(tree, Fork):
        return Branch(labels[tree], share)
    own, (left, right) = bins[tree.column], sides(tree, codes, rows)
    if not len(left) or not len(right):
        return branch_of(tree.left if len(left) else tree.right, bins, codes, labels, columns, rows)
    goes_left = tree.goes_left.copy()
    unknown = bool((codes[tree.column, rows] == own.size - 1).any())
    if not unknown:  # Unknown values go with most rows.
        goes_left[-1] = len(left) > len(right)
    branches = [
        branch_of(child, bins, codes, labels, columns, half) for child, half in ((tree.left, left), (tree.right, right))
    ]
    # Yes is for the low numbers, and for the categories that are named.
    if not goes_left[0] if own.ordered else goes_left[-1]:
        goes_left, branches = ~goes_left, branches[::-1]
    question = replace(
        _question(own, goes_left, columns[tree.column]), has_missing=unknown and not own.covariate.values
    )
    return Branch(None, share, question, *branches)


def _question(bins: Binning, yes: np.ndarray, column: Column) -> Question:
    covariate, count = bins.covariate, int(yes[:-1].sum())
    codes = [value for word in column.table.missing if (value := number(word, ".")) is not None]
    if covariate.kind == "category":
        typed, labels = column.labels()
        member = yes[bins.codes(covariate.read(column)[0])]
        return Question(column.name, False, among=sorted(labels[code] for code in np.unique(typed[member])))
    codes = codes if covariate.kind == "number" else []
    if count == bins.size - 1:
        return Question(column.name, False, missing_codes=codes or None)
    if covariate.kind == "flag":
        if all(number(label, ".") is not None or column.is_missing(label) for label in column.labels()[1]):
            return Question(column.name, False, equals=int(yes[1]))
        return Question(column.name, False, flag=bool(yes[1]))
    cut = float(bins.cuts[count - 1])
    if covariate.kind == "date":
        return Question(column.name, bool(yes[-1]), before=datetime.fromtimestamp(cut + 1, UTC).date().isoformat())
    return Question(column.name, bool(yes[-1]), at_most=cut, missing_codes=codes or None)


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
