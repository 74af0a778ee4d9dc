"""The doses that rows like a given one were given. `propensity` is (rows, knots): the chance of each stratum."""

import numpy as np

from causalcli.arrays import Bools, Floats, weighted_mean
from causalcli.study.data import Study
from causalcli.study.doses.scale import DoseScale

RARE = 0.02
"""A dose is unsupported for rows that get it under this share as often as everybody does."""
TAIL = 0.025
"""Recommendations leave out this share of such rows' doses, at either end."""
CHOICES = 300


def supported(scale: DoseScale, propensity: Floats, doses: Floats) -> Bools:
    """(rows, doses)"""
    return (propensity / scale.shares @ scale.nearness(doses).T >= RARE) & ~scale.in_void(doses)


def choices(scale: DoseScale) -> Floats:
    """Round doses to recommend from, in rising order."""
    if not scale.step:
        return np.sort(scale.knots[scale.knots == scale.knots.clip(*scale.quantiles[[0, -1]])])
    places = scale.warp(scale.quantiles)
    doses = scale.warp.undone(np.append(np.linspace(places[0], places[-1], CHOICES), places))
    doses = np.unique(np.round(doses / scale.step) * scale.step)
    doses = np.round(doses, 3 - int(np.log10(scale.step)))
    return np.union1d(doses[~scale.in_void(doses)], [0.0] * (scale.heap is not None)) + 0.0


def usual(scale: DoseScale, propensity: Floats, doses: Floats) -> Bools:
    """(rows, doses): those in the central range of such rows' doses. Every row has one at least."""
    chances, shares = propensity[:, scale.order], scale.shares[scale.order]
    dosed = chances.sum(axis=1, keepdims=True)
    chances, shares = chances / dosed.clip(1e-300), shares / shares.sum()
    low, high = _lowest_rank(chances, shares), 1 - _lowest_rank(chances[:, ::-1], shares[::-1])
    rank, heap = scale.rank(doses), scale.in_heap(doses)
    outside = np.where(heap, np.inf, np.maximum(low - rank, rank - high).clip(0))
    inside = (outside <= outside.min(axis=1, keepdims=True)) & (dosed >= TAIL)
    return np.where(heap, 1 - dosed >= TAIL, inside)


def _lowest_rank(chances: Floats, shares: Floats) -> Floats:
    """Where doses stop short inside a stratum, they lie on its inner side, as densely as in the next one."""
    rows, above = np.arange(len(chances)), chances.cumsum(axis=1) - TAIL
    first, density = (above > 0).argmax(axis=1), chances / shares
    densest = np.maximum(density[rows, first], density[rows, np.minimum(first + 1, len(shares) - 1)])
    return (shares.cumsum()[first] - above[rows, first] / densest.clip(1e-300))[:, None]


def fixed_share(study: Study, propensity: Floats) -> float:
    """Of the variation in the dose's rank, that the covariates explain. The heap counts as the lowest."""
    assert study.scale is not None
    order, shares = np.argsort(study.scale.knots), study.scale.shares
    ranks = (np.cumsum(shares[order]) - shares[order] / 2 - 0.5)[np.argsort(order)]
    left, whole = ((ranks[study.level] - mean) ** 2 for mean in (propensity @ ranks, 0))
    return max(1 - weighted_mean(left, study.weight) / weighted_mean(whole, study.weight), 0.0)
