"""The average effects, as `fit` and `evaluate` both show them. They are drawn from the figures of the JSON document."""

from collections.abc import Mapping, Sequence
from typing import Any

from causalcli.inference.estimands import ESTIMANDS, KEYS, WHOM
from causalcli.report.page import Details, Grid, Heading, Page, Paragraph, formatted, interval, p_text
from causalcli.tables.names import listed

Figures = Mapping[str, Any]
# With more levels than this, tables of groups are turned on their side, and the longer ones stay off the terminal.
FEW_LEVELS = 3
_ENDINGS = ("", "_of_interval")
STRENGTHS = {
    "robustness": ("robustness value", "explain that share of the remaining variation in both treatment and outcome"),
    "e_value": ("E-value", "be associated with both treatment and outcome by that risk ratio"),
}


def effect_of(level: Figures, estimand: str | None) -> Figures:
    """As an estimate; empty if there is none."""
    if estimand in KEYS:
        return level.get(KEYS[estimand], {})
    return {**level, "value": level["ate"]} if level.get("ate") is not None else {}


def named(result: Figures, level: str) -> str:
    """A label such as 1 or yes means nothing without its column."""
    bare = not any(map(str.isalpha, level)) or level.lower() in ("yes", "no", "true", "false")
    return f"{result.get('instrument') or result['treatment']} = {level}" if bare else level


def outcome_words(result: Figures) -> str:
    return f"event-free {result['outcome']} up to {result['horizon']:g}" if "horizon" in result else result["outcome"]


def effects(result: Figures, treatment: str) -> Page:
    """The means, effects and relative changes of the leading estimand; then the other averages."""
    levels, estimand = result["levels"], result.get("estimand", "ate")
    if estimand == "late":
        return _compliers(result, levels[0])
    own_controls, binary = estimand != "ate", result.get("binary_outcome", False)
    header = [treatment, "rows", "mean", *["if control"] * own_controls, "effect", "95% interval"]
    header.append("risk ratio" if binary else "change")
    rows, coarsest = [], max(effect_of(level, estimand).get("se", 0) for level in levels)

    def mean(estimate: Figures | None) -> str:
        return formatted((estimate or {}).get("value"), coarsest)

    if not own_controls:
        rows.append([result["control"], f"{result['control_rows']:,}", mean(result.get("control_mean")), "", "", ""])
    for level in levels:
        effect, means = effect_of(level, estimand), level.get("leading", level)
        control = means.get("control_mean") or result.get("control_mean")
        cells = [level["level"], f"{level['rows']:,}", mean(means.get("mean")), *[mean(control)] * own_controls]
        rows.append([*cells, _value(effect), interval(effect), _relative(means.get("ratio"), control, binary)])
    rows = sorted(rows, key=lambda row: float(row[0])) if "average_slope" in result else rows
    whom = f" {WHOM[estimand]}" if own_controls else ""
    others = _other_averages(levels, treatment) if "att" in levels[0] else []
    slope, survival = result.get("average_slope"), []
    if "horizon" in result:
        cells = [
            [each["level"], _value(each["survival_difference"]), interval(each["survival_difference"])]
            for each in levels
        ]
        survival = [
            Grid([treatment, f"effect on the chance of no event by {result['horizon']:g}", "95% interval"], cells)
        ]
    return [
        Heading(f"Average effect on {outcome_words(result)}{whom}, against {named(result, result['control'])}"),
        Grid(header, rows),
        *survival,
        *(
            [Paragraph(f"One more unit of the dose adds {_value(slope)} on average ({interval(slope)}).")]
            if slope
            else []
        ),
        *(others if own_controls or result.get("trimmed_rows") else [Details(others)]),
    ]


def _compliers(result: Figures, level: Figures) -> Page:
    offer, outcome, treatment = result["instrument"], result["outcome"], result["treatment"]
    titles = {
        "late": f"{treatment} on {outcome}, among compliers (LATE)",
        "first_stage": f"{offer} on {treatment} (first stage)",
        "offer_effect": f"{offer} on {outcome} (intention to treat)",
    }
    whom = (
        f"The answer is about the compliers: the {abs(level['first_stage']['value']):.0%} of rows that take the"
        f" treatment only if {offer} = {result['offered']}. It says nothing of those who would always or never take it."
    )
    rows = [[words, _value(level[key]), interval(level[key])] for key, words in titles.items()]
    return [
        Heading(f"Average effect of {treatment} = {level['level']} against {result['control']}, among compliers"),
        Grid(["effect of", "estimate", "95% interval"], rows),
        Paragraph(whom),
    ]


def _other_averages(levels: Sequence[Figures], treatment: str) -> Page:
    def row(level: Figures) -> list[str]:
        each = [*(effect_of(level, estimand) for estimand in ESTIMANDS), level.get("unadjusted")]
        return [level["level"], *(_with_margin(own or {}) for own in each)]

    return [Grid([treatment, "everybody", "the treated", "overlap", "unadjusted"], list(map(row, levels)))]


def differences(result: Figures) -> Page:
    """What --pairs, --by and --projection ask for."""
    blocks: Page = []
    whom = f", {WHOM[result['estimand']]}" if result.get("estimand") in KEYS else ""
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
        title = f"Each level against each other{whom}{f', corrected for {len(pairs)} pairs' * (len(pairs) > 1)}"
        blocks += [Heading(title), Grid(["level", "against", "effect", "95% interval", "p"], rows, (0, 1))]
    for grouping in result.get("groupings", ()):
        blocks += [
            Heading(f"By {grouping['by']}{whom}"),
            groups(grouping["by"], grouping["groups"], result.get("estimand")),
        ]
        blocks += [Paragraph(_differ_words(grouping["p_values"]))] if "p_values" in grouping else []
    if result["levels"][0].get("projection"):
        rows = [
            [level["level"], each["term"], _value(each["coefficient"]), interval(each["coefficient"])]
            for level in result["levels"]
            for each in level["projection"]
        ]
        header = ["level", "term", "coefficient", "95% interval"]
        blocks += [Heading(f"Best linear projection of the effects{whom}"), Grid(header, rows, (0, 1))]
    return blocks


def groups(title: str, each: Sequence[Figures], estimand: str | None = None) -> Grid:
    measured, scored = (
        any("ate" in level or "late" in level for group in each for level in group["levels"]),
        "mpehe" in each[0],
    )

    def row(group: Figures) -> list[str]:
        cells = [_with_margin(level.get("late") or effect_of(level, estimand)) for level in group["levels"]]
        cells = cells if measured else [formatted(level.get("predicted")) for level in group["levels"]]
        return [group["group"], f"{group['rows']:,}", *cells, *[formatted(group.get("mpehe"))] * scored]

    labels = [level["level"] + ("" if measured else " (predicted)") for level in each[0]["levels"]]
    header, rows = [title, "rows", *labels, *["mPEHE"] * scored], list(map(row, each))
    if len(labels) > max(FEW_LEVELS, len(each)):
        header, *rows = map(list, zip(header, *rows, strict=True))
    return Grid(header, rows)


def _with_margin(effect: Figures) -> str:
    if "lower" not in effect:
        return _value(effect)
    margin = max(effect["upper"] - effect["value"], effect["value"] - effect["lower"])
    return f"{formatted(effect['value'], margin)} ± {formatted(margin, margin)}"


def _differ_words(p_values: Mapping[str, float]) -> str:
    least, found = min(p_values.values()), [level for level, p in p_values.items() if p < 0.05]
    p = "p < 0.001" if least < 0.001 else f"p = {least:.2g}"
    p = f"lowest {p}, corrected for {len(p_values)} levels" if len(p_values) > 1 else p
    which = f" for {listed(found, 12)}" if len(p_values) > 1 else ""
    finding = f"The groups' effects differ{which}" if found else "No difference between the groups' effects was found"
    return f"{finding} ({p}). Margins are of 95% intervals."


def _sensitivity(result: Figures) -> Page:
    """How far hidden confounding could explain the leading effects."""
    levels, blocks = result["levels"], _strengths(result["levels"])
    if names := result.get("benchmarked"):
        rows = [[each["level"], *_bounds(each["benchmark"], effect_of(each, result["estimand"]))] for each in levels]
        blocks += [
            Paragraph(
                f"A hidden confounder as strong as {listed(names, 8)} would explain these shares, with these bounds:"
            ),
            Grid(["level", "of outcome", "of treatment", "effect", "95% interval"], rows),
        ]
    if name := result.get("negative_control_outcome"):
        found = "No effect was found" if result["negative_control_passed"] else "An effect was found"
        corrected = f", correcting for {len(levels)} levels" * (len(levels) > 1)
        rows = [
            [each["level"], _value(each["negative_control"]), interval(each["negative_control"])] for each in levels
        ]
        blocks += [
            Paragraph(f"{found} on the negative control, {name}{corrected}."),
            Grid(["level", "effect", "95% interval"], rows),
        ]
    return [Heading("Could it be confounding?"), *blocks] if blocks else []


def confounding(result: Figures) -> Page:
    """The terminal gets a line, unless a sensitivity analysis was asked for. Reports get the tables."""
    asked = "benchmarked" in result or "negative_control_outcome" in result
    return _sensitivity(result) if asked else [*_caution(result), Details(_sensitivity(result))]


def _caution(result: Figures) -> Page:
    levels = result["levels"]
    if result.get("randomized") or "late" in levels[0]:
        return []
    key = "e_value" if result.get("binary_outcome") else "robustness"
    words = "This assumes that the covariates include every confounder, and nothing measured after treatment."
    if all(key in level for level in levels):
        weakest = [_strength(key, min(level[key + ending] for level in levels)) for ending in _ENDINGS]
        lowest = "lowest " * (len(levels) > 1)
        words += f" The {lowest}{STRENGTHS[key][0]} is {weakest[0]}, and {weakest[1]} for the interval."
    return [Paragraph(words)]


def _strength(key: str, value: float | None) -> str:
    return f"{value:.1%}" if value is not None and key.startswith("robustness") else formatted(value)


def _strengths(levels: Sequence[Figures]) -> Page:
    measures = {key: words for key, words in STRENGTHS.items() if any(key in level for level in levels)}
    keys = [key + ending for key in measures for ending in _ENDINGS]
    header = ["level", *(title for name, _ in measures.values() for title in (name, "for the interval"))]
    rows = [[level["level"], *(_strength(key, level.get(key)) for key in keys)] for level in levels]
    meanings = ", or ".join(f"{meaning} ({name})" for name, meaning in measures.values())
    return (
        [Grid(header, rows), Paragraph(f"To erase the effect, a hidden confounder would have to {meanings}.")]
        if keys
        else []
    )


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


def _relative(ratio: Figures | None, control: Figures | None, binary: bool) -> str:
    if not ratio or not control or control["value"] < 0:
        return "-"
    if binary:
        return "{} ({} to {})".format(*(formatted(ratio[key], 3 * ratio["se"]) for key in ("value", "lower", "upper")))
    value, lower, upper = (formatted(100 * (ratio[key] - 1), 300 * ratio["se"]) for key in ("value", "lower", "upper"))
    return f"{'+' * (ratio['value'] > 1)}{value}% ({lower} to {upper})"
