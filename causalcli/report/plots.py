"""The reports' plots. Each function returns a Plot that draws only if an HTML report asks for it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.diagnostics.balance import Imbalance
from causalcli.inference.estimands import WHOM
from causalcli.inference.ranking import CURVE_SHARES, Ranking
from causalcli.report.averages import effect_of, named
from causalcli.report.page import Plot
from causalcli.results.plot_data import Axis, CurvePlotData, DesignPlotData, PlotData, SurvivalPlotData
from causalcli.tables.names import printable

BLUE, PALE, ORANGE, GREY = "#2166ac", "#92bde0", "#d6601d", "#8a949e"
WIDTH = 8.6
PANELS_ACROSS = 4
TERMS = 15


def result_plots(result: Mapping[str, Any], data: PlotData) -> list[Plot]:
    """`result` is as in JSON."""
    levels = _level_names(result)
    shown = [average_effects(result)] if result.get("estimand") else []
    shown = _dose_plots(data.curves, result["treatment"], result["outcome"]) if data.curves else shown
    shown += [_survival(data.survival, result["outcome"])] if data.survival else []
    shown.append(_effect_distribution(levels, data.effects))
    shown += [_effects_against(levels, data.effects, data.truth, data.axis)] if data.axis else []
    shown += design_plots(data.design) if data.design else []
    return shown + ([_calibration(levels, data.rankings), _targeting(levels, data.rankings)] if data.rankings else [])


def _level_names(result: Mapping[str, Any]) -> list[str]:
    levels = [each["level"] for each in result["levels"]]
    return [named({"treatment": result["treatment"]}, level) for level in levels] if result.get("estimand") else levels


def average_effects(result: Mapping[str, Any]) -> Plot:
    levels, outcome, whom = _level_names(result), result["outcome"], WHOM[result["estimand"]]
    effects = [effect_of(each, result["estimand"]) for each in result["levels"]]
    value, lower, upper = ([each.get(key, math.nan) for each in effects] for key in ("value", "lower", "upper"))

    def draw(figure: Any) -> None:
        axes, places = _rows(figure, levels), range(len(levels))
        axes.hlines(places, lower, upper, color=BLUE)
        axes.plot(value, places, "o", color=BLUE)
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set_xlabel(f"effect on {_short(outcome)}")

    return Plot(f"Average effects {whom}, against the control, with 95% intervals.", draw)


def _dose_plots(curves: CurvePlotData, treatment: str, outcome: str) -> list[Plot]:
    value, lower, upper = np.array([(each.value, each.lower, each.upper) for each in curves.means]).T
    heap = (curves.doses == 0) & curves.heaped

    def average(figure: Any) -> None:
        figure.set_size_inches(WIDTH, 4)
        axes, below = figure.subplots(2, sharex=True, height_ratios=[4, 1])
        axes.fill_between(curves.doses[~heap], lower[~heap], upper[~heap], color=PALE, alpha=0.6, linewidth=0)
        axes.plot(curves.doses[~heap], value[~heap], color=BLUE)
        axes.vlines(curves.doses[heap], lower[heap], upper[heap], color=PALE, linewidth=4)
        axes.plot(curves.doses[heap], value[heap], "o", color=BLUE)
        axes.set_ylabel(f"mean {_short(outcome)}")
        below.hist(
            curves.given[(curves.given != 0) | (not curves.heaped)],
            60,
            range=(curves.doses[0], curves.doses[-1]),
            color=GREY,
        )
        below.set(xlabel=_short(treatment), ylabel="rows", yticks=[])

    def of_rows(figure: Any) -> None:
        assert curves.rows is not None
        figure.set_size_inches(WIDTH, 3)
        axes = figure.subplots()
        axes.plot(curves.doses, curves.rows.T, color=BLUE, alpha=0.5, linewidth=0.9)
        axes.set(xlabel=_short(treatment), ylabel=f"mean {_short(outcome)}")

    shown = [
        Plot("The mean outcome if everybody were given each dose, with its 95% band; and the doses given.", average)
    ]
    return shown + [Plot("The predicted curves of some rows, drawn at random.", of_rows)] * (curves.rows is not None)


def _survival(curves: SurvivalPlotData, outcome: str) -> Plot:
    def draw(figure: Any) -> None:
        figure.set_size_inches(WIDTH, 3.4)
        axes, times = figure.subplots(), np.append(0, curves.times)
        for label, chances in curves.chances.items():
            value, lower, upper = np.array([(1, 1, 1), *((e.value, e.lower, e.upper) for e in chances)]).clip(0, 1).T
            (line,) = axes.plot(times, value, label=f" {_short(label)}")
            axes.fill_between(times, lower, upper, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.set(xlabel=_short(outcome), ylabel="share without the event")
        figure.legend(loc="outside right upper")

    return Plot(
        "Adjusted survival: the share without the event if everybody were given each level, with 95% bands.", draw
    )


def gain_curve(curve: Mapping[str, Any], unit: str) -> Plot:
    spent = [point["spent"] for point in curve["points"]]
    value, lower, upper = (
        [point["gain"].get(key, math.nan) for point in curve["points"]] for key in ("value", "lower", "upper")
    )
    across = "rows treated" if curve["in_rows"] else "spent"

    def draw(figure: Any) -> None:
        figure.set_size_inches(WIDTH, 3)
        axes = figure.subplots()
        axes.fill_between(spent, lower, upper, color=PALE, alpha=0.6, linewidth=0)
        axes.plot(spent, value, color=BLUE)
        axes.axvline(curve["stops_paying"], color=ORANGE, linestyle="--")
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.set(xlabel=across, ylabel=f"gain, in {_short(unit)}")

    stops = f"The model expects more to stop paying at {curve['stops_paying']:,.0f} {across} (dashed)."
    return Plot(f"The gain over the control at each budget, with its 95% band. {stops}", draw)


def design_plots(plot_data: DesignPlotData) -> list[Plot]:
    worst = sorted(plot_data.balance, key=lambda each: -max(each.before, each.after))[:TERMS]
    overlap = (
        []
        if plot_data.propensity is None
        else [
            _overlap(
                [named({"treatment": plot_data.column}, label) for label in plot_data.labels],
                plot_data.propensity,
                plot_data.level,
            )
        ]
    )
    return overlap + ([_balance(worst)] if worst else [])


def _effect_distribution(levels: Sequence[str], effects: Floats) -> Plot:
    def draw(figure: Any) -> None:
        for axes, column in zip(_panels(figure, levels, "predicted effect", "rows"), effects.T, strict=True):
            axes.hist(column, _bins(column), color=BLUE)
            axes.set_yticks([])

    return Plot("How the predicted effects are distributed.", draw)


def _effects_against(levels: Sequence[str], effects: Floats, truth: Floats | None, axis: Axis) -> Plot:
    def draw(figure: Any) -> None:
        panels = _panels(figure, levels, _short(axis.name), "effect")
        for level, axes in enumerate(panels):
            axes.plot(axis.scattered, effects[:, level], ".", color=PALE, alpha=0.3, markersize=3, rasterized=True)
            marker = "o" if axis.labels else "-"
            axes.plot(*axis.means(effects[:, level]), marker, color=BLUE)
            if truth is not None:
                axes.plot(*axis.means(truth[:, level]), "x" if axis.labels else "--", color=ORANGE)
            if axis.labels:
                axes.set_xticks(range(len(axis.labels)), [_short(each, 12) for each in axis.labels], rotation=90)

    known = "" if truth is None else " The true mean is in orange."
    return Plot(f"Predicted effects against {axis.name}: a sample of rows and their mean, in blue.{known}", draw)


def _overlap(levels: Sequence[str], propensity: Floats, given: Ints) -> Plot:
    def draw(figure: Any) -> None:
        for level, axes in enumerate(_panels(figure, levels, "chance of this level", "share of rows")):
            chance = propensity[:, level]
            bins = np.linspace(0, min(1.1 * float(chance.max()) + 0.001, 1), 31)
            for rows, style in ((given != level, {"color": "#c9ced4"}), (given == level, {"histtype": "step"})):
                weights = np.full(rows.sum(), 1 / max(int(rows.sum()), 1))
                axes.hist(chance[rows], bins, weights=weights, **{"color": BLUE, **style})

    return Plot(
        "Overlap: each level's propensity among the rows given it (blue) and the others (grey). "
        "Where grey has no blue beside it, the effect is extrapolated.",
        draw,
    )


def _balance(terms: Sequence[Imbalance]) -> Plot:
    names, before, after = zip(*((each.covariate, each.before, each.after) for each in terms), strict=True)

    def draw(figure: Any) -> None:
        axes = _rows(figure, names)
        axes.plot(before, range(len(names)), "o", color=GREY, markerfacecolor="none", label="before weighting")
        axes.plot(after, range(len(names)), "o", color=BLUE, label="after weighting")
        axes.axvline(0.1, color=GREY, linestyle=":")
        axes.set_xlim(left=0)
        axes.set_xlabel("standardised difference")
        figure.legend(loc="outside upper right", ncols=2)

    return Plot("Balance: how far the least typical level's rows are from the whole table.", draw)


def _calibration(levels: Sequence[str], rankings: Sequence[Ranking]) -> Plot:
    def draw(figure: Any) -> None:
        for axes, ranking in zip(
            _panels(figure, levels, "predicted effect", "estimated effect"), rankings, strict=True
        ):
            predicted = [group.predicted for group in ranking.quintiles]
            effects = [group.effect for group in ranking.quintiles]
            axes.plot(predicted, predicted, color=GREY, linestyle=":")
            axes.vlines(predicted, [each.lower for each in effects], [each.upper for each in effects], color=BLUE)
            axes.plot(predicted, [each.value for each in effects], "o", color=BLUE, markersize=4)

    return Plot("Calibration: effects by quintile of the prediction, with 95% intervals. The line is ideal.", draw)


def _targeting(levels: Sequence[str], rankings: Sequence[Ranking]) -> Plot:
    def draw(figure: Any) -> None:
        for axes, ranking in zip(_panels(figure, levels, "share treated", "gain per row"), rankings, strict=True):
            axes.plot([0, 1], [0, ranking.curve[-1]], color=GREY, linestyle=":")
            axes.plot(CURVE_SHARES, ranking.curve, color=BLUE)

    return Plot("Targeting: the gain from treating the highest predictions first (blue), or at random (dotted).", draw)


def _rows(figure: Any, names: Sequence[str]) -> Any:
    figure.set_size_inches(WIDTH, 0.9 + 0.24 * len(names))
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), [_short(name, 36) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    return axes


def _panels(figure: Any, titles: Sequence[str], across: str, up: str) -> Iterator[Any]:
    columns = min(len(titles), PANELS_ACROSS)
    rows = math.ceil(len(titles) / columns)
    figure.set_size_inches(min(WIDTH, 2 + 3.3 * columns), 2.6 if rows == 1 else 0.5 + 1.7 * rows)
    figure.supxlabel(across, fontsize="medium")
    figure.supylabel(up, fontsize="medium")
    grid = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes in grid[len(titles) :]:
        axes.remove()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(_short(title))
        axes.locator_params(nbins=4)
        yield axes


def _bins(values: Floats) -> Floats:
    """Wide enough to show a constant as a spike."""
    low, high = float(values.min()), float(values.max())
    margin = max(0.02 * abs(high) - (high - low), 0.0) or (0.0 if high > low else 0.5)
    return np.linspace(low - margin, high + margin, 32)


def _short(label: str, width: int = 24) -> str:
    label = printable(label)
    return label if len(label) <= width else label[: width - 1] + "…"
