"""Surfaces and their directions, fitted in turn by variational Bayes.

Uncertainty about a direction counts against every curve along it, so one that fits only noise fades away.
"""

import numpy as np

from causalcli.arrays import Floats
from causalcli.learners.auto.ridges.layout import DIRECTIONS, SurfaceLayout
from causalcli.learners.auto.sample import Sample
from causalcli.learners.auto.shrinkage import Moments, Posterior, shrink, solve

GRAM_ERROR = 1e-5
"""Relative. Larger than `rounding_of`, because all the rows are summed at once and not in blocks."""


class Pursuit:
    """Arrays have a column for each row of the sample. All but x are weighted, in single precision."""

    def __init__(self, sample: Sample, x: Floats, target: Floats, weight: Floats):
        root = np.sqrt(weight).astype(np.float32)
        self.sample, self.x, self.target = sample, x, target.astype(np.float32) * root
        self.layout, self.covariance = SurfaceLayout(sample, weight), x @ x.T / len(sample)
        self.loaded = sample.loaded(self.layout.loadings).astype(np.float32) * root
        self.means = sample.loaded(self.layout.averages).astype(np.float32) * root
        self.directions = self._first_directions()
        self.uncertainty = np.zeros(2 * DIRECTIONS)
        """The share of each direction's variance that is posterior uncertainty."""
        self.prior_variance = np.full(2 * DIRECTIONS, 1 / len(x))
        """The prior variance of each direction's coefficients."""
        self.surfaces: Posterior = self._fitted(1, None)

    def step(self, with_uncertainty: bool, shrinking_steps: int) -> None:
        self._turn(with_uncertainty)
        self.surfaces = self._fitted(shrinking_steps, self.surfaces)

    def drawn_directions(self, count: int) -> Floats:
        noise = np.random.default_rng(self.sample.seed + 1).standard_normal((count, len(self.covariance_root)))
        return self.directions + np.tensordot(noise, self.covariance_root, 1)

    def _fitted(self, steps: int, start: Posterior | None) -> Posterior:
        layout = self.layout
        features, self.slopes = layout.features_and_slopes((self.directions.astype(np.float32) @ self.x).T)
        each = zip(layout.spans, self.loaded, strict=True)
        regressors = np.vstack([self.means, *(features[span] * loaded for span, loaded in each)])
        moments = self._moments(regressors, self.target)
        if self.uncertainty.any():  # It blurs a feature in proportion to the feature's slope.
            steepness = np.array([slope**2 @ self.loaded.T**2 for slope in self.slopes])
            blur = (self.uncertainty[layout.basis.factors[:, 1], None] * steepness).sum(axis=0)
            diagonal = np.arange(len(self.means), len(regressors))
            moments.gram[diagonal, diagonal] += np.concatenate([blur[span, i] for i, span in enumerate(layout.spans)])
        surfaces = shrink(moments, layout.group, layout.family, steps, start)
        self.residual = self.target - surfaces.mean.astype(np.float32) @ regressors
        return surfaces

    def _turn(self, with_uncertainty: bool) -> None:
        """A Gauss-Newton step for all the directions. Each is then scaled to a variance of 1, uncertainty included."""
        weights = self.layout.by_loading(self.surfaces.mean).astype(np.float32)
        gradient = np.zeros((2 * DIRECTIONS, len(self.sample)), np.float32)
        for (_, column), slope in zip(self.layout.basis.factors, self.slopes, strict=True):
            owned = weights.T[:, None] * (column == np.arange(2 * DIRECTIONS)[:, None])
            gradient += np.einsum("ldn,ln->dn", owned @ slope, self.loaded)
        jacobian = (gradient[:, None] * self.x).reshape(-1, len(self.sample))
        moments = self._moments(jacobian, self.residual + self.directions.ravel().astype(np.float32) @ jacobian)
        found = solve(moments, np.repeat(self.prior_variance, len(self.x)), self.surfaces.noise)
        mean, root = found.mean.reshape(self.directions.shape), found.root.reshape(-1, *self.directions.shape)
        uncertainty = ((root @ self.covariance) * root).sum(axis=(0, 2)) * with_uncertainty
        size = np.sqrt(self._variances(mean) + uncertainty + 1e-12)
        self.directions, self.uncertainty, self.covariance_root = (
            mean / size[:, None],
            uncertainty / size**2,
            root / size[:, None],
        )
        if with_uncertainty:
            self.prior_variance = (self.directions**2 + (self.covariance_root**2).sum(axis=0)).mean(axis=1)

    def _first_directions(self) -> Floats:
        """Those along which the surfaces slope or bend the most, by the residuals' second moments (Li 1992)."""
        lines = np.vstack([self.means, *(self.x * loaded for loaded in self.loaded[: 1 + DIRECTIONS])])
        count = (len(lines) - len(self.means)) // len(self.x)
        group = np.r_[np.zeros(len(self.means), int), np.repeat(1 + np.arange(count), len(self.x))]
        fit = shrink(self._moments(lines, self.target), group, np.arange(count + 1), 2)
        residual = self.target - fit.mean.astype(np.float32) @ lines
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
        gram[np.diag_indices(len(gram))] *= 1 + GRAM_ERROR
        return Moments(gram, len(self.sample) / self.sample.design_effect)
