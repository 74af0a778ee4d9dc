"""How likely a term is before its fit is known. Whatever the model already uses is the likelier to be used again."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from causalcli.arrays import Bools, Floats, Ints
from causalcli.learners.auto.hinge_basis import AMONG, LINE, Factor, Term

REPEAT = 0.15
"""The chance that a term repeats another on different levels."""
EXTEND = 0.4
"""The chance that a term is one factor added to another term, or to a part of one."""
SAME_CUT = 0.25
"""The chance that a factor cuts where another does."""
KNOT_CHANCE = 0.2
"""A proposed knot stands for this share of all knots, because its neighbours would fit about as well."""
AVERAGE_CHANCE = 0.35
"""Of the constant term. Levels usually differ on average, so a modest difference must not be shrunk away."""
SET_COST = 0.6
"""The share of its log prior that a set of categories pays, because sets that differ a little fit alike."""
FRESH_COLUMNS = 4.0
"""Made-up uses that are spread over all columns."""
BASELINE_COUNT, EFFECT_COUNT = 3.0, 8.0
"""Made-up terms that act on all levels, and on some. The baseline's many terms must not crowd out weak effects."""
DEGREES = np.array([0.0, 0.65, 0.25, 0.07, 0.03, 0.01])
"""The chance of each number of factors, until the model shows otherwise."""
MAX_FACTORS = len(DEGREES) - 1


def set_cost(members: Ints, categories: Ints) -> Floats:
    """Minus the log prior of one set of categories."""
    ways = gammaln(categories + 2) - gammaln(members + 1) - gammaln(categories - members + 1)
    return SET_COST * ways


def column_chances(uses: Floats | Ints) -> Floats:
    return _normalised(uses + FRESH_COLUMNS / uses.shape[-1])


class TermPrior:
    """Keeps counts of the parts of the terms in the model, for one pool of terms. The first term is the constant."""

    def __init__(self, pool: Sequence[Term], continuous: Bools, n_loadings: int):
        width = max(2, *map(len, pool))
        self.degree = np.array([len(term) for term in pool])
        self.real = np.arange(width) < self.degree[:, None]
        padded = [factor for term in pool for factor in (*term, *[Factor(0, LINE)] * (width - len(term)))]
        self.column, self.kind = np.array([factor[:2] for factor in padded]).T.reshape(2, -1, width)
        self.cut = _numbered([_sideless(factor) for factor in padded]).reshape(-1, width)
        shapes = [tuple(map(_sideless, term)) for term in pool]
        parts = [shape[:i] + shape[i + 1 :] for shape in shapes for i in range(width)]
        self.shape, parent = np.split(_numbered(shapes + parts), [len(pool)])
        self.parent = parent.reshape(-1, width)
        self.extends = self.real & (self.degree[:, None] > 1)
        self.continuous = continuous[self.column]
        sets = set_cost(*np.array([(sum(factor.members), len(factor.members)) for factor in padded]).T)
        self.knot_chance = np.where(self.kind == LINE, 1, KNOT_CHANCE)
        self.side_chance = np.exp(-sets.clip(max=100).reshape(-1, width)) / 2
        self.n_columns = len(continuous)
        self.loading_counts = np.r_[BASELINE_COUNT, np.full(n_loadings - 1, EFFECT_COUNT / (n_loadings - 1))]

    def chances(self, terms: Ints, loadings: Ints) -> tuple[Floats, Floats]:
        """Of each term of the pool and each loading: a row given all that the model holds, then one without each."""
        real, own = self.real[terms], np.ones((len(terms), 1), bool)
        column = column_chances(_tallies(self.column[terms], real, self.n_columns))
        kind = _tallies(self.kind[terms], real & self.continuous[terms], AMONG + 1) + 2 * (
            np.arange(AMONG + 1) != AMONG
        )
        shaped = np.where(self.continuous, _normalised(kind)[:, self.kind] * self.knot_chance, self.side_chance)
        factor = (1 - SAME_CUT) * column[:, self.column] * shaped + SAME_CUT / 2 * _shares(
            self.cut[terms], real, self.cut
        )
        degree = _normalised(_tallies(self.degree[terms, None], own, len(DEGREES)) + 6 * DEGREES)
        fresh = np.where(self.real, factor, 1).prod(axis=2) * degree[:, self.degree]
        parents = np.c_[self.shape[terms], self.parent[terms]], np.c_[own, self.extends[terms]]
        extended = np.einsum("stf,stf,tf->st", _shares(*parents, self.parent), factor, 1.0 * self.extends)
        repeated = _shares(terms[:, None], own, np.arange(len(self.degree)))
        term = (1 - EXTEND - REPEAT) * fresh + EXTEND * extended + REPEAT * repeated
        term[:, 0] = AVERAGE_CHANCE
        return term, _normalised(_tallies(loadings[:, None], own, len(self.loading_counts)) + self.loading_counts)


@lru_cache(4096)
def _sideless(factor: Factor) -> Factor:
    return min(factor, factor.turned())


def _numbered(keys: Sequence[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _tallies(values: Ints, counted: Bools, size: int) -> Floats:
    """How often each value is counted in all the rows, then in all but each row."""
    cells = values + size * np.arange(1, len(values) + 1)[:, None]
    own = np.bincount(cells[counted], minlength=size * (len(values) + 1)).reshape(-1, size)
    return (own.sum(axis=0) - own).astype(float)


def _shares(values: Ints, counted: Bools, asked: Ints) -> Floats:
    tallies = _tallies(values, counted, max(asked.max(), values.max(initial=0)) + 1)
    return (tallies / (tallies.sum(axis=1, keepdims=True) + 1))[:, asked]


def _normalised(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)
