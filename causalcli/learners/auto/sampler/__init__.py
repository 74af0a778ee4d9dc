"""A Bayesian average of sparse models made of steps, hinges, lines and their products, each on some of the levels.

It finds sharp rules and interactions, which a kernel blurs, and spends nothing on noise, as boosting does.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from causalcli.arrays import Ints, sample_rows
from causalcli.learners.auto.hinge_basis import ABOVE, AMONG, BELOW, Knots
from causalcli.learners.auto.plan import Plan, by_fold
from causalcli.learners.auto.sample import FITTING_ROWS, TUNING_ROWS, CandidateFit, Sample, stacked_draws
from causalcli.learners.auto.sampler.chain import Chain, Draw, expansion_of
from causalcli.learners.auto.sampler.histograms import Histograms
from causalcli.predictors.combine import Chained, Joined, Widened, mean_of
from causalcli.predictors.expansion import Expansion, Link
from causalcli.predictors.predictor import Predictor

SEARCH_ROUNDS, EXTRA_ROUNDS, KEPT_ROUNDS = 6, 8, 3
"""To fill a model of some dozens of terms; to go on while the fit still improves; and to average over."""
MANY_RULES = 15
"""Terms with three steps or more, in a typical model, that make it tree-like."""
HANDICAP = -3.0
"""Its held-out loss understates it: a fold's model is one chain, and the final one is the mean of them all."""
FIRST_ROWS = 12_000
"""The search starts on this many rows, which show the large terms, and works up to all of them."""


class _ChainResult(NamedTuple):
    """What one fold's chain found."""

    fold_model: Expansion
    sweeps: list[tuple[Draw, Draw]]
    """On all the rows."""


def terms(sample: Sample, link: Link) -> Plan[CandidateFit[Expansion]]:
    histograms = Histograms(sample, Knots(sample.x, sample.seed))
    return by_fold(partial(_explore, histograms, link), range(sample.n_folds), partial(_pooled, histograms.knots, link))


def terms_along(sample: Sample, link: Link, projections: Sequence[Predictor]) -> Plan[CandidateFit[Predictor]]:
    """Each fold's chain also has, as covariates, the directions that were learnt without that fold."""

    def run(fold: int) -> list[Predictor]:
        inputs = Widened(projections[fold])
        x = inputs.predict(sample.x)
        knots = Knots(x, sample.seed)
        found = _pooled(knots, link, [_explore(Histograms(replace(sample, x=x), knots), link, fold)])
        assert found.rivals is not None
        return [Chained(inputs, each) for each in (found.model, *found.fold_models, found.draws, found.rivals)]

    def finish(found: list[list[Predictor]]) -> CandidateFit[Predictor]:
        models, fold_models, draws, rivals = zip(*found, strict=True)
        return CandidateFit(
            "terms on ridges", mean_of(models, sample.n_levels), fold_models, Joined(list(draws)), Joined(list(rivals))
        )

    return by_fold(run, range(sample.n_folds), finish)


def _explore(histograms: Histograms, link: Link, fold: int) -> _ChainResult:
    """Once the chain has given its fold's model, it carries on with all the rows."""
    sample = histograms.sample
    seen = np.flatnonzero(sample.folds != fold)
    chain = _searched(histograms, link, seen, fold, SEARCH_ROUNDS + 3 * int(np.log(max(len(seen) / FIRST_ROWS, 1))))
    for _ in range(EXTRA_ROUNDS):
        if chain.improving:
            chain.run(seen[sample_rows(len(seen), FITTING_ROWS // 2, sample.seed)], 1)
    kept = [mean for mean, _ in chain.run(seen, KEPT_ROUNDS)]
    fold_model = expansion_of(kept, histograms.knots, link)
    # With few rows the posterior is wide and rounds are cheap, so more of them are averaged.
    final = chain.run(np.arange(len(sample)), int(np.clip(TUNING_ROWS // len(sample), 2, 4)))
    return _ChainResult(fold_model, final)


def _pooled(knots: Knots, link: Link, chains: Sequence[_ChainResult]) -> CandidateFit[Expansion]:
    means, draws = zip(*(sweep for chain in chains for sweep in chain.sweeps), strict=True)
    every_term = {term: 0 * each for draw in draws for term, each in draw.items()}
    basis = knots.basis(list(every_term))

    def stacked(models: Sequence[Draw]) -> Expansion:
        return stacked_draws([Expansion(basis, np.array(list((every_term | each).values())), link) for each in models])

    rules = sum(sum(factor.kind in (ABOVE, BELOW, AMONG) for factor in term) > 2 for draw in draws for term in draw)
    return CandidateFit(
        "terms",
        expansion_of(means, knots, link),
        [chain.fold_model for chain in chains],
        stacked(draws),
        stacked(means),
        HANDICAP,
        tree_like=rules > MANY_RULES * len(draws),
    )


def rough_terms(sample: Sample, link: Link) -> Plan[list[Expansion]]:
    """A model without each fold, from a short search."""
    histograms = Histograms(sample, Knots(sample.x, sample.seed))

    def run(fold: int) -> Expansion:
        seen = np.flatnonzero(sample.folds != fold)
        kept = _searched(histograms, link, seen, fold, 3).run(seen, 1)
        return expansion_of([mean for mean, _ in kept], histograms.knots, link)

    return by_fold(run, range(sample.n_folds), list)


def _searched(histograms: Histograms, link: Link, rows: Ints, fold: int, rounds: int) -> Chain:
    seed = histograms.sample.seed
    chain = Chain(histograms, link, np.random.default_rng([seed, fold]))
    for count in np.geomspace(FIRST_ROWS, max(len(rows), FIRST_ROWS), rounds, endpoint=False):
        chain.run(rows[sample_rows(len(rows), int(count), seed)], 1)
    return chain
