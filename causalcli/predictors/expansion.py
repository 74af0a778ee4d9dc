"""Models that weigh a set of basis functions for each level, then pass the sum through a link."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, blocks
from causalcli.predictors.matrix import DesignMatrix
from causalcli.predictors.predictor import Predictor
from causalcli.serialize import stored

BLOCK_ROWS = 384
"""Small enough that a block's features stay in the processor's cache."""


class Basis(Protocol):
    def features(self, x: Floats) -> Floats:
        """A row per feature and a column per row of x."""


@stored("ramps")
@dataclass(frozen=True)
class HingeBasis:
    """Products of hinges clip((x - knot) * slope, low, high). Lines, steps and constants are hinges too."""

    column: Ints
    shape: Floats
    """Knot, slope, low and high, for each hinge."""
    products: Ints
    """For each feature, the hinges that it multiplies."""
    members: Bools
    """The last hinges are sets of categories instead: a row each, with a column per code."""

    def features(self, x: Floats) -> Floats:
        knot, slope, low, high = self.shape.T[:, :, None]
        hinges = np.ascontiguousarray(x.T, np.float32)[self.column]
        hinges -= knot
        hinges *= slope
        np.minimum(np.maximum(hinges, low, out=hinges), high, out=hinges)
        for hinge, members in zip(hinges[::-1], self.members[::-1], strict=False):
            hinge[:] = members[hinge.astype(np.intp)]
        features = hinges[self.products[:, 0]]
        for factor in self.products.T[1:]:
            features *= hinges[factor]
        return features


@stored("kernels")
@dataclass(frozen=True)
class Kernels:
    """Matern 5/2 kernels around made-up points, in sets with their own length scales. Format 1 files hold them."""

    columns: Ints
    reach: float
    """Covariates are clipped here, so that an outlier is treated like the edge of the data."""
    inverse_scales: tuple[Floats, ...]
    centres: tuple[Floats, ...]

    def features(self, x: Floats) -> Floats:
        x = x[:, self.columns].clip(-self.reach, self.reach)
        sets = zip(self.centres, self.inverse_scales, strict=True)
        return np.vstack([matern(distances(centres * scale, x * scale)) for centres, scale in sets])


def distances(a: Floats, b: Floats) -> Floats:
    squared = (-2 * a) @ b.T
    squared += (a * a).sum(axis=1)[:, None]
    squared += (b * b).sum(axis=1)
    return np.sqrt(np.abs(squared, out=squared), out=squared)


def matern(distance: Floats) -> Floats:
    value = distance / 3
    value += 1
    value *= distance
    value += 1
    value /= np.exp(distance.clip(max=60))
    return value


@stored("link")
@dataclass(frozen=True)
class Link:
    """mean = a + b * score + c * bend(score), where the bend is the exponential or the logistic function."""

    coefficients: Floats
    """a, b and c, for each level."""
    odds_against: float | None = None
    """Makes the bend logistic, with these odds at a score of zero."""
    ceiling: float = 30.0
    """The score past which the bend stops growing."""

    @property
    def is_identity(self) -> bool:
        return not self.coefficients[2].any()

    def bend(self, score: Floats) -> Floats:
        grown = np.exp(np.minimum(score, self.ceiling))
        return grown / (self.odds_against + grown) if self.odds_against else grown

    def means(self, scores: Floats) -> Floats:
        a, b, c = self.coefficients
        return a + b * scores if self.is_identity else a + b * scores + c * self.bend(scores)

    def score_at(self, mean: Floats) -> Floats:
        """The inverse of `means`, for an identity, log or logistic link that all levels share."""
        a, b, c = self.coefficients[:, 0]
        if self.is_identity:
            return (mean - a) / b
        # A mean on the edge of its range, or past it, is taken as just inside.
        bend = ((mean - a) / c).clip(1e-4, 1 - 1e-4 if self.odds_against else np.inf)
        return np.log(bend * self.odds_against / (1 - bend) if self.odds_against else bend)

    def tangent(self, score: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
        """Each row's mean and its slope, given the coefficients of its own level or dose."""
        a, b, c = coefficients
        bend = self.bend(score)
        return a + b * score + c * bend, b + c * (bend * (1 - bend) if self.odds_against else bend)


@stored("expansion")
@dataclass(frozen=True)
class Expansion:
    """Predicts the mean outcome at every level, from a matrix without missing values."""

    basis: Basis
    coefficients: Floats
    """(features, levels)"""
    link: Link

    def scores(self, x: Floats) -> Floats:
        scores = np.empty((len(x), self.coefficients.shape[1]))
        for rows in blocks(len(x), BLOCK_ROWS):
            # BLAS adds in an order that depends on the shape. Equal blocks keep a row's value free of its batch.
            count = rows.stop - rows.start
            block = x[rows] if count == BLOCK_ROWS else np.pad(x[rows], ((0, BLOCK_ROWS - count), (0, 0)))
            scores[rows] = (self.basis.features(block).astype(float, copy=False).T @ self.coefficients)[:count]
        return scores

    def predict(self, x: Floats) -> Floats:
        return self.link.means(self.scores(x))


@stored("anchored")
@dataclass(frozen=True)
class Anchored:
    """An expansion, or several side by side, moved along its link until its expected outcome is another model's."""

    inputs: Predictor
    expansion: Expansion
    anchor: Predictor
    propensity: Predictor

    def predict(self, x: Floats) -> Floats:
        link, chances = self.expansion.link, self.propensity.predict(x)
        scores = self.expansion.scores(self.inputs.predict(x))
        own = (link.means(scores).reshape(len(x), -1, chances.shape[1]) * chances[:, None]).sum(axis=2)
        due = (self.anchor.predict(x) * chances).sum(axis=1, keepdims=True)
        return link.means(scores + np.repeat(link.score_at(due) - link.score_at(own), chances.shape[1], axis=1))


@stored("ranked")
@dataclass(frozen=True)
class Ranked:
    """A design, followed by the normal scores of some columns. A missing value scores zero."""

    design: DesignMatrix
    columns: Ints
    curves: list[Floats]
    """For each of the columns, some quantiles and their scores."""

    def predict(self, x: Floats) -> Floats:
        scores = [np.interp(x[:, column], *curve) for column, curve in zip(self.columns, self.curves, strict=True)]
        return np.column_stack([self.design.predict(x), *map(np.nan_to_num, scores)])
