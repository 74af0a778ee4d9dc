"""Several treatment columns, whose combinations are the levels."""

from collections.abc import Sequence
from dataclasses import replace

from causalcli.errors import DataError, UsageError
from causalcli.notices import Notice
from causalcli.options import StudyOptions
from causalcli.study.levels import MAX_LEVELS, Levels, combinations_in, learn_levels
from causalcli.tables.column import Column
from causalcli.tables.names import listed, normalize, quoted
from causalcli.tables.numbers import FLAGS

MAX_COLUMNS = 10


def learn_combinations(columns: Sequence[Column], options: StudyOptions) -> tuple[Levels, list[Notice]]:
    """A level is named by where it departs from the control, as `email+ad` or `size=large`. The control is `none`."""
    controls = [None] * len(columns) if options.control is None else options.control.split(",")
    if len(controls) != len(columns):
        raise UsageError(f"-t names {len(columns)} columns, so --control needs a value for each, with commas between.")
    if options.bins is not None or len(columns) > MAX_COLUMNS:
        raise UsageError(f"-t takes up to {MAX_COLUMNS} columns, and with --bins only one. Combine them in the table.")
    learnt = [
        learn_levels(column, replace(options, control=own)) for column, own in zip(columns, controls, strict=True)
    ]
    parts = tuple(levels for levels, _ in learnt)
    if any(part.scale for part in parts):
        raise UsageError("A dose cannot be combined with another treatment. Name one column with -t.")
    seen = sorted(combinations_in(parts, columns)[0], key=lambda codes: (sum(map(bool, codes)), codes[::-1]))
    control = listed(
        f"{quoted(column.name)} = {quoted(part.labels[0])}" for column, part in zip(columns, parts, strict=True)
    )
    if not seen or any(seen[0]):
        raise DataError(f"No row has the control in every treatment ({control}). Name another with --control.")
    if not 2 <= len(seen) <= MAX_LEVELS:
        raise DataError(
            f"The treatments come in {len(seen):,} combinations, and 2 to {MAX_LEVELS} can be compared. Check -t."
        )

    def departure(column: Column, part: Levels, code: int) -> str:
        label = part.labels[code]
        plain = (
            len(part.labels) == 2 and (label == "1" or FLAGS.get(normalize(label))) and normalize(column.name) != "none"
        )
        return column.name if plain else f"{column.name}={label}"

    labels = (
        "+".join(
            departure(column, part, code) for column, part, code in zip(columns, parts, codes, strict=True) if code
        )
        for codes in seen[1:]
    )
    levels = Levels(("none", *labels), exact=options.exact_levels, parts=parts, combinations=tuple(seen))
    note = Notice("combined", f"The control, 'none', is {control}.", "note")
    return levels, [*(notice for _, notices in learnt for notice in notices), note]
