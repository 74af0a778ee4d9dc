"""Decision trees as flat arrays, whichever library grew them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Bools, Floats, Ints
from causalcli.serialize import stored


@stored("trees")
@dataclass(frozen=True)
class Trees:
    """Each array but `roots` has an entry per node. A row goes left where its value is at most the threshold."""

    roots: Ints
    left: Ints
    """-1 at a leaf."""
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Bools
    value: Floats

    def leaves(self, x: Floats) -> Ints:
        """The leaf of each row in each tree: (rows, trees)."""
        node = np.repeat(self.roots, len(x))
        cells = np.ascontiguousarray(x).ravel()
        moving = np.flatnonzero(self.left[node] >= 0)
        at, start = node[moving], moving % max(len(x), 1) * x.shape[1]
        while len(moving):
            cell = cells[start + self.feature[at]]
            go_left = (cell <= self.threshold[at]) | (np.isnan(cell) & self.missing_left[at])
            node[moving] = at = np.where(go_left, self.left[at], self.right[at])
            inner = np.flatnonzero(self.left[at] >= 0)
            moving, at, start = moving[inner], at[inner], start[inner]
        return node.reshape(len(self.roots), len(x)).T


def join_trees(
    sizes: Sequence[int], left: Ints, right: Ints, feature: Ints, threshold: Floats, missing_left: Bools, value: Floats
) -> Trees:
    """From node arrays laid end to end, in which children are numbered within their own tree."""
    roots = np.cumsum([0, *sizes])[:-1].astype(np.int32)
    offset = np.repeat(roots, sizes)
    children = [np.where(left < 0, -1, side + offset).astype(np.int32) for side in (left, right)]
    # Rounding down keeps `x <= threshold` exact for float32 covariates.
    limit = float(np.finfo(np.float32).max)
    single = np.clip(threshold, -limit, limit).astype(np.float32)
    single = np.where(single > threshold, np.nextafter(single, np.float32(-np.inf)), single)
    return Trees(roots, children[0], children[1], feature.astype(np.int32), single, missing_left.astype(bool), value)
