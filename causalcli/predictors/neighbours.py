"""The mean outcome of the nearest training rows at a level. These shapes keep values derived from training rows.

Rows that tie for the last place are averaged, so that the order of the table decides nothing.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array
lazy from sklearn.neighbors import NearestNeighbors

from causalcli.arrays import Floats, Ints, blocks
from causalcli.predictors.forest import Forest
from causalcli.predictors.predictor import Predictor
from causalcli.serialize import stored

NEIGHBOURS = 10
PAIRS_PER_BLOCK = 2_000_000


@stored("pool")
@dataclass(frozen=True)
class Pool:
    """One level's distinct positions, each with its number of rows, their mean weight and their mean outcome."""

    positions: Any
    counts: Ints
    weights: Floats
    outcomes: Floats

    def nearest_mean(self, query: Ints, member: Ints, distance: Floats, size: int) -> Floats:
        """For each of `size` queries, from candidate pairs. Places that stay empty count as the level's mean."""
        order = np.lexsort((distance, query))
        query, member, distance = query[order], member[order], distance[order]
        counts = self.counts[member]
        new_query = np.diff(query, prepend=-1) != 0
        new_tie = new_query | (np.diff(distance, prepend=-np.inf) > 1e-9)
        tie = np.cumsum(new_tie) - 1
        before = np.cumsum(counts) - counts
        nearer = before[new_tie][tie] - before[new_query][np.cumsum(new_query) - 1]
        places = counts * ((NEIGHBOURS - nearer) / np.bincount(tie, counts)[tie]).clip(0, 1)

        empty = (min(NEIGHBOURS, self.counts.sum()) - np.bincount(query, places, size)).round(6)
        empty = empty * np.average(self.weights, weights=self.counts)
        level_mean = np.average(self.outcomes, weights=self.weights * self.counts)
        weight = places * self.weights[member]
        total = np.bincount(query, weight * self.outcomes[member], size) + empty * level_mean
        return total / (np.bincount(query, weight, size) + empty)


def pools_of(positions: Any, level: Ints, y: Floats, weight: Floats) -> list[Pool]:
    pools = []
    for code in range(level.max() + 1):
        rows = level == code
        distinct, place, counts = np.unique(positions[rows], axis=0, return_inverse=True, return_counts=True)
        weights = np.bincount(place, weight[rows])
        pools.append(Pool(distinct, counts, weights / counts, np.bincount(place, (weight * y)[rows]) / weights))
    return pools


@stored("neighbours")
@dataclass(frozen=True)
class Neighbours:
    """Nearest by Euclidean distance between the outputs of `space`."""

    space: Predictor
    pools: list[Pool]

    def predict(self, x: Floats) -> Floats:
        result = np.empty((len(x), len(self.pools)))
        width = self.pools[0].positions.shape[1]
        for rows in blocks(len(x), max(PAIRS_PER_BLOCK // (NEIGHBOURS * width), 200)):
            points = self.space.predict(x[rows]).astype(np.float32).astype(np.float64)
            for code, (pool, index) in enumerate(zip(self.pools, self._indexes, strict=True)):
                found = index.kneighbors(points, min(2 * NEIGHBOURS, len(pool.counts)), return_distance=False)
                # Measured again, because the index's shortcut for distances blurs ties.
                distance = np.linalg.norm(pool.positions[found] - points[:, None], axis=2)
                query = np.repeat(np.arange(len(points)), found.shape[1])
                result[rows, code] = pool.nearest_mean(query, found.ravel(), distance.ravel(), len(points))
        return result

    @cached_property
    def _indexes(self) -> list[Any]:
        # Past a few dimensions a tree prunes little, and blocked matrix products are several times faster.
        algorithm = "kd_tree" if self.pools[0].positions.shape[1] <= 6 else "brute"
        return [NearestNeighbors(algorithm=algorithm).fit(pool.positions.astype(np.float64)) for pool in self.pools]


@stored("leaf-neighbours")
@dataclass(frozen=True)
class LeafNeighbours:
    """Nearest by the number of leaves shared in a forest."""

    forest: Forest
    pools: list[Pool]

    def predict(self, x: Floats) -> Floats:
        result = np.empty((len(x), len(self.pools)))
        for rows in blocks(len(x), self._rows_per_block):
            leaves = self._membership(self.forest.leaves(x[rows]))
            for code, (pool, members) in enumerate(zip(self.pools, self._members, strict=True)):
                shared = (leaves @ members).tocoo()
                result[rows, code] = pool.nearest_mean(shared.row, shared.col, -1.0 * shared.data, leaves.shape[0])
        return result

    def _membership(self, leaves: Ints) -> Any:
        starts = np.arange(len(leaves) + 1) * leaves.shape[1]
        shape = (len(leaves), len(self.forest.trees.left))
        return csr_array((np.ones(leaves.size, np.int32), leaves.ravel(), starts), shape)

    @cached_property
    def _members(self) -> list[Any]:
        return [self._membership(pool.positions).T.tocsr() for pool in self.pools]

    @cached_property
    def _rows_per_block(self) -> int:
        pairs_per_row = max((np.diff(members.indptr) ** 2.0).sum() / members.shape[1] for members in self._members)
        return max(int(PAIRS_PER_BLOCK / pairs_per_row), 1)
