"""Which average is reported: of what, and over whom. Each is a few lines over a design's score."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.arrays import Floats, Ints, weighted_mean
from causalcli.designs.design import Contrast, Design, Events, Score
from causalcli.inference.estimate import UNKNOWN, Estimate, correlation_of, estimate, ratio_of
from causalcli.nuisance.propensity import propensity_floor
from causalcli.study.data import Study

ESTIMANDS = ("ate", "att", "overlap")
WHOM = {
    "ate": "over everybody",
    "att": "among the treated",
    "overlap": "among those who could have had either",
    "late": "among compliers",
}
KEYS = {"att": "att", "overlap": "overlap_effect", "late": "late"}
"""The field of a result that holds an estimand's effect. That over everybody is held as plain numbers."""
UNTILTED = ("ate", "late")
"""What a design's own score averages over."""
# Within a group, a level needs this many rows before its effect is stated.
FEWEST_ROWS = 5


@dataclass(frozen=True)
class Means:
    """The mean outcomes of the same rows at a level and at the control."""

    mean: Estimate
    control_mean: Estimate
    ratio: Estimate | None


@dataclass(frozen=True)
class Comparison:
    """One level against another, among the rows of an estimand."""

    design: Design
    level: int
    estimand: str = "ate"
    against: int = 0

    @cached_property
    def effect(self) -> Estimate:
        return estimate(self.score(), self.design.study)

    def means(self) -> Means:
        study = self.design.study
        scores = [self._score({level: 1.0}) for level in (self.level, self.against)]
        own, other = (estimate(score, study) for score in scores)
        own_values, other_values = (score.linearised(study.weight).numerator for score in scores)
        ratio = ratio_of(own, other, correlation_of(own_values, other_values, study))
        if ratio and np.nanmin(study.y) >= 0:
            ratio = replace(ratio, value=max(ratio.value, 0.0), lower=max(ratio.lower, 0.0))
        return Means(own.within(study.ceiling), other.within(study.ceiling), ratio)

    def score(self, emphasis: Floats | float = 1.0) -> Score:
        return self._score({self.level: emphasis, self.against: -emphasis})

    @cached_property
    def counted(self) -> Floats | float:
        """How much each row counts in the average."""
        if self.estimand in UNTILTED:
            return self.design.counted
        own, other = (1.0 * (self.design.study.level == level) for level in (self.level, self.against))
        return own if self.estimand == "att" else (own + other) * (own - self._pair_propensity) ** 2

    @cached_property
    def balancing(self) -> Contrast:
        """The weight by which a row, were it given either level, would stand for the rows that count."""
        propensity, floor = self.design.propensity, propensity_floor(self.design.study)
        own, other = (np.maximum(propensity[:, level], floor[level]) for level in (self.level, self.against))
        if self.estimand == "ate":
            return {self.level: 1 / own, self.against: 1 / other}
        if self.estimand == "att":
            return {self.level: 1.0, self.against: propensity[:, self.level] / other}
        return {self.level: 1 - self._pair_propensity, self.against: self._pair_propensity}

    @cached_property
    def _pair_propensity(self) -> Floats:
        """The chance of the level, given that it is one of the two."""
        own, other = (self.design.propensity[:, level] for level in (self.level, self.against))
        return own / (own + other).clip(1e-300)

    def _score(self, contrast: Contrast) -> Score:
        if self.estimand in UNTILTED:
            return self.design.score(contrast)
        counted = {level: coefficient * self.counted for level, coefficient in contrast.items()}
        balancing = {level: coefficient * self.balancing[level] for level, coefficient in contrast.items()}
        return replace(self.design.score(counted, balancing), denominator=self.counted)


def comparisons(design: Design, estimand: str = "ate") -> list[Comparison]:
    """Of each level with the control."""
    return [Comparison(design, level, estimand) for level in range(1, design.study.n_levels)]


def average_effects(design: Design, estimand: str = "ate") -> list[Estimate]:
    return [each.effect for each in comparisons(design, estimand)]


def group_effects(design: Design, rows: Ints, levels: list[int] | None = None, estimand: str = "ate") -> list[Estimate]:
    """Average effects in a group; unknown where it holds too few rows of the level or of the control."""
    levels = levels or list(range(1, design.study.n_levels))
    if not len(rows):
        return [UNKNOWN] * len(levels)
    group = design.take(rows)
    enough = group.study.tally(group.study.observed) >= FEWEST_ROWS
    return [Comparison(group, level, estimand).effect if enough[level] and enough[0] else UNKNOWN for level in levels]


def unadjusted_differences(study: Study) -> list[Estimate]:
    """Each level's mean outcome as it was seen, less the control's."""
    study = study.complete()
    given, events = [study.level == level for level in range(study.n_levels)], Events.of(study)
    means = np.array([weighted_mean(study.y, study.weight * rows) for rows in given])
    inverses, residual = [rows / weighted_mean(rows, study.weight) for rows in given], study.y - means[study.level]
    each = ((mean - means[0], inverse - inverses[0]) for mean, inverse in zip(means[1:], inverses[1:], strict=True))
    return [
        estimate(Score(difference + riesz * residual, riesz=riesz, events=events), study) for difference, riesz in each
    ]
