"""Samples of rows, small enough to plot."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.decisions.trees.rule import Branch
from causalcli.decisions.value import PolicyValue
from causalcli.designs.censored import curve_times, survival_design
from causalcli.designs.design import Design
from causalcli.designs.dose import DoseResponse
from causalcli.diagnostics.balance import Imbalance, balance
from causalcli.errors import DataError
from causalcli.explain.wording import feature_words
from causalcli.inference.estimate import Estimate, estimate
from causalcli.inference.ranking import Ranking
from causalcli.study.covariates import Covariate, learn_covariate
from causalcli.study.doses.scale import DoseScale
from causalcli.study.encoding import Encoding
from causalcli.tables.column import Column
from causalcli.tables.names import quoted

ROWS = 5000
STEPS = 20
CURVE_DOSES, CURVE_ROWS = 30, 25
CATEGORIES = 12
SECONDS_A_YEAR = 365.2425 * 86400

Against = tuple[Covariate, Floats]


@dataclass(frozen=True)
class Axis:
    """A column to plot effects against."""

    name: str
    places: Floats
    """Each row's number, year or category code; NaN if it is not shown."""
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, covariate: Covariate, x: Floats) -> Axis:
        places = covariate.decode(x)
        if covariate.kind in ("category", "flag"):
            labels = covariate.values[:CATEGORIES] or ("0", "1")
            return cls(covariate.name, np.where(places < CATEGORIES, places, np.nan), labels)
        return cls(covariate.name, 1970 + places / SECONDS_A_YEAR if covariate.kind == "date" else places)

    @property
    def scattered(self) -> Floats:
        return self.places + (np.random.default_rng(0).uniform(-0.3, 0.3, len(self.places)) if self.labels else 0)

    def means(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean place and the mean value, in each category or each of up to twenty steps."""
        shown = ~np.isnan(self.places)
        places, steps = self.places[shown], np.unique(self.places[shown])
        if len(steps) > STEPS:
            steps = np.quantile(places, np.arange(1, STEPS) / STEPS)
        _, step, counts = np.unique(np.searchsorted(steps, places), return_inverse=True, return_counts=True)
        return np.bincount(step, places) / counts, np.bincount(step, values[shown]) / counts


@dataclass(frozen=True)
class DesignPlotData:
    column: str
    labels: tuple[str, ...]
    propensity: Floats | None
    """None for a dose."""
    level: Ints
    balance: list[Imbalance]
    """The worst first."""


@dataclass(frozen=True)
class CurvePlotData:
    """Of a dose."""

    doses: Floats
    means: list[Estimate]
    given: Floats
    """A sample of the rows' doses."""
    heaped: bool
    rows: Floats | None = None
    """Some rows' mean outcomes at the doses."""


@dataclass(frozen=True)
class SurvivalPlotData:
    times: Floats
    chances: dict[str, list[Estimate]]
    """For each level, of no event by each time."""


@dataclass(frozen=True)
class PlotData:
    effects: Floats
    truth: Floats | None
    axis: Axis | None
    design: DesignPlotData | None = None
    rankings: list[Ranking] | None = None
    curves: CurvePlotData | None = None
    survival: SurvivalPlotData | None = None
    plan: PolicyValue | None = None
    """Of a fit's out-of-fold recommendations."""
    sketch: Branch | None = None


def effects_plot_data(effects: Floats, truth: Floats | None, against: Against | None) -> PlotData:
    rows = sample_rows(len(effects), ROWS, seed=0)
    axis = Axis.of(against[0], against[1][rows]) if against else None
    return PlotData(effects[rows], None if truth is None else truth[rows], axis)


def design_plot_data(design: Design, encoding: Encoding) -> DesignPlotData:
    study, propensity = design.study, design.propensity
    rows = sample_rows(len(study), 4 * ROWS, seed=0)
    imbalances = balance(study, design.inverse, partial(feature_words, encoding))
    return DesignPlotData(
        encoding.options.instrument or encoding.options.treatment,
        encoding.assigned,
        None if study.scale else propensity[rows],
        study.level[rows],
        imbalances,
    )


def with_design(data: PlotData, design: Design, encoding: Encoding, rankings: list[Ranking]) -> PlotData:
    overlap = design_plot_data(design, encoding)
    curves = _curves(design) if isinstance(design, DoseResponse) else None
    return replace(
        data,
        design=overlap,
        rankings=rankings,
        curves=curves,
        survival=_survival(design, encoding),
    )


def _curves(design: DoseResponse) -> CurvePlotData:
    scale, given = design.study.dosing
    low, high = scale.warp(scale.quantiles[[1, -2]]).tolist()
    doses = scale.warp.undone(np.linspace(low, high, CURVE_DOSES)) if scale.step else scale.knots
    design = design.at(np.append(doses, [0.0] * (scale.heap is not None)))
    at = np.array(design.study.dosing[0].at)
    means = [
        estimate(design.score({level: 1.0}), design.study).within(design.study.ceiling)
        for level in np.argsort(at).tolist()
    ]
    return CurvePlotData(np.sort(at), means, given[sample_rows(len(given), 4 * ROWS, 0)], scale.heap is not None)


def _survival(design: Design, encoding: Encoding) -> SurvivalPlotData | None:
    if design.study.horizon is None:
        return None
    times = curve_times(design.study.horizon)
    designs = (survival_design(design, time) for time in range(len(times)))
    each = ([estimate(own.score({level: 1.0}), own.study) for level in range(own.study.n_levels)] for own in designs)
    return SurvivalPlotData(times, dict(zip(encoding.labels, map(list, zip(*each, strict=True)), strict=True)))


def shown_rows(x: Floats) -> Ints:
    return sample_rows(len(x), CURVE_ROWS, seed=0)


def with_rows(data: PlotData, scale: DoseScale, curves: Floats) -> PlotData:
    """`curves` has some rows' mean outcomes at the scale's knots."""
    assert data.curves is not None
    return replace(data, curves=replace(data.curves, rows=curves @ scale.exposure(data.curves.doses).T))


def as_covariate(column: Column) -> Against:
    """Any column of the table, encoded as a covariate would be."""
    covariate = learn_covariate(column, categorical=False, chosen=True)
    if isinstance(covariate, str):
        raise DataError(f"Effects cannot be set against {quoted(column.name)} ({covariate}). Name another column.")
    return covariate, covariate.encode(column)[0]
