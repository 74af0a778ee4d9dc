"""The treatment's levels: which there are, which is the control, and each row's code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Ints
from causalcli.errors import DataError, UsageError
from causalcli.notices import Notice
from causalcli.options import StudyOptions
from causalcli.serialize import stored
from causalcli.study.bins import cut_around, cut_doses, lone_dose
from causalcli.study.doses.knots import doses_in, learn_scale, typed_doses
from causalcli.study.doses.scale import DoseScale
from causalcli.tables import arrow, spellings
from causalcli.tables.column import Column
from causalcli.tables.names import counted, listed, normalize, quoted
from causalcli.tables.numbers import FLAGS, number, readings

MAX_LEVELS = 50

_CONTROL_WORDS = {"control", "none", "placebo", "untreated", "baseline", "no", "false"}


@stored("levels")
@dataclass(frozen=True)
class Levels:
    labels: tuple[str, ...]
    """The control first."""
    doses: tuple[float, ...] | None = None
    edges: tuple[float, ...] = ()
    """With --bins, the upper end of each bin but the last."""
    exact: bool = False
    parts: tuple[Levels, ...] = ()
    """With several treatment columns, each one's own levels."""
    combinations: tuple[tuple[int, ...], ...] = ()
    """Then each level's code in each of those."""
    scale: DoseScale | None = None
    """For a dose. The levels are then the strata of its knots."""
    uptake: Levels | None = None
    """With an instrument, the levels are its values, and these are the treatment's."""

    @property
    def reported(self) -> tuple[str, ...]:
        return self.scale.labels if self.scale else self.uptake.labels if self.uptake else self.labels

    @classmethod
    def of_dose(cls, scale: DoseScale) -> Levels:
        return cls(tuple(f"about {knot:.3g}" for knot in scale.knots), tuple(scale.knots.tolist()), scale=scale)

    def codes(self, column: Column, *others: Column) -> Ints:
        """Each row's level, or -1 where it has none."""
        if len(others) + 1 != max(len(self.parts), 1):
            raise UsageError(
                f"The model's treatment has {counted(max(len(self.parts), 1), 'column')}. Name as many with -t."
            )
        if self.parts:
            seen, codes = combinations_in(self.parts, [column, *others])
            found = np.array(
                [*(self.combinations.index(each) if each in self.combinations else -1 for each in seen), -1]
            )
            column.refuse_any((codes >= 0) & (found[codes] < 0), "is in a combination that the model lacks. Fit again.")
            return found[codes]
        if self.scale:
            values = doses_in(column)
            return np.where(np.isnan(values), -1, self.scale.strata(values))
        if self.edges and self.doses:
            values = column.numbers()
            return np.where(np.isnan(values), -1, np.argsort(self.doses)[np.searchsorted(self.edges, values)])
        return self.codes_of_labels(column)

    def codes_of_labels(self, column: Column) -> Ints:
        codes, labels = column.labels()
        lookup = spellings.Lookup(self.labels, column.decimal, self.exact)
        found = np.array([*map(lookup.code, labels), -1])
        for code, label in enumerate(labels):
            if found[code] < 0 and not column.is_missing(label):
                known = listed(map(quoted, self.labels))
                column.refuse_any(
                    codes == code, f"is not one of the model's levels ({known}). Correct it, or fit again."
                )
        return found[codes]


def combinations_in(parts: Sequence[Levels], columns: Sequence[Column]) -> tuple[list[tuple[int, ...]], Ints]:
    """Those of the parts' codes that occur, in order, and each row's; -1 where a part is missing."""
    given = np.column_stack([part.codes(column) for part, column in zip(parts, columns, strict=True)])
    whole, codes = (given >= 0).all(axis=1), np.full(len(given), -1)
    sizes = [len(part.labels) for part in parts]
    seen, codes[whole] = np.unique(np.ravel_multi_index(tuple(given[whole].T), sizes), return_inverse=True)
    return list(map(tuple, np.column_stack(np.unravel_index(seen, sizes)).tolist())), codes


def learn_levels(column: Column, options: StudyOptions) -> tuple[Levels, list[Notice]]:
    if options.exact_levels and options.merge_levels:
        raise UsageError("--exact-levels and --merge-levels contradict each other. Give one of them.")
    if options.bins is not None and (options.dose or options.at):
        raise UsageError(
            "--bins cuts a dose into levels, while --dose and --at keep it continuous. Give one or the other."
        )
    if options.bins is not None:
        return _binned(column, options.bins, options.control)
    if options.dose or _many_numbers(column):
        return _dosed(column, options)
    if options.at:
        raise UsageError("--at names doses, and this treatment is read as levels. Add --dose, or leave it out.")
    _refuse_many(column, len(arrow.distinct(column.cells)[0]), 20 * MAX_LEVELS)
    spelled, notices = _rows_by_spelling(column, options)
    rows, mergers = _merged(spelled, column, options)
    _refuse_many(column, len(rows), MAX_LEVELS)
    if len(rows) < 2:
        found = f"only the level {quoted(next(iter(rows)))}" if rows else "no values"
        raise DataError(f"The treatment {quoted(column.name)} has {found}. An effect needs two levels; check -t.")
    values = {label: value for label in rows if (value := number(label, column.decimal)) is not None}
    numeric = len(values) == len(rows) and bool(np.isfinite(list(values.values())).all())
    order = sorted(rows, key=lambda label: spellings.natural_order(label, column.decimal))
    control = _control({label: rows[label] for label in order}, values, column, options)
    labels = (control, *(label for label in order if label != control))
    doses = tuple(values[label] for label in labels) if numeric and len(set(values.values())) == len(rows) else None
    return Levels(labels, doses, exact=options.exact_levels), notices + mergers


def _many_numbers(column: Column) -> bool:
    cells = arrow.distinct(column.cells)[0]
    values = [number(cell, column.decimal) for cell in arrow.to_text(cells[: 20 * MAX_LEVELS]).to_pylist()]
    return len(set(values) - {None}) > max(MAX_LEVELS, values.count(None))


def _dosed(column: Column, options: StudyOptions) -> tuple[Levels, list[Notice]]:
    if options.exact_levels or options.merge_levels:
        raise UsageError("--exact-levels and --merge-levels apply to labels, not to a dose. Leave them out.")
    control = None if options.control is None else typed_doses([options.control], "--control")[0]
    scale = learn_scale(column, control, typed_doses(options.at, "--at"))
    message = (
        f"{quoted(column.name)} has over {MAX_LEVELS} values, so it is read as a dose. --bins N would make levels."
    )
    return Levels.of_dose(scale), [] if options.dose else [Notice("dose", message, "note")]


def _refuse_many(column: Column, count: int, limit: int) -> None:
    if count > limit:
        raise DataError(
            f"The treatment {quoted(column.name)} has {count:,} different values, and the limit is {MAX_LEVELS} levels."
            " If it is an amount, write it as numbers and give --dose. Otherwise name another column with -t."
        )


def _rows_by_spelling(column: Column, options: StudyOptions) -> tuple[dict[str, int], list[Notice]]:
    """Beside two other values, a word such as NA is missing unless it is the control. `none` is a level, or a zero."""
    rows = column.rows_by_label()
    others = [label for label in rows if not column.is_missing(label)]
    numeric = all(readings(label) or normalize(label) in FLAGS for label in others)
    if len(others) < 2 or (options.exact_levels and not numeric):
        return rows, []
    has_zero = numeric and any(spellings.key(label, column.decimal) in ("0", "no", "false") for label in others)
    spared = {normalize(options.control or ""), *([] if has_zero else ["none"])}
    absent = {label: rows.pop(label) for label in list(rows) if label not in others and normalize(label) not in spared}
    if numeric or not absent:
        return rows, []
    message = (
        f"Read as a missing value in {quoted(column.name)}: {_with_rows(absent)}."
        " If that is a level, name it with --control or give --exact-levels."
    )
    return rows, [Notice("level-like-missing", message)]


def _with_rows(rows: dict[str, int]) -> str:
    return listed((f"{quoted(label)} ({counted(count)})" for label, count in rows.items()), MAX_LEVELS)


def _merged(spelled: dict[str, int], column: Column, options: StudyOptions) -> tuple[dict[str, int], list[Notice]]:
    labels, counts = list(spelled), list(spelled.values())
    rows: dict[str, int] = {}
    notices = []
    for family in spellings.families(labels, counts, column.decimal):
        head = family[0]
        if len(family) > 1 and options.exact_levels:
            rows |= {labels[member]: counts[member] for member in family}
            continue
        label = spellings.display(labels[head], column.decimal)
        rows[label] = sum(counts[member] for member in family)
        if len(family) == 1:
            continue
        found = " and ".join(f"{quoted(labels[member])} ({counted(counts[member])})" for member in family)
        rivals = any(spellings.is_rival(labels[other], counts[other], labels[head], counts[head]) for other in family)
        if rivals and not options.merge_levels:
            raise DataError(
                f"The treatment {quoted(column.name)} has {found}, which may or may not be one level."
                " Give --exact-levels to keep them apart, or --merge-levels to make them one."
            )
        notices.append(Notice("levels-merged", f"{found} are read as one level, {quoted(label)}.", "note"))
    return rows, notices


def _control(rows: dict[str, int], values: dict[str, float], column: Column, options: StudyOptions) -> str:
    labels, choices = list(rows), _with_rows(rows)
    if options.control is not None:
        code = spellings.Lookup(labels, None, options.exact_levels).code(options.control)
        if code < 0:
            raise DataError(f"--control {quoted(options.control)} is not a level of {quoted(column.name)}: {choices}.")
        return labels[code]
    all_positive = len(values) == len(labels) and min(values.values()) > 0
    lowest = min(values.values()) if all_positive else 0
    candidates = [label for label in values if values[label] == lowest]
    if not candidates and sorted(map(normalize, labels)) in (["f", "t"], ["n", "y"]):
        candidates = labels[:1]
    candidates = candidates or [label for label in labels if normalize(label) in _CONTROL_WORDS]
    candidates = candidates or [label for label in labels if re.match(r"(?i)no[ _]", label.strip())]
    if len(candidates) != 1:
        raise DataError(f"Name the control with --control. The levels of {quoted(column.name)} are {choices}.")
    return candidates[0]


def _binned(column: Column, bins: int, control: str | None) -> tuple[Levels, list[Notice]]:
    if not 2 <= bins <= MAX_LEVELS:
        raise UsageError(f"--bins takes a number from 2 to {MAX_LEVELS}.")
    values = column.numbers("--bins needs a treatment of numbers.")
    values = np.sort(values[~np.isnan(values)])
    if not len(values) or values[0] == values[-1]:
        raise DataError(f"The treatment {quoted(column.name)} does not vary, so it cannot be cut. Check -t.")
    named = None if control is None else number(control, ".")
    alone = lone_dose(values, named)
    labels, edges = cut_doses(values, bins) if alone is None else cut_around(values, bins, alone)
    code = np.searchsorted(edges, values)
    doses = np.bincount(code, values) / np.bincount(code)
    first = 0 if alone is None else int(np.searchsorted(edges, alone))
    if control in labels:
        first = labels.index(control)
    elif control is not None:
        if named is None or not values[0] <= named <= values[-1]:
            raise DataError(f"--control {quoted(control)} is not in any bin. Choose one of {listed(labels)}.")
        first = int(np.searchsorted(edges, named))
    order = [first, *(other for other in range(len(labels)) if other != first)]
    message = f"{quoted(column.name)} is cut into {len(labels)} levels, each including its upper end: {listed(labels)}."
    notice = Notice("binned", message, "note")
    if len(labels) < bins:
        notice = Notice("binned", f"{message} There are fewer than {bins} because many rows share a value.")
    return Levels(tuple(labels[i] for i in order), tuple(doses[order].tolist()), tuple(edges)), [notice]
