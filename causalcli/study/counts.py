"""--count: rows that each stand for many people."""

from dataclasses import replace

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.notices import Notice
from causalcli.study.data import Study
from causalcli.study.hashing import row_hashes
from causalcli.study.structure.dependence import clustered_notice

ROWS = 20_000
FEWEST_PARTS, MOST_PARTS = 5, 60


def as_people(study: Study, search: bool) -> tuple[Study, Ints, list[Notice]]:
    """The study that is estimated on, and the row that each of its rows came from. `search` allows clustering."""
    rows: Ints = np.arange(len(study))
    notices = []
    if _holds_means(study):
        if study.ceiling is None and np.nanmin(study.y) >= 0 and np.nanmax(study.y) <= 1:
            study, rows = _as_events(study)
            notices = [Notice("rates", "Each outcome is read as the share of its --count with the event.", "note")]
        elif search and study.cluster is None:
            study = replace(study, cluster=rows)
            notices = [clustered_notice("Each row's people share one outcome, as if it were their mean", rows)]
    study, source = _dealt(study)
    return study, rows[source], notices


def _holds_means(study: Study) -> bool:
    """Whether each outcome is the mean of its row's people: like people at one level would not all agree."""
    if study.count is None or study.count @ (study.count > 1) < study.people / 2:
        return False
    cell = np.unique(row_hashes(replace(study, y=np.zeros(len(study)), count=None)), return_inverse=True)[1]
    value = np.unique(study.y, return_inverse=True)[1]
    in_mixed_cells, with_common_values = (study.count @ (np.bincount(codes)[codes] > 1) for codes in (cell, value))
    # A cell has several means if the table was also grouped by a column that is no covariate. Means seldom recur.
    return bool(in_mixed_cells < study.people / 100 or with_common_values < study.people / 2)


def _as_events(study: Study) -> tuple[Study, Ints]:
    """Rates as rows of people with the event and without; and the row that each came from."""
    assert study.count is not None
    # Rounding at random keeps the mean where a rate was itself rounded.
    events = np.floor(np.round(np.nan_to_num(study.y) * study.count, 6) + np.random.default_rng(0).random(len(study)))
    counts = np.column_stack([study.count - events, events])
    rows, event = np.nonzero(counts)
    split = _recounted(study, rows, counts[rows, event])
    return replace(split, y=np.where(split.observed, event, np.nan), binary=True), rows


def _dealt(study: Study) -> tuple[Study, Ints]:
    """Each row's people dealt at random to parts, as a row for each part; and the row that each came from.

    Folds are made of whole parts, so they are as independent as if every person had a row.
    """
    assert study.count is not None
    parts = int(np.clip(ROWS // len(study), FEWEST_PARTS, MOST_PARTS))
    counts = np.random.default_rng(0).multinomial(study.count.astype(np.int64), np.full(parts, 1 / parts))
    rows, part = np.nonzero(counts)
    return replace(_recounted(study, rows, counts[rows, part].astype(float)), part=part), rows


def _recounted(study: Study, rows: Ints, count: Floats) -> Study:
    assert study.count is not None
    weight = (study.weight / study.count)[rows] * count
    return replace(study.take(rows), weight=weight / weight.mean(), count=count)
