"""Weights for the candidates, from their out-of-fold errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from causalcli.arrays import Bools, Floats, Ints
from causalcli.learners.auto.blend.candidates import Candidate, blended
from causalcli.learners.auto.sample import Sample
from causalcli.nuisance.crossfit import CrossFitted

CROSS_FITTED = 2
"""Cross-fitting counts each pair of rows twice, once with either as the teacher, so it halves what a row is worth."""
DOUBTFUL = 5.0
"""A candidate that is behind on the outcome by this log likelihood has a quarter of the best one's prior."""
MAX_MEMBERS = 4
"""Larger sets are many, and the average over the smaller ones already mixes every candidate."""
MEMBER_COST = 1.0
"""The log likelihood that another member must add to a blend. By chance alone it adds under a quarter."""


@dataclass(frozen=True)
class Errors:
    grams: Floats
    """Summed products of the candidates' errors: (folds, candidates, candidates)."""
    rows: float
    """The number of independent rows that they are worth."""
    handicaps: Floats
    of_outcomes: Errors | None = None
    """If these are the errors of effects: those that set the candidates' priors."""

    @staticmethod
    def of(sample: Sample, candidates: Sequence[Candidate], predictions: Sequence[Floats]) -> Errors:
        errors = np.column_stack([(sample.y - each) * np.sqrt(sample.weight / len(sample)) for each in predictions])
        by_fold = (errors[sample.folds == fold] for fold in range(sample.n_folds))
        grams = np.array([rows.T @ rows for rows in by_fold])
        rows = len(sample) / sample.design_effect / CROSS_FITTED
        return Errors(grams, rows, np.array([candidate.handicap for candidate in candidates]))

    def losses(self) -> Floats:
        return self.grams.sum(axis=0).diagonal()

    def weights(self, without_fold: int | None = None) -> Floats:
        """The best weights of every small set of candidates, averaged by how well each set does.

        Losses of effects are noisy, so the best weights of all candidates at once would let poor ones in by chance.
        """
        gram, handicaps = self._in_log_likelihood(without_fold), self.handicaps
        if self.of_outcomes:
            losses = self.of_outcomes._in_log_likelihood(without_fold).diagonal()
            handicaps = handicaps + 2 * np.log1p((losses - losses.min()) / DOUBTFUL)
        gram += np.add.outer(handicaps, handicaps) / 2
        gram += np.diag(1e-12 * gram.diagonal() + 1e-6) + np.abs(handicaps).max()
        blends, costs = [], []
        for size in range(1, MAX_MEMBERS + 1):
            for members in combinations(range(len(gram)), size):
                weights = np.zeros(len(gram))
                weights[list(members)] = np.linalg.solve(gram[np.ix_(members, members)], np.ones(size))
                weights /= weights.sum()
                if weights.min() >= 0:
                    blends.append(weights)
                    costs.append(weights @ gram @ weights + MEMBER_COST * size)
        return np.average(blends, axis=0, weights=np.exp(np.min(costs) - np.array(costs)))

    def _in_log_likelihood(self, without_fold: int | None) -> Floats:
        seen = [gram for fold, gram in enumerate(self.grams) if fold != without_fold]
        gram = np.sum(seen, axis=0)
        return gram / (2 * gram.diagonal().min() + 1e-20) * self.rows * len(seen) / len(self.grams)


def outcome_errors(sample: Sample, candidates: Sequence[Candidate]) -> Errors:
    return Errors.of(sample, candidates, [sample.observed(candidate.out_of_fold) for candidate in candidates])


def effect_errors(outcomes: HeldOutBlend, expected: Floats, comparable: Bools) -> Errors:
    """The R-loss, which judges a candidate's effects on top of the best baseline instead of its own.

    It is weak, and blind where a level is never given. So a candidate that fits the outcome worse starts with a lower
    prior, which falls slowly enough for clear evidence about the effects to prevail.
    """
    sample, candidates, best_means = outcomes.sample, outcomes.candidates, outcomes.standardised

    def baseline(means: Floats) -> Floats:
        return np.einsum("nk,nk->n", means, expected)

    best, fitted = baseline(best_means), sample.observed(best_means)
    moved = [sample.observed(c.out_of_fold) - baseline(c.out_of_fold) + best for c in candidates]
    # Elsewhere a propensity that stops short of 0 or 1 would only reward agreeing with the best baseline's own effects.
    moved = [np.where(comparable, each, fitted) for each in moved]
    return replace(Errors.of(sample, candidates, moved), of_outcomes=outcomes.errors)


@dataclass(frozen=True)
class HeldOutBlend:
    """Each fold's means, in the outcome's units, under weights that were chosen without it. They are quick to make and
    large, so they are not kept.
    """

    sample: Sample
    candidates: Sequence[Candidate]
    errors: Errors
    in_units: Callable[[Floats], Floats] = np.asarray

    @property
    def standardised(self) -> Floats:
        means = np.zeros((len(self.sample), self.sample.n_levels))
        for candidate, by_fold in zip(self.candidates, self._weights.T, strict=True):
            means += by_fold[self.sample.folds, None] * candidate.out_of_fold
        return means

    @property
    def values(self) -> Floats:
        return self.in_units(self.standardised)

    def at(self, x: Floats, folds: Ints) -> Floats:
        models = [blended(self.candidates, weights, fold) for fold, weights in enumerate(self._weights)]
        return self.in_units(CrossFitted(models, self.sample.n_levels, x, folds).values)

    @cached_property
    def _weights(self) -> Floats:
        return np.array([self.errors.weights(without_fold=fold) for fold in range(self.sample.n_folds)], np.float32)
