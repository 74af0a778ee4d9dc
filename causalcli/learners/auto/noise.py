"""How noisy each row's outcome is, so that the quiet rows can count for more."""

import math
from dataclasses import replace

import numpy as np

from causalcli.arrays import Floats, Ints, blocks
from causalcli.learners.auto.additive import additive_layout
from causalcli.learners.auto.sample import TUNING_ROWS, Sample, identity_link, toward
from causalcli.learners.auto.shrinkage import shrink

FLOOR, LEAST_VARIANCE = 0.1, 0.01
"""A share of the typical variance, and one of the outcome's, are added: a model errs even where there is no noise."""
LARGEST_SQUARE = 30
"""Times its expected value. A normal residual is this large once in 20 million, so a larger one is an outlier."""
SPIKES = 0.02
"""Noise is spiky if, in effect, a smaller share of the rows carries it. For normal noise that share is a third."""
HUBER_LIMIT = 2.5
"""Times the median size of the residuals."""


def precision(variance: Floats) -> Floats:
    values = 1 / (variance + FLOOR * variance.mean() + LEAST_VARIANCE)
    return values / values.mean()


def noise_variance(sample: Sample, fitted: Floats, known: Floats | None = None) -> Floats:
    """A gamma regression of the squared out-of-fold residuals on the covariates, the fitted value and the level.

    It finds what is left beyond a `known` precision.
    """
    squares = (sample.y - fitted) ** 2 * (1 if known is None else known) + 1e-12
    standard = ((fitted - fitted.mean()) / (fitted.std() + 1e-9)).astype(np.float32)
    part = replace(sample, y=np.column_stack([squares / squares.mean(), standard])).thinned(TUNING_ROWS)
    x = np.column_stack([part.y[:, 1], part.x]).astype(np.float32)
    part = replace(part, x=x, source=np.r_[-1, sample.source], y=part.y[:, 0])
    layout = additive_layout(replace(part, y=np.sqrt(part.y)), effect_regressors=0)
    score: Floats = np.zeros(len(part))
    fit = None
    for _ in range(3):
        target = score + np.minimum(part.y / np.exp(score), LARGEST_SQUARE) - 1
        fit = shrink(layout.moments(part, target, part.weight), layout.group, layout.family, 2, fit)
        model = layout.model(fit.mean, identity_link(sample.n_levels))
        score = toward(score, part.observed(model.scores(part.x)))
    scores = [model.scores(np.column_stack([standard[rows], sample.x[rows]])) for rows in blocks(len(sample), 50_000)]
    return squares.mean() * np.exp(sample.observed(np.vstack(scores)).clip(score.min(), score.max()))


def design_effect(sample: Sample, residuals: Floats, cluster: Ints | None, count: Floats | None = None) -> float:
    """How far clusters, weights and counts inflate, or lessen, the variance of a contrast between levels."""
    independent = clustered = ideal = 0.0
    for level in range(sample.n_levels):
        given = sample.level == level
        score = sample.weight * residuals * (given - np.average(given, weights=sample.weight))
        independent += score @ (score if count is None else score / count)
        clustered += 0 if cluster is None else np.sum(np.bincount(cluster, score) ** 2)
        ideal += score @ (score / sample.weight)
    return float(max(independent, clustered) / ideal) if ideal else 1.0


def huberized(residuals: Floats, level: Ints) -> Floats:
    """Huber's: clipped, and scaled up so that they move with the mean as the residuals themselves do.

    If that would shift any level's mean by two standard errors, each level gets back what it lost.
    """
    limit = HUBER_LIMIT * np.median(np.abs(residuals))
    calm = residuals.clip(-limit, limit) / np.mean(np.abs(residuals) <= limit)
    lost, variance = np.bincount(level, residuals - calm), np.bincount(level, (residuals - calm) ** 2)
    return calm + (lost / np.bincount(level).clip(1))[level] if (lost**2 > 4 * variance).any() else calm


def has_heavy_tails(sample: Sample, residuals: Floats) -> bool:
    """Whether huberizing removes much noise. Where there is little, large residuals are misfit, and matter."""
    residuals = residuals * np.sqrt(sample.weight)
    return bool(5 * LEAST_VARIANCE < huberized(residuals, sample.level).var() < 0.65 * residuals.var())


def spike_spacing(residuals: Floats) -> int:
    """Their kurtosis if that is high, and otherwise 0."""
    squares = residuals**2
    kurtosis = len(squares) * (squares @ squares) / (squares.sum() ** 2 + 1e-300)
    return int(kurtosis) if kurtosis * SPIKES > 1 else 0


def tail_jump(sample: Sample, pull: Floats, weight: Floats) -> float:
    """The size of the spikes among the weighted residuals, beyond what normal ones would have.

    A small group may hold oversampled rows alone. Its weights then tell nothing of its variance, and all of it counts.
    """
    if not (sample.spike_spacing or sample.oversampled):
        return 0.0
    squares = pull**2
    total = squares.sum() + 1e-300
    normal = 0 if sample.oversampled else 3 * (weight @ weight) * total / weight.sum() ** 2
    return math.sqrt(max(squares @ squares / total - normal, 0))
