"""One additive score for all levels, to which each level responds in its own way: flat, linear or exponential.

This pools the levels where the effect follows the prognosis, as it does whenever a treatment multiplies the outcome.
"""

import math
from dataclasses import replace

import numpy as np

from causalcli.arrays import Floats, blocks
from causalcli.learners.auto.additive import additive_layout
from causalcli.learners.auto.regression import RegressionLayout
from causalcli.learners.auto.sample import TUNING_ROWS, CandidateFit, Sample, identity_link, stacked_draws
from causalcli.learners.auto.shrinkage import Moments, shrink
from causalcli.predictors.expansion import Expansion, Link

STEPS = 7
"""Of alternation. On outcomes with little noise, the score's scale takes that many to settle."""
EVIDENCE = 2.5
"""In standard errors. A score with less is noise, whose exponential can be wild on a few rows."""


def index(sample: Sample) -> CandidateFit[Expansion]:
    layout = additive_layout(sample, effect_regressors=None)
    pilot = _alternate(sample.thinned(TUNING_ROWS), layout)
    models = []
    for fold, moments in enumerate(layout.training_moments(sample, pilot.link, pilot.scores(sample.x)[:, 0])):
        fit = shrink(moments, layout.group, layout.family)
        model = layout.model(fit.mean, pilot.link)
        seen = sample.without(fold) if fold < sample.n_folds else sample
        responses = _Responses(seen, model.scores(seen.x)[:, 0])
        models.append(replace(model, link=responses.link(responses.fit.mean)))
    pairs = zip(fit.draws(sample.seed), responses.fit.draws(sample.seed + 1), strict=True)
    draws = [layout.model(weights, responses.link(response)) for weights, response in pairs]
    return CandidateFit("index", models[-1], models[:-1], stacked_draws(draws))


def has_evidence(sample: Sample, fitted: CandidateFit[Expansion]) -> bool:
    """Whether the score predicts held-out rows better than the levels' means do, and not by a few rows alone."""
    means = np.bincount(sample.level, sample.weight * sample.y) / np.bincount(sample.level, sample.weight)
    errors = sample.y - sample.observed(sample.out_of_fold(fitted.fold_models))
    gains = sample.weight * ((sample.y - means[sample.level]) ** 2 - errors**2)
    return bool(gains.sum() > EVIDENCE * math.sqrt(gains @ gains * min(sample.design_effect, 1)))


def _alternate(sample: Sample, layout: RegressionLayout) -> Expansion:
    """Fit the score given the responses, and the responses given the score, in turn."""
    link, fit = identity_link(sample.n_levels), None
    score: Floats = np.zeros(len(sample))
    link.coefficients[0] = np.bincount(sample.level, sample.y) / np.bincount(sample.level)
    for step in range(STEPS):
        moments = layout.moments(sample, *sample.linearised(link, score))
        fit = shrink(moments, layout.group, layout.family, 2, fit)
        score = layout.model(fit.mean, link).scores(sample.x)[:, 0]
        # The score's scale sets how sharply the exponential bends, and alternating alone would be slow to find it.
        spread = score.std() + 1e-6
        scales = np.array([-1, -0.5, 0.5, 1]) / spread if step == 0 else np.array([0.75, 0.92, 1, 1.08, 1.3])
        scales = scales.clip(-2.5 / spread, 2.5 / spread)
        tried = [_Responses(sample, score * scale, steps=0) for scale in scales]
        scale = scales[np.argmin([responses.fit.noise for responses in tried])]
        score *= scale
        responses = _Responses(sample, score)
        link = responses.link(responses.fit.mean)
        fit = replace(fit, mean=fit.mean * scale, variance=fit.variance * scale**2)
    assert fit is not None
    return layout.model(fit.mean, link)


class _Responses:
    """Each level's regression on a constant, the score and its exponential, shrunk toward what the levels share."""

    def __init__(self, sample: Sample, score: Floats, steps: int = 4):
        self.ceiling = min(float(score.max() + 0.5), 20)
        raw = np.array([np.ones(len(score)), score, np.exp(np.minimum(score, self.ceiling)), sample.y])
        spread = raw[1:3].std(axis=1) + 1e-6
        self.standardise = np.diag([1, *1 / spread])
        self.standardise[1:, 0] = -raw[1:3].mean(axis=1) / spread
        raw[:3] = self.standardise @ raw[:3]
        shared = np.vstack([np.ones(sample.n_levels), sample.contrasts()])
        self.loadings = np.vstack([shared, sample.departures()])
        gram = np.zeros((3 * len(self.loadings) + 1,) * 2)
        for rows in blocks(len(sample), 2048):
            products = (raw[:3, None, rows] * sample.loaded(self.loadings, rows)).reshape(len(gram) - 1, -1)
            regressors = np.vstack([products, raw[3, rows]]) * np.sqrt(sample.weight[rows])
            gram += regressors @ regressors.T
        kinds = np.arange(len(self.loadings)).clip(max=len(shared))
        group = np.concatenate([kinds + i * (len(shared) + 1) for i in range(3)])
        self.fit = shrink(Moments(gram, len(score) / sample.design_effect), group, np.arange(group.max() + 1), steps)

    def link(self, weights: Floats) -> Link:
        return Link(self.standardise.T @ weights.reshape(3, -1) @ self.loadings, ceiling=self.ceiling)
