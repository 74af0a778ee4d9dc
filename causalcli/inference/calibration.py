"""Whether predicted effects track the real ones. `effects` is (rows, levels - 1) and has not seen its own rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints, centred, weighted_mean, weighted_sd
from causalcli.designs.design import Design, Score, Signal
from causalcli.inference.estimate import UNKNOWN, Estimate, estimate
from causalcli.inference.score_tests import CovariateScan, ScoreTest, precision_weights, simes
from causalcli.study.data import Study
from causalcli.tables.names import listed

FALSE_POSITIVE_RATE = 0.05
# Predictions that vary by less than this part of the outcome's spread differ only by rounding.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Verdict:
    slopes: list[Estimate]
    """Per level, of the scores on the predictions: 1 if the predicted differences are real, 0 if they are noise."""
    p_values: list[float]
    """Per level, that rows predicted to respond more do not, corrected for the number of levels."""

    @property
    def found(self) -> list[bool]:
        return [p < FALSE_POSITIVE_RATE for p in self.p_values]


def verdict(design: Design, effects: Floats, fold: Ints | None = None) -> Verdict:
    """Give `fold` if the effects were cross-fitted on these very rows."""
    slopes, p_values = [], []
    study = design.study
    scan = CovariateScan(study.only(study.modifiers) if study.modifiers else study)
    for level, predicted in enumerate(effects.T, 1):
        slopes.append(_slope(study, design.signal(level), predicted, fold))
        flat = math.isnan(slopes[-1].value)
        p_values.append(1.0 if flat else _p_value(scan, design.signal(level, winsorised=True), predicted, fold))
    return Verdict(slopes, holm(p_values))


def _p_value(scan: CovariateScan, signal: Signal, predicted: Floats, fold: Ints | None) -> float:
    """On held-out rows, one score test of the predictions has its stated level.

    Cross-fitted folds have taught each other, so their pooled test rejects too often. Each fold's own test is still
    exact, and so are tests of the covariates that see no prediction. Simes's combination of those guards the level.
    """
    if fold is None:
        return tracking_p_value(scan.study, signal, predicted)
    covariates = scan.p_values(ScoreTest.of(scan.study, signal))
    test = ScoreTest.of(scan.study, signal, fold)
    direction = test.direction_of(predicted)
    folds = [test.one_sided(direction * (fold == each)) for each in np.unique(fold)]
    return max(test.one_sided(direction), simes(folds, covariates))


def tracking_p_value(study: Study, signal: Signal, predicted: Floats, fold: Ints | None = None) -> float:
    test = ScoreTest.of(study, signal, fold)
    return test.one_sided(test.direction_of(predicted))


def cross_fitted_error(found: Estimate) -> Estimate:
    """Cross-fitting counts each pair of rows twice, once with either as the teacher, which can double the variance."""
    return Estimate.around(found.value, found.se * math.sqrt(2), found.freedom).allowing_for(found.bias_bound or 0.0)


def _slope(study: Study, signal: Signal, predicted: Floats, fold: Ints | None) -> Estimate:
    weight = precision_weights(study, signal)
    if not weight.any():
        return UNKNOWN
    # A fold's mean prediction is high when its own outcomes are low, so compare rows within folds only.
    predicted, scores = (centred(values, weight, fold) for values in (predicted, signal.values))
    if weighted_sd(predicted, weight) <= ROUNDING * np.nanstd(study.y):
        return UNKNOWN
    slope = estimate(Score(predicted * scores, predicted**2), study, weight)
    return slope if fold is None else cross_fitted_error(slope)


def holm(p_values: list[float]) -> list[float]:
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)].tolist()


def loss_gains(design: Design, effects: Floats) -> tuple[list[Estimate], Estimate]:
    """By how much the predictions' squared error is below the best constant's: per level, and their mean."""
    study = design.study
    gains = []
    for level, predicted in enumerate(effects.T, 1):
        signal = design.signal(level)
        weight, scores = signal.weight, signal.values
        if weight.any():
            gain = (scores - weighted_mean(scores, weight)) ** 2 - (scores - predicted) ** 2
            mean = weighted_mean(gain, weight)
            gains.append(mean + (gain - mean) * weight / (study.weight * weight.mean()))
        else:
            gains.append(np.full(len(study), np.nan))
    return [estimate(Score(gain), study) for gain in gains], estimate(Score(np.mean(gains, axis=0)), study)


def verdict_words(levels: Sequence[str], verdict: Verdict) -> str:
    if all(math.isnan(slope.value) for slope in verdict.slopes):
        return "No heterogeneity found: the predicted effects do not vary between comparable rows."
    found = [level for level, real in zip(levels, verdict.found, strict=True) if real]
    least = min(verdict.p_values)
    p = "p < 0.001" if least < 0.001 else f"p = {least:.2g}"
    if len(levels) > 1:
        p = f"lowest {p}, corrected for {len(levels)} levels"
    if not found:
        return f"No heterogeneity found: the predictions do not reliably tell who responds more ({p})."
    which = "" if len(levels) == 1 else f" for {'every level' if len(found) == len(levels) else listed(found, 12)}"
    return f"Heterogeneity found{which}: rows predicted to respond more really do ({p})."
