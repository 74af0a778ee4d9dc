"""Sites, stores and the like, adjusted for exactly. A model that shrinks their effects leaves confounding behind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalcli.arrays import Floats, Ints, at_level, weighted_mean, weighted_sd
from causalcli.study.data import Study

MAX_SWEEPS, TOLERANCE = 200, 1e-7
PRIOR_ROWS = (np.inf, 300, 100, 30, 10, 5, 3, 1.5)
"""How many rows of a group it may take to outweigh what the covariates say of its levels."""
LEAST_FACTOR = 0.01
"""Of the mean outcome. It keeps a group without any outcome above zero from being divided by zero."""


@dataclass(frozen=True)
class Absorbed:
    """A study without its fixed effects. Its outcomes times `factors`, plus `offsets`, are the original ones."""

    study: Study
    offsets: Floats | None = None
    factors: Floats | None = None


def absorbed(study: Study, fit_means: Callable[[Study], Floats]) -> Absorbed:
    """Groups shift the outcome or, if that clearly fits better, scale it, as a store's size does its sales.

    `fit_means` gives a study's mean outcomes at each level, out of fold.
    """
    offsets, residual = _fitted_offsets(study, fit_means)
    plain = replace(study, binary=False, groupings=(), horizon=None)
    if study.uptake is not None:
        plain = replace(plain, uptake=study.uptake - _offsets(study.with_outcome(study.uptake))[0])
    elif study.ceiling is None and study.y.min() >= 0 and study.y.any():
        sizes = _group_sizes(study)
        shifts, relative = _fitted_offsets(_divided(study, sizes), fit_means)
        gain = residual**2 - (sizes * relative) ** 2
        if weighted_mean(gain, study.weight) > 2 * weighted_sd(gain, study.weight) / np.sqrt(len(study)):
            # A part of each group's size is due to the levels and covariates that it had.
            factors = sizes / (1 - shifts / weighted_mean(study.y, study.weight)).clip(0.25, 4)
            factors /= weighted_mean(factors, study.weight)
            return Absorbed(_divided(plain, factors), factors=factors)
    return Absorbed(replace(plain, y=study.y - offsets), offsets=offsets)


def _fitted_offsets(study: Study, fit_means: Callable[[Study], Floats]) -> tuple[Floats, Floats]:
    """A first outcome model keeps the covariates' part, and the effects', from passing for the groups'."""
    means = fit_means(replace(study, y=study.y - _offsets(study)[0], binary=False, groupings=()))
    return _offsets(study, [means[:, 0], study.at_own(means) - means[:, 0]])


def _group_sizes(study: Study) -> Floats:
    """Each row's product of group factors, by iterative proportional fitting. They average 1."""
    sizes, outcome = np.ones(len(study)), study.weight * study.y / weighted_mean(study.y, study.weight)
    for _ in range(MAX_SWEEPS):
        before = sizes
        for codes in study.groupings:
            sizes = sizes * (np.bincount(codes, outcome) / np.bincount(codes, study.weight * sizes).clip(1e-300))[codes]
        if np.abs(sizes - before).max() <= LEAST_FACTOR:
            break
    return sizes.clip(LEAST_FACTOR)


def _divided(study: Study, factors: Floats) -> Study:
    """Larger groups count for more, as in a Poisson regression."""
    weight = study.weight * factors
    return replace(study, y=study.y / factors, weight=weight / weight.mean(), precision=factors / factors.mean())


def within(values: Floats, groupings: Sequence[Ints], weight: Floats) -> Floats:
    """What the groups' effects leave of the values, by weighted least squares. Zero where the weight is."""
    left, sizes = values.astype(float), [np.bincount(codes, weight).clip(1e-300) for codes in groupings]
    for _ in range(MAX_SWEEPS if len(groupings) > 1 else 1):
        before = left
        for codes, size in zip(groupings, sizes, strict=True):
            left = left - (np.bincount(codes, weight * left) / size)[codes]
        if np.abs(left - before).max() <= TOLERANCE * np.abs(left).max():
            break
    return left * (weight > 0)


def leverage(groupings: Sequence[Ints], weight: Floats) -> Floats:
    """The share that each row has in its own groups' effects."""
    others = [1 - weight / np.bincount(codes, weight).clip(1e-300)[codes] for codes in groupings]
    return 1 - np.prod(others, axis=0)


def _offsets(study: Study, explained: Sequence[Floats] = ()) -> tuple[Floats, Floats]:
    """Each row's group effects, with a mean of zero, fitted with the levels and these columns; and its residual."""
    columns = np.column_stack([study.exposure[:, 1:], *explained])
    inside = np.column_stack([within(each, study.groupings, study.weight) for each in columns.T])
    weighted = inside.T * study.weight
    left = study.y - columns @ np.linalg.lstsq(weighted @ inside, weighted @ study.y, rcond=1e-9)[0]
    residual = within(left, study.groupings, study.weight)
    return left - residual - weighted_mean(left - residual, study.weight), residual


def propensity_in_groups(study: Study, propensity: Floats) -> Floats:
    """Raised for the levels that the other rows of a row's group got more often than the covariates explain."""
    count = study.people_per_row
    given = np.eye(study.n_levels)[study.level]
    for codes in study.groupings:
        shares = count @ propensity / count.sum()
        got, due = (_among_the_others(each, codes, count) for each in (given, propensity))
        tried = (_updated(propensity, got, due, rows * shares) for rows in PRIOR_ROWS)
        propensity = max(tried, key=lambda each: count @ np.log(at_level(each, study.level) + 1e-12))
    return propensity


def _among_the_others(values: Floats, codes: Ints, count: Floats) -> Floats:
    totals = np.column_stack([np.bincount(codes, count * column) for column in values.T])
    return (totals[codes] - values).clip(0)


def _updated(propensity: Floats, got: Floats, due: Floats, prior: Floats) -> Floats:
    odds = propensity if np.isinf(prior).any() else propensity * (got + prior) / (due + prior)
    return odds / odds.sum(axis=1, keepdims=True)
