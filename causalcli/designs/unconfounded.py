"""The covariates hold every confounder, so the doubly robust (AIPW) score identifies each level's mean outcome."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, at_level, weighted_mean, weighted_sd
from causalcli.designs.design import Contrast, Score, Signal, effect_of
from causalcli.designs.support import support_cutoffs
from causalcli.nuisance.propensity import inverse_propensity
from causalcli.study.data import Study


@dataclass(frozen=True)
class Unconfounded:
    """The nuisances are (rows, levels), and out of fold."""

    study: Study
    means: Floats
    propensity: Floats
    inverse: Floats
    """Per row, the inverse of the floored propensity of the level that it was given."""
    cutoffs: Floats
    """Per level, the propensity under which rows are unsupported."""
    seen: Floats
    """Per level, the mean outcome of its rows."""
    spread: float
    """The outcome's standard deviation."""

    @classmethod
    def of(cls, study: Study, means: Floats, propensity: Floats) -> "Unconfounded":
        inverse, cutoffs = inverse_propensity(study, propensity), support_cutoffs(study, propensity)
        weights = np.bincount(study.level, study.weight, study.n_levels)
        seen = np.bincount(study.level, study.weight * study.y, study.n_levels) / weights.clip(1e-300)
        return cls(study, means, propensity, inverse, cutoffs, seen, weighted_sd(study.y, study.weight))

    def take(self, rows: Ints) -> "Unconfounded":
        arrays = {name: getattr(self, name)[rows] for name in ("means", "propensity", "inverse")}
        return replace(self, study=self.study.take(rows), **arrays)

    @cached_property
    def unsupported(self) -> Bools:
        return np.asfortranarray(self.propensity < self.cutoffs)

    @cached_property
    def residual(self) -> Floats:
        return self.study.y - at_level(self.means, self.study.level)

    def score(self, contrast: Contrast) -> Score:
        """Its mean is right if either the means or the propensities are."""
        numerator, bias_bound = np.zeros(len(self.study)), 0.0
        for level, coefficient in contrast.items():
            weight = (self.study.level == level) * self.inverse
            numerator += coefficient * (self.means[:, level] + weight * self.residual)
            bias_bound += self._bias_bound(level, np.abs(coefficient) * (1 - weight))
        return Score(numerator, bias_bound=bias_bound)

    def signal(self, level: int) -> Signal:
        control, treated = self.propensity[:, 0], self.propensity[:, level]
        usable = ~(self.unsupported[:, 0] | self.unsupported[:, level])
        precision = usable * (control * treated / (control + treated + 1e-12))
        return Signal(self.score(effect_of(level)).numerator, self.study.weight * precision)

    def partialled_out(self) -> tuple[Floats, Floats]:
        study = self.study
        given = study.level[:, None] == np.arange(study.n_levels)
        return study.y - (self.means * self.propensity).sum(axis=1), given - self.propensity

    def _bias_bound(self, level: int, unmatched: Floats) -> float:
        """How far extrapolation may move the mean outcome at `level`.

        Where no weighted row of that level stands in for unsupported rows, no residual shows the outcome model's
        error. Allow it one standard deviation, plus all of its distance from the outcomes seen at that level.
        """
        if not self.unsupported[:, level].any():
            return 0.0
        unreached = self.unsupported[:, level] * unmatched
        share = weighted_mean(unreached, self.study.weight)
        distance = weighted_mean(unreached * (self.means[:, level] - self.seen[level]), self.study.weight)
        return share * self.spread + abs(distance) if share > 0 else 0.0
