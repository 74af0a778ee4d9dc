"""A study as the learners see it: numbers only, with the control as level 0."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, at_level, blocks
from causalcli.study.doses.scale import DoseScale


@dataclass(frozen=True)
class Study:
    x: Floats
    """float32. Numbers are standardised, categories are codes from the commonest on, and NaN is missing."""
    categories: tuple[int, ...]
    """For each column of x, its number of categories; 0 for a number. A two-valued column is a number."""
    level: Ints
    n_levels: int
    doses: tuple[float, ...] | None
    """Each level's value, where all the levels are numbers."""
    y: Floats
    """float64, in the user's units. NaN where the outcome is missing."""
    binary: bool
    weight: Floats
    """Positive, with a mean of 1: the sampling weight times the count."""
    cluster: Ints | None = None
    known_propensity: Floats | None = None
    """(rows, levels), where the user stated how levels were assigned."""
    groupings: tuple[Ints, ...] = ()
    """Sites, stores and the like, that are adjusted for as fixed effects: each row's code in each."""
    splits_clusters: bool = False
    """Whether folds cut through clusters, as they must for a model to learn what each one does."""
    count: Floats | None = None
    """How many people each row stands for."""
    part: Ints | None = None
    """With counts, the people are dealt to parts at random, and a row holds those of one part."""
    modifiers: tuple[int, ...] = ()
    """If any, the only columns of x that the estimated effects may vary with."""
    mirrored: bool = False
    """Whether the two levels' mean outcomes are known to be each other's negatives."""
    precision: Floats | None = None
    """A factor of the weights that is there because some rows are known to be less noisy."""
    dose: Floats | None = None
    scale: DoseScale | None = None
    """With a dose, the levels are the knots of this scale, and a row's level is the knot that it is nearest."""
    uptake: Floats | None = None
    """With an instrument, the levels are the offer's, and this is 1 for the rows that took the treatment."""
    horizon: float | None = None
    event: Bools | None = None
    """With a horizon, the outcomes are times cut at it, and this says which ended in the event."""
    survival: Floats | None = None
    """(rows, times) once censoring is allowed for: pseudo-outcomes for having no event yet, at even steps up to the
    horizon. The outcomes are then pseudo-outcomes too."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def unit(self) -> Ints:
        """Each row's independent unit."""
        return np.arange(len(self)) if self.cluster is None else self.cluster

    @cached_property
    def observed(self) -> Bools:
        return ~np.isnan(self.y)

    @cached_property
    def people(self) -> int:
        return len(self) if self.count is None else int(self.count.sum())

    @property
    def people_per_row(self) -> Floats:
        return np.ones(len(self)) if self.count is None else self.count

    def people_in(self, rows: Ints) -> int:
        return len(rows) if self.count is None else int(self.count[rows].sum())

    def tally(self, rows: Bools | None = None) -> Ints:
        """The people at each level, among these rows."""
        count = self.count if rows is None else rows * self.people_per_row
        return np.bincount(self.level, count, self.n_levels).astype(int)

    @property
    def dosing(self) -> tuple[DoseScale, Floats]:
        assert self.scale is not None and self.dose is not None
        return self.scale, self.dose

    @cached_property
    def exposure(self) -> Floats:
        """(rows, levels): a row's mean outcome is this mix of its means at the levels."""
        if self.scale is None or self.dose is None:
            return np.eye(self.n_levels)[self.level]
        return np.concatenate([self.scale.exposure(self.dose[rows]) for rows in blocks(len(self), 4096)])

    def at_own(self, by_level: Floats) -> Floats:
        """From (rows, levels), each row's value at the level or dose that it was given."""
        return np.einsum("nk,nk->n", by_level, self.exposure) if self.scale else at_level(by_level, self.level)

    def at_knots(self) -> Study:
        """A dose's effects are learnt at its knots, whichever doses they are reported at."""
        return replace(self, scale=self.scale.reporting(self.scale.knots)) if self.scale else self

    @property
    def ceiling(self) -> float | None:
        """If a mean outcome must lie from 0 to some limit, that limit."""
        return 1.0 if self.binary else self.horizon

    def with_outcome(self, y: Floats) -> Study:
        """Of the same levels, on a plain outcome."""
        return replace(self, y=y, binary=is_binary(y), uptake=None, horizon=None, event=None, survival=None)

    def complete(self) -> Study:
        """The rows that have an outcome."""
        return self if self.observed.all() else self.take(np.flatnonzero(self.observed))

    def blind_to(self, columns: Sequence[int]) -> Study:
        """With these covariates made constant."""
        x = self.x.copy()
        x[:, list(columns)] = 0
        return replace(self, x=x)

    def only(self, columns: Sequence[int]) -> Study:
        """With these covariates alone."""
        modifiers = tuple(columns.index(column) for column in self.modifiers)
        categories = tuple(self.categories[column] for column in columns)
        return replace(self, x=self.x[:, list(columns)], categories=categories, modifiers=modifiers)

    def take(self, rows: Ints) -> Study:
        arrays = ((each.name, getattr(self, each.name)) for each in fields(self))
        taken: dict[str, Any] = {name: values[rows] for name, values in arrays if isinstance(values, np.ndarray)}
        taken["weight"] = taken["weight"] / taken["weight"].mean()
        return replace(self, **taken, groupings=tuple(codes[rows] for codes in self.groupings))


def is_binary(y: Floats) -> bool:
    return bool(((y == 0) | (y == 1) | np.isnan(y)).all())
