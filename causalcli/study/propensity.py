"""Assignment probabilities that the user knows: --propensity."""

import re
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.errors import DataError, UsageError
from causalcli.study.level_columns import in_level_order, level_named_by
from causalcli.study.levels import Levels
from causalcli.tables.column import Column
from causalcli.tables.names import Header, listed, normalize, quoted

_ROUNDING = 0.021
"""How far from 1 the probabilities may add up, as 0.33, 0.33 and 0.33 do."""


def is_randomized(stated: str) -> bool:
    return normalize(stated) in ("randomized", "randomised")


def propensity_columns(header: Header, stated: str | None) -> list[str]:
    if stated is None or is_randomized(stated):
        return []
    if pairs := _pairs(stated):
        return [header.require(value, "Correct --propensity.") for _, value in pairs if _share(value) is None]
    return header.select([stated], "--propensity, which takes randomized, a=0.7,b=0.3 or a column per level")


def known_propensity(
    stated: str, header: Header, column: Callable[[str], Column], levels: Levels, level: Ints, weight: Floats
) -> Floats:
    if is_randomized(stated):
        return np.tile(np.bincount(level, weight) / weight.sum(), (len(level), 1))
    if levels.scale:
        raise UsageError("With a dose, --propensity can only be randomized. Leave it out, and it is estimated.")
    names = propensity_columns(header, stated)
    pairs = _pairs(stated) or _paired_by_name(names, levels)
    # Of two levels, one may be left to take the rest.
    completions = [[], *([(label, "")] for label in levels.labels if len(levels.labels) == 2)]
    values = next(
        filter(None, (in_level_order(pairs + rest, levels.labels, levels.exact) for rest in completions)), None
    )
    if values is None:
        raise DataError(f"--propensity must name each level once. They are {listed(map(quoted, levels.labels))}.")
    table = np.zeros((len(level), len(levels.labels)))
    for code, value in enumerate(values):
        if value:
            table[:, code] = _share(value) or _probabilities(column(header.require(value)))
    if "" in values:
        table[:, values.index("")] = 1 - table.sum(axis=1)
    total = table.sum(axis=1, keepdims=True)
    if (wrong := np.abs(total[:, 0] - 1) > _ROUNDING).any():
        problem = f"add up to {total[wrong.argmax(), 0]:.3g}, not 1. Correct --propensity."
        if names:
            column(names[0]).refuse_any(wrong, f"and the other levels' probabilities {problem}")
        raise UsageError(f"The probabilities {problem}")
    return table / total


def _pairs(stated: str) -> list[tuple[str, str]]:
    """`level=value` items. A level may hold commas and equals signs."""
    return re.findall(r"(.+?)=([^,=]+)(?:,|$)", stated)


def _share(text: str) -> float | None:
    try:
        share = float(Fraction(text.strip().removesuffix("%"))) / (100 if "%" in text else 1)
    except ValueError, ZeroDivisionError:
        return None
    if not 0 < share < 1:
        raise UsageError(f"--propensity has {quoted(text)}. A level's probability must be above 0 and below 1.")
    return share


def _paired_by_name(names: list[str], levels: Levels) -> list[tuple[str, str]]:
    """Each column with the level that its name ends in. Failing that, in order, where only one order is natural."""
    labels = levels.labels
    ends = [level_named_by(name, labels) for name in names]
    if sorted(ends) == sorted(labels) or (len(names) == 1 and ends[0]):
        return list(zip(ends, names, strict=True))
    if len(names) == 1 and len(labels) == 2:
        return [(labels[1], names[0])]
    natural = (
        list(levels.doses) == sorted(levels.doses) if levels.doses else list(labels) == sorted(labels, key=normalize)
    )
    if natural and len(names) == len(labels):
        return list(zip(labels, names, strict=True))
    raise DataError(
        "--propensity needs one column for each level, and must say which is which, as in level=column,level=column."
        f" The levels are {listed(map(quoted, labels))}."
    )


def _probabilities(column: Column) -> Floats:
    values = column.numbers()
    column.refuse_any(
        ~((values > 0) & (values < 1)), "is not a probability. --propensity needs numbers above 0 and below 1."
    )
    return values
