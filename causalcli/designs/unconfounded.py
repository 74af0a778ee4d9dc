"""The covariates hold every confounder, so the doubly robust (AIPW) score identifies each level's mean outcome."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, at_level, sample_rows, weighted_mean, weighted_sd
from causalcli.designs.absorbed import AbsorbedGroups
from causalcli.designs.design import Contrast, Events, Score, Signal
from causalcli.designs.support import support_cutoffs
from causalcli.nuisance.fixed_effects import propensity_in_groups
from causalcli.nuisance.propensity import inverse_propensity
from causalcli.study.data import Study
from causalcli.study.outliers import without_outliers

NOISE_STEPS, ROWS_PER_STEP = 10, 200
QUIETEST = 0.05
"""A share of the typical noise is added to every row's, since the means err even where there is none."""


@dataclass(frozen=True)
class Unconfounded:
    """The nuisances are (rows, levels), and out of fold."""

    study: Study
    means: Floats
    propensity: Floats
    chance: Floats
    """Of being given each level and having the outcome observed."""
    inverse: Floats
    """Per row, the inverse of that floored chance at its own level; zero if its outcome is missing."""
    cutoffs: Floats
    """Per level, the chance under which rows are unsupported."""
    observed_means: Floats
    """Per level, the mean outcome of its rows."""
    outcome_sd: float
    events: Events | None

    @classmethod
    def of(cls, study: Study, means: Floats, propensity: Floats, retention: Floats | None = None) -> Unconfounded:
        """`retention` is the chance of an outcome at each level, where some are missing."""
        if study.known_propensity is None:
            propensity = propensity_in_groups(study, propensity)
        chance, inverse = propensity, inverse_propensity(study, propensity)
        if retention is not None:
            chance, inverse = propensity * retention, inverse * study.observed / at_level(retention, study.level)
        return cls(study, means, propensity, chance, inverse, support_cutoffs(study, chance), *_outcome_summary(study))

    def with_outcome(self, study: Study, means: Floats) -> Unconfounded:
        """For another outcome of the same rows."""
        return Unconfounded(
            study, means, self.propensity, self.chance, self.inverse, self.cutoffs, *_outcome_summary(study)
        )

    @property
    def counted(self) -> Floats | float:
        return 1.0

    def take(self, rows: Ints) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in ("means", "propensity", "chance", "inverse")}
        return replace(self, study=self.study.take(rows), **arrays)

    @cached_property
    def unsupported(self) -> Bools:
        return np.asfortranarray(self.chance < self.cutoffs)

    @cached_property
    def residual(self) -> Floats:
        """Less the groups' fixed effects, and zero where the outcome is missing."""
        return self._absorbed.within(self._raw_residual) if self._absorbed else self._raw_residual

    def score(self, contrast: Contrast, balancing: Contrast | None = None) -> Score:
        """Its mean is right if either the means or the propensities are."""
        plug_in, bias_bound = np.zeros(len(self.study)), 0.0
        riesz: Floats = np.zeros(len(self.study))
        for level, coefficient in contrast.items():
            if balancing:
                weight = balancing[level] * self._attrition_weight * (self.study.level == level)
            else:
                weight = coefficient * self._weight(level)
            plug_in += coefficient * self.means[:, level]
            riesz += weight
            if self.unsupported[:, level].any():
                bias_bound += self._bias_bound(level, np.abs(coefficient) - self._reached(level, weight))
        if not self._absorbed:
            return Score(plug_in + riesz * self.residual, 1.0, bias_bound, riesz, self.events)
        # The groups' effects cancel in a difference, but they make a mean outcome vary.
        plug_in += sum(contrast.values()) * (self._raw_residual - self.residual)
        riesz = self._absorbed.balanced(riesz, self._due(contrast))
        return Score(plug_in + self._absorbed.correction(riesz, self.residual), 1.0, bias_bound, riesz, self.events)

    def as_given(self) -> Score:
        return Score(self._fitted + self._attrition_weight * self._raw_residual)

    def signal(self, level: int, winsorised: bool = False) -> Signal:
        study, control, treated = self.study, self.chance[:, 0], self.chance[:, level]
        usable = ~(self.unsupported[:, 0] | self.unsupported[:, level])
        precision = control * treated / (control + treated + 1e-12)
        # A row's own share in its groups' effects has taken as much out of its residual.
        kept = 1 - self._absorbed.leverage if self._absorbed else 1.0
        riesz: Floats = self._signal_weight(level) - self._signal_weight(0)
        # Otherwise a covariate that matters more in the groups that are treated more would pass for a modifier.
        riesz = self._absorbed.within(riesz) if self._absorbed else riesz
        residual, noise = self._winsorised if winsorised else (self._residual_without_outliers, self._noise)
        values = self.means[:, level] - self.means[:, 0] + riesz * residual / np.maximum(kept, 0.1)
        variance = noise / (precision * np.maximum(kept, 0.1) ** 2 + 1e-12)
        return Signal(values, study.weight * usable * precision * kept, variance)

    def partialled_out(self) -> tuple[Floats, Floats]:
        return self._residualised(self.means, self.study.exposure, self.chance / self.chance.sum(axis=1, keepdims=True))

    def _residualised(self, means: Floats, exposure: Floats, expected: Floats) -> tuple[Floats, Floats]:
        outcome = np.nan_to_num(self.study.y - (means * expected).sum(axis=1))
        treatment = self.study.observed[:, None] * (exposure - expected)
        if self._absorbed:
            return self._absorbed.within(outcome), np.column_stack([*map(self._absorbed.within, treatment.T)])
        return outcome, treatment

    def _weight(self, level: int) -> Floats:
        """By which each row's residual corrects the mean outcome at that level."""
        return (self.study.level == level) * self.inverse

    def _reached(self, level: int, weight: Floats) -> Floats:
        """How far each row's residual stands in for the unsupported rows like it."""
        return np.abs(weight)

    def _signal_weight(self, level: int) -> Floats:
        return self._weight(level)

    def _due(self, contrast: Contrast) -> Floats:
        return np.array([np.sum(self.study.weight * contrast.get(level, 0.0)) for level in range(self.study.n_levels)])

    @cached_property
    def _fitted(self) -> Floats:
        return at_level(self.means, self.study.level)

    @cached_property
    def _absorbed(self) -> AbsorbedGroups | None:
        return AbsorbedGroups(self.study) if self.study.groupings else None

    @cached_property
    def _raw_residual(self) -> Floats:
        return np.nan_to_num(self.study.y - self._fitted)

    @cached_property
    def _attrition_weight(self) -> Floats:
        """The weight by which a row with an outcome stands for those like it without one."""
        propensity, chance = (at_level(each, self.study.level).clip(1e-300) for each in (self.propensity, self.chance))
        return self.study.observed * propensity / chance

    @cached_property
    def _residual_without_outliers(self) -> Floats:
        """One wild outcome must not decide who is said to respond."""
        return without_outliers(self.residual)

    @cached_property
    def _noise(self) -> Floats:
        """The residuals' variance among rows with a like mean outcome. Absolute sizes keep a few from deciding it."""
        prognosis = self.means.mean(axis=1)
        steps = np.linspace(0, 1, int(np.clip(self.study.observed.sum() // ROWS_PER_STEP, 1, NOISE_STEPS)) + 1)[1:-1]
        step = np.searchsorted(np.quantile(prognosis[sample_rows(len(prognosis), 20_000, 0)], steps), prognosis)
        weight, sizes = self.study.weight * self.study.observed, np.abs(self._residual_without_outliers)
        typical = np.bincount(step, weight * sizes) / np.bincount(step, weight).clip(1e-300)
        shape = typical if self.study.binary else typical**2  # For 0 and 1, it is twice the variance already.
        shape = shape[step] + QUIETEST * weighted_mean(shape[step], weight) + 1e-300
        return shape * weighted_mean(sizes**2 / shape, weight)

    @cached_property
    def _winsorised(self) -> tuple[Floats, Floats]:
        """Residuals with the largest few cut back, alike at every level, and their variance."""
        study, residual, noise = self.study, self._residual_without_outliers, self._noise
        if study.binary or study.count is not None:
            return residual, noise
        varied = study.observed if self.events is None else study.observed & (study.y != self.events.usual)
        sizes, cut = np.abs(residual) / np.sqrt(noise), math.isqrt(int(varied.sum())) // 2
        limit = np.partition(sizes, -cut - 1)[-cut - 1]
        left = weighted_mean(np.minimum(sizes, limit) ** 2, study.weight * study.observed)
        return residual * np.minimum(limit / sizes.clip(1e-300), 1), noise * left + 1e-300

    def _bias_bound(self, level: int, unmatched: Floats) -> float:
        """How far extrapolation may move the mean outcome at `level`.

        Where no weighted row of that level stands in for unsupported rows, no residual shows the outcome model's
        error. Allow it one standard deviation, plus all of its distance from the outcomes seen at that level.
        """
        unreached = self.unsupported[:, level] * unmatched
        share = weighted_mean(unreached, self.study.weight)
        distance = weighted_mean(unreached * (self.means[:, level] - self.observed_means[level]), self.study.weight)
        return share * self.outcome_sd + abs(distance) if share > 0 else 0.0


def _outcome_summary(study: Study) -> tuple[Floats, float, Events | None]:
    complete = study.complete()
    y, weights = without_outliers(complete.y), np.bincount(complete.level, complete.weight, study.n_levels)
    means = np.bincount(complete.level, complete.weight * y, study.n_levels) / weights.clip(1e-300)
    return means, weighted_sd(y, complete.weight), Events.of(study)
