"""Chooses a dose's knots, its control and the doses to report, from the doses that were given."""

import math
from collections.abc import Sequence

import numpy as np
lazy from scipy.interpolate import CubicSpline

from causalcli.arrays import Floats, sample_rows
from causalcli.errors import DataError, UsageError
from causalcli.study.doses.scale import MARGIN, RANKS, DoseScale, Warp, dose_label
from causalcli.study.outliers import outlier_limit
from causalcli.tables.column import Column
from causalcli.tables.names import counted, normalize, quoted
from causalcli.tables.numbers import number

FEWEST_ROWS = 30
STRATUM_ROWS = 10
HEAP = 0.02
"""The share of rows at exactly zero from which the curve may jump there."""
MOST_KNOTS = 12
REPORTED, MOST_REPORTED = 5, 200
STEPS = 200
"""About how many doses a recommendation is chosen from."""


def doses_in(column: Column) -> Floats:
    doses = column.numbers("A dose is a number. If these are levels, leave out --dose.")
    if column.is_text and np.isnan(doses).any():
        codes, labels = column.labels()
        none = [code for code, label in enumerate(labels) if normalize(label) == "none"]
        column.refuse_any(
            np.isin(codes, none), "could mean a dose of 0 or a missing value. Write 0, or give --missing none"
        )
    return doses


def typed_doses(typed: Sequence[str], flag: str) -> tuple[float, ...]:
    doses = [number(each, ".") for each in typed]
    if len(doses) > MOST_REPORTED:
        raise UsageError(f"{flag} takes up to {MOST_REPORTED} doses, and has {len(doses):,}. Give fewer.")
    for each, dose in zip(typed, doses, strict=True):
        if dose is None or not math.isfinite(dose):
            raise UsageError(f"{flag} takes doses, as numbers with a decimal point, and not {quoted(each)}.")
    return tuple(dose or 0.0 for dose in doses)


def learn_scale(column: Column, control: float | None, at: Sequence[float]) -> DoseScale:
    doses = doses_in(column)
    doses = np.sort(doses[~np.isnan(doses)])
    if len(doses):
        centre, limit = outlier_limit(doses)
        doses = doses[np.abs(doses - centre) <= limit]
    if len(doses) < FEWEST_ROWS or doses[STRATUM_ROWS - 1] == doses[-STRATUM_ROWS]:
        varied = f"has {counted(len(doses), 'value')}" if len(doses) < FEWEST_ROWS else "barely varies"
        found = "is the same in every row" if len(doses) and doses[0] == doses[-1] else varied
        raise DataError(
            f"The dose {quoted(column.name)} {found}, so no dose-response curve can be estimated. Check -t."
        )
    zeros, distinct = int((doses == 0).sum()), np.unique(doses)
    heaped = zeros >= max(HEAP * len(doses), STRATUM_ROWS) and len(distinct) > MOST_KNOTS
    others = doses[doses != 0] if heaped else doses
    if len(others) < 2 * STRATUM_ROWS:
        raise DataError(f"Only {counted(len(others))} have a dose other than 0. Use --bins 2 in place of --dose.")
    quantiles = _rounded_quantiles(others)
    if control is None:
        control = 0.0 if zeros >= STRATUM_ROWS / 2 else _round_doses(others, [0.5], 0.1)[0]
    if abs(control - np.clip(control, doses[0], doses[-1])) > MARGIN * np.ptp(doses):
        low, high = map(dose_label, (quantiles[0] * (doses[0] != 0), quantiles[-1] * (doses[-1] != 0)))
        raise DataError(
            f"--control {dose_label(control)} is over {MARGIN:.0%} beyond the doses given, {low} to {high}."
            " Choose a dose in that range."
        )
    warp, anchor = _warp(others, quantiles), None if heaped and control == 0 else control
    few = len(distinct) <= MOST_KNOTS
    knots = distinct if few else _even_knots(others, quantiles, warp)
    knots, edges = _without_sparse_knots(_including_control(knots, anchor, warp, move=not few), anchor, warp, others)
    counts = np.diff([0, *np.searchsorted(others, edges, "right"), len(others)])
    every, counts = np.append(knots, [0.0] * heaped), np.append(counts, [zeros] * heaped)
    first = len(knots) if anchor is None else int(np.searchsorted(knots, anchor))
    order = [first, *(other for other in range(len(every)) if other != first)]
    scale = DoseScale(
        knots=every[order],
        heap=order.index(len(knots)) if heaped else None,
        warp=warp,
        pieces=_spline(warp(knots), np.eye(len(every))[: len(knots), order]),
        edges=edges,
        shares=counts[order] / len(doses),
        quantiles=quantiles,
        step=0.0 if few else _step(others),
        at=(control,),
    )
    scale = scale.reporting(tuple(at) or (tuple(knots) if few else _reported(others, anchor)))
    if len(scale.at) < 2:
        raise UsageError(f"--at needs a dose other than the control, {dose_label(control)}.")
    return scale


def roundest(low: float, high: float, near: float) -> float:
    """The number from low to high with the fewest digits, and of those the nearest."""
    if not low < high:
        return near
    for power in range(math.ceil(math.log10(max(abs(low), abs(high)))), math.floor(math.log10(high - low)) - 2, -1):
        for step in (10.0**power, 10.0**power / 2):
            multiples = (round(near / step), math.ceil(low / step), math.floor(high / step))
            if found := [each * step for each in multiples if low <= each * step <= high]:
                return float(dose_label(min(found, key=lambda each: abs(each - near))))
    return near


def _round_doses(doses: Floats, ranks: Sequence[float] | Floats, slack: float) -> list[float]:
    """Each lies within `slack` of its rank, and never across a stretch that nobody got."""
    found = []
    for rank in ranks:
        low, near, high = np.quantile(doses, np.add(rank, [-slack, 0, slack]), method="inverted_cdf").tolist()
        reach = 3 * min(near - low, high - near)
        found.append(roundest(max(low, near - reach), min(high, near + reach), near))
    return found


def _reported(doses: Floats, control: float | None) -> tuple[float, ...]:
    found = _round_doses(doses, np.linspace(0.1, 0.9, REPORTED + (control is not None)), 0.05)
    if control is not None:
        found.remove(min(found, key=lambda dose: abs(dose - control)))
    return tuple(found) if set(found) - {control} else (float(doses[0]), float(doses[-1]))


def _rounded_quantiles(doses: Floats) -> Floats:
    """Roughly, so that no row's own dose is kept. A dose that many rows share stays as it is."""
    exact = np.quantile(doses, RANKS, method="inverted_cdf")
    spacings = np.diff(exact)
    slack = np.minimum(np.append(spacings[0], spacings), np.append(spacings, spacings[-1])) / 4
    slack[[0, -1]] = np.minimum(slack[[0, -1]], (exact[-2] - exact[1]) / 100)
    slack = np.minimum(slack, np.abs(exact) / 2)  # Zero may be a heap, and so is not rounded to.
    low, high = exact - slack, exact + slack
    high[0], low[-1] = exact[0], exact[-1]
    return np.array(list(map(roundest, low.tolist(), high.tolist(), exact.tolist(), strict=True)))


def _warp(doses: Floats, quantiles: Floats) -> Warp:
    """The one under which the doses are spread most evenly. A plainer one is kept unless it is clearly worse."""
    some = np.unique(doses[sample_rows(len(doses), 5000, 0)])  # A heap would draw all the knots to itself.
    ends = quantiles[[0, -1]]
    tried = [
        Warp(centre, np.ptp(ends) * share)
        for centre in quantiles[[0, 50, -1]].tolist()
        for share in 3.0 ** -np.arange(-1, 8)
    ]
    penalty = 0.1 + 1 / len(some)
    return max(
        tried, key=lambda warp: np.log(warp.slope(some) / np.ptp(warp(ends))).mean() + penalty * math.log(warp.spread)
    )


def _even_knots(doses: Floats, quantiles: Floats, warp: Warp) -> Floats:
    count = int(np.clip(2.2 * len(doses) ** 0.25, 4, MOST_KNOTS))
    low, high = warp(np.quantile(doses, [0.002, 0.998])).tolist()
    return np.unique([quantiles[0], *warp.undone(np.linspace(low, high, count)[1:-1]), quantiles[-1]])


def _including_control(knots: Floats, control: float | None, warp: Warp, move: bool) -> Floats:
    """With the control among them. To `move` is to space them evenly on either side of it."""
    if control is None or control in knots:
        return knots
    places, place = warp(knots), warp(np.array(control))
    nearest = int(np.abs(places - place).argmin())
    if not move:
        return np.sort(np.append(knots, control))
    ends = [(0, 0.0), (len(knots) - 1, 0.0)]
    offsets = dict(ends) | {nearest: float(place - places[nearest])}
    moved = warp.undone(places + np.interp(np.arange(len(knots)), *np.array(sorted(offsets.items())).T))
    moved[[0, -1]], moved[nearest] = knots[[0, -1]], control
    return np.unique(moved)


def _without_sparse_knots(knots: Floats, control: float | None, warp: Warp, doses: Floats) -> tuple[Floats, Floats]:
    """Without the inner knots that too few rows are near; and the edges between their strata."""
    lowest, highest = doses[STRATUM_ROWS - 1], np.nextafter(doses[-STRATUM_ROWS], -np.inf)
    while True:
        places = warp(knots)
        edges = warp.undone((places[:-1] + places[1:]) / 2).clip(lowest, highest)
        counts = np.diff([0, *np.searchsorted(doses, edges, "right"), len(doses)])
        if counts.min() >= STRATUM_ROWS:
            return knots, edges
        spare = [knot for knot in range(1, len(knots) - 1) if knots[knot] != control]
        if not spare:
            raise DataError(
                "Too few rows have doses on either side of --control. Choose a commoner dose, or use --bins."
            )
        knots = np.delete(knots, min(spare, key=lambda knot: (abs(knot - counts.argmin()), counts[knot])))


def _spline(places: Floats, values: Floats) -> Floats:
    """An end that lies far out gets no bend, since a cubic would swing wildly on the way there."""
    spacings = np.diff(places)
    free = len(spacings) > 3 and max(spacings[0] / spacings[1], spacings[-1] / spacings[-2]) < 2
    return CubicSpline(places, values, bc_type="not-a-knot" if free else "natural").c


def _step(doses: Floats) -> float:
    """No finer than the doses were written."""
    low, high = np.quantile(doses, [0.05, 0.95])
    step = 10.0 ** math.floor(math.log10(((high - low) or np.ptp(doses)) / STEPS * 3))
    some = doses[sample_rows(len(doses), 5000, 0)]
    return max(
        own
        for own in (step * np.array([1, 5, 10, 50, 100])).tolist()
        if own == step or np.allclose(some / own, np.round(some / own), rtol=0, atol=1e-4)
    )
