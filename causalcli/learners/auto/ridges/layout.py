"""The regressors of a surface over directions: polynomials in them, each times a loading on the levels."""

from functools import cache
from itertools import combinations

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from causalcli.arrays import Floats, Ints
from causalcli.learners.auto.additive import EFFECT_BENDS
from causalcli.learners.auto.sample import Sample
from causalcli.predictors.expansion import Expansion, Link
from causalcli.predictors.ridges import Polynomials

DIRECTIONS = 3
"""For the baseline, and as many for the effects. Surfaces in more dimensions need more rows than tables have."""
DEGREE = 6
"""Of a curve along one direction, enough for a full wave. Products of two directions get two degrees less."""
SQUASH = 2.5
"""In standard deviations. Curves level off beyond it, where one row in eighty lies."""


class SurfaceLayout:
    """The levels' averages come first, then each loading's span of the features. The first loading is the baseline."""

    def __init__(self, sample: Sample, weight: Floats):
        shares = np.bincount(sample.level, weight, sample.n_levels) / weight.sum()
        shared, own = sample.contrasts(), sample.own_departures(EFFECT_BENDS)
        effects = np.vstack([shared, own])
        self.loadings = np.vstack([np.ones(sample.n_levels), effects - (effects @ shares)[:, None]])
        self.averages = np.vstack([self.loadings[: 1 + len(shared)], sample.own_departures()])
        self.basis, kind = _basis()
        size, kinds = len(kind) // 2, kind.max() + 1
        # With many levels, each one's own departure gets only the simplest features.
        counts = [size] * len(shared) + [int(np.clip(2 * size // max(len(own), 1), DIRECTIONS, size))] * len(own)
        self.spans = [slice(1, 1 + size), *(slice(1 + size, 1 + size + count) for count in counts)]
        # Each loading is a family for shrinkage, except that the own departures share one.
        groups = [2 + kind[span] + kinds * min(i, 1 + len(shared)) for i, span in enumerate(self.spans)]
        self.group = np.concatenate([1 * (np.arange(len(self.averages)) > len(shared)), *groups])
        self.family = np.r_[0, 1, 2 + np.arange(self.group.max() - 1) // kinds]

    def by_loading(self, weights: Floats) -> Floats:
        """From a weight for each regressor, to (features, loadings) without the averages."""
        table = np.zeros((self.basis.factors.shape[2], len(self.spans)))
        starts = np.cumsum([len(self.averages), *(span.stop - span.start for span in self.spans)])
        for loading, (span, own) in enumerate(zip(self.spans, np.split(weights, starts)[1:], strict=False)):
            table[span, loading] = own
        return table

    def model(self, weights: Floats, link: Link) -> Expansion:
        coefficients = self.by_loading(weights) @ self.loadings
        coefficients[0] = weights[: len(self.averages)] @ self.averages
        return Expansion(self.basis, coefficients, link)

    def features_and_slopes(self, along: Floats) -> tuple[Floats, tuple[Floats, Floats]]:
        """Each feature's values, and its slopes along the directions of its two factors."""
        basis, powers = self.basis, self.basis.powers(along)
        derivatives = (basis.coefficients * np.arange(DEGREE + 1, dtype=np.float32))[:, 1:]
        values, slopes = np.tensordot(basis.coefficients, powers, 1), np.tensordot(derivatives, powers[:-1], 1)
        slopes *= (1 - powers[2]) / SQUASH
        first, second = (values[*factor] for factor in basis.factors)
        return first * second, (slopes[*basis.factors[0]] * second, first * slopes[*basis.factors[1]])


@cache
def _basis() -> tuple[Polynomials, Ints]:
    """The constant, the baseline's features and the effects', simplest first; and each one's group for shrinkage."""
    nodes, masses = hermegauss(40)
    powers = np.vander(np.tanh(nodes / SQUASH), DEGREE + 1, increasing=True) * np.sqrt(masses / masses.sum())[:, None]
    # Uncorrelated along a normal direction, and the smaller the higher their degree.
    orthonormal = np.linalg.inv(np.linalg.cholesky(powers.T @ powers)) / np.arange(DEGREE + 1).clip(1)[:, None]
    degrees = range(1, DEGREE + 1)
    products = [(a, k, 0, k) for a in degrees for k in range(DIRECTIONS)]
    pairs = list(combinations(range(DIRECTIONS), 2))
    products += [(a, k, b, j) for a in degrees for b in range(1, DEGREE - 1 - a) for k, j in pairs]
    own = np.array(sorted(products, key=lambda product: product[0] + product[2]))
    # Along a direction, the line, the first bends and the rest are shrunk apart. So is each pair's interaction.
    keys = np.c_[own[:, [1, 3]], np.where(own[:, 2], 0, np.searchsorted([1, 3], own[:, 0]))]
    kind = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    table = np.vstack([np.zeros(4, int), own, own + np.array([0, DIRECTIONS] * 2)])
    return Polynomials(SQUASH, orthonormal.astype(np.float32), table.T.reshape(2, 2, -1).copy()), np.r_[0, kind, kind]
