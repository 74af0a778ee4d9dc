"""Learn a table's chances of each level and outcome, and draw its rows again."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from causalcli import workers
from causalcli.arrays import Floats, Ints, at_level, blocks, sample_rows
from causalcli.simulation.lookalike.bins import Bins, bin_outcomes
from causalcli.simulation.scenario import choose
from causalcli.study.data import Study

MOST_ROWS_TO_LEARN = 100_000
BLOCK = 20_000

Predict = Callable[[Floats], tuple[Floats, Floats]]
"""Covariates to the chances of the levels (rows, levels) and the log-odds of a yes (rows, levels, questions)."""
Learn = Callable[[Study, Ints, int], Predict]
"""Takes the rows, their answers to the bins' questions, and a seed."""


@dataclass(frozen=True)
class Knobs:
    effect_scale: float = 1.0
    heterogeneity: float = 1.0
    confounding: float = 1.0

    @property
    def moves_means(self) -> bool:
        return self.effect_scale != 1 or self.heterogeneity != 1


@dataclass(frozen=True)
class Replication:
    level: Ints
    potential: Floats
    """(rows, levels): what each row's outcome would be at each level."""
    means: Floats

    @property
    def y(self) -> Floats:
        return at_level(self.potential, self.level)


@dataclass(frozen=True)
class Lookalike:
    """What was learned, for one set of covariates."""

    bins: Bins
    propensity: Floats
    bin_chances: Floats
    """(rows, levels, bins)"""
    binary: bool

    def draw(self, rng: Generator, knobs: Knobs) -> Replication:
        learned = np.einsum("rlb,b->rl", self.bin_chances, self.bins.means)
        effects = learned - learned[:, :1]
        effects += (knobs.heterogeneity - 1) * (effects - effects.mean(axis=0))
        means = learned[:, :1] + knobs.effect_scale * effects
        if self.binary:
            means = means.clip(0, 1)
            potential = (rng.random(means.shape) < means).astype(float)
        else:
            by_level = self.bin_chances.swapaxes(0, 1)
            potential = np.column_stack([self.bins.draw(rng, choose(rng, chances)) for chances in by_level])
            if knobs.moves_means:
                potential += means - learned  # Only the mean moves: each row keeps its own noise.
        return Replication(choose(rng, self._assignment(knobs.confounding)), potential, means)

    def _assignment(self, confounding: float) -> Floats:
        """The levels' shares at 0, the learned chances at 1, and sharper ones beyond."""
        log_chances, log_shares = np.log(self.propensity.clip(1e-30)), np.log(self.propensity.mean(axis=0))
        return softmax(log_shares + confounding * (log_chances - log_shares), axis=1)


def imitate(learn: Learn, teacher: Study, subject: Study, seed: int) -> Lookalike:
    """Learn from the rows of `teacher`, for the covariates of `subject`."""
    teacher = teacher.take(sample_rows(len(teacher), MOST_ROWS_TO_LEARN, seed))
    bins = bin_outcomes(teacher.y)
    predict = learn(teacher, bins.answers, seed)
    offsets = _level_offsets(predict, teacher, bins.answers)
    propensity = np.empty((len(subject), subject.n_levels))
    bin_chances = np.empty((len(subject), subject.n_levels, len(bins.sizes)), np.float32)

    def fill(rows: slice) -> None:
        propensity[rows], log_odds = predict(subject.x[rows])
        bin_chances[rows] = bins.chances(log_odds + offsets)

    workers.share(fill, list(blocks(len(subject), BLOCK)))
    known = subject.known_propensity
    return Lookalike(bins, propensity if known is None else known, bin_chances, subject.binary)


def _level_offsets(predict: Predict, study: Study, answers: Ints) -> Floats:
    """Shift each question's log-odds until it gets as many yeses at each level as the real rows gave.

    Early stopping shrinks the differences between levels, and with them the very effects that are imitated.
    """
    offsets = np.zeros((study.n_levels, answers.shape[1]))
    for level in np.unique(study.level):
        rows = np.flatnonzero(study.level == level)
        log_odds = np.concatenate([predict(study.x[rows[block]])[1][:, level] for block in blocks(len(rows), BLOCK)])
        asked, yes = answers[rows] != 0, answers[rows] > 0
        for _ in range(8):  # Newton's method. A weak prior holds the questions that few rows reach.
            chance = expit(log_odds + offsets[level])
            slope = (asked * (yes - chance)).sum(axis=0) - 0.25 * offsets[level]
            offsets[level] += (slope / ((asked * chance * (1 - chance)).sum(axis=0) + 0.25)).clip(-1, 1)
    return offsets
