"""A Markov chain over sparse models. Each round proposes a pool of terms from the residuals, then samples from it."""

from collections.abc import Sequence

import numpy as np

from causalcli.arrays import Floats, Ints, at_level, blocks, sample_rows
from causalcli.learners.auto.hinge_basis import Knots, Term
from causalcli.learners.auto.noise import huberized, tail_jump
from causalcli.learners.auto.sample import Sample, toward
from causalcli.learners.auto.sampler.gibbs import EMPTY, GibbsSampler, RegressorPool
from causalcli.learners.auto.sampler.histograms import Histograms, Residuals
from causalcli.learners.auto.sampler.prior import TermPrior
from causalcli.learners.auto.sampler.proposals import propose
from causalcli.predictors.expansion import Expansion, Link

SWEEPS = 2
DOSE_BENDS = 6
PROGRESS = 0.015
"""The share of the noise that two rounds must remove for a search to go on."""
MAX_TERMS, ROWS_PER_TERM, SPARE_SLOTS = 160, 8, 12
SCREENING_ROWS = 100_000
BLOCK_ROWS = 512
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
        own = self.sample.departures(DOSE_BENDS)[: 1 if count == 2 else None]
        self.loadings = np.vstack([np.ones(count), self.sample.contrasts(), own])
        self.held: list[tuple[Term, int, float]] = [((), 0, 100.0)]
        """Each term in the model, its loading and its prior variance."""
        self.latest: Draw = {(): np.zeros(count)}
        self.noises: list[float] = []
        self.score = np.full(len(self.sample), np.nan)
        """Where the link was last linearised, for the rows seen so far."""

    def run(self, rows: Ints, rounds: int) -> list[tuple[Draw, Draw]]:
        """The posterior mean and a posterior draw after every sweep."""
        rows = rows[np.argsort(self.sample.level[rows], kind="stable")]
        seen = self.sample.take(rows)
        sweeps = []
        for _ in range(rounds):
            by_level = expansion_of([self.latest], self.knots, self.link).scores(seen.x)
            fitted = seen.observed(by_level)
            self.score[rows] = score = self._next_score(self.score[rows], fitted)
            target, weight = seen.linearised(self.link, score)
            if seen.heavy_tails and self.link.is_identity:
                target = fitted + huberized((target - fitted) * np.sqrt(weight), seen.level) / np.sqrt(weight)
            noise = weight @ (target - score) ** 2 / max(len(rows) - len(self.held), 1)
            self.noises.append(float(noise))
            weight /= max(float(noise) * seen.design_effect, LEAST_NOISE)
            some = sample_rows(len(rows), SCREENING_ROWS, int(self.random.integers(2**31)))
            residuals = Residuals(rows[some], (weight * (target - fitted))[some], weight[some])
            pool = propose([term for term, _, _ in self.held], self.histograms, residuals, self.loadings, self.random)
            variances = np.geomspace(min(8 / weight.sum(), 0.05), 2, SIZES)
            sweeps += self._sample(
                pool,
                # The sums are kept by level. Moving a dose's target to its knot, along the last fit, makes up for that.
                self._moments(seen, pool, target + (at_level(by_level, seen.level) - fitted), weight),
                variances,
                min(MAX_TERMS, len(rows) // ROWS_PER_TERM + 2),
                tail_jump(residuals.pull, residuals.weight) if seen.spike_spacing else 0.0,
            )
            self.latest = sweeps[-1][0]
        return sweeps

    @property
    def improving(self) -> bool:
        return self.noises[-1] < (1 - PROGRESS) * self.noises[-3]

    def _next_score(self, last: Floats, fitted: Floats) -> Floats:
        if self.link.is_identity:
            return fitted
        return toward(np.where(np.isnan(last), fitted, last), fitted).clip(max=self.link.ceiling)

    def _moments(self, seen: Sample, pool: list[Term], target: Floats, weight: Floats) -> RegressorPool:
        basis = self.knots.basis(pool)
        grams, cross = np.zeros((seen.n_levels, len(pool), len(pool))), np.zeros((seen.n_levels, len(pool)))
        starts = np.searchsorted(seen.level, np.arange(seen.n_levels + 1))
        root = np.sqrt(weight)
        for level in range(seen.n_levels):
            for block in blocks(starts[level + 1] - starts[level], BLOCK_ROWS):
                rows = slice(starts[level] + block.start, starts[level] + block.stop)
                features = basis.features(seen.x[rows]).astype(np.float64)
                features *= root[rows]
                grams[level] += features @ features.T
                cross[level] += features @ (root[rows] * target[rows])
        return RegressorPool(grams, cross, self.loadings)

    def _sample(
        self, pool: list[Term], moments: RegressorPool, variances: Floats, most: int, jump: float
    ) -> list[tuple[Draw, Draw]]:
        number = {term: i for i, term in enumerate(pool)}
        spare = int(np.clip(most - len(self.held), 0, SPARE_SLOTS))
        held = np.array([loading * len(pool) + number[term] for term, loading, _ in self.held] + [EMPTY] * spare)
        in_use = np.array([variance for _, _, variance in self.held])
        sampler = GibbsSampler(moments, held, np.r_[in_use, np.ones(spare)], jump)
        prior = TermPrior(pool, self.histograms.continuous, len(self.loadings))

        def log_odds() -> Floats:
            loadings, terms = np.divmod(sampler.regressors()[1:], len(pool))
            term, loading = prior.chances(terms, loadings)
            return np.log(np.outer(loading * ((len(terms) + 4) / SPARE_SLOTS), term).ravel()[sampler.kept] + 1e-300)

        sampler.narrow(log_odds())
        counts = 1 + np.bincount(np.abs(np.log(in_use[1:, None] / variances)).argmin(axis=1), minlength=SIZES)
        sweeps = []
        for _ in range(SWEEPS):
            sampler.sweep(log_odds, variances, counts / counts.sum(), self.random)
            full = sampler.held != EMPTY
            loading, feature = np.divmod(sampler.regressors(), len(pool))
            self.held = [(pool[f], int(u), v) for f, u, v in zip(feature, loading, sampler.variance[full], strict=True)]
            noise = self.random.standard_normal(len(held))
            sweeps.append((self._draw(sampler.coefficients()[full]), self._draw(sampler.coefficients(noise)[full])))
        return sweeps

    def _draw(self, weights: Floats) -> Draw:
        draw: Draw = {}
        for (term, loading, _), weight in zip(self.held, weights, strict=True):
            draw[term] = draw.get(term, 0) + weight * self.loadings[loading]
        return draw
