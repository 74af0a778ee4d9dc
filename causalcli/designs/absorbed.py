"""Fixed effects in a score: weights that sum to zero in every group, so that no group's effect reaches it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalcli.arrays import Floats, weighted_mean
from causalcli.nuisance.fixed_effects import leverage, within
from causalcli.study.data import Study


@dataclass(frozen=True)
class AbsorbedGroups:
    study: Study

    @cached_property
    def weight(self) -> Floats:
        return self.study.weight * self.study.observed

    @cached_property
    def leverage(self) -> Floats:
        return leverage(self.study.groupings, self.weight) / self.study.people_per_row

    def within(self, values: Floats) -> Floats:
        """Less the groups' effects, but with the same mean."""
        mean = weighted_mean(values, self.weight) * self.study.observed
        return within(values, self.study.groupings, self.weight) + mean

    def balanced(self, riesz: Floats, due: Floats) -> Floats:
        """The nearest weights that ignore the groups and still give each level its `due`: its summed coefficient.

        NaN if the levels never meet within a group.
        """
        riesz = self.within(riesz)
        lacking = due - (self.weight * riesz) @ self.study.exposure
        inside, gram = self._levels
        step = np.linalg.lstsq(gram, lacking, rcond=1e-9)[0]
        unmet = np.abs(gram @ step - lacking).max() > 1e-3 * np.abs(due).max() + 1e-6 * np.abs(lacking).max()
        return riesz + (np.nan if unmet else inside @ step)

    def correction(self, riesz: Floats, residual: Floats) -> Floats:
        """Their product, spread out by the degrees of freedom that the groups have used up."""
        values = riesz * residual
        mean = weighted_mean(values, self.study.weight)
        return mean + (values - mean) * self._inflation

    @cached_property
    def _levels(self) -> tuple[Floats, Floats]:
        given = self.study.exposure
        inside = np.column_stack([self.within(column) for column in given.T])
        return inside, (given.T * self.weight) @ inside

    @cached_property
    def _inflation(self) -> float:
        """A group that lies within a cluster uses up none."""
        study, used = self.study, 0
        for codes in study.groupings:
            groups = len(np.unique(codes[study.observed]))
            pairs = len(np.unique(codes.astype(np.int64) * (study.unit.max() + 1) + study.unit))
            used += 0 if pairs == len(np.unique(codes)) else groups
        people = int(study.tally(study.observed).sum())
        return math.sqrt(people / max(people - used, 1))
