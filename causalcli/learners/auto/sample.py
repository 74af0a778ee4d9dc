"""What every candidate is given, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalcli.arrays import Floats, Ints, at_level, sample_rows
from causalcli.predictors.expansion import Expansion, Link
from causalcli.predictors.predictor import Predictor, cross_predict
from causalcli.study.doses.scale import DoseScale

GLANCE_ROWS, TUNING_ROWS, FITTING_ROWS = 5000, 20_000, 200_000
"""Enough to see the columns' spread; to settle a choice; and to leave a model of fixed size with more bias than
variance. Larger tables are sampled for these."""
MAX_COLUMNS = 24
"""The most that get a costly treatment, such as a curve of their own. The cost grows with their square."""
BLOCK_ROWS = 1024
"""A block's features stay in the processor's cache."""
MAX_STEP = 1.5
"""How far a link's tangent is trusted."""
REACH = 4.0
"""In standard deviations. Smooth surfaces treat a covariate beyond this like the edge of the data."""


@dataclass(frozen=True)
class Sample:
    x: Floats
    """float32, without missing values."""
    source: Ints
    """A number for each column of x, which the indicators of one covariate share."""
    level: Ints
    n_levels: int
    doses: tuple[float, ...] | None
    y: Floats
    """Standardised."""
    weight: Floats
    """Sampling weight times the precision of the row's noise; averages 1."""
    folds: Ints
    n_folds: int
    seed: int
    design_effect: float = 1.0
    """How many rows are worth one independent row, given clusters and sampling weights."""
    noise: float = 0.0
    """Its weighted variance, once a pilot has measured it."""
    heavy_tails: bool = False
    """Whether much of the noise comes from outliers."""
    spike_spacing: int = 0
    """If a few rows carry the noise, as with rare events and large purchases, then one in this many does."""
    oversampled: bool = False
    """Whether the sampling favours rare outcomes, as a case-control study does."""
    slope: Floats | None = None
    """Of the log or logistic link, at the means for which `weight` was worked out."""
    categories: tuple[int, ...] = ()
    """If given, for each of the first columns of x, the number of category codes that it holds; 0 for a number."""
    scale: DoseScale | None = None
    exposure: Floats | None = None
    """With a dose, (rows, levels): each row's mix of the knots."""
    curves: Floats | None = None
    """With a dose, the shapes that a first fit found its effects to have."""
    mirrored: bool = False
    inputs: Predictor | None = None
    """It makes x from a study's covariates."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints) -> Sample:
        names = ("x", "level", "y", "weight", "folds", "slope", "exposure")
        return replace(
            self, **{name: values.take(rows, axis=0) for name in names if (values := getattr(self, name)) is not None}
        )

    def thinned(self, limit: int) -> Sample:
        """About `limit` rows. A rare level loses fewer or none, which biases no level's mean."""
        if len(self) <= limit:
            return self
        counts = np.bincount(self.level)
        kept = np.maximum(counts * limit // len(self), limit // (4 * self.n_levels))
        by_level = (np.flatnonzero(self.level == level) for level in range(len(counts)))
        rows = [
            own[sample_rows(len(own), count, self.seed)] for own, count in zip(by_level, kept.tolist(), strict=True)
        ]
        return self.take(np.sort(np.concatenate(rows)))

    def without(self, fold: int) -> Sample:
        """The other folds' rows, to be fitted as a whole."""
        return replace(self.take(np.flatnonzero(self.folds != fold)), n_folds=0)

    def with_columns_of(self, other: Sample) -> Sample:
        return replace(self, x=other.x, categories=other.categories, inputs=other.inputs)

    def observed(self, by_level: Floats) -> Floats:
        return (
            at_level(by_level, self.level) if self.exposure is None else np.einsum("nk,nk->n", by_level, self.exposure)
        )

    def loaded(self, loadings: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """From (loadings, levels), each one's value for each row."""
        return loadings.take(self.level[rows], axis=1) if self.exposure is None else loadings @ self.exposure[rows].T

    def loss(self, means: Floats) -> float:
        return float(np.mean(self.weight * (self.y - self.observed(means)) ** 2))

    def share_due(self, fitted: Floats, beside: Floats) -> tuple[float, float]:
        """The best weight of one held-out fit in a blend with another, and its standard error."""
        step = self.weight * (fitted - beside)
        size = step @ (fitted - beside) + 1e-300
        share = step @ (self.y - beside) / size
        return float(share), float(np.linalg.norm(step * (self.y - beside - share * (fitted - beside))) / size)

    def out_of_fold(self, fold_models: Sequence[Predictor]) -> Floats:
        """The mean outcome at every level, from the model that did not see the row."""
        return cross_predict(fold_models, self.x, self.folds, np.empty((len(self), self.n_levels), np.float32))

    def linearised(self, link: Link, score: Floats) -> tuple[Floats, Floats]:
        """The target and weights of the least-squares problem that is one Gauss-Newton step from `score`."""
        mean, slope = link.tangent(score, self.loaded(link.coefficients))
        slope = np.where(np.abs(slope) < 1e-6, 1e-6, slope)
        # Under a pure log or logistic link the variance follows the mean, or rare events would be chased.
        assumed = slope if self.slope is None or link.coefficients[1].any() else self.slope
        return score + (self.y - mean) / slope, self.weight * slope * assumed

    def contrasts(self) -> Floats:
        """Ways in which levels may share an effect: all treated levels alike, and in proportion to the dose."""
        if self.scale:
            return self.scale.lines if self.curves is None else np.vstack([self.curves, self.scale.lines])
        if self.mirrored:
            return np.array([[-1.0, 1.0]])
        shared = [np.sign(np.arange(self.n_levels, dtype=float))]
        if self.doses is not None and self.n_levels > 2:
            dose = np.array(self.doses) - self.doses[0]
            shared.append(dose / np.abs(dose).max())
        return np.array(shared)

    def departures(self, most: int | None = None) -> Floats:
        """Ways in which effects may depart from those: each level on its own, or a dose's first few bends."""
        if self.scale:
            return self.scale.bends if most is None else self.scale.shapes(most)[len(self.scale.lines) :]
        return np.eye(self.n_levels)[: 0 if self.mirrored else None]

    def own_departures(self, most: int | None = None) -> Floats:
        """The control needs none, and of two levels neither does the other."""
        return self.departures(most)[slice(None) if self.scale else slice(1, None if self.n_levels > 2 else 1)]


@dataclass(frozen=True)
class CandidateFit[Model: Predictor]:
    name: str
    model: Model
    fold_models: Sequence[Model]
    """Each fitted without its fold."""
    draws: Predictor
    """Models drawn from the posterior, side by side."""
    rivals: Predictor | None = None
    """If it chose its terms or directions: the posterior mean under each choice that was made, side by side."""
    handicap: float = 0.0
    """The log likelihood by which it must beat the other candidates to draw level."""
    tree_like: bool = False
    """Whether it found so many nested rules that deep trees may do better."""


def float_for(information: float) -> type[np.floating[Any]]:
    """Single precision is twice as fast, and will do while rounding a sum of precisions loses less than 1."""
    return np.float32 if information * float(np.finfo(np.float32).eps) < 1 else np.float64


def rounding_of(kind: type[np.floating[Any]]) -> float:
    """The relative error of a block's sum of products. That much on a Gram matrix's diagonal keeps it positive."""
    return float(np.finfo(kind).eps * np.sqrt(BLOCK_ROWS))


def stacked_draws(models: Sequence[Expansion]) -> Expansion:
    """Models that share a basis, as one with all their outputs."""
    link = replace(models[0].link, coefficients=np.hstack([model.link.coefficients for model in models]))
    return Expansion(models[0].basis, np.hstack([model.coefficients for model in models]), link)


def identity_link(n_levels: int) -> Link:
    return Link(np.tile([[0.0], [1.0], [0.0]], n_levels))


def toward(score: Floats, fitted: Floats) -> Floats:
    """The next point to linearise at."""
    return score + (fitted - score).clip(-MAX_STEP, MAX_STEP)
