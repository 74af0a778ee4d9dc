"""Predictors made of other predictors. Build them with the functions here, which merge what can share one pass."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from causalcli.arrays import Floats, Ints, blocks
from causalcli.predictors.predictor import Mergeable, Predictor
from causalcli.predictors.rules import RuleSum
from causalcli.serialize import stored

Summand = tuple[Predictor, Floats]

CHAINED_ROWS = 12_288
"""Passed on at a time, because the first model's outputs may be far wider than the covariates."""


@stored("constant")
@dataclass(frozen=True)
class Constant:
    values: Floats

    family = "constant"

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.values, (len(x), 1))

    def transformed(self, matrix: Floats) -> Constant:
        return Constant(self.values @ matrix)

    @staticmethod
    def total(parts: Sequence[Constant]) -> Constant:
        return Constant(np.sum([part.values for part in parts], axis=0))


@stored("mix")
@dataclass(frozen=True)
class Mix:
    """The sum of each part's outputs times its matrix."""

    terms: list[Summand]

    def predict(self, x: Floats) -> Floats:
        # einsum adds in a fixed order, where BLAS lets the batch size move the last digit.
        products = (np.einsum("ni,io->no", part.predict(x), matrix) for part, matrix in self.terms)
        return sum(products, next(products))


@stored("linked")
@dataclass(frozen=True)
class Linked:
    """Scores turned into probabilities."""

    scores: Predictor
    link: Literal["logistic", "softmax"]

    def predict(self, x: Floats) -> Floats:
        scores = self.scores.predict(x)
        if self.link == "logistic":
            return logistic(scores)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@stored("at-settings")
@dataclass(frozen=True)
class AtSettings:
    """A model of the covariates and some more columns, with an output for each setting of those."""

    model: Predictor
    settings: Floats

    def predict(self, x: Floats) -> Floats:
        return np.hstack([self.model.predict(np.hstack([x, np.tile(row, (len(x), 1))])) for row in self.settings])


@stored("on-columns")
@dataclass(frozen=True)
class OnColumns:
    """A model of some of the covariates."""

    model: Predictor
    columns: Ints

    def predict(self, x: Floats) -> Floats:
        return self.model.predict(x[:, self.columns])


@stored("chained")
@dataclass(frozen=True)
class Chained:
    """One model's outputs are the next one's covariates."""

    first: Predictor
    second: Predictor

    def predict(self, x: Floats) -> Floats:
        parts = blocks(max(len(x), 1), CHAINED_ROWS)
        return np.vstack([self.second.predict(self.first.predict(x[rows])) for rows in parts])


@stored("clipped")
@dataclass(frozen=True)
class Clipped:
    """A model's outputs, kept within a range."""

    inner: Predictor
    low: float
    high: float

    def predict(self, x: Floats) -> Floats:
        return self.inner.predict(x).clip(self.low, self.high)


@dataclass(frozen=True)
class Joined:
    """All the outputs of one model, then those of the next. It holds posterior draws, which are never stored."""

    parts: list[Predictor]

    def predict(self, x: Floats) -> Floats:
        return np.hstack([part.predict(x) for part in self.parts])


@stored("widened")
@dataclass(frozen=True)
class Widened:
    """The covariates, then a model's outputs."""

    extra: Predictor

    def predict(self, x: Floats) -> Floats:
        return np.hstack([x, self.extra.predict(x)], dtype=np.float32)


@stored("excess")
@dataclass(frozen=True)
class Excess:
    """How far each column lies outside its range."""

    low: Floats
    high: Floats

    def predict(self, x: Floats) -> Floats:
        return x - x.clip(self.low, self.high)


@stored("quadrature")
@dataclass(frozen=True)
class Quadrature:
    """Two independent errors together."""

    first: Predictor
    second: Predictor

    def predict(self, x: Floats) -> Floats:
        return np.hypot(self.first.predict(x), self.second.predict(x))


@stored("scaled")
@dataclass(frozen=True)
class Scaled:
    """A model's outputs, times another's single output, which cannot be negative."""

    inner: Predictor
    factor: Predictor

    def predict(self, x: Floats) -> Floats:
        return self.inner.predict(x) * self.factor.predict(x).clip(0)


@stored("crossfade")
@dataclass(frozen=True)
class Crossfade:
    """Two estimates of each effect, weighted by the odds of its level against the control."""

    from_control: Predictor
    from_treated: Predictor
    propensity: Predictor

    def predict(self, x: Floats) -> Floats:
        propensity = self.propensity.predict(x) + 1e-12
        treated = propensity[:, 1:] / (propensity[:, 1:] + propensity[:, :1])
        return treated * self.from_control.predict(x) + (1 - treated) * self.from_treated.predict(x)


def logistic(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(scores / 2)


def mix(terms: Iterable[Summand]) -> Predictor:
    """The sum of `part.predict(x) @ matrix`, without the parts that add nothing."""
    flat: list[Summand] = []
    for part, matrix in terms:
        flat += [(inner, first @ matrix) for inner, first in part.terms] if isinstance(part, Mix) else [(part, matrix)]
    outputs = flat[0][1].shape[1]
    flat = [(part, matrix) for part, matrix in flat if matrix.any()]
    families = defaultdict(list)
    for part, matrix in flat:
        if isinstance(part, Mergeable):
            families[part.family].append(part.transformed(matrix))
    merged = [parts[0].total(parts) for parts in families.values()]
    others = [(part, matrix) for part, matrix in flat if not isinstance(part, Mergeable)]
    if others or len(merged) > 1:
        return Mix([*others, *((part, np.eye(outputs)) for part in merged)])
    return merged[0] if merged else Constant(np.zeros(outputs))


def weighted_sum(parts: Sequence[Predictor], weights: Iterable[float], outputs: int) -> Predictor:
    return mix((part, weight * np.eye(outputs)) for part, weight in zip(parts, weights, strict=True))


def mean_of(parts: Sequence[Predictor], outputs: int) -> Predictor:
    """The mean of like models; of their scores, where those are turned into probabilities."""
    linked = [part for part in parts if isinstance(part, Linked)]
    if len(linked) == len(parts):
        return Linked(mean_of([part.scores for part in linked], outputs), linked[0].link)
    return weighted_sum(parts, [1 / len(parts)] * len(parts), outputs)


def side_by_side(parts: Sequence[Predictor]) -> Predictor:
    """One output from each part."""
    return mix(zip(parts, np.eye(len(parts))[:, None], strict=True))


def on_columns(model: Predictor, columns: Sequence[int]) -> Predictor:
    return OnColumns(model, np.array(columns))


def at_settings(model: Predictor, first: int, settings: Floats) -> Predictor:
    """Fix a one-output model's columns from `first` on at each row of `settings`."""
    if isinstance(model, Linked):
        return Linked(at_settings(model.scores, first, settings), model.link)
    return model.at_settings(first, settings) if isinstance(model, RuleSum) else AtSettings(model, settings)
