"""The effects in a group of rows: the whole table, a group of --by, or a segment."""

from itertools import pairwise
from typing import Any

import numpy as np

from causalcli.arrays import Ints
from causalcli.errors import DataError
from causalcli.inference.accuracy import accuracy
from causalcli.inference.estimands import group_effects
from causalcli.results.plot_data import as_covariate
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.names import quoted
from causalcli.workflows.evaluate.observed import Measured
from causalcli.workflows.evaluate.reading import Predicted
from causalcli.workflows.evaluate.result import Group, LevelEvaluation

MAX_GROUPS = 100
# A number with more values than this is cut into quintiles.
FEW_NUMBERS = 20


def group_of(scored: Predicted, name: str, rows: Ints, observed: Measured | None = None) -> Group:
    """`rows` are the table's. With `observed`, the group's own average effects stand beside the predictions."""
    effects, weight = scored.effects[rows], scored.weight[rows]
    if not weight.any():
        raise DataError(f"Every row{f' of the group {quoted(name)}' if name else ''} has a weight of 0. Remove them.")
    figures: list[dict[str, Any]] = [
        {"predicted": mean} for mean in np.average(effects, axis=0, weights=weight).tolist()
    ]
    errors = None if scored.truth is None else accuracy(effects, scored.truth[rows], weight)
    people = len(rows)
    if observed:
        rows = np.flatnonzero(np.isin(observed.table_rows, rows, kind="table"))
        people = observed.population.design.study.people_in(rows)
        for own, effect in zip(figures, group_effects(observed.population.design, rows), strict=True):
            own |= effect.figures("ate")
    if errors:
        for own, pehe, error in zip(figures, errors.pehe, errors.ate_error, strict=True):
            own |= {"pehe": pehe, "ate_error": error}
    levels = [LevelEvaluation(level, **own) for level, own in zip(scored.levels, figures, strict=True)]
    return Group(name, people, levels, errors.mpehe if errors else None)


def members_of(column: Column) -> dict[str, Ints]:
    """Each group of --by, and its rows."""
    many = len(arrow.distinct(column.cells)[0]) > FEW_NUMBERS
    codes, labels = (many and _quintiles(column)) or column.groups()
    if len(labels) > MAX_GROUPS:
        raise DataError(
            f"--by {quoted(column.name)} makes {len(labels):,} groups, and the limit is {MAX_GROUPS}."
            " Name a coarser column."
        )
    groups = [*enumerate(labels), (-1, "(missing)")]
    return {label: rows for code, label in groups if len(rows := np.flatnonzero(codes == code))}


def _quintiles(column: Column) -> tuple[Ints, list[str]] | None:
    covariate, x = as_covariate(column)
    if covariate.kind not in ("number", "date"):
        return None
    cuts = np.unique(np.nanquantile(x, np.arange(1, 5) / 5, method="lower"))
    ends = [covariate.describe(cut) for cut in cuts]
    labels = [f"<= {ends[0]}", *(f"> {low}, <= {high}" for low, high in pairwise(ends)), f"> {ends[-1]}"]
    return np.where(np.isnan(x), -1, np.searchsorted(cuts, x)), labels
