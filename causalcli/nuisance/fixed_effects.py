"""Sites, stores and the like, adjusted for exactly. A model that shrinks their effects leaves confounding behind."""

from collections.abc import Sequence

import numpy as np

from causalcli.arrays import Floats, Ints, at_level, weighted_mean
from causalcli.study.data import Study

MAX_SWEEPS, TOLERANCE = 200, 1e-7
PRIOR_ROWS = (np.inf, 300, 100, 30, 10, 5, 3, 1.5)
"""How many rows of a group it may take to outweigh what the covariates say of its levels."""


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


def group_offsets(study: Study, explained: Sequence[Floats] = ()) -> Floats:
    """Each row's group effects, with a mean of zero, fitted together with the levels and these columns."""
    columns = np.column_stack([study.exposure[:, 1:], *explained])
    inside = np.column_stack([within(each, study.groupings, study.weight) for each in columns.T])
    weighted = inside.T * study.weight
    left = study.y - columns @ np.linalg.lstsq(weighted @ inside, weighted @ study.y, rcond=1e-9)[0]
    offsets = left - within(left, study.groupings, study.weight)
    return offsets - weighted_mean(offsets, study.weight)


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
