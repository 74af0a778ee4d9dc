"""--count: rows that each stand for many people."""

from dataclasses import replace

import numpy as np

from causalcli.arrays import Ints
from causalcli.study.data import Study

ROWS = 20_000
FEWEST_PARTS, MOST_PARTS = 5, 60


def dealt(study: Study) -> tuple[Study, Ints]:
    """Each row's people dealt at random to parts, as a row for each part; and the row that each came from.

    Folds are made of whole parts, so they are as independent as if every person had a row.
    """
    assert study.count is not None
    parts = int(np.clip(ROWS // len(study), FEWEST_PARTS, MOST_PARTS))
    counts = np.random.default_rng(0).multinomial(study.count.astype(np.int64), np.full(parts, 1 / parts))
    rows, part = np.nonzero(counts)
    count = counts[rows, part].astype(float)
    weight = (study.weight / study.count)[rows] * count
    return replace(study.take(rows), weight=weight / weight.mean(), count=count, part=part), rows
