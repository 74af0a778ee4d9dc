"""The questions that a tree may ask of a covariate: round thresholds in the user's units, and sets of categories."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, sample_rows
from causalcli.study.covariates import Covariate
from causalcli.study.doses.knots import roundest

FINE, COARSE = 240, 24
"""The most thresholds that a split is refined over, and that the exact search tries."""
ENUMERATED = 7
"""Every set of up to this many categories is tried at the root, beside the rarer ones as a group."""
MOST_CATEGORIES = 60
DAY = 86_400


@dataclass(frozen=True)
class Binning:
    """Of one covariate. The last bin holds the missing values, and the categories that are rare or new.

    Values are in the user's units, as `Covariate.read` gives them, so a database sorts them into the same bins.
    """

    covariate: Covariate
    cuts: Floats
    """For a number or a date: a value lies in the first bin whose cut it does not exceed."""
    size: int

    @classmethod
    def of(cls, covariate: Covariate, values: Floats) -> Binning:
        if covariate.kind in ("category", "flag"):
            return cls(covariate, np.zeros(0), min(len(covariate.values) or 2, MOST_CATEGORIES) + 1)
        values = values[sample_rows(len(values), 50_000, 0)]
        values = values[~np.isnan(values)]
        distinct = np.unique(values)
        below = (
            distinct
            if len(distinct) <= FINE
            else np.unique(np.quantile(values, np.linspace(0, 1, FINE + 1), method="lower"))
        )
        pick = _round_date if covariate.kind == "date" else _round_number
        cuts = np.unique([pick(low, high) for low, high in pairwise(below.tolist())])
        return cls(covariate, cuts, len(cuts) + 2)

    @property
    def ordered(self) -> bool:
        return self.covariate.kind in ("number", "date")

    def codes(self, values: Floats) -> Ints:
        known = np.searchsorted(self.cuts, values) if self.ordered else np.nan_to_num(values).clip(max=self.size - 1)
        return np.where(np.isnan(values), self.size - 1, known).astype(np.uint8)

    @cached_property
    def roundness(self) -> Floats:
        """Of each cut: higher for fewer digits."""
        if self.covariate.kind == "date":
            days = [datetime.fromtimestamp(cut + 1, UTC) for cut in self.cuts.tolist()]
            return np.array([(day.day == 1) * (1.0 + (day.month == 1)) for day in days])
        parts = (f"{abs(cut):.12e}".split("e") for cut in self.cuts.tolist())
        digits = ((mantissa.replace(".", "").rstrip("0"), int(power)) for mantissa, power in parts)
        return np.array([power - len(own) + own.endswith("5") / 2 if own else 99.0 for own, power in digits])

    def coarse(self, counts: Floats) -> Ints:
        """Each bin's group in the exact search. A group ends at the roundest cut of a stretch with a like share."""
        if not self.ordered or len(self.cuts) <= COARSE:
            return np.arange(self.size)
        shares = np.cumsum(counts[:-2]) / max(float(counts[:-1].sum()), 1e-300)
        stretch = (shares * COARSE).astype(int).clip(max=COARSE - 1)
        own = (np.flatnonzero(stretch == each) for each in np.unique(stretch))
        ends = [cuts[self.roundness[cuts].argmax()] for cuts in own]
        return np.append(np.searchsorted(ends, np.arange(self.size - 1)), len(ends) + 1)


def threshold_splits(size: int) -> Bools:
    """(splits, bins): the bins that go left. The missing values go right, and then left."""
    below = np.tri(size - 1, size, dtype=bool)
    return np.vstack([below, below[:-1] | (np.arange(size) == size - 1)])


def set_splits(size: int) -> Bools:
    """Every set of the commonest categories. The others, the rare and the missing go right."""
    count = min(size - 1, ENUMERATED)
    sets = (np.arange(1, 2**count)[:, None] >> np.arange(count)) & 1
    return np.pad(sets.astype(bool), ((0, 0), (0, size - count)))


def _round_number(low: float, high: float) -> float:
    """At least the first, and under the second."""
    return roundest(low, high - (high - low) / 100, low)


def _round_date(low: float, high: float) -> float:
    """The instant before a midnight between them, at the start of a month if it can be."""
    month = datetime.fromtimestamp(high, UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0).timestamp()
    return (month if month > low else high // DAY * DAY) - 1e-3
