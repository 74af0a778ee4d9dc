"""Fits an Expansion by Bayesian regression. Rows are streamed into a Gram matrix per fold, so folds cost little."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints, blocks
from causalcli.learners.auto.sample import (
    BLOCK_ROWS,
    TUNING_ROWS,
    CandidateFit,
    Sample,
    float_for,
    rounding_of,
    stacked_draws,
    toward,
)
from causalcli.learners.auto.shrinkage import Moments, shrink
from causalcli.predictors.expansion import Basis, Expansion, Link


@dataclass(frozen=True)
class RegressionLayout:
    """The regressors. Each is a curve (a sum of basis functions) times a loading on the levels."""

    basis: Basis
    curves: Floats
    """(curves, basis functions)"""
    curve: Ints
    """Each regressor's curve."""
    loadings: Floats
    """(regressors, levels)"""
    group: Ints
    family: Ints

    def model(self, weights: Floats, link: Link) -> Expansion:
        by_curve = np.zeros((len(self.curves), self.loadings.shape[1]))
        np.add.at(by_curve, self.curve, weights[:, None] * self.loadings)
        return Expansion(self.basis, self.curves.T @ by_curve, link)

    def moments(self, sample: Sample, target: Floats, weight: Floats, rows: Ints | None = None) -> Moments:
        rows = np.arange(len(sample)) if rows is None else rows
        gram = np.zeros((len(self.curve) + 1,) * 2)
        loadings = self.loadings.astype(np.float32)
        kind = float_for(float(weight.sum()) / (sample.noise + 1e-300))
        target, root = target.astype(kind), np.sqrt(weight).astype(kind)
        for block in blocks(len(rows), BLOCK_ROWS):
            at = rows[block]
            features = self.basis.features(sample.x.take(at, axis=0))
            curves = (self.curves.astype(features.dtype, copy=False) @ features).astype(np.float32, copy=False)
            products = curves[self.curve]
            products *= sample.loaded(loadings, at)
            regressors = np.vstack([products, target[at]], dtype=kind)
            regressors *= root[at]
            gram += regressors @ regressors.T
        # Rounding must not make collinear regressors look informative.
        gram[np.diag_indices(len(gram))] *= 1 + rounding_of(kind)
        return Moments(gram, len(rows) / sample.design_effect)

    def training_moments(self, sample: Sample, link: Link, score: Floats) -> Iterator[Moments]:
        """Linearised at `score`: the moments without each fold, then those of all rows."""
        target, weight = sample.linearised(link, score)
        folds = [self.moments(sample, target, weight, np.flatnonzero(sample.folds == f)) for f in range(sample.n_folds)]
        total = sum(folds[1:], folds[0]) if folds else self.moments(sample, target, weight)
        yield from (total - fold for fold in folds)
        yield total


def converge(sample: Sample, layout: RegressionLayout, link: Link) -> Floats:
    """Each row's score after some Gauss-Newton steps from zero, which the identity link does not need."""
    if link.is_identity:
        return np.zeros(len(sample))
    few = sample.thinned(TUNING_ROWS)
    score: Floats = np.zeros(len(few))
    fit = None
    for _ in range(3):
        fit = shrink(layout.moments(few, *few.linearised(link, score)), layout.group, layout.family, 2, fit)
        model = layout.model(fit.mean, link)
        score = toward(score, few.observed(model.scores(few.x)))
    return sample.observed(model.scores(sample.x)).clip(score.min(), score.max())


def regress(name: str, sample: Sample, layout: RegressionLayout, link: Link, score: Floats) -> CandidateFit[Expansion]:
    """Each fold learns its shrinkage afresh, or it would keep the terms that happen to suit the held-out rows."""
    models = []
    for moments in layout.training_moments(sample, link, score):
        fit = shrink(moments, layout.group, layout.family)
        models.append(layout.model(fit.mean, link))
    draws = [layout.model(weights, link) for weights in fit.draws(sample.seed)]
    return CandidateFit(name, models[-1], models[:-1], stacked_draws(draws))
