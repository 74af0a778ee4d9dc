"""A Markov chain over sparse models. Each round proposes a pool of terms from the residuals, then samples from it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalcli.arrays import Floats, Ints, blocks, sample_rows
from causalcli.learners.auto.additive import BASELINE_BENDS
from causalcli.learners.auto.hinge_basis import Knots, Term
from causalcli.learners.auto.noise import huberized, tail_jump
from causalcli.learners.auto.sample import BLOCK_ROWS, FITTING_ROWS, float_for, rounding_of, toward
from causalcli.learners.auto.sampler.gibbs import EMPTY, GibbsSampler, RegressorPool
from causalcli.learners.auto.sampler.histograms import Histograms, Residuals
from causalcli.learners.auto.sampler.prior import TermPrior
from causalcli.learners.auto.sampler.proposals import propose
from causalcli.learners.auto.shrinkage import ROUNDING, UNSHRUNK
from causalcli.predictors.expansion import Expansion, Link

SWEEPS = 2
"""For each pool. Two take as long as proposing it does."""
PROGRESS = 0.015
"""The share of the noise that two rounds must remove for a search to go on."""
MAX_TERMS, ROWS_PER_TERM = 160, 8
"""A sweep costs the cube of the terms, and a term needs some rows to stand on. Trees take over beyond that."""
SPARE_SLOTS = 12
"""How many terms a round can add."""
SIZES = 4
"""A coefficient's prior variance is one of this many, from barely detectable to the whole outcome's."""
LEAST_NOISE = 1e-7
"""Below this, rounding would pass for signal."""

Draw = dict[Term, Floats]
"""Each term's coefficient at every level."""


def expansion_of(draws: Sequence[Draw], knots: Knots, link: Link) -> Expansion:
    """Their average."""
    total: Draw = {}
    for draw in draws:
        for term, coefficients in draw.items():
            total[term] = total.get(term, 0) + coefficients / len(draws)
    return Expansion(knots.basis(list(total)), np.array(list(total.values())), link)


class Chain:
    def __init__(self, histograms: Histograms, link: Link, random: np.random.Generator):
        self.histograms, self.link, self.random = histograms, link, random
        self.sample, self.knots = histograms.sample, histograms.knots
        count = self.sample.n_levels
        # A term acts on all levels, on the treated, by dose, or on one level alone.
        own = self.sample.departures(BASELINE_BENDS)[: 1 if count == 2 else None]
        self.loadings = np.vstack([np.ones(count), self.sample.contrasts(), own])
        self.held: list[tuple[Term, int, float]] = [((), 0, UNSHRUNK)]
        """Each term in the model, its loading and its prior variance."""
        self.latest: Draw = {(): np.zeros(count)}
        self.noises: list[float] = []
        self.score = np.full(len(self.sample), np.nan)
        """Where the link was last linearised, for the rows seen so far."""

    def run(self, rows: Ints, rounds: int) -> list[tuple[Draw, Draw]]:
        """The posterior mean and a posterior draw after every sweep."""
        rows = rows[np.argsort(self.sample.level[rows], kind="stable")]
        seen = replace(self.sample, x=self.sample.x[:, :0]).take(rows)  # A copy of x would double its memory.
        sweeps = []
        for _ in range(rounds):
            fitted = self._fitted(rows)
            self.score[rows] = score = self._next_score(self.score[rows], fitted)
            target, weight = seen.linearised(self.link, score)
            if seen.heavy_tails and self.link.is_identity:
                target = fitted + huberized((target - fitted) * np.sqrt(weight), seen.level) / np.sqrt(weight)
            noise = weight @ (target - score) ** 2 / max(len(rows) - len(self.held), 1)
            self.noises.append(float(noise))
            weight /= max(float(noise) * seen.design_effect, LEAST_NOISE)
            some = sample_rows(len(rows), FITTING_ROWS // 2, int(self.random.integers(2**31)))
            residuals = Residuals(rows[some], (weight * (target - fitted))[some], weight[some])
            pool = propose([term for term, _, _ in self.held], self.histograms, residuals, self.loadings, self.random)
            variances = np.geomspace(min(float(8 / weight.sum()), 0.05), 2, SIZES)
            sweeps += self._sample(
                pool,
                self._moments(rows, pool, target - fitted, weight),
                variances,
                min(MAX_TERMS, len(rows) // ROWS_PER_TERM + 2),
                tail_jump(seen, residuals.pull, residuals.weight),
            )
            self.latest = sweeps[-1][0]
        return sweeps

    @property
    def improving(self) -> bool:
        return self.noises[-1] < (1 - PROGRESS) * self.noises[-3]

    def _fitted(self, rows: Ints) -> Floats:
        latest = expansion_of([self.latest], self.knots, self.link)
        parts = (self.sample.take(rows[block]) for block in blocks(len(rows), 24 * BLOCK_ROWS))
        return np.concatenate([part.observed(latest.scores(part.x)) for part in parts])

    def _next_score(self, last: Floats, fitted: Floats) -> Floats:
        if self.link.is_identity:
            return fitted
        return toward(np.where(np.isnan(last), fitted, last), fitted).clip(max=self.link.ceiling)

    def _moments(self, seen: Ints, pool: list[Term], residual: Floats, weight: Floats) -> RegressorPool:
        """The sums are kept by level, so a dose's target is the last fit at its nearest knot, plus its residual."""
        basis, count = self.knots.basis(pool), self.sample.n_levels
        kind = float_for(float(weight.sum()))
        grams, cross = np.zeros((count, len(pool), len(pool))), np.zeros((count, len(pool)))
        starts = np.searchsorted(self.sample.level[seen], np.arange(count + 1)).tolist()
        root, pull = np.sqrt(weight).astype(kind), (np.sqrt(weight) * residual).astype(kind)
        for level in range(count):
            for block in blocks(starts[level + 1] - starts[level], BLOCK_ROWS):
                rows = slice(starts[level] + block.start, starts[level] + block.stop)
                features = basis.features(self.sample.x.take(seen[rows], axis=0)).astype(kind, copy=False)
                features *= root[rows]
                grams[level] += features @ features.T
                cross[level] += features @ pull[rows]
        cross += np.einsum("ltf,tl->lf", grams[:, list(map(pool.index, self.latest))], list(self.latest.values()))
        return RegressorPool(grams, cross, self.loadings, max(rounding_of(kind), ROUNDING))

    def _sample(
        self, pool: list[Term], moments: RegressorPool, variances: Floats, most: int, jump: float
    ) -> list[tuple[Draw, Draw]]:
        number = {term: i for i, term in enumerate(pool)}
        spare = int(np.clip(most - len(self.held), 0, SPARE_SLOTS))
        held = np.array([loading * len(pool) + number[term] for term, loading, _ in self.held] + [EMPTY] * spare)
        in_use = np.array([variance for _, _, variance in self.held])
        sampler = GibbsSampler(moments, held, np.r_[in_use, np.ones(spare)], jump)
        prior = TermPrior(pool, self.histograms.continuous, len(self.loadings))

        def chances() -> tuple[Floats, Floats]:
            """Of each term and loading in each slot, given what the others held when the sweep began."""
            loadings, terms = np.divmod(sampler.regressors()[1:], len(pool))
            term, loading = prior.chances(terms, loadings)
            filled = (sampler.held != EMPTY) & (np.arange(len(held)) > 0)
            row = filled * filled.cumsum()
            return term[row], loading[row] * (len(terms) + 4 - filled[:, None]) / SPARE_SLOTS

        term, loading = chances()
        sampler.narrow(np.log(np.outer(loading[0], term[0]).ravel() + 1e-300))
        kept_loading, kept_term = np.divmod(sampler.kept, len(pool))
        counts = 1 + np.bincount(np.abs(np.log(in_use[1:, None] / variances)).argmin(axis=1), minlength=SIZES)
        sweeps = []
        for sweep in range(SWEEPS):
            term, loading = chances() if sweep else (term, loading)
            log_odds = np.log(loading[:, kept_loading] * term[:, kept_term] + 1e-300)
            sampler.sweep(log_odds, variances, counts / counts.sum(), self.random)
            full = sampler.held != EMPTY
            found = zip(*np.divmod(sampler.regressors(), len(pool)), sampler.variance[full], strict=True)
            self.held = [(pool[feature], int(its_loading), variance) for its_loading, feature, variance in found]
            noise = self.random.standard_normal(len(held))
            sweeps.append((self._draw(sampler.coefficients()[full]), self._draw(sampler.coefficients(noise)[full])))
        return sweeps

    def _draw(self, weights: Floats) -> Draw:
        draw: Draw = {}
        for (term, loading, _), weight in zip(self.held, weights, strict=True):
            draw[term] = draw.get(term, 0) + weight * self.loadings[loading]
        return draw
