"""A dose that is as good as random given the covariates. Its levels are the doses that are reported.

The mean outcome at a dose is the outcome model's, corrected by a local line through the residuals near that dose. Each
is weighted by how much rarer its dose is for its own covariates than for everybody (Kennedy, Ma, McHugh and Small).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.arrays import Floats, Ints, weighted_mean, weighted_sd
from causalcli.designs.absorbed import AbsorbedGroups
from causalcli.designs.design import Contrast, Score
from causalcli.designs.unconfounded import Unconfounded
from causalcli.nuisance.dose_propensity import expected_exposure
from causalcli.nuisance.propensity import least_chance, level_shares
from causalcli.study.doses.scale import DoseScale
from causalcli.study.doses.support import RARE

BANDWIDTH, SIGNAL_BANDWIDTH = 2.5, 0.8
"""In standard deviations of the warped dose. The first falls with the fourth root of the rows, and so its bias falls
faster than its error. Signals are regressed on covariates, and need more rows."""
WINDOW_ROWS = 30


@dataclass(frozen=True)
class Window:
    """The weights of a local line, at its centre."""

    dose: float
    width: float
    line: Floats

    def __call__(self, scale: DoseScale, dose: Floats) -> Floats:
        kernel, distance = _kernel(scale, dose, self.dose, self.width)
        return kernel * (self.line[0] + self.line[1] * distance)


@dataclass(frozen=True)
class DoseResponse(Unconfounded):
    """`propensity` is the chance of a dose in each level's window, and `inverse` a row's weight at its own dose."""

    strata: Unconfounded
    """The same rows, with the knots as their levels."""
    windows: list[Window]
    signal_windows: list[Window]
    remainders: Floats
    """(knots, levels): what each window lacks to be exact for any curve that all rows share."""

    @classmethod
    def over(cls, strata: Unconfounded) -> DoseResponse:
        study = strata.study
        scale, dose = study.dosing
        at, shares = np.array(scale.at), level_shares(study).clip(1e-300)
        # How much commoner each knot's doses are for a row than for everybody.
        ratio, near = strata.propensity / shares, scale.nearness(at).T
        floor = 0 if study.known_propensity is not None else min(5 * least_chance(study), 0.2)
        inverse = strata._attrition_weight / np.maximum((ratio * scale.nearness(dose)).sum(axis=1), floor)
        weight, spread = study.weight * inverse, weighted_sd(scale.warp(dose), study.weight * ~scale.in_heap(dose))
        narrow = BANDWIDTH * study.people**-0.25
        windows, signal_windows = (
            [_window(scale, dose, weight / len(study), centre, width * spread) for centre in scale.at]
            for width in (narrow, max(narrow, SIGNAL_BANDWIDTH))
        )
        sizes = np.minimum([1 / weighted_mean(each(scale, dose) ** 2, study.weight) for each in signal_windows], 1)
        weighted = study.exposure.T * weight / len(study)
        reached = np.column_stack([weighted @ each(scale, dose) for each in windows])
        return cls(
            study=replace(study, level=scale.nearest(dose), n_levels=len(at), doses=scale.at, known_propensity=None),
            means=strata.means @ scale.exposure(at).T,
            propensity=ratio @ near * sizes,
            chance=strata.chance / shares @ near * sizes * ~scale.in_void(at),
            inverse=inverse,
            cutoffs=RARE * sizes * weighted_mean(study.observed, study.weight),
            observed_means=strata.observed_means @ near,
            outcome_sd=strata.outcome_sd,
            events=strata.events,
            strata=strata,
            windows=windows,
            signal_windows=signal_windows,
            remainders=np.linalg.lstsq(weighted @ study.exposure, scale.exposure(at).T - reached, rcond=1e-8)[0],
        )

    def at(self, doses: Floats) -> DoseResponse:
        """With other doses as its levels."""
        study = replace(self.strata.study, scale=self.study.dosing[0].reporting(doses))
        return self.over(replace(self.strata, study=study))

    def take(self, rows: Ints) -> DoseResponse:
        return replace(super().take(rows), strata=self.strata.take(rows))

    def partialled_out(self) -> tuple[Floats, Floats]:
        """The treatment's columns are the knots'."""
        study, chance = self.strata.study, self.strata.chance
        expected = expected_exposure(study, chance / chance.sum(axis=1, keepdims=True))
        return self._residualised(self.strata.means, study.exposure, expected)

    def slope(self) -> Score:
        """For the mean effect of one more unit at the doses that were given, the heap aside.

        The residuals' weights are the least that give the right mean slope for every curve in a wide family: any curve
        that all rows share, plus simple ones that vary with the dose that a row is expected to get.
        """
        study, scale, dose = self.strata.study, *self.study.dosing
        dosed, gradient = ~scale.in_heap(dose), scale.gradient(dose)
        simple = np.vstack([np.ones(study.n_levels), scale.shapes(bends=1)]).T
        expected = expected_exposure(study, self.strata.propensity) @ simple[:, 1:]
        expected = np.column_stack([expected, expected[:, 0] ** 2])
        expected -= np.average(expected, axis=0, weights=study.weight)
        values, slopes = (
            np.column_stack([own, *((own @ simple) * each[:, None] for each in expected.T)]) * dosed[:, None]
            for own in (study.exposure, gradient)
        )
        gram = (values.T * (study.weight * self._attrition_weight)) @ values
        riesz = self._attrition_weight * (values @ np.linalg.lstsq(gram, study.weight @ slopes, rcond=1e-8)[0])
        plug_in = dosed * np.einsum("nk,nk->n", self.strata.means, gradient)
        if not self._absorbed:
            return Score(plug_in + riesz * self.residual, 1.0 * dosed)
        riesz = self._absorbed.balanced(riesz, (study.weight * dosed) @ gradient)
        return Score(plug_in + self._absorbed.correction(riesz, self.residual), 1.0 * dosed)

    def _weight(self, level: int) -> Floats:
        """Without the remainder, the outcome model's own noise would pass through the window, unseen by the error."""
        remainder = self.strata.study.exposure @ self.remainders[:, level]
        return (self.windows[level](*self.study.dosing) + remainder) * self.inverse

    def _reached(self, level: int, weight: Floats) -> Floats:
        scale = self.study.dosing[0]
        return super()._reached(level, weight) * ~scale.in_void(np.array(scale.at[level : level + 1]))

    def _signal_weight(self, level: int) -> Floats:
        return self.signal_windows[level](*self.study.dosing) * self.inverse

    def _due(self, contrast: Contrast) -> Floats:
        scale, _ = self.study.dosing
        return super()._due(contrast) @ scale.exposure(np.array(scale.at))

    @cached_property
    def _fitted(self) -> Floats:
        return self.strata.study.at_own(self.strata.means)

    @cached_property
    def _attrition_weight(self) -> Floats:
        return self.strata._attrition_weight

    @cached_property
    def _absorbed(self) -> AbsorbedGroups | None:
        return self.strata._absorbed


def _kernel(scale: DoseScale, dose: Floats, centre: float, width: float) -> tuple[Floats, Floats]:
    """Epanechnikov's, and the signed distance in widths. The heap is near only to itself."""
    distance = (scale.warp(dose) - scale.warp(np.array(centre))) / width
    return (1 - distance**2).clip(0) * (scale.in_heap(dose) == scale.in_heap(np.array(centre))), distance


def _window(scale: DoseScale, dose: Floats, weight: Floats, centre: float, width: float) -> Window:
    """It is widened until it holds enough rows."""
    near = (weight > 0) & (scale.in_heap(dose) == scale.in_heap(np.array(centre)))
    distances = np.sort(np.abs(scale.warp(dose[near]) - scale.warp(np.array(centre))))
    if len(distances):
        width = max(width, 1.1 * distances[:WINDOW_ROWS][-1])
    kernel, distance = _kernel(scale, dose, centre, width)
    sums = [float((weight * kernel) @ distance**power) for power in range(3)]
    # Where all its rows have one dose, the line is flat.
    gram = np.array([sums[:2], [sums[1], sums[2] + 1e-3 * sums[0]]])
    return Window(centre, width, np.linalg.pinv(gram)[0])
