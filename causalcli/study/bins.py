"""--bins: a dose cut into levels."""

from itertools import pairwise

import numpy as np

from causalcli.arrays import Floats

COMMON_DOSE = 0.02
MIN_DOSE_ROWS, ENOUGH_DOSE_ROWS = 5, 30
"""A dose can be a level if it has that share of the rows, within these bounds."""


def lone_dose(values: Floats, named: float | None) -> float | None:
    """The dose that is not to be binned with its neighbours: the named control, zero, or a heap at the lowest."""
    distinct, counts = np.unique(values, return_counts=True)
    enough = counts >= np.clip(COMMON_DOSE * len(values), MIN_DOSE_ROWS, ENOUGH_DOSE_ROWS)
    heaped = counts[0] >= max(COMMON_DOSE * len(values), 3 * np.median(counts))
    wanted = (named, 0.0, distinct[0] if heaped else None)
    return next((float(dose) for dose in wanted if dose is not None and enough[distinct == dose].any()), None)


def cut_doses(values: Floats, bins: int) -> tuple[list[str], list[float]]:
    """Each bin's label, and the upper end of each but the last."""
    if bins == 1 or values[0] == values[-1]:
        return [f"{values[0]:.15g}" + f"..{values[-1]:.15g}" * bool(values[0] < values[-1])], []
    ends = _bin_ends(values, bins)
    return [f"{low:.15g}..{high:.15g}" for low, high in pairwise(ends)], ends[1:-1].tolist()


def cut_around(values: Floats, bins: int, alone: float) -> tuple[list[str], list[float]]:
    """The other bins are shared out between the doses below it and those above."""
    below, above = values[values < alone], values[values > alone]
    lower = int(
        np.clip(round((bins - 1) * len(below) / (len(below) + len(above))), 1, max(bins - 1 - bool(len(above)), 1))
    )
    labels, edges = [f"{alone:.15g}"], []
    if len(below):
        own, cuts = cut_doses(below, lower)
        labels, edges = own + labels, [*cuts, float(np.nextafter(alone, -np.inf))]
    if len(above):
        own, cuts = cut_doses(above, max(bins - len(labels), 1))
        labels, edges = labels + own, [*edges, alone, *cuts]
    return labels, edges


def _bin_ends(values: Floats, bins: int) -> Floats:
    """Quantiles, with the fewest digits that move under 1% of a bin's rows. No bin is empty."""
    ordered = np.sort(values)
    cuts = np.quantile(ordered, np.arange(1, bins) / bins, method="inverted_cdf")
    cuts = np.unique(np.minimum(cuts, ordered[ordered < ordered[-1]][-1]))
    below = np.searchsorted(ordered, cuts, "right")
    coarsest = -int(np.floor(np.log10(np.ptp(ordered))))
    for digits in range(coarsest + 1, coarsest + 16):
        ends = np.round(np.concatenate([ordered[:1], cuts, ordered[-1:]]), digits) + 0.0
        moved = np.searchsorted(ordered, ends[1:-1], "right")
        filled = (np.diff([0, *moved, len(ordered)]) > 0).all()
        if filled and np.abs(moved - below).max() <= len(ordered) / bins / 100:
            return ends
    return np.concatenate([ordered[:1], cuts, ordered[-1:]])
