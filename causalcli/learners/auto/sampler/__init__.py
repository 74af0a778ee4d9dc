"""A Bayesian average of sparse models made of steps, hinges, lines and their products, each on some of the levels.

It finds sharp rules and interactions, which a kernel blurs, and spends nothing on noise, as boosting does.
"""

import numpy as np

from causalcli import workers
from causalcli.arrays import Ints, sample_rows
from causalcli.learners.auto.hinge_basis import ABOVE, AMONG, BELOW, Knots
from causalcli.learners.auto.sample import CandidateFit, Sample, stacked_draws
from causalcli.learners.auto.sampler.chain import Chain, Draw, expansion_of
from causalcli.learners.auto.sampler.histograms import Histograms
from causalcli.predictors.expansion import Expansion, Link

SEARCH_ROUNDS, EXTRA_ROUNDS, KEPT_ROUNDS = 7, 8, 3
"""Extra rounds are run only while the fit still improves."""
EXTRA_ROWS = 100_000
MANY_RULES = 15
"""Terms with three steps or more, in a typical model, that make it tree-like."""
HANDICAP = -1.5
"""Ties go to the sparsest model."""
FIRST_ROWS = 12_000
"""The search starts on this many rows, which show the large terms, and works up to all of them."""


def terms(sample: Sample, link: Link) -> CandidateFit:
    """A chain per fold. Once it has given that fold's model, it carries on with all the rows."""
    histograms = Histograms(sample, Knots(sample.x, sample.seed))
    # With few rows the posterior is wide and rounds are cheap, so more of them are averaged.
    final_rounds = int(np.clip(20_000 // len(sample), 2, 4))

    def run(fold: int) -> tuple[Expansion, list[tuple[Draw, Draw]]]:
        seen = np.flatnonzero(sample.folds != fold)
        chain = _searched(histograms, link, seen, fold, SEARCH_ROUNDS + 3 * int(np.log(max(len(seen) / FIRST_ROWS, 1))))
        for _ in range(EXTRA_ROUNDS):
            if chain.improving:
                chain.run(seen[sample_rows(len(seen), EXTRA_ROWS, sample.seed)], 1)
        kept = chain.run(seen, KEPT_ROUNDS)
        fold_model = expansion_of([mean for mean, _ in kept], histograms.knots, link)
        return fold_model, chain.run(np.arange(len(sample)), final_rounds)

    fold_models, finals = zip(*workers.share(run, range(sample.n_folds)), strict=True)
    means, draws = zip(*(sweep for final in finals for sweep in final), strict=True)
    every_term = {term: np.zeros(sample.n_levels) for draw in draws for term in draw}
    drawn = [expansion_of([every_term | draw], histograms.knots, link) for draw in draws]
    rules = sum(sum(factor.kind in (ABOVE, BELOW, AMONG) for factor in term) > 2 for draw in draws for term in draw)
    tree_like = rules > MANY_RULES * len(draws)
    return CandidateFit(
        "terms", expansion_of(means, histograms.knots, link), fold_models, stacked_draws(drawn), HANDICAP, tree_like
    )


def rough_terms(sample: Sample, link: Link) -> list[Expansion]:
    """A model without each fold, from a short search."""
    histograms = Histograms(sample, Knots(sample.x, sample.seed))

    def run(fold: int) -> Expansion:
        seen = np.flatnonzero(sample.folds != fold)
        kept = _searched(histograms, link, seen, fold, 3).run(seen, 1)
        return expansion_of([mean for mean, _ in kept], histograms.knots, link)

    return workers.share(run, range(sample.n_folds))


def _searched(histograms: Histograms, link: Link, rows: Ints, fold: int, rounds: int) -> Chain:
    seed = histograms.sample.seed
    chain = Chain(histograms, link, np.random.default_rng([seed, fold]))
    for count in np.geomspace(FIRST_ROWS, max(len(rows), FIRST_ROWS), rounds, endpoint=False):
        chain.run(rows[sample_rows(len(rows), int(count), seed)], 1)
    return chain
