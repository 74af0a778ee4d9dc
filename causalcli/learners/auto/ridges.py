"""Projection pursuit: the baseline and the effects are each a smooth surface over a few learnt directions.

Surfaces and directions are fitted in turn, by variational Bayes. Doubt about a direction counts against every curve
along it, so one that fits only noise fades away.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from causalcli.arrays import Floats, Ints
from causalcli.learners.auto.additive import EFFECT_BENDS, by_relevance
from causalcli.learners.auto.plan import Plan, by_fold
from causalcli.learners.auto.sample import MAX_COLUMNS, REACH, TUNING_ROWS, CandidateFit, Sample
from causalcli.learners.auto.shrinkage import DRAWS, Moments, Posterior, shrink, solve
from causalcli.predictors.combine import Joined, mean_of
from causalcli.predictors.expansion import Chained, Expansion, Link
from causalcli.predictors.predictor import Predictor
from causalcli.predictors.ridges import Polynomials, Projection

DIRECTIONS = 3
"""For the baseline, and as many for the effects. Surfaces in more dimensions need more rows than tables have."""
DEGREE = 6
"""Of a curve along one direction, enough for a full wave. Products of two directions get two degrees less."""
STEPS = 9
"""The first third ignore the doubt, or a poor start would be taken for noise."""


@dataclass(frozen=True)
class Ridges:
    model: Predictor
    draws: list[Predictor]
    projection: Projection
    """Onto the directions that are more signal than noise."""


def ridges(sample: Sample, pilot: Expansion, draws: int = 0) -> Ridges:
    """`pilot` gives the link, and the point at which to linearise it."""
    projection = projection_of(sample)
    target, weight = sample.linearised(pilot.link, sample.observed(pilot.scores(sample.x)))
    pursuit = _Pursuit(sample, projection.centred(sample.x).T.copy(), target.astype(np.float32), weight)
    for step in range(STEPS):
        pursuit.turn(doubting=step >= STEPS // 3 - 1)
        pursuit.fit_surfaces(3 if step == STEPS - 1 else 1)

    def model(directions: Floats, weights: Floats) -> Predictor:
        return Chained(replace(projection, directions=directions), pursuit.expansion(weights, pilot.link))

    drawn = zip(pursuit.drawn_directions(draws), pursuit.surfaces.draws(sample.seed), strict=False)
    known = replace(projection, directions=pursuit.directions[pursuit.doubt < 0.5])
    return Ridges(model(pursuit.directions, pursuit.surfaces.mean), [model(*each) for each in drawn], known)


def projection_of(sample: Sample) -> Projection:
    """It has no directions yet."""
    columns = by_relevance(sample)[: 2 * MAX_COLUMNS]
    return Projection(columns, REACH, sample.x[:, columns].clip(-REACH, REACH).mean(axis=0), np.zeros(0))


def bagged(sample: Sample, pilots: Sequence[Expansion]) -> Plan[tuple[CandidateFit[Predictor], list[Projection]]]:
    """The mean of a fit without each fold, and each one's directions."""

    def finish(fits: list[Ridges]) -> tuple[CandidateFit[Predictor], list[Projection]]:
        models, draws = [fit.model for fit in fits], Joined([draw for fit in fits for draw in fit.draws])
        return CandidateFit("ridges", mean_of(models, sample.n_levels), models, draws), [fit.projection for fit in fits]

    def run(fold: int) -> Ridges:
        return ridges(sample.without(fold).thinned(TUNING_ROWS), pilots[fold], max(DRAWS // sample.n_folds, 1))

    return by_fold(run, range(sample.n_folds), finish)


class _Pursuit:
    """A regressor is a feature times a loading on the levels. The first feature is the constant."""

    def __init__(self, sample: Sample, x: Floats, target: Floats, weight: Floats):
        self.sample, self.x, self.target, self.root = sample, x, target, np.sqrt(weight).astype(np.float32)
        self.covariance = x @ x.T / len(sample)
        shares = np.bincount(sample.level, weight, sample.n_levels) / weight.sum()
        shared, own = sample.contrasts(), sample.own_departures(EFFECT_BENDS)
        effects = np.vstack([shared, own])
        self.loadings = np.vstack([np.ones(sample.n_levels), effects - (effects @ shares)[:, None]])
        self.loaded = sample.loaded(self.loadings).astype(np.float32) * self.root
        self.basis, kind = _basis()
        # With many levels, each one's own departure gets only the simplest features.
        size = len(kind) // 2
        counts = [size] * (1 + len(shared)) + [int(np.clip(2 * size // max(len(own), 1), DIRECTIONS, size))] * len(own)
        self.spans = [slice(1 + size * (i > 0), 1 + size * (i > 0) + count) for i, count in enumerate(counts)]
        self.averages = np.vstack([self.loadings[: 1 + len(shared)], sample.own_departures()])
        self.means = sample.loaded(self.averages).astype(np.float32) * self.root
        groups = [1 * (np.arange(len(self.averages)) > len(shared))]
        groups += [2 + kind[span] + (kind.max() + 1) * min(i, 1 + len(shared)) for i, span in enumerate(self.spans)]
        self.group = np.concatenate(groups)
        self.family = np.r_[0, 1, 2 + np.arange(self.group.max() - 1) // (kind.max() + 1)]
        self.directions, self.doubt = self._first_directions(), np.zeros(2 * DIRECTIONS)
        self.spread = np.full(2 * DIRECTIONS, 1 / len(x))
        self.fit_surfaces(1, warm=False)

    def fit_surfaces(self, steps: int, warm: bool = True) -> None:
        basis, along = self.basis, (self.directions.astype(np.float32) @ self.x).T
        powers = basis.powers(along)
        derivatives = (basis.coefficients * np.arange(DEGREE + 1, dtype=np.float32))[:, 1:]
        values, slopes = np.tensordot(basis.coefficients, powers, 1), np.tensordot(derivatives, powers[:-1], 1)
        slopes *= (1 - powers[2]) / basis.squash
        first, second = (values[*factor] for factor in basis.factors)
        features = first * second
        self.slopes = slopes[*basis.factors[0]] * second, first * slopes[*basis.factors[1]]
        each = list(zip(self.spans, self.loaded, strict=True))
        regressors = np.vstack([self.means, *(features[span] * loaded for span, loaded in each)])
        moments = self._moments(regressors, self.target * self.root)
        if self.doubt.any():
            steepness = np.array([slope**2 @ self.loaded.T**2 for slope in self.slopes])
            blur = (self.doubt[basis.factors[:, 1], None] * steepness).sum(axis=0)
            diagonal = np.arange(len(self.means), len(regressors))
            moments.gram[diagonal, diagonal] += np.concatenate([blur[span, i] for i, span in enumerate(self.spans)])
        self.surfaces: Posterior = shrink(moments, self.group, self.family, steps, self.surfaces if warm else None)
        self.residual = self.target * self.root - self.surfaces.mean.astype(np.float32) @ regressors

    def turn(self, doubting: bool) -> None:
        """A Gauss-Newton step for all the directions. Each is then scaled to a variance of 1, doubt included."""
        weights = self._by_loading(self.surfaces.mean).astype(np.float32)
        gradient = np.zeros((2 * DIRECTIONS, len(self.sample)), np.float32)
        for (_, column), slope in zip(self.basis.factors, self.slopes, strict=True):
            owned = weights.T[:, None] * (column == np.arange(2 * DIRECTIONS)[:, None])
            gradient += np.einsum("ldn,ln->dn", owned @ slope, self.loaded)
        jacobian = (gradient[:, None] * self.x).reshape(-1, len(self.sample))
        moments = self._moments(jacobian, self.residual + self.directions.ravel().astype(np.float32) @ jacobian)
        found = solve(moments, np.repeat(self.spread, len(self.x)), self.surfaces.noise)
        mean, root = found.mean.reshape(self.directions.shape), found.root.reshape(-1, *self.directions.shape)
        doubt = ((root @ self.covariance) * root).sum(axis=(0, 2)) * doubting
        size = np.sqrt(self._variances(mean) + doubt + 1e-12)
        self.directions, self.doubt, self.wobble = mean / size[:, None], doubt / size**2, root / size[:, None]
        if doubting:
            self.spread = (self.directions**2 + (self.wobble**2).sum(axis=0)).mean(axis=1)

    def drawn_directions(self, count: int) -> Floats:
        noise = np.random.default_rng(self.sample.seed + 1).standard_normal((count, len(self.wobble)))
        return self.directions + np.tensordot(noise, self.wobble, 1)

    def expansion(self, weights: Floats, link: Link) -> Expansion:
        coefficients = self._by_loading(weights) @ self.loadings
        coefficients[0] = weights[: len(self.averages)] @ self.averages
        return Expansion(self.basis, coefficients, link)

    def _by_loading(self, weights: Floats) -> Floats:
        table, start = np.zeros((self.basis.factors.shape[2], len(self.spans))), len(self.averages)
        for loading, span in enumerate(self.spans):
            table[span, loading] = weights[start : (start := start + span.stop - span.start)]
        return table

    def _first_directions(self) -> Floats:
        """Those along which the surfaces slope or bend the most, by the residuals' second moments (Li 1992)."""
        lines = np.vstack([self.means, *(self.x * loaded for loaded in self.loaded[: 1 + DIRECTIONS])])
        count = (len(lines) - len(self.means)) // len(self.x)
        group = np.r_[np.zeros(len(self.means), int), np.repeat(1 + np.arange(count), len(self.x))]
        fit = shrink(self._moments(lines, self.target * self.root), group, np.arange(count + 1), 2)
        residual = self.target * self.root - fit.mean.astype(np.float32) @ lines
        sizes, axes = np.linalg.eigh(self.covariance)
        whiten = axes / np.sqrt(sizes + 0.1)
        moves = []
        for loaded, slope in zip(self.loaded, fit.mean[len(self.means) :].reshape(count, -1), strict=False):
            pull = residual * loaded
            bend = whiten.T @ ((self.x * (pull - pull.mean())) @ self.x.T) @ whiten / (loaded @ loaded + 1e-12)
            slope = np.linalg.solve(whiten, slope)
            moves.append((loaded @ loaded) * (np.outer(slope, slope) + bend @ bend / 2))
        directions = np.zeros((2, DIRECTIONS, len(self.x)))
        for own, moved in zip(directions, (moves[0], sum(moves[1:])), strict=True):
            own[: len(self.x)] = (whiten @ np.linalg.eigh(moved)[1]).T[::-1][:DIRECTIONS]
        flat = directions.reshape(-1, len(self.x))
        return flat / np.sqrt(self._variances(flat) + 1e-12)[:, None]

    def _variances(self, directions: Floats) -> Floats:
        return ((directions @ self.covariance) * directions).sum(axis=1)

    def _moments(self, regressors: Floats, target: Floats) -> Moments:
        table = np.vstack([regressors, target])
        gram = (table @ table.T).astype(float)
        gram[np.diag_indices(len(gram))] *= 1 + 1e-5  # More than single precision can have lost.
        return Moments(gram, len(self.sample) / self.sample.design_effect)


@cache
def _basis() -> tuple[Polynomials, Ints]:
    """The constant, the baseline's features and the effects', simplest first; and each one's group for shrinkage."""
    squash = 2.5
    nodes, masses = hermegauss(40)
    powers = np.vander(np.tanh(nodes / squash), DEGREE + 1, increasing=True) * np.sqrt(masses / masses.sum())[:, None]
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
    return Polynomials(squash, orthonormal.astype(np.float32), table.T.reshape(2, 2, -1).copy()), np.r_[0, kind, kind]
