"""The prior of the Gaussian process, chosen by marginal likelihood.

The covariance of level t at x with level u at x' is the sum over two components of matern(x, x') B[t, u]. One starts
as the baseline and one as the effect, and each has its own length scale for every covariate.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from causalcli.arrays import Floats
from causalcli.predictors.expansion import distances, matern

STEPS = 30
SCALE_PRIOR = (np.log(0.08), 1.5)
"""Mean and deviation of a log inverse length scale: most covariates matter little."""
LEVEL_MEANS = 4.0


@dataclass(frozen=True)
class Component:
    inverse_scales: Floats
    levels: Floats
    """B: the covariance between levels."""


def dose_kernels(bends: Floats, lines: Floats) -> Floats:
    """Ways for a dose's knots to differ: by bending, and along each line."""
    centred = (each - each.mean(axis=1, keepdims=True) for each in [bends, *lines[::-1, None]] if len(each))
    return np.array([each.T @ each for each in centred])


def level_kernels(n_levels: int, doses: tuple[float, ...] | None) -> Floats:
    """Ways for levels to differ: each on its own, and smoothly with the dose."""
    centre = np.eye(n_levels) - 1 / n_levels
    if doses is None or n_levels == 2:
        return centre[None]
    differences = np.subtract.outer(doses, doses) / np.std(doses)
    return np.array([centre, centre @ np.exp(-(differences**2) / 4) @ centre])


def fit_covariance(
    x: Floats, exposure: Floats, y: Floats, weight: Floats, kernels: Floats, relevance: Floats
) -> tuple[list[Component], float]:
    """The components and the noise variance. `relevance` guesses each component's inverse length scales."""
    n_levels = kernels.shape[1]
    contrast = np.linalg.eigh(kernels[-1])[1][:, -1] if len(kernels) > 1 else (np.arange(n_levels) > 0) - 0.5
    spreads = np.full(len(kernels), -2.5)
    start = [
        np.r_[np.log(relevance[0]), spreads - 1, 0, np.ones(n_levels)],
        np.r_[np.log(relevance[1]), spreads, -1, contrast / np.abs(contrast).max()],
    ]
    likelihood = MarginalLikelihood(x.astype(np.float32), exposure, y, weight, kernels)
    first = np.r_[*start, -1.0]
    bounds = [(-7, 4)] * (len(first) - 1) + [(-6, 2)]
    best = minimize(
        likelihood, first, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": STEPS, "maxcor": 30}
    ).x
    return [likelihood.component(values) for values in best[:-1].reshape(2, -1)], float(np.exp(2 * best[-1]))


@dataclass(frozen=True)
class MarginalLikelihood:
    """The negative log posterior and its gradient.

    A component's values are its log inverse length scales, the log size of each level kernel, and the log size and the
    shape of a free loading on the levels. The last value of all is the log of the noise.
    """

    x: Floats
    exposure: Floats
    y: Floats
    weight: Floats
    kernels: Floats

    def split(self, values: Floats) -> list[Floats]:
        return np.split(values, np.cumsum([self.x.shape[1], len(self.kernels), 1]))

    def component(self, values: Floats) -> Component:
        scales, spreads, size, shape = self.split(values)
        loading = np.exp(size) * shape
        return Component(
            np.exp(scales), np.outer(loading, loading) + np.tensordot(np.exp(2 * spreads), self.kernels, 1)
        )

    def __call__(self, values: Floats) -> tuple[float, Floats]:
        by_component, noise = values[:-1].reshape(2, -1), np.exp(2 * values[-1]) / self.weight
        member = self.exposure
        covariance = LEVEL_MEANS * (member @ member.T + 1)
        pieces: list[tuple[Floats, Floats, Floats]] = []
        for component in map(self.component, by_component):
            scaled = self.x * component.inverse_scales
            distance = distances(scaled, scaled)
            kernel, between = matern(distance), member @ component.levels @ member.T
            covariance += kernel * between
            # The gradient can do with single precision, which is twice as fast.
            rough = distance.astype(np.float32)
            steepness = (1 + rough) * np.exp(-rough.clip(max=60)) * between.astype(np.float32)
            pieces.append((scaled.astype(np.float32), kernel, steepness))
        covariance[np.diag_indices(len(noise))] += noise
        root = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
        solved = lapack.dpotrs(root, self.y, lower=True)[0]
        loss = self.y @ solved / 2 + np.log(root.diagonal()).sum()
        half = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
        slope = half + half.T - np.outer(solved, solved)
        slope[np.diag_indices(len(noise))] -= half.diagonal()

        gradient = []
        for own, piece in zip(by_component, pieces, strict=True):
            points, kernel, steepness = piece
            scales, spreads, size, shape = self.split(own)
            steepness *= slope
            by_scale = ((steepness @ points) * points).sum(axis=0) - steepness.sum(axis=1) @ points**2
            by_levels = member.T @ (slope * kernel) @ member
            by_shape = np.exp(2 * size) * (by_levels @ shape)
            by_spread = np.exp(2 * spreads) * np.tensordot(self.kernels, by_levels, 2)
            away = (scales - SCALE_PRIOR[0]) / SCALE_PRIOR[1]
            loss += (away @ away + shape @ shape / len(shape)) / 2
            gradient += [
                by_scale / 3 + away / SCALE_PRIOR[1],
                by_spread,
                [by_shape @ shape],
                by_shape + shape / len(shape),
            ]
        return loss, np.concatenate([*gradient, [slope.diagonal() @ noise]])
