"""Where a level is almost never given."""

import numpy as np

from causalcli.arrays import Bools, Floats, sample_rows
from causalcli.study.data import Study

NEAR_ZERO = 0.01
# A level that is rare for everybody is small, not confounded: there, near zero is this part of its share.
PART_OF_SHARE = 0.25
# A stretch of rows without the level is no accident once this many were due in it.
ROWS_DUE = 7
SHORTEST_STRETCH = 50
SAMPLE_ROWS = 200_000


def support_cutoffs(study: Study, chance: Floats) -> Floats:
    """Per level, the chance under which a row counts as almost never seen at it."""
    shares = study.tally(study.observed) / study.people
    limits = np.minimum(NEAR_ZERO, PART_OF_SHARE * shares)
    if study.known_propensity is not None and study.observed.all():
        return np.minimum(limits, PART_OF_SHARE * chance.mean(axis=0))
    rows = sample_rows(len(study), SAMPLE_ROWS, seed=0)
    level, chance = np.where(study.observed, study.level, -1)[rows], chance[rows]
    empirical = [_empirical_cutoff(chance[:, each], level == each, limit) for each, limit in enumerate(limits)]
    return np.maximum(limits, empirical)


def _empirical_cutoff(propensity: Floats, given: Bools, limit: float) -> float:
    """The propensity under which the level is in fact given less often than `limit`.

    A regularised model never quite predicts zero, so count. This is where an isotonic fit would cross the limit.
    """
    if not given.any():
        return 0.0
    candidates = np.sort(propensity[given])
    rows_below = np.searchsorted(np.sort(propensity), candidates)
    best = np.argmax(limit * rows_below - np.arange(len(candidates)))
    convincing = rows_below[best] >= SHORTEST_STRETCH and rows_below[best] * given.mean() >= ROWS_DUE * (best + 1)
    return float(candidates[best]) if convincing else 0.0
