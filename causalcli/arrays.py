"""Names for array types, and the few array helpers that every layer needs."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def blocks(count: int, size: int) -> Iterator[slice]:
    """Consecutive slices that cover `count` items, to keep temporaries small."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def sample_rows(count: int, limit: int, seed: int) -> Ints:
    """At most `limit` of `count` rows, in order."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, limit, replace=False))


def weighted_mean(values: Floats | Bools, weight: Floats) -> float:
    return float(weight @ values / weight.sum())


def weighted_sd(values: Floats, weight: Floats) -> float:
    return math.sqrt(weighted_mean((values - weighted_mean(values, weight)) ** 2, weight))


def effective_rows(weight: Floats, count: Floats | None = None) -> float:
    """How many equally weighted rows would be as informative (Kish)."""
    return float(weight.sum() ** 2 / (weight @ (weight if count is None else weight / count))) if weight.any() else 0.0


def contrasts(per_level: Floats) -> Floats:
    """Each level's column less the control's."""
    return per_level[:, 1:] - per_level[:, :1]


def at_level(per_level: Floats, level: Ints) -> Floats:
    """From (rows, levels), each row's entry for its own level."""
    return per_level[np.arange(len(level)), level]


def centred_ranks(values: Floats, weight: Floats) -> Floats:
    """Each value's place in the weighted order, from -1/2 to 1/2. Equal values share the middle of their stretch."""
    tie = np.unique(values, return_inverse=True)[1]
    shares = np.bincount(tie, weight) / (weight.sum() or 1.0)
    return (np.cumsum(shares) - shares / 2 - 0.5)[tie]


def centred(values: Floats, weight: Floats, group: Ints | None) -> Floats:
    """Less the weighted mean of each row's group, or of all rows."""
    if group is None:
        return values.astype(np.float64) - weighted_mean(values, weight)
    return values - (np.bincount(group, weight * values) / np.maximum(np.bincount(group, weight), 1e-300))[group]


def rows_by_fold(fold: Ints | None) -> list[Bools | slice]:
    """Without folds, all the rows at once."""
    return [slice(None)] if fold is None else [fold == each for each in np.unique(fold)]
