"""What each covariate predicts, beyond the others: the treatment, the outcome, both or neither.

One that predicts only the treatment removes no bias. It costs overlap, and it amplifies any hidden confounding.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np

from causalcli.arrays import Floats, Ints, at_level, sample_rows
from causalcli.explain.features import features_of
from causalcli.inference.estimate import by_unit
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions
from causalcli.study.data import Study

ROWS, CELLS = 20_000, 4_000_000
MAX_STEPS = 80
PER_COVARIATE, TOGETHER = 0.01, 0.05
"""The p-values under which covariates that predict the treatment are taken to predict the outcome too."""
MIN_OVERLAP_COST = 0.04
"""Weaker covariates always stay. Leaving them out would gain little, and together they can confound much."""

Predicts = Literal["neither", "treatment", "outcome", "both"]


@dataclass(frozen=True)
class Role:
    role: Predicts
    overlap_cost: float
    """The share of what the others leave unexplained of the treatment that it explains, at the worst level."""
    needless: bool = False
    """Whether it costs overlap without removing bias."""


@dataclass(frozen=True)
class _Terms:
    """Each is a covariate's line, bend, step, category or missing values."""

    study: Study
    owner: Ints
    values: Floats
    """(terms, rows)"""

    def of(self, columns: Collection[int]) -> Ints:
        return np.flatnonzero(np.isin(self.owner, list(columns)))


def covariate_roles(study: Study, seed: int, every_row: bool = False) -> list[Role]:
    """Terms are chosen on a sample. With `every_row`, all of them test whether a covariate is needless."""
    if study.scale:  # Its strata are too many to show a trend, so high doses are set against low ones.
        high = study.scale.knots[study.level] > np.median(study.scale.knots[study.level])
        study = replace(study, level=1 * (high if high.any() else study.level > 0), n_levels=2, doses=None, scale=None)
    width = study.x.shape[1]
    sample = study.take(sample_rows(len(study), int(np.clip(CELLS // (4 * width), 2000, ROWS)), seed))
    owner, values = zip(*_terms(sample.x, sample.x, study.categories), strict=True)
    terms = _Terms(sample, np.array(owner), np.array(values))
    given = np.eye(study.n_levels)[sample.level].T
    for_treatment = _forward_selection(terms, given[1:] if len(given) == 2 else given, np.ones((1, len(sample))))
    seen = np.flatnonzero(sample.observed)
    answered = _Terms(sample.take(seen), terms.owner, terms.values[:, seen])
    for_outcome = _forward_selection(answered, sample.y[None, seen], given[:, seen])
    of_treatment, of_outcome = (set(terms.owner[chosen].tolist()) for chosen in (for_treatment, for_outcome))
    cost = _overlap_costs(terms, for_treatment, given)
    suspects = sorted(of_treatment - of_outcome)
    if suspects:
        chosen = np.union1d(for_treatment, for_outcome)
        whole = (study if every_row else sample).complete()
        built = _terms(whole.x, sample.x, study.categories)
        tested = _Terms(whole, terms.owner[chosen], np.array([own for i, (_, own) in enumerate(built) if i in chosen]))
        of_outcome |= _also_of_outcome(
            tested, suspects, [column for column in suspects if cost[column] >= MIN_OVERLAP_COST], seed
        )
    kinds: list[Predicts] = ["neither", "treatment", "outcome", "both"]
    roles = [kinds[(column in of_treatment) + 2 * (column in of_outcome)] for column in range(width)]
    return [
        Role(role, own, role == "treatment" and own >= MIN_OVERLAP_COST)
        for role, own in zip(roles, cost.tolist(), strict=True)
    ]


def _terms(x: Floats, sample: Floats, categories: tuple[int, ...]) -> Iterator[tuple[int, Floats]]:
    for feature in features_of(sample, categories):
        typical, values = feature.of(sample), feature.of(x)
        low, *cuts, high = np.quantile(typical, [0.002, 0.25, 0.5, 0.75, 0.998])
        if len(np.unique(typical[:200])) <= 2:
            yield feature.column, values
        else:
            values = values.clip(low, high) if low < high else values
            shapes = (values, np.abs(values - cuts[1]), values > cuts[0], values >= cuts[2])
            yield from ((feature.column, shape.astype(np.float32)) for shape in shapes)


def _forward_selection(terms: _Terms, targets: Floats, known: Floats) -> Ints:
    """The terms that each predict one of the targets beyond `known` and the terms chosen before."""
    study, root = terms.study, np.sqrt(terms.study.weight)
    left, targets = _residuals(terms.values * root, known * root), _residuals(targets * root, known * root)
    least, chosen = 1e-6 * np.einsum("tn,tn->t", left, left) + 1e-9, []
    needed = -NormalDist().inv_cdf(0.025 / len(left) / len(targets))
    for _ in range(min(MAX_STEPS, len(study) // 10)):
        sizes = np.einsum("tn,tn->t", left, left)
        gains = (
            (targets @ left.T) ** 2 / np.maximum(sizes, least) / (targets**2).sum(axis=1, keepdims=True).clip(1e-300)
        )
        target, term = np.unravel_index(np.argmax(gains * (sizes > least)), gains.shape)
        if not sizes[term] > least[term] or abs(_z(left[term] * targets[target] / study.weight, study)) < needed:
            break
        chosen.append(term)
        direction = left[term] / np.sqrt(sizes[term])
        for values in (left, targets):
            values -= np.outer(values @ direction, direction)
    return np.array(chosen, int)


def _overlap_costs(terms: _Terms, chosen: Ints, given: Floats) -> Floats:
    root, cost = np.sqrt(terms.study.weight), np.zeros(terms.study.x.shape[1])
    stacked = np.vstack([root, terms.values[chosen] * root, given * root])
    gram, count = stacked @ stacked.T, len(chosen) + 1
    inverse = np.linalg.pinv(gram[:count, :count], hermitian=True)
    slopes = inverse @ gram[:count, count:]
    unexplained = gram.diagonal()[count:] - (slopes * gram[:count, count:]).sum(axis=0)
    for column in np.unique(terms.owner[chosen]):
        own = 1 + np.flatnonzero(terms.owner[chosen] == column)
        explained = (slopes[own] * np.linalg.solve(inverse[np.ix_(own, own)], slopes[own])).sum(axis=0)
        cost[column] = (explained / (explained + unexplained).clip(1e-300)).max()
    return cost


def _also_of_outcome(terms: _Terms, suspects: list[int], costly: list[int], seed: int) -> set[int]:
    """Those of the suspects that a closer look ties to the outcome, or to an effect."""
    study = terms.study
    root, given = np.sqrt(study.weight), np.eye(study.n_levels)[study.level].T

    def p_value(columns: list[int], by_level: bool) -> float:
        """Of the outcome along the direction in which they move each level's chance. That is what leaves a bias."""
        own = terms.values[terms.of(columns)] * root
        others = np.vstack([np.delete(terms.values, terms.of(columns), axis=0) * root, root])
        pushes = given[1:] * root - _residuals(given[1:] * root, _residuals(own, others))
        values = np.vstack([study.y * root, pushes, *([pushes * (given[1:] - given[0])] * by_level)])
        for rows in given > 0:  # Level by level, or the others' interactions with the level would pass for theirs.
            values[:, rows] = _residuals(values[:, rows], others[:, rows])
        left, *directions = values
        strongest = max(abs(_z(direction * left / study.weight, study)) for direction in directions)
        return 2 * NormalDist().cdf(-strongest) * len(directions)

    found = {column for column in suspects if p_value([column], by_level=True) < PER_COVARIATE}
    if costly := [column for column in costly if column not in found]:
        found |= _used_by_trees(study.take(sample_rows(len(study), ROWS, seed)), costly, seed)
    costly = [column for column in costly if column not in found]
    return found | set(costly) if len(costly) > 1 and p_value(costly, by_level=False) < TOGETHER else found


def _used_by_trees(study: Study, columns: list[int], seed: int) -> set[int]:
    """Those whose shuffling hurts a boosted outcome model, as it does if they act together with another covariate."""
    task = Task(replace(study, groupings=()), LearnOptions(folds=2, seed=seed))
    outcomes, order = task.outcomes(), np.random.default_rng(seed).permutation(len(study))
    loss, found = (study.y - at_level(outcomes.values, study.level)) ** 2, set()
    for column in columns:
        x = study.x.copy()
        for level in range(study.n_levels):  # Within levels, so that the column still goes with the treatment.
            x[study.level == level, column] = study.x[order[study.level[order] == level], column]
        harm = (study.y - at_level(outcomes.at(x, task.folds), study.level)) ** 2 - loss
        if NormalDist().cdf(-_z(harm, study)) < PER_COVARIATE:
            found.add(column)
    return found


def _residuals(values: Floats, known: Floats) -> Floats:
    """What least squares on the rows of `known` leaves of each row of `values`."""
    known = known / np.linalg.norm(known, axis=1, keepdims=True).clip(1e-300)
    return values - np.linalg.lstsq(known @ known.T, known @ values.T, rcond=1e-10)[0].T @ known


def _z(values: Floats, study: Study) -> float:
    """Their weighted sum over its error, were their mean zero."""
    return float(study.weight @ values / (np.linalg.norm(by_unit(values, study)) or 1.0))
