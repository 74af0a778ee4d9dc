"""A Gaussian process over covariates and levels: tuned on a few rows, then solved on all through Nystrom features."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.learners.auto.gp.covariance import Component, dose_kernels, fit_covariance, level_kernels
from causalcli.learners.auto.regression import RegressionLayout, regress
from causalcli.learners.auto.sample import CandidateFit, Sample
from causalcli.learners.auto.shrinkage import FIRST_VARIANCE
from causalcli.predictors.expansion import Expansion, HingeBasis, Kernels, distances, matern

TUNING_ROWS = 600
KERNEL_COLUMNS = 24
CENTRES = 400
REGRESSORS = 700
DETECTABLE = 0.1
"""A feature is kept if its prior variance is at least this share of its estimate's."""
REACH = 4.0


def gaussian_process(sample: Sample, pilot: Expansion) -> CandidateFit:
    """`pilot` gives the link, the point at which to linearise it, and a first idea of which columns matter."""
    score = sample.observed(pilot.scores(sample.x))
    target, weight = sample.linearised(pilot.link, score)
    relevance = _relevance(sample, pilot)
    columns = np.argsort(-relevance.sum(axis=0), kind="stable")[:KERNEL_COLUMNS]
    x = sample.x[:, columns].clip(-REACH, REACH)
    rows = _evenly_by_level(sample, TUNING_ROWS)
    scale = np.sqrt(np.average(target**2, weights=weight)) + 1e-6
    guess = 0.05 + 0.5 * np.sqrt(relevance[:, columns] / (relevance.sum(axis=1, keepdims=True) + 1e-12))
    kernels = level_kernels(sample.n_levels, sample.doses)
    kernels = dose_kernels(sample.departures(), sample.contrasts()) if sample.scale else kernels
    exposure = sample.loaded(np.eye(sample.n_levels), rows).T
    components, noise = fit_covariance(
        x[rows], exposure, target[rows] / scale, weight[rows] / weight.mean(), kernels, guess
    )
    components = [replace(component, levels=component.levels * scale**2) for component in components]
    layout = _layout(
        sample, _made_up_points(sample, x), columns, components, DETECTABLE * noise * scale**2 / len(sample)
    )
    # It was tuned on rows of every fold, and each length scale flatters its held-out loss a little.
    return replace(regress("process", sample, layout, pilot.link, score, steps=3), handicap=len(columns) / 2)


def _relevance(sample: Sample, pilot: Expansion) -> Floats:
    """How far the pilot's baseline, and its effects, move when each column is shuffled."""
    x = sample.x[sample_rows(len(sample), 200, sample.seed)]
    scores = pilot.scores(x)
    relevance = np.zeros((2, x.shape[1]))
    assert isinstance(pilot.basis, HingeBasis)
    for column in np.unique(pilot.basis.column):
        shuffled = x.copy()
        shuffled[:, column] = np.roll(x[:, column], len(x) // 2)
        change = pilot.scores(shuffled) - scores
        relevance[:, column] = change.mean(axis=1).var(), change.var(axis=1).mean()
    return relevance


def _evenly_by_level(sample: Sample, count: int) -> Ints:
    order = np.random.default_rng(sample.seed).permutation(len(sample))
    turn = np.empty(len(sample))
    for level in range(sample.n_levels):
        rows = order[sample.level[order] == level]
        turn[rows] = np.arange(len(rows))
    return np.argsort(turn, kind="stable")[:count]


def _made_up_points(sample: Sample, x: Floats) -> Floats:
    """Each column is drawn on its own within a level and jittered, so that the model holds nobody's row."""
    random = np.random.default_rng(sample.seed)
    counts = np.bincount(sample.level[_evenly_by_level(sample, CENTRES)], minlength=sample.n_levels)
    counts = counts * CENTRES // counts.sum()
    rows = [random.choice(np.flatnonzero(sample.level == t), (count, x.shape[1])) for t, count in enumerate(counts)]
    points = np.take_along_axis(x, np.vstack(rows), axis=0)
    return random.permutation(points + random.normal(0, 0.05, points.shape))


def _layout(
    sample: Sample, points: Floats, columns: Ints, components: list[Component], least: float
) -> RegressionLayout:
    """The products of a kernel's and a level covariance's eigenvectors that hold the most prior variance."""
    values, curves = zip(*(_nystrom(points * component.inverse_scales) for component in components), strict=True)
    spreads, directions = np.linalg.eigh([component.levels for component in components])
    loadings = (directions * np.sqrt(spreads.clip(0))[:, None]).transpose(0, 2, 1) / np.sqrt(FIRST_VARIANCE)
    component_of = np.repeat(np.arange(len(components)), list(map(len, values)))
    sizes = np.concatenate(values)[:, None] * spreads[component_of]
    best = np.argsort(-sizes, axis=None, kind="stable")[: np.clip(np.count_nonzero(sizes > least), 100, REGRESSORS)]
    curve, direction = np.divmod(best, sample.n_levels)
    used, renumbered = np.unique(curve, return_inverse=True)
    # A kernel with endless length scales is the constant, which carries each level's mean.
    scales = (np.zeros(len(columns)), *(component.inverse_scales for component in components))
    averages, means = np.eye(sample.n_levels), np.zeros(sample.n_levels, int)
    if sample.scale:  # A dose's average curve is smooth: its bends are shrunk, as one group.
        averages = np.vstack([np.ones(sample.n_levels), sample.scale.lines, sample.scale.bends])
        means = 1 * (np.arange(len(averages)) > len(sample.scale.lines))
    group = np.r_[means, 1 + means.max() + component_of[curve] * sample.n_levels + direction]
    return RegressionLayout(
        Kernels(columns, REACH, scales, (points[:1], *[points] * len(components))),
        block_diag([[1.0]], block_diag(*curves)[used]),
        np.r_[0 * means, 1 + renumbered],
        np.vstack([averages, loadings[component_of[curve], direction]]),
        group,
        np.arange(group.max() + 1),
    )


def _nystrom(points: Floats) -> tuple[Floats, Floats]:
    """The variance of each of the kernel's main features, and its make-up from the kernels around the points."""
    values, vectors = np.linalg.eigh(matern(distances(points, points)))
    keep = values > 1e-9 * values[-1]
    return values[keep] / len(points), (vectors[:, keep] / np.sqrt(values[keep])).T
