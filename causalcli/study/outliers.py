"""Values that lie far beyond all the others, such as a code for unknown or a slipped decimal point."""

import numpy as np

from causalcli.arrays import Floats

MOST_OUTLIERS = 10
DISTANCE_RATIO = 3.0
"""Outliers are this many times as far from the median as every other value."""


def outlier_limit(y: Floats) -> tuple[float, float]:
    """The median, and the distance from it that only outliers exceed."""
    centre = float(np.median(y))
    distances = np.abs(y - centre)
    # Few among the values that differ from the median, so that rare events are no outliers.
    most = min(max(MOST_OUTLIERS, len(y) // 1000), int(np.count_nonzero(distances)) // 20)
    top = np.sort(np.partition(distances, len(y) - most - 1)[-most - 1 :])
    jumps = np.flatnonzero(top[1:] > DISTANCE_RATIO * top[:-1])
    return centre, float(top[jumps[0]]) if len(jumps) else np.inf


def without_outliers(y: Floats) -> Floats:
    """Each is moved to the edge of the other values."""
    centre, limit = outlier_limit(y)
    return y if np.isinf(limit) else y.clip(centre - limit, centre + limit)
