"""Bayesian least squares that learns how far to shrink each group of coefficients.

Each group has a prior variance, which is unknown: nearly zero or anything up to large. Groups of one family share a
distribution of variances, learnt from the family. So a few strong groups among many irrelevant ones are left unshrunk,
many weak ones are pooled, and a family with no signal is switched off. Inference is by expectation propagation.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from causalcli.arrays import Floats, Ints

GRID = 14
"""Prior variances, about two to a power of ten."""
DRAWS = 24
"""From the posterior. They give a standard deviation to within 15%."""
STEPS = 6
"""Damped by a quarter, the priors then move by under a thousandth of their first step."""
FIRST_VARIANCE, UNSHRUNK = 0.01, 100.0
"""Beside the outcome's variance of 1: a modest coefficient's, and one so large that it shrinks nothing."""
ROUNDING = 1e-9
"""The relative error allowed for in a Gram matrix."""


@dataclass(frozen=True)
class Moments:
    """The sums that a least-squares fit needs. The target is the last row and column of the Gram matrix."""

    gram: Floats
    rows: float
    """The number of independent rows that they are worth."""

    def __add__(self, other: Moments) -> Moments:
        return Moments(self.gram + other.gram, self.rows + other.rows)

    def __sub__(self, other: Moments) -> Moments:
        return Moments(self.gram - other.gram, self.rows - other.rows)


@dataclass(frozen=True)
class Posterior:
    mean: Floats
    root: Floats
    """root.T @ root is the covariance."""
    variance: Floats
    """Of each coefficient's prior."""
    noise: float
    prior_uncertainty: Floats | float = 0.0
    """The variance of each coefficient's mean that comes of not knowing its prior variance."""

    def draws(self, seed: int) -> Floats:
        within, between = np.random.default_rng(seed).standard_normal((2, DRAWS, len(self.mean)))
        # A coefficient that moves takes those that it is correlated with along.
        pull = between * np.sqrt(self.prior_uncertainty) / np.einsum("ij,ij->j", self.root, self.root)
        return self.mean + (within + pull @ self.root.T) @ self.root


def solve(moments: Moments, variance: Floats, noise: float) -> Posterior:
    """The posterior under given prior variances and noise, and the noise that its residuals suggest."""
    gram, cross, total = moments.gram[:-1, :-1], moments.gram[-1, :-1], moments.gram[-1, -1]
    scale = np.sqrt(variance)
    precision = gram * np.outer(scale / noise, scale)
    np.fill_diagonal(precision, precision.diagonal() * (1 + ROUNDING) + 1)
    root = lapack.dtrtri(lapack.dpotrf(precision.T, lower=True, overwrite_a=True)[0], lower=True, overwrite_c=True)[0]
    spent = len(scale) - np.einsum("ij,ij->", root, root)
    root *= scale
    mean = root.T @ (root @ cross) / noise
    residual = total - 2 * mean @ cross + mean @ gram @ mean
    return Posterior(
        mean,
        root,
        variance,
        max(residual / max(moments.rows - spent, moments.rows / 4, 1e-3), ROUNDING * total / moments.rows, 1e-12),
    )


def shrink(
    moments: Moments, group: Ints, family: Ints, steps: int = STEPS, start: Posterior | None = None
) -> Posterior:
    """`group` numbers each coefficient's group, and `family` each group's family. Group 0 is left unshrunk."""
    if start is None:
        fit = solve(moments, np.where(group == 0, UNSHRUNK, FIRST_VARIANCE), moments.gram[-1, -1] / moments.rows + 1e-8)
    else:
        fit = solve(moments, start.variance, start.noise)
    information = moments.gram.diagonal()[:-1].max() + 1e-8
    prior_uncertainty: Floats = np.zeros(len(group))
    for _ in range(steps):
        grid = np.geomspace(min(float(0.3 * fit.noise / information), 0.01), 3, GRID)
        grid[0] /= 100
        variance, prior_uncertainty = _matched(fit, grid, group, family)
        fit = solve(moments, np.where(group == 0, UNSHRUNK, variance**0.75 * fit.variance**0.25), fit.noise)
    return replace(fit, prior_uncertainty=np.where(group == 0, 0, prior_uncertainty))


def _matched(fit: Posterior, grid: Floats, group: Ints, family: Ints) -> tuple[Floats, Floats]:
    """The normal priors that shrink as the mixture over `grid` does, and the uncertainty that they leave out."""
    spread = np.einsum("ij,ij->j", fit.root, fit.root)
    # What the data say of each coefficient, with its own prior divided out.
    precision, pull = np.maximum(1 / spread - 1 / fit.variance, 1e-9), fit.mean / spread
    spreads = grid / (1 + np.outer(precision, grid))
    evidence = np.zeros((len(family), GRID))
    np.add.at(evidence, group, (np.log(spreads / grid) + pull[:, None] ** 2 * spreads) / 2)
    chance = _variance_chances(np.exp(evidence - evidence.max(axis=1, keepdims=True)), family)[group]
    mean = (chance * spreads).sum(axis=1)
    prior_uncertainty = (chance * (spreads - mean[:, None]) ** 2).sum(axis=1) * pull**2
    return mean / (chance * spreads / grid).sum(axis=1), prior_uncertainty


def _variance_chances(likelihood: Floats, family: Ints) -> Floats:
    members = np.eye(family.max() + 1)[family].T
    # A family starts with two made-up groups: an irrelevant one, and one spread over all the other variances.
    counts = np.r_[1, np.full(GRID - 1, 1 / (GRID - 1))]
    chance = np.zeros_like(likelihood)
    for _ in range(20):
        # A group's prior comes from the others of its family, lest it confirm itself.
        chance = likelihood * ((members @ chance)[family] - chance + counts)
        chance /= chance.sum(axis=1, keepdims=True)
    return chance
