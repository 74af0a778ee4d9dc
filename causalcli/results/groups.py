"""The effects in a group of rows: the whole table, a group of --by, or a segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.errors import DataError
from causalcli.inference.accuracy import accuracy
from causalcli.inference.calibration import holm
from causalcli.inference.differences import differ_p_value
from causalcli.inference.estimands import KEYS, UNTILTED, comparisons, group_effects
from causalcli.inference.estimate import Estimate
from causalcli.results.plot_data import as_covariate
from causalcli.results.population import Population
from causalcli.study.data import Study
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.names import quoted

MAX_GROUPS = 100
# A number with more values than this is cut into quintiles.
FEW_NUMBERS = 20


@dataclass(frozen=True)
class GroupLevel:
    level: str
    predicted: float
    ate: float | None = None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    bias_bound: float | None = None
    att: Estimate | None = None
    overlap_effect: Estimate | None = None
    late: Estimate | None = None
    """Each of these is given if it leads."""
    pehe: float | None = None
    ate_error: float | None = None


@dataclass(frozen=True)
class Group:
    group: str
    rows: int
    levels: list[GroupLevel]
    mpehe: float | None = None


@dataclass(frozen=True)
class Grouping:
    by: str
    groups: list[Group]
    p_value: float | None = None
    """Against equal effects in all the groups: the least of `p_values`."""
    p_values: dict[str, float] | None = None
    """For each level, corrected for their number."""


@dataclass(frozen=True)
class Groupable:
    """Rows with predicted effects. Those of a `population` have a study behind them too."""

    levels: Sequence[str]
    effects: Floats
    weight: Floats
    truth: Floats | None = None
    population: Population | None = None
    places: Ints | None = None
    """Where among the rows each of the population's is."""

    def grouping(self, by: str, members: dict[str, Ints]) -> Grouping:
        if self.population is None or self.places is None:
            return Grouping(by, [self.group(name, rows) for name, rows in members.items()])
        design, estimand = self.population.design, self.population.estimand
        inside = [np.flatnonzero(np.isin(self.places, rows, kind="table")) for rows in members.values()]
        groups, leading = [], []
        for (name, rows), own in zip(members.items(), inside, strict=True):
            effects = group_effects(design, own)
            figures = [own_figures(effect, design.study) for effect in effects]
            if estimand not in UNTILTED:
                effects = group_effects(design, own, estimand=estimand)
                figures = [each | {KEYS[estimand]: effect} for each, effect in zip(figures, effects, strict=True)]
            groups.append(self.group(name, rows, design.study.people_in(own), figures))
            leading.append(effects)
        each = zip(self.levels, comparisons(design, estimand), zip(*leading, strict=True), strict=True)
        tested = {level: p for level, own, effects in each if (p := differ_p_value(own, inside, effects)) >= 0}
        p_values = dict(zip(tested, holm(list(tested.values())), strict=True)) if tested else None
        return Grouping(by, groups, min(p_values.values()) if p_values else None, p_values)

    def group(self, name: str, rows: Ints, people: int | None = None, measured: Sequence[dict[str, Any]] = ()) -> Group:
        effects, weight = self.effects[rows], self.weight[rows]
        if not weight.any():
            raise DataError(
                f"Every row{f' of the group {quoted(name)}' if name else ''} has a weight of 0. Remove them."
            )
        figures = list(measured) or [{} for _ in self.levels]
        errors = None if self.truth is None else accuracy(effects, self.truth[rows], weight)
        if errors:
            for own, pehe, error in zip(figures, errors.pehe, errors.ate_error, strict=True):
                own |= {"pehe": pehe, "ate_error": error}
        each = zip(self.levels, np.average(effects, axis=0, weights=weight).tolist(), figures, strict=True)
        levels = [GroupLevel(level, predicted, **own) for level, predicted, own in each]
        return Group(name, len(rows) if people is None else people, levels, errors.mpehe if errors else None)


def own_figures(effect: Estimate, study: Study) -> dict[str, Any]:
    """Of the average that a design's own score gives."""
    return effect.figures("ate") if study.uptake is None else {"late": effect}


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
