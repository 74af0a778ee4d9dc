"""The average effects, as `fit` and `evaluate` both show them. They are drawn from the figures of the JSON document."""

from collections.abc import Mapping, Sequence
from typing import Any

from causalcli.inference.estimands import ESTIMANDS
from causalcli.report.page import Details, Grid, Heading, Page, Paragraph, formatted, interval, p_text, with_error
from causalcli.results.groups import KEYS
from causalcli.tables.names import listed

Figures = Mapping[str, Any]
# With more levels than this, tables of groups are turned on their side, and the longer ones stay off the terminal.
FEW_LEVELS = 3


def effect_of(level: Figures, estimand: str | None) -> Figures:
    """As an estimate; empty if there is none."""
    if estimand in KEYS:
        return level.get(KEYS[estimand], {})
    return {**level, "value": level["ate"]} if level.get("ate") is not None else {}


def effects(result: Figures, treatment: str) -> Page:
    """The means, effects and relative changes of the leading estimand; then the other averages."""
    levels, estimand = result["levels"], result.get("estimand", "ate")
    own_controls = estimand != "ate"
    header = [treatment, "rows", "mean", *["if control"] * own_controls, "effect", "95% interval", "change"]
    rows = []
    if not own_controls:
        rows.append([result["control"], f"{result['control_rows']:,}", _value(result.get("control_mean")), "", "", ""])
    for level in levels:
        effect, means = effect_of(level, estimand), level.get("leading", level)
        control = means.get("control_mean") or result.get("control_mean")
        cells = [level["level"], f"{level['rows']:,}", _value(means.get("mean")), *[_value(control)] * own_controls]
        rows.append([*cells, _value(effect), interval(effect), _change(means.get("ratio"), control)])
    whom = f" {ESTIMANDS[estimand]}" if own_controls else ""
    others = _other_averages(levels, treatment)
    return [
        Heading(f"Average effect on {result['outcome']}{whom}, against {result['control']}"),
        Grid(header, rows),
        *(others if own_controls else [Details(others)]),
    ]


def _other_averages(levels: Sequence[Figures], treatment: str) -> Page:
    def row(level: Figures) -> list[str]:
        each = [*(effect_of(level, estimand) for estimand in ESTIMANDS), level.get("unadjusted")]
        return [level["level"], *(f"{_value(own)} ({interval(own)})" if own else "-" for own in each)]

    return [Grid([treatment, "everybody", "the treated", "overlap", "unadjusted"], list(map(row, levels)))]


def differences(result: Figures) -> Page:
    """What --pairs, --by and --projection ask for."""
    blocks: Page = []
    if pairs := result.get("pairs"):
        rows = [
            [
                each["level"],
                each["against"],
                _value(each["effect"]),
                interval(each["effect"]),
                p_text(each.get("p_value")),
            ]
            for each in pairs
        ]
        title = f"Each level against each other{f', corrected for {len(pairs)} pairs' * (len(pairs) > 1)}"
        blocks += [Heading(title), Grid(["level", "against", "effect", "95% interval", "p"], rows, (0, 1))]
    for grouping in result.get("groupings", ()):
        blocks += [Heading(f"By {grouping['by']}"), groups(grouping["by"], grouping["groups"], result.get("estimand"))]
        blocks += [Paragraph(_differ_words(grouping["p_values"]))] if "p_values" in grouping else []
    if result["levels"][0].get("projection"):
        rows = [
            [level["level"], each["term"], _value(each["coefficient"]), interval(each["coefficient"])]
            for level in result["levels"]
            for each in level["projection"]
        ]
        header = ["level", "term", "coefficient", "95% interval"]
        blocks += [Heading("Best linear projection of the effects"), Grid(header, rows, (0, 1))]
    return blocks


def groups(title: str, each: Sequence[Figures], estimand: str | None = None) -> Grid:
    measured, scored = any("ate" in level for group in each for level in group["levels"]), "mpehe" in each[0]

    def row(group: Figures) -> list[str]:
        found = [effect_of(level, estimand) for level in group["levels"]]
        cells = [with_error(effect.get("value"), effect.get("se")) for effect in found]
        cells = cells if measured else [formatted(level.get("predicted")) for level in group["levels"]]
        return [group["group"], f"{group['rows']:,}", *cells, *[formatted(group.get("mpehe"))] * scored]

    labels = [level["level"] + ("" if measured else " (predicted)") for level in each[0]["levels"]]
    header, rows = [title, "rows", *labels, *["mPEHE"] * scored], list(map(row, each))
    if len(labels) > max(FEW_LEVELS, len(each)):
        header, *rows = map(list, zip(header, *rows, strict=True))
    return Grid(header, rows)


def _differ_words(p_values: Mapping[str, float]) -> str:
    least, found = min(p_values.values()), [level for level, p in p_values.items() if p < 0.05]
    p = "p < 0.001" if least < 0.001 else f"p = {least:.2g}"
    p = f"lowest {p}, corrected for {len(p_values)} levels" if len(p_values) > 1 else p
    which = f" for {listed(found, 12)}" if len(p_values) > 1 else ""
    finding = f"The groups' effects differ{which}" if found else "No difference between the groups' effects was found"
    return f"{finding} ({p}). Standard errors are in brackets."


def sensitivity(result: Figures) -> Page:
    """How far hidden confounding could explain the leading effects."""
    levels = result["levels"]
    if "robustness" not in levels[0]:
        return []
    ratios = any("e_value" in level for level in levels)

    def row(level: Figures) -> list[str]:
        shares = [f"{level[key]:.1%}" if key in level else "-" for key in ("robustness", "robustness_of_interval")]
        return [
            level["level"],
            *shares,
            *(formatted(level.get(key)) for key in ("e_value", "e_value_of_interval") * ratios),
        ]

    meaning = (
        "Robustness: to erase the effect, a hidden confounder would have to explain that much"
        " of what the covariates leave unexplained, in both treatment and outcome."
    )
    meaning += " E-value: or to be tied to both by that risk ratio." * ratios
    header = ["level", "robustness", "of the interval", *["E-value", "of the interval"] * ratios]
    blocks: Page = [Heading("Could it be confounding?"), Grid(header, list(map(row, levels))), Paragraph(meaning)]
    if names := result.get("benchmarked"):
        header = ["level", "of outcome", "of treatment", "bounds", "95% interval"]
        blocks += [
            Paragraph(f"A hidden confounder as strong as {listed(names, 8)} would explain these shares, and leave:"),
            Grid(
                header,
                [
                    [level["level"], *_bounds(level["benchmark"], effect_of(level, result["estimand"]))]
                    for level in levels
                ],
            ),
        ]
    if name := result.get("negative_control_outcome"):
        found = "no effect, as it should" if result["negative_control_passed"] else "an effect that cannot be real"
        rows = [
            [level["level"], _value(level["negative_control"]), interval(level["negative_control"])] for level in levels
        ]
        blocks += [
            Paragraph(f"The negative control, {name}, shows {found}."),
            Grid(["level", "effect", "95% interval"], rows),
        ]
    return blocks


def _bounds(bounds: Figures, effect: Figures) -> list[str]:
    shares = [f"{bounds[key]:.1%}" for key in ("outcome_share", "treatment_share")]
    if "low" not in bounds:
        return [*shares, "any effect", "-"]
    scale = {"se": effect.get("se")}
    return [
        *shares,
        interval({"lower": bounds["low"], "upper": bounds["high"], **scale}),
        interval({**bounds, **scale}),
    ]


def _value(estimate: Figures | None) -> str:
    return formatted(estimate.get("value"), estimate.get("se")) if estimate else "-"


def _change(ratio: Figures | None, control: Figures | None) -> str:
    if not ratio or not control or control["value"] < 0:
        return "-"
    value, lower, upper = (formatted(100 * (ratio[key] - 1), 300 * ratio["se"]) for key in ("value", "lower", "upper"))
    return f"{'+' * (ratio['value'] > 1)}{value}% ({lower} to {upper})"
