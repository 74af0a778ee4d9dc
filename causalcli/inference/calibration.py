"""Whether predicted effects track the real ones. `effects` is (rows, levels - 1) and has not seen its own rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints, weighted_mean, weighted_sd
from causalcli.designs.design import Design, Score
from causalcli.inference.estimate import UNKNOWN, Estimate, estimate
from causalcli.tables.names import listed

FALSE_POSITIVE_RATE = 0.05
# Predictions that vary by less than this part of the outcome's spread differ only by rounding.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Verdict:
    slopes: list[Estimate]
    """Per level, of the scores on the predictions: 1 if the predicted differences are real, 0 if they are noise."""
    p_values: list[float]
    """Per level, for a slope above zero, corrected for the number of levels."""

    @property
    def found(self) -> list[bool]:
        return [p < FALSE_POSITIVE_RATE for p in self.p_values]


def verdict(design: Design, effects: Floats, fold: Ints | None = None) -> Verdict:
    """Give `fold` if the effects were cross-fitted on these very rows."""
    slopes = [_slope(design, level, column, fold) for level, column in enumerate(effects.T, 1)]
    # Doubling sets half of the error rate aside for what leans the slope upwards: nuisance errors that follow the
    # predictions, and stopping rounds that were chosen on the held-out folds.
    return Verdict(slopes, holm([2 * slope.p_above_zero for slope in slopes]))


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


def _slope(design: Design, level: int, predicted: Floats, fold: Ints | None) -> Estimate:
    study, signal = design.study, design.signal(level)
    if not signal.weight.any():
        return UNKNOWN
    # A fold's mean prediction is high when its own outcomes are low, so compare rows within folds only.
    predicted, scores = (_centred(values, signal.weight, fold) for values in (predicted, signal.values))
    if weighted_sd(predicted, signal.weight) <= ROUNDING * weighted_sd(study.y, study.weight):
        return UNKNOWN
    slope = estimate(Score(predicted * scores, predicted**2), study, signal.weight)
    # Cross-fitting counts each pair of rows twice, once with either as the teacher, which can double the variance.
    return slope if fold is None else Estimate.around(slope.value, slope.se * math.sqrt(2), slope.freedom)


def _centred(values: Floats, weight: Floats, fold: Ints | None) -> Floats:
    if fold is None:
        return values.astype(np.float64) - weighted_mean(values, weight)
    return values - (np.bincount(fold, weight * values) / np.maximum(np.bincount(fold, weight), 1e-300))[fold]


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
