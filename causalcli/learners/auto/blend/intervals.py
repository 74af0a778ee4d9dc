"""The half-width of each effect's 95% interval: the candidates' own uncertainty, and how far they disagree."""

from collections.abc import Sequence

import numpy as np

from causalcli.arrays import Floats, contrasts, sample_rows
from causalcli.learners.auto.blend.candidates import Candidate, blended
from causalcli.learners.auto.sample import Sample
from causalcli.learners.auto.sampler.chain import DOSE_BENDS
from causalcli.predictors.combine import mix
from causalcli.predictors.expansion import Clipped
from causalcli.predictors.predictor import Predictor
from causalcli.regressors import base_named, contract
from causalcli.study.data import Study

ROWS, CELLS = 3000, 8000
TREES = {"n_estimators": 40, "learning_rate": 0.25, "num_leaves": 12, "min_child_samples": 5}
POOLED = 0.25
"""The share of a row's variance that is the average row's: a model cannot tell exactly where it is wrong."""


def half_width(
    study: Study, sample: Sample, candidates: Sequence[Candidate], weights: Floats, scale: float
) -> Predictor:
    x = study.x[sample_rows(len(study), ROWS, sample.seed)]
    variance = _variance(candidates, weights, x)
    variance = (1 - POOLED) * variance + POOLED * variance.mean(axis=0)
    return _copied(study, x, 1.96 * scale * np.sqrt(np.maximum(variance, _least(sample, candidates))), sample.seed)


def _variance(candidates: Sequence[Candidate], weights: Floats, x: Floats) -> Floats:
    """Of each effect, under the mixture of the candidates' posteriors."""
    effects = contrasts(blended(candidates, weights).predict(x))
    variance = np.zeros_like(effects)
    for candidate, weight in zip(candidates, weights, strict=True):
        if weight:
            draws = candidate.draws.predict(x).reshape(len(x), -1, effects.shape[1] + 1)
            difference = contrasts(blended([candidate], [1]).predict(x)) - effects
            variance += weight * ((draws[..., 1:] - draws[..., :1]).var(axis=1, ddof=1) + difference**2)
    return variance


def _least(sample: Sample, candidates: Sequence[Candidate]) -> Floats:
    """Half the variance of a difference in means. An effect too small to detect may have been shrunk to nothing."""
    noise = min(sample.loss(candidate.out_of_fold) for candidate in candidates) * sample.design_effect
    if sample.scale:  # There it is the variance of the average curve's rise, whose shape the terms take as known.
        shapes = np.vstack([np.ones(sample.n_levels), sample.scale.shapes(DOSE_BENDS)])
        terms, rises = sample.loaded(shapes), contrasts(shapes)
        return noise * (rises * (np.linalg.pinv((terms * sample.weight) @ terms.T) @ rises)).sum(axis=0) + 1e-24
    of_means = noise / np.bincount(sample.level, sample.weight)
    return (of_means[1:] + of_means[0]) / 2 + 1e-24


def _copied(study: Study, x: Floats, widths: Floats, seed: int) -> Predictor:
    """Small trees that copy the widths, being far smaller and quicker than the posteriors."""
    typical, count = widths.mean(axis=0), widths.shape[1]
    rows, level = np.divmod(sample_rows(widths.size, CELLS, seed), count)
    relative = (widths / typical)[rows, level]
    levels = contract.LevelInput(level, count, None)
    target = contract.TrainingSet(
        x[rows], study.categories, relative, np.ones(len(rows)), contract.Memo(), levels=levels
    )
    (trees,) = base_named("lightgbm").fit(target, [contract.Split.whole(len(rows))], TREES, seed)
    return mix([(Clipped(trees, float(relative.min()), float(relative.max())), np.diag(typical))])
