"""--instrument: an offer that moves the treatment. It is what was assigned, so its values are the study's levels."""

from dataclasses import replace

import numpy as np

from causalcli.arrays import Ints
from causalcli.errors import DataError
from causalcli.notices import Notice
from causalcli.options import StudyOptions
from causalcli.study.levels import Levels, learn_levels
from causalcli.tables.column import Column
from causalcli.tables.names import quoted


def learn_offer(offer: Column, treatment: Column, uptake: Levels) -> tuple[Levels, list[Notice]]:
    """The offer's control is 0 or no, or else the value with the lower uptake."""
    if len(uptake.labels) != 2 or uptake.scale or uptake.parts:
        raise DataError(
            f"--instrument needs one treatment of two levels, and {quoted(treatment.name)} is not one. Check -t."
        )
    taken = uptake.codes(treatment)
    codes, labels = offer.groups()
    if len(labels) < 2 or len(labels) > 20:
        raise _not_two_valued(offer, len(labels))
    try:
        levels, notices = learn_levels(offer, StudyOptions())
    except DataError:
        levels, notices = learn_levels(offer, StudyOptions(control=labels[_least_uptake(codes, taken)]))
    if len(levels.labels) != 2:
        raise _not_two_valued(offer, len(levels.labels))
    return replace(levels, uptake=uptake), notices


def _least_uptake(codes: Ints, taken: Ints) -> int:
    known = (codes >= 0) & (taken >= 0)
    return int(np.argmin(np.bincount(codes[known], taken[known]) / np.bincount(codes[known]).clip(1)))


def _not_two_valued(offer: Column, count: int) -> DataError:
    return DataError(f"The instrument {quoted(offer.name)} needs two values, and has {count:,}. Recode it as 0 and 1.")
