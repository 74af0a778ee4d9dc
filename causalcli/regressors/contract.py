"""What a base learner is given, and what it must provide."""

import math
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from causalcli.arrays import Floats, Ints, at_level
from causalcli.options import Param
from causalcli.predictors.combine import at_settings
from causalcli.predictors.predictor import Predictor
from causalcli.study.data import Study
from causalcli.study.doses.scale import DoseScale

Params = Mapping[str, Param]


class Memo:
    """Values built once, by whichever thread asks first. It pickles empty."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()

    def get[Value](self, key: Hashable, build: Callable[[], Value]) -> Value:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = build()
            return self._values[key]


@dataclass(frozen=True)
class LevelInput:
    codes: Ints
    count: int
    doses: tuple[float, ...] | None
    dose: Floats | None = None
    scale: DoseScale | None = None

    @classmethod
    def of(cls, study: Study) -> LevelInput:
        return cls(study.level, study.n_levels, study.doses, study.dose, study.scale)

    def at_own(self, by_level: Floats, rows: Ints) -> Floats:
        if self.scale and self.dose is not None:
            return (by_level * self.scale.exposure(self.dose[rows])).sum(axis=1)
        return at_level(by_level, self.codes[rows])

    def tree_columns(self) -> tuple[Floats, Floats]:
        """For each level and for each row: an indicator each and, for numeric levels, the rank; or the dose."""
        if self.scale and self.dose is not None:
            knots, own = (
                np.column_stack([self.scale.warp(each), self.scale.in_heap(each)])
                for each in (self.scale.knots, self.dose)
            )
            return knots.astype(np.float32), own.astype(np.float32)
        columns = np.eye(self.count)[:, 1:] if self.count == 2 else np.eye(self.count)
        if self.doses and self.count > 2:
            columns = np.column_stack([np.argsort(np.argsort(self.doses)), columns])
        return columns.astype(np.float32), columns.astype(np.float32)[self.codes]

    def linear_columns(self) -> tuple[Floats, Floats]:
        """The same for a linear model: a constant, then an indicator for each other level or a dose's shapes."""
        if self.scale and self.dose is not None:
            columns = np.column_stack([np.ones(self.count), self.scale.shapes(bends=3).T])
            return columns, self.scale.exposure(self.dose) @ columns
        columns = np.column_stack([np.ones(self.count), np.eye(self.count)[:, 1:]])
        return columns, columns[self.codes]


@dataclass(frozen=True)
class TrainingSet:
    x: Floats
    categories: tuple[int, ...]
    y: Floats
    weight: Floats
    memo: Memo
    """Shared by the samples that have the same x, so that it is binned once."""
    kind: Literal["outcome", "binary", "effect", "propensity"] = "outcome"
    """An effect's target is mostly noise, so it gets firmer defaults. A propensity's is the level's code."""
    levels: LevelInput | None = None
    """If given, the level is an input too, and the model has an output per level."""


class Split(NamedTuple):
    """Sorted row numbers. A split with no held rows is the fit on all of them."""

    train: Ints
    held: Ints

    @staticmethod
    def whole(rows: int) -> Split:
        return Split(np.arange(rows), np.arange(0))


Fitter = Callable[[TrainingSet, Sequence[Split], Params, int], list[Predictor]]


@dataclass(frozen=True)
class Range:
    """The values that a --param admits."""

    low: float
    high: float = math.inf
    whole: bool = False

    def admits(self, value: Param) -> bool:
        kinds = (int,) if self.whole else (int, float)
        return isinstance(value, kinds) and not isinstance(value, bool) and self.low <= value <= self.high

    def describe(self) -> str:
        bound = f"to {self.high:g}" if self.high < math.inf else "up"
        return f"a {'whole ' * self.whole}number from {self.low:g} {bound}"


COUNT, SHARE, AMOUNT = Range(1, whole=True), Range(0.001, 1), Range(0)


@dataclass(frozen=True)
class Base:
    fit: Fitter
    settings: Mapping[str, Range]
    grid: Mapping[str, Sequence[Param]]
    """--tune draws each setting evenly from its values."""
    stops_early: bool = False


def standardised(sample: TrainingSet) -> tuple[TrainingSet, float, float]:
    """Weights of mean 1 and a standard target, with its centre and scale: boosters learn nothing at extreme sizes."""
    weight = sample.weight / sample.weight.mean()
    if sample.kind in ("binary", "propensity"):
        return replace(sample, weight=weight), 0.0, 1.0
    centre = float(np.average(sample.y, weights=weight))
    scale = float(np.sqrt(np.average((sample.y - centre) ** 2, weights=weight))) or 1.0
    return replace(sample, y=(sample.y - centre) / scale, weight=weight), centre, scale


def level_as_columns(fit: Fitter) -> Fitter:
    """Let a tree learner take the level as an input."""

    def fit_with_levels(sample: TrainingSet, splits: Sequence[Split], params: Params, seed: int) -> list[Predictor]:
        if sample.levels is None:
            return fit(sample, splits, params, seed)
        settings, own = sample.levels.tree_columns()
        wider = replace(
            sample,
            x=np.hstack([sample.x, own]),
            categories=sample.categories + (0,) * settings.shape[1],
            memo=Memo(),
        )
        return [at_settings(model, sample.x.shape[1], settings) for model in fit(wider, splits, params, seed)]

    return fit_with_levels
