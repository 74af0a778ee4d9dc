"""How a dose maps to knots. A curve is held as its values at the knots, and a row is exposed to a mix of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.arrays import Bools, Floats, Ints
from causalcli.errors import DataError
from causalcli.serialize import stored

MARGIN = 0.05
"""A curve may be read this far beyond the training range, as a share of it."""
VOID_SPAN, THIN_TAIL = 0.1, 3
"""A stretch holds no doses if it has under 1% of the rows, and spans this share of the warped range. The outermost may
be so many times as long."""
RANKS = np.linspace(0, 1, 101)


@stored("warp")
@dataclass(frozen=True)
class Warp:
    """Even near the centre, and logarithmic from a spread away, so that a long tail does not take all the knots."""

    centre: float
    spread: float

    def __call__(self, dose: Floats) -> Floats:
        return np.arcsinh((dose - self.centre) / self.spread)

    def slope(self, dose: Floats) -> Floats:
        return 1 / np.hypot(dose - self.centre, self.spread)

    def undone(self, place: Floats) -> Floats:
        return self.centre + self.spread * np.sinh(place)


@stored("dose-scale")
@dataclass(frozen=True)
class DoseScale:
    knots: Floats
    """The control first."""
    heap: int | None
    """The knot for a dose of exactly zero, if many rows have it. The curve may jump there."""
    warp: Warp
    pieces: Floats
    """(4, stretches, knots): the cubic between each two knots but the heap, of the curve that is 1 at one knot."""
    edges: Floats
    """Between the strata of the knots but the heap, in rising order."""
    shares: Floats
    """Of the rows, in each knot's stratum."""
    quantiles: Floats
    """At RANKS, of the doses outside the heap."""
    step: float
    """Doses are recommended in multiples of it; 0 if only the knots were ever given."""
    at: tuple[float, ...]
    """The doses that effects are reported at, the control first."""

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(dose_label, self.at))

    @property
    def range(self) -> tuple[float, float]:
        ends = np.append(self.knots, self.quantiles)
        return float(ends.min()), float(ends.max())

    @cached_property
    def order(self) -> Ints:
        """The knots but the heap, from the lowest dose."""
        return np.array([knot for knot in np.argsort(self.knots) if knot != self.heap])

    def reporting(self, doses: Floats | tuple[float, ...], flag: str = "--at") -> DoseScale:
        """The control is always reported, and first."""
        doses = np.array(doses, float)
        if (far := self.beyond(doses)).any():
            raise DataError(f"{flag} {dose_label(doses[far][0])} {self.beyond_words}")
        return replace(self, at=tuple(dict.fromkeys([self.at[0], *doses.tolist()])))

    def beyond(self, dose: Floats) -> Bools:
        low, high = self.range
        return np.abs(dose - dose.clip(low, high)) > MARGIN * (high - low)

    @property
    def beyond_words(self) -> str:
        low, high = map(dose_label, self.range)
        return f"is over {MARGIN:.0%} beyond the doses that were given, {low} to {high}. Choose a dose in that range."

    def in_heap(self, dose: Floats) -> Bools:
        return (dose == 0) & (self.heap is not None)

    def strata(self, dose: Floats) -> Ints:
        return np.where(self.in_heap(dose), self.heap or 0, self.order[np.searchsorted(self.edges, dose)])

    def nearest(self, dose: Floats) -> Ints:
        """Which of the reported doses each is nearest. The heap is near only itself, if it can be."""
        at = np.array(self.at)
        apart = self.in_heap(dose)[:, None] != self.in_heap(at)
        return (np.abs(self.warp(dose)[:, None] - self.warp(at)) + 1e3 * apart).argmin(axis=1)

    def effects_at(self, effects: Floats, doses: Floats | None = None) -> Floats:
        """From effects at the knots to effects at these doses, or at the reported ones."""
        return effects @ self.exposure(np.array(self.at[1:]) if doses is None else doses)[:, 1:].T

    def exposure(self, dose: Floats) -> Floats:
        """(doses, knots): a curve's value at a dose is this mix of its values at the knots."""
        inside, beyond, (a, b, c, d) = self._place(dose)
        values = ((a * inside + b) * inside + c) * inside + d + beyond * ((3 * a * inside + 2 * b) * inside + c)
        if self.heap is not None:  # Between the heap and the other doses, the curve runs straight.
            end = self.order[np.abs(self.knots[self.order]).argmin()]
            share = dose / (self.knots[end] or 1.0)
            between = (share > 0) & (share < 1) & (self.quantiles[0] * self.quantiles[-1] > 0)
            values[between] = np.outer(share[between], [1, -1]) @ np.eye(len(self.knots))[[end, self.heap]]
            values[between, self.heap] += 1
        return self._with_heap(values, dose)

    def void_around(self, dose: Floats) -> tuple[Floats, Floats]:
        """The ends of the stretch without doses that each lies in; or the dose itself, twice."""
        marks = np.sort(np.append(self.quantiles, [0.0] * (self.heap is not None)))
        places, after = self.warp(marks), np.searchsorted(marks, dose).clip(1, len(marks) - 1)
        spans = np.diff(places) / (places[-2] - places[1] or 1.0)
        spans[[0, -1]] /= np.where(self.in_heap(marks[[0, -1]]), 1, THIN_TAIL)
        share = (self.warp(dose) - places[after - 1]) / np.diff(places)[after - 1].clip(1e-300)
        void = (spans[after - 1] > VOID_SPAN) & (np.minimum(share, 1 - share) * spans[after - 1] > VOID_SPAN / 10)
        return np.where(void, marks[after - 1], dose), np.where(void, marks[after], dose)

    def in_void(self, dose: Floats) -> Bools:
        return np.not_equal(*self.void_around(dose))

    def gradient(self, dose: Floats) -> Floats:
        """The same for the curve's slope. At the heap it is the slope beside it."""
        inside, _, (a, b, c, _) = self._place(dose)
        return ((3 * a * inside + 2 * b) * inside + c) * self.warp.slope(dose)[:, None]

    def nearness(self, dose: Floats) -> Floats:
        """As `exposure`, but by straight lines between the knots, so that no share is negative."""
        places, each = self.warp(self.knots[self.order]), np.eye(len(self.knots))[self.order].T
        return self._with_heap(np.column_stack([np.interp(self.warp(dose), places, own) for own in each]), dose)

    def rank(self, dose: Floats) -> Floats:
        """From 0 to 1, among the doses outside the heap. Tied doses share the middle of their stretch."""
        values, tie = np.unique(self.quantiles, return_inverse=True)
        return np.interp(dose, values, np.bincount(tie, RANKS) / np.bincount(tie))

    @cached_property
    def lines(self) -> Floats:
        """(shapes, knots): the plainest curves. Straight in the dose, straight once warped, and a jump at the heap."""
        shapes = [self.standard(self.knots), self.standard(self.warp(self.knots))]
        shapes = shapes if 4 * self.shares @ (shapes[0] * shapes[1]) < 0.98 and len(self.order) > 2 else shapes[:1]
        jump = [] if self.heap is None else [1.0 * (np.arange(len(self.knots)) != self.heap)]
        return np.array([*(shape - shape[0] for shape in shapes), *jump])

    @cached_property
    def bends(self) -> Floats:
        """(shapes, knots): the ways to depart from a line, the smoothest first, each at the size that a curve with a
        randomly wandering slope gives it. Such a curve follows the dose itself further than the knots' spacing does.
        """
        places, root = (
            replace(self.warp, spread=3 * self.warp.spread)(self.knots[self.order]),
            np.sqrt(self.shares[self.order]),
        )
        line = np.linalg.qr(np.column_stack([root, root * places]))[0]
        detrend = (np.eye(len(places)) - line @ line.T) * root
        sizes, shapes = np.linalg.eigh(detrend @ np.abs(np.subtract.outer(places, places)) ** 3 @ detrend.T)
        shapes = (shapes * np.sqrt(sizes.clip(0) / (sizes[-1] or 1.0) / 4)).T[:1:-1] / root
        # The heap lies on the curve here, since its jump is among the lines.
        return shapes[:, np.searchsorted(self.knots[self.order], self.knots).clip(max=len(places) - 1)]

    def shapes(self, bends: int) -> Floats:
        """The lines, and so many bends at a like size."""
        return np.array([*self.lines, *map(self.standard, self.bends[:bends])])

    def standard(self, shape: Floats) -> Floats:
        """With a mean of zero, and the spread of a treatment that half of the rows get."""
        shape = shape - self.shares @ shape
        return shape / (2 * np.sqrt(self.shares @ shape**2) or 1.0)

    def _place(self, dose: Floats) -> tuple[Floats, Floats, Floats]:
        """How far each dose lies into its stretch and beyond the last knot, and that stretch's cubics."""
        places, place = self.warp(self.knots[self.order]), self.warp(dose)
        inside = place.clip(places[0], places[-1])
        stretch = np.searchsorted(places[1:-1], inside)
        return (inside - places[stretch])[:, None], (place - inside)[:, None], self.pieces[:, stretch]

    def _with_heap(self, values: Floats, dose: Floats) -> Floats:
        values[self.in_heap(dose)] = np.eye(len(self.knots))[self.heap or 0]
        return values


def dose_label(dose: float) -> str:
    return f"{dose + 0.0:.12g}"
