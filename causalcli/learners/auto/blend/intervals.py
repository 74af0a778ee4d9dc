"""The half-width of each effect's 95% interval: the candidates' uncertainty, and what they may all have missed."""

from collections.abc import Sequence

import numpy as np

from causalcli.arrays import Floats, contrasts, sample_rows
from causalcli.learners.auto.additive import BASELINE_BENDS
from causalcli.learners.auto.blend.candidates import Candidate, best_fitting, blended
from causalcli.learners.auto.sample import FITTING_ROWS, GLANCE_ROWS, Sample
from causalcli.predictors.combine import Chained, Clipped, Excess, Quadrature, mix
from causalcli.predictors.predictor import Predictor
from causalcli.regressors import base_named, contract
from causalcli.study.data import Study

TREES = {"n_estimators": 40, "learning_rate": 0.25, "num_leaves": 12, "min_child_samples": 5}
"""They copy a function without noise, so they can be quick and fine."""
UNNOTICED = 2.5
"""In standard errors. A smaller effect does not repay its prior, so the fit shrinks it to nearly nothing."""


def half_width(
    study: Study, sample: Sample, candidates: Sequence[Candidate], weights: Floats, scale: float, expected: Floats
) -> Predictor:
    """`expected` is each row's expected exposure: with levels, its propensities."""
    x = study.x[sample_rows(len(study), GLANCE_ROWS // 2, sample.seed)]
    noise = sample.loss(best_fitting(sample, candidates).out_of_fold) * sample.design_effect
    posterior, of_selection = _variances(candidates, weights, x)
    # At least one effect may have gone unnoticed, with any size up to that limit.
    unnoticed = UNNOTICED**2 / 3 * noise * _variance_of_average(sample, expected)
    # A term at the edge of detection is found about half the time, so each doubtful one stands for another that was
    # missed, and may act on any row. Noise alone raises as much doubt as the unnoticed effect, and that is not counted.
    variance = posterior + np.maximum(of_selection - unnoticed, unnoticed)
    copy = _copied(study, x, 1.96 * scale * np.sqrt(variance + 1e-24), sample.seed)
    # The copy knows nothing of rarer and larger effects than these rows have, so all of such an excess is in doubt.
    effects = mix([(blended(candidates, weights), scale * contrasts(np.eye(sample.n_levels)))])
    low, high = np.quantile(effects.predict(x), [0.002, 0.998], axis=0)
    return Quadrature(copy, Chained(effects, Excess(low, high)))


def _variances(candidates: Sequence[Candidate], weights: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Each row's, within and between the candidates; and the mean of the part that comes of which terms to include."""
    used = [candidate for candidate, weight in zip(candidates, weights, strict=True) if weight]

    def effects_of(candidate: Candidate) -> Floats:
        return contrasts(blended([candidate], [1]).predict(x))

    effects = np.array(list(map(effects_of, used)))

    def spread(models: Predictor | None) -> Floats:
        if models is None:
            return np.zeros(effects.shape[1:])
        means = models.predict(x).reshape(len(x), -1, effects.shape[2] + 1)
        return (means[..., 1:] - means[..., :1]).var(axis=1, ddof=1)

    def mean(values: Sequence[Floats] | Floats) -> Floats:
        return np.average(values, axis=0, weights=weights[weights > 0])

    # The candidates saw the same noise, so their deviations add, and not their variances.
    within = mean([np.sqrt(spread(candidate.draws)) for candidate in used]) ** 2
    of_selection = mean([spread(candidate.rivals) for candidate in used]).mean(axis=0)
    pairs = zip(used, effects, strict=True)
    alternatives = [effects_of(each.alternative) if each.alternative else own for each, own in pairs]
    between = ((np.array([effects, alternatives]) - mean(effects)) ** 2).mean(axis=0)
    return within + mean(between), of_selection


def _variance_of_average(sample: Sample, expected: Floats) -> Floats:
    """Of each level's effect if it were constant, per unit of noise. Only what the covariates leave to chance tells."""
    shapes = sample.scale.shapes(BASELINE_BENDS) if sample.scale else np.eye(sample.n_levels)[1:]
    rows = sample_rows(len(sample), FITTING_ROWS, sample.seed)
    chance, rises = sample.loaded(shapes, rows) - shapes @ expected[rows].T, contrasts(shapes)
    # A hundredth of a row keeps the variance finite where the covariates settle the level.
    information = (chance * sample.weight[rows]) @ chance.T * len(sample) / len(rows) + np.eye(len(shapes)) / 100
    return (rises * np.linalg.solve(information, rises)).sum(axis=0)


def _copied(study: Study, x: Floats, widths: Floats, seed: int) -> Predictor:
    """Small trees that copy the widths, being far smaller and quicker than the posteriors."""
    typical, count = widths.mean(axis=0), widths.shape[1]
    rows, level = np.divmod(sample_rows(widths.size, 2 * GLANCE_ROWS, seed), count)
    relative = (widths / typical)[rows, level]
    levels = contract.LevelInput(level, count, None)
    target = contract.TrainingSet(
        x[rows], study.categories, relative, np.ones(len(rows)), contract.Memo(), levels=levels
    )
    (trees,) = base_named("lightgbm").fit(target, [contract.Split.whole(len(rows))], TREES, seed)
    return mix([(Clipped(trees, float(relative.min()), float(relative.max())), np.diag(typical))])
