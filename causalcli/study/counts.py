"""--count: rows that each stand for many people."""

from dataclasses import replace

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.notices import Notice
from causalcli.study.data import Study
from causalcli.study.structure.dependence import clustered_notice
from causalcli.study.structure.row_kinds import are_rates, row_kind

TARGET_ROWS = 20_000
"""About how many rows the parts of all the table's rows come to."""
FEWEST_PARTS, MOST_PARTS = 5, 60


def as_people(study: Study, search: bool) -> tuple[Study, Ints, list[Notice]]:
    """The study that is estimated on, and the row that each of its rows came from. `search` allows clustering."""
    rows: Ints = np.arange(len(study))
    kind, notices = row_kind(study, [*study.x.T, *study.groupings]), []
    rates = kind != "tally" and study.horizon is None and are_rates(study.y)
    # Rates imply their people's spread. Other means, and the rates of groups, show it only from row to row.
    if search and study.cluster is None and (kind == "group" or (kind == "mean" and not rates)):
        study = replace(study, cluster=rows)
        notices.append(clustered_notice("Each row holds the mean outcome of a group of people", rows))
    if rates:
        study, rows = _as_events(study)
        notices.append(Notice("rates", "Each outcome is read as the share of its --count with the event.", "note"))
    study, source = _split_at_random(study)
    return study, rows[source], notices


def _as_events(study: Study) -> tuple[Study, Ints]:
    """Rates as rows of people with the event and without; and the row that each came from."""
    assert study.count is not None
    # Rounding at random keeps the mean where a rate was itself rounded.
    events = np.floor(np.round(np.nan_to_num(study.y) * study.count, 6) + np.random.default_rng(0).random(len(study)))
    counts = np.column_stack([study.count - events, events])
    rows, event = np.nonzero(counts)
    split = _recounted(study, rows, counts[rows, event])
    return replace(split, y=np.where(split.observed, event, np.nan), binary=True), rows


def _split_at_random(study: Study) -> tuple[Study, Ints]:
    """Each row's people split at random into parts, as a row for each part; and the row that each came from.

    Folds are made of whole parts, so they are as independent as if every person had a row.
    """
    assert study.count is not None
    parts = int(np.clip(TARGET_ROWS // len(study), FEWEST_PARTS, MOST_PARTS))
    counts = np.random.default_rng(0).multinomial(study.count.astype(np.int64), np.full(parts, 1 / parts))
    rows, part = np.nonzero(counts)
    return replace(_recounted(study, rows, counts[rows, part].astype(float)), part=part), rows


def _recounted(study: Study, rows: Ints, count: Floats) -> Study:
    assert study.count is not None
    weight = (study.weight / study.count)[rows] * count
    return replace(study.take(rows), weight=weight / weight.mean(), count=count)
