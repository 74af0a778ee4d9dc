"""--event and --horizon: an outcome that is a time, cut short for the rows that have not had the event yet."""

import math

import numpy as np

from causalcli.arrays import Bools, Floats, Ints
from causalcli.errors import DataError, UsageError
from causalcli.study.doses.knots import roundest
from causalcli.tables.column import Column
from causalcli.tables.names import quoted

MIN_FOLLOWED, MAX_SURVIVING = 0.05, 0.1
"""A horizon is not supported once a level has under the first share followed, and over the second without the event."""


def events_in(event: Column, time: Column, times: Floats) -> Bools:
    time.refuse_any(times < 0, "is a negative time. With --event, the outcome is the time since treatment.")
    values = event.numbers("--event needs 1 for the event, and 0 where the time is censored.", flags=True)
    wrong = ~np.isin(values, (0, 1)) & ~(np.isnan(values) & np.isnan(times))
    event.refuse_any(wrong, "is not 0 or 1. --event needs 1 for the event, and 0 where the time is censored.")
    blank, censored = np.isnan(times), values == 0
    if censored.any() and blank[censored].mean() > 0.5 + blank[~censored].sum() / max(int((~censored).sum()), 1) / 2:
        time.refuse_any(blank & censored, "is not a time. A censored row needs one too: how long it was followed.")
    return values == 1


def within_horizon(
    times: Floats, event: Bools, level: Ints, weight: Floats, labels: tuple[str, ...], horizon: float | None
) -> tuple[Floats, Bools]:
    """The times cut at the horizon, and the events up to it."""
    known = ~np.isnan(times)
    each = (known & (level == code) for code in range(len(labels)))
    supported = np.array([_longest_horizon(times[rows], event[rows], weight[rows]) for rows in each])
    longest = min(float(supported.min()), float(times[known].max()))
    suggestion = f"--horizon {roundest(0.85 * longest, longest, longest):.12g}"
    if horizon is None or not 0 < horizon < math.inf:
        raise UsageError(
            f"--event needs a --horizon above 0, in the outcome's units. The follow-up supports {suggestion}."
        )
    if horizon > supported.min():
        raise DataError(
            f"The follow-up cannot support --horizon {horizon:g}: by {supported.min():g}, nearly all of level"
            f" {quoted(labels[supported.argmin()])} would be censored, while many are still without"
            f" the event. Give {suggestion} or less."
        )
    event = event & (times <= horizon)
    if (times[known] >= horizon).all():
        raise DataError(
            f"No time ends before --horizon {horizon:g}, so every row has the same restricted time. Give a later one."
        )
    if not event.any():
        raise DataError(f"No row has the event by --horizon {horizon:g}. Check --event, or give a later horizon.")
    return np.minimum(times, horizon), event


def _longest_horizon(times: Floats, event: Bools, weight: Floats) -> float:
    """The longest horizon that these rows support, by Kaplan and Meier's curves for the event and for censoring."""
    distinct, place = np.unique(times, return_inverse=True)
    ended, left = np.bincount(place, weight * event), np.bincount(place, weight * ~event)
    at_risk = np.cumsum((ended + left)[::-1])[::-1]
    surviving, followed = np.cumprod(1 - ended / at_risk), np.cumprod(1 - left / (at_risk - ended).clip(1e-300))
    lost = np.flatnonzero((followed < MIN_FOLLOWED) & (surviving > MAX_SURVIVING))
    if len(lost):
        return float(distinct[lost[0]])
    # Nothing is known of the few who outlive the last row, so they may add only a small part to the mean time.
    restricted = np.diff(distinct, prepend=0) @ np.append(1, surviving[:-1])
    return math.inf if surviving[-1] < 1e-9 else float(distinct[-1] + MIN_FOLLOWED * restricted / surviving[-1])
