"""Weights for the candidates, from their out-of-fold errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.learners.auto.blend.candidates import Candidate, blended
from causalcli.learners.auto.sample import Sample
from causalcli.nuisance.crossfit import CrossFitted

OUTCOME_SHARE = 0.1
"""Of the loss for effects. The R-loss is blind where a level is never given, and this decides there."""
MAX_MEMBERS = 4
MEMBER_COST = 1.5
"""The log likelihood that another member must add to a blend. By chance alone it adds about a quarter."""


@dataclass(frozen=True)
class Errors:
    grams: Floats
    """Summed products of the candidates' errors: (folds, candidates, candidates)."""
    rows: float
    """The number of independent rows that they are worth."""
    handicaps: Floats

    @staticmethod
    def of(sample: Sample, candidates: Sequence[Candidate], predictions: Sequence[Floats]) -> "Errors":
        errors = np.column_stack([(sample.y - each) * np.sqrt(sample.weight / len(sample)) for each in predictions])
        by_fold = (errors[sample.folds == fold] for fold in range(sample.n_folds))
        grams = np.array([rows.T @ rows for rows in by_fold])
        return Errors(grams, len(sample) / sample.design_effect, np.array([c.handicap for c in candidates]))

    def losses(self) -> Floats:
        return self.grams.sum(axis=0).diagonal()

    def weights(self, without_fold: int | None = None) -> Floats:
        """The best weights of every small set of candidates, averaged by how well each set does.

        Losses of effects are noisy, so the best weights of all candidates at once would let poor ones in by chance.
        """
        gram = np.sum([gram for fold, gram in enumerate(self.grams) if fold != without_fold], axis=0)
        unit = 2 * (self.losses().min() + 1e-20) / self.rows
        gram = gram / unit + np.add.outer(self.handicaps, self.handicaps) / 2
        gram += np.diag(1e-12 * gram.diagonal() + 1e-6) + np.abs(self.handicaps).max()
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


def outcome_errors(sample: Sample, candidates: Sequence[Candidate]) -> Errors:
    return Errors.of(sample, candidates, [sample.observed(candidate.out_of_fold) for candidate in candidates])


def effect_errors(sample: Sample, candidates: Sequence[Candidate], best_means: Floats, propensity: Floats) -> Errors:
    """Mostly the R-loss, which judges a candidate's effects on top of the best baseline instead of its own."""

    def baseline(means: Floats) -> Floats:
        return np.einsum("nk,nk->n", means, propensity)

    best = baseline(best_means)
    moved = [sample.observed(c.out_of_fold) - baseline(c.out_of_fold) + best for c in candidates]
    causal, plain = Errors.of(sample, candidates, moved), outcome_errors(sample, candidates)
    return Errors((1 - OUTCOME_SHARE) * causal.grams + OUTCOME_SHARE * plain.grams, causal.rows, causal.handicaps)


@dataclass(frozen=True)
class HeldOutBlend:
    """Each fold's means, in the outcome's units, under weights that were chosen without it."""

    sample: Sample
    candidates: Sequence[Candidate]
    errors: Errors
    in_units: Callable[[Floats], Floats] = np.asarray

    @cached_property
    def standardised(self) -> Floats:
        means = np.zeros((len(self.sample), self.sample.n_levels))
        for candidate, by_fold in zip(self.candidates, self._weights.T, strict=True):
            means += by_fold[self.sample.folds, None] * candidate.out_of_fold
        return means

    @cached_property
    def values(self) -> Floats:
        return self.in_units(self.standardised)

    def at(self, x: Floats, folds: Ints) -> Floats:
        models = [blended(self.candidates, weights, fold) for fold, weights in enumerate(self._weights)]
        return self.in_units(CrossFitted(models, self.sample.n_levels, x, folds).values)

    @cached_property
    def _weights(self) -> Floats:
        return np.array([self.errors.weights(without_fold=fold) for fold in range(self.sample.n_folds)], np.float32)
