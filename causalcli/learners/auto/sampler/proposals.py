"""The terms worth trying next: extensions of the model's terms, products of two columns, and small edits."""

from collections.abc import Iterator, Sequence
from operator import and_

import numpy as np

from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.learners.auto.hinge_basis import ABOVE, AMONG, FALL, LINE, RISE, Factor, Knots, Term
from causalcli.learners.auto.sample import MAX_COLUMNS, TUNING_ROWS
from causalcli.learners.auto.sampler.histograms import Histograms, Residuals
from causalcli.learners.auto.sampler.prior import MAX_FACTORS, column_chances

PARENTS, PROPOSALS = 14, 30
"""Terms to extend in a round; and extensions to keep, and terms to edit. The pool then holds a few hundred."""
PAIRED_COLUMNS = 128
"""Drawn afresh each round, because their pairs cost their square."""
ALONE_BONUS = 3.0
"""A single factor needs less evidence than a product to be tried."""


def propose(
    held: Sequence[Term], histograms: Histograms, left: Residuals, loadings: Floats, random: np.random.Generator
) -> list[Term]:
    """A pool that starts with the distinct terms of `held`."""
    sample, knots = histograms.sample, histograms.knots
    uses = np.bincount([factor.column for term in held for factor in term], minlength=sample.x.shape[1])
    cost = -np.log(column_chances(uses))
    pool = list(dict.fromkeys(held))
    edited = [edit for term in _some(pool[1:], PROPOSALS, random) for edit in _edits(term, knots, random)]
    parents = [(), *_some(_parents(pool, random), PARENTS, random)]

    # Effects are screened net of the baseline, which would otherwise hide them.
    shares = np.bincount(sample.level[left.rows], left.weight, sample.n_levels) / left.weight.sum()
    effects = loadings[1 : 2 if sample.n_levels == 2 else None]
    loadings = np.vstack([loadings[0], effects - (effects @ shares)[:, None]])

    for first, second in _pairs(histograms, left, loadings[[0, int(random.integers(1, len(loadings)))]], random):
        pool.append((Factor(first, LINE), Factor(second, LINE)))
        parents += [(Factor(first, ABOVE, float(knot)),) for knot in knots.cuts_of(first, np.array([0.5]))]
        cost[first] = cost[second] = cost.min()

    columns: Ints = np.arange(len(cost))
    if len(columns) > MAX_COLUMNS:
        alone = histograms.best(left, columns, [()], loadings)[0][:, 0]
        columns = np.argsort(cost - alone - random.gumbel(size=len(cost)))[:MAX_COLUMNS]
    gain, factor = histograms.best(left, columns, parents, loadings)
    merit = gain - cost[columns, None]
    merit[:, 0] += ALONE_BONUS
    for i, j in zip(*np.unravel_index(np.argsort(-merit, axis=None)[:PROPOSALS], merit.shape), strict=True):
        pool += _children(parents[j], factor(int(i), int(j)), histograms)
    return list(dict.fromkeys(pool + edited))


def _some[Item](items: Sequence[Item], count: int, random: np.random.Generator) -> list[Item]:
    return [items[i] for i in random.permutation(len(items))[:count].tolist()]


def _children(parent: Term, factor: Factor, histograms: Histograms) -> list[Term]:
    factors = [factor, factor.turned(), *[Factor(factor.column, LINE)] * bool(histograms.continuous[factor.column])]
    for own in parent:
        if own.kind == AMONG and own.column == factor.column:
            # Narrowing a set gives another set, and narrowing its outside widens it.
            narrowed = [
                own._replace(members=tuple(map(and_, own.members, side.members, strict=True))) for side in factors
            ]
            factors = [*narrowed, *(each.turned() for each in narrowed)]
            parent = tuple(other for other in parent if other != own)
    return [tuple(sorted((*parent, each))) for each in factors]


def _parents(held: list[Term], random: np.random.Generator) -> list[Term]:
    """The terms, their parts, and their siblings on the other side of a knot."""
    parents = [*held, *(term[:i] + term[i + 1 :] for term in held for i in range(len(term)))]
    for term in held[1:]:
        first, *rest = _some(term, len(term), random)
        parents.append(tuple(sorted((*rest, first.turned()))))
    return [term for term in dict.fromkeys(parents) if 0 < len(term) < MAX_FACTORS]


def _pairs(
    histograms: Histograms, left: Residuals, loadings: Floats, random: np.random.Generator
) -> Iterator[tuple[int, int]]:
    """Columns whose product follows the residuals. Neither need matter alone, so no parent would lead to them."""
    sample = histograms.sample
    columns = np.sort(random.permutation(np.flatnonzero(histograms.codes == 0))[:PAIRED_COLUMNS])
    some = sample_rows(len(left.rows), TUNING_ROWS, 0)
    x = sample.x.take(left.rows[some], axis=0).take(columns, axis=1).clip(-2, 2)
    x -= x.mean(axis=0)
    for loading in loadings:
        weighted = x * (left.pull[some] * loading[sample.level[left.rows[some]]]).astype(np.float32)[:, None]
        strength = np.triu((weighted.T @ x) ** 2 / ((weighted**2).T @ x**2 + 1e-9), 1)
        for best in np.argsort(-strength, axis=None)[:2]:
            yield int(columns[best // len(columns)]), int(columns[best % len(columns)])


def _edits(term: Term, knots: Knots, random: np.random.Generator) -> list[Term]:
    """The term with one factor dropped, moved or changed in kind."""
    first, *rest = _some(term, len(term), random)
    column, kind, knot, _ = first
    if kind == AMONG or len(knots.cuts[column]) <= 1:
        factors = [first.turned()]
    else:
        moves = np.exp(random.uniform(np.log(0.002), np.log(0.2), 2)) * [-1, 1]
        moved = knots.cuts_of(column, knots.share_below(column, knot) + moves).tolist()
        factors = [Factor(column, kind if kind != LINE else int(random.choice([RISE, FALL])), cut) for cut in moved]
        if kind != LINE:
            other = (kind + int(random.integers(1, 5))) % 5
            factors.append(Factor(column, other, 0.0 if other == LINE else knot))
    return [tuple(sorted(rest)), *(tuple(sorted((*rest, factor))) for factor in factors)]
