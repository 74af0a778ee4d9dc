"""A report's first screen: what each level does, whom to give what, what that earns, and how far to trust it."""

import math

from causalcli.decisions.trees.rule import Branch, conditions
from causalcli.diagnostics.overlap import NO_SUPPORT
from causalcli.inference.estimands import WHOM
from causalcli.report.averages import Figures, effect_of, named, outcome_words
from causalcli.report.page import Brief, formatted, interval
from causalcli.report.plans import control_of, mix_of, unit_of

SHOWN_LEVELS = 6
WHOM_TO_GIVE, EARNS = "Whom to give what", "What that earns"


def title(result: Figures) -> str:
    return f"The effect of {result['treatment']} on {result['outcome']}"


def brief(result: Figures, plan: Figures | None, sketch: Branch | None) -> Brief:
    """`plan` is the value of the model's recommendations, and `sketch` a small tree that imitates them."""
    effects = _effects(result)
    advice, decision = _decision(result, plan, sketch) if plan else (effects[0], [])
    return Brief(
        advice, [("What it does", effects), *decision, *_given(result), ("How far to trust it", trust(result))]
    )


def earnings(result: Figures, plan: Figures, prefix: str = "") -> list[str]:
    """With the prefix `best_`, those of the best single level."""
    control = control_of(result, plan)
    rivals = {"over_control": f"{named(result, control)} for everybody", "over_given": "what was given"}
    rivals |= {"over_best_level": single(result, plan)} if plan["best_level"] != control else {}

    def line(gain: Figures, rival: str) -> str:
        total, low, high = (
            _roughly(plan["rows"] * gain[key], plan["rows"] * gain["se"]) for key in ("value", "lower", "upper")
        )
        each = formatted(gain["value"], gain["se"])
        return f"Over {rival}: a gain in {unit_of(result, plan)} of {total} ({low} to {high}), or {each} a row."

    lines = [line(gain, rival) for key, rival in rivals.items() if (gain := plan.get(prefix + key, {})).get("se")]
    net = ", and net of costs" if "cost" in plan and plan["in_money"] else ""
    return [*lines, f"Totals are for {plan['rows']:,} rows{net}."]


def rule_lines(result: Figures, rule: Branch) -> list[str]:
    return [
        f"{named(result, leaf.level or '')}: where {conditions(path)} ({leaf.share:.0%} of rows)."
        for path, leaf in rule.leaves()
    ]


def single(result: Figures, plan: Figures) -> str:
    """The best single level, and whom it goes to."""
    share = plan.get("best_level_share", 1)
    return f"{named(result, plan['best_level'])} for {'everybody' if share == 1 else f'a random {share:.0%}'}"


def trust(result: Figures) -> list[str]:
    lines = ["Ranges in brackets are 95% intervals."]
    if result.get("randomized"):
        lines.append("Treatment was randomized, as stated, so confounding cannot explain the effects.")
    elif "instrument" in result:
        lines.append(f"It holds if {result['instrument']} was as good as random, and acts only through the treatment.")
    else:
        lines.append("It holds if treatment was randomized, or the covariates include every confounder.")
        if strengths := [level["robustness"] for level in result.get("levels", ()) if "robustness" in level]:
            lines.append(
                f"An unmeasured confounder that explained {min(strengths):.1%} of the remaining variation in both"
                " treatment and outcome could erase an effect."
            )
    if result.get("in_sample"):
        lines.append("The model was trained on these rows. The plan is judged by fits that had not seen each row.")
    return lines


def _decision(result: Figures, plan: Figures, sketch: Branch | None) -> tuple[str, list[tuple[str, list[str]]]]:
    best, edge, purpose = single(result, plan), plan["over_best_level"], plan["purpose"]
    mix = mix_of(result, plan)
    if edge.get("lower", 0) > 0:
        rough = ["Roughly:", *rule_lines(result, sketch)] if sketch and sketch.question else []
        answers = [(WHOM_TO_GIVE, [f"The model gives {mix}.", *rough]), (EARNS, earnings(result, plan))]
        return f"Choose row by row, {purpose}: that beats {best}.", answers
    worse = edge.get("upper", 0) < 0 or result.get("mean_loss_gain", {}).get("upper", 0) < 0
    warning = "Do not follow this model: it is worse than a constant effect. " * worse
    if max(level.get("unsupported_share", 0) for level in result["levels"]) >= NO_SUPPORT:
        return f"{warning}These rows cannot tell whom to give what: many are of a kind that never got some level.", []
    gain = f"{formatted(edge.get('value'), edge.get('se'))} a row ({interval(edge)})"
    whom = [f"The model would give {mix}. Over {best}, that gains {gain}."] * bool(edge.get("se"))
    if plan.get("best_over_control", plan["over_control"]).get("lower", 0) <= 0:
        return f"{warning}Nothing is shown to do better than {named(result, control_of(result, plan))}, {purpose}.", [
            (WHOM_TO_GIVE, whom)
        ] * bool(whom)
    advice = f"{warning}Choose {best}, {purpose}." + " Choosing row by row is not shown to do better." * (not worse)
    earned = [(EARNS, earnings(result, plan, "best_"))] * ("best_over_control" in plan)
    return advice, [(WHOM_TO_GIVE, [f"{best}.", *whom]), *earned]


def _given(result: Figures) -> list[tuple[str, list[str]]]:
    if not (given := result.get("given_policy")):
        return []
    edge = result.get("over_given_policy", {})
    against = (
        [f"The model gains {formatted(edge['value'], edge['se'])} a row over it ({interval(edge)})."]
        if edge.get("se")
        else []
    )
    return [("What the given policy earns", [*against, *earnings(result, given)])]


def _roughly(total: float, se: float) -> str:
    return formatted(round(total, 1 - math.floor(math.log10(se))), se)


def _effects(result: Figures) -> list[str]:
    estimand, outcome, binary = result["estimand"], outcome_words(result), result.get("binary_outcome", False)
    whom, own = "" if estimand == "ate" else f", {WHOM[estimand]}", {**result, "instrument": None}

    def line(level: Figures) -> str:
        effect, name = effect_of(level, estimand), named(own, level["level"])
        if "lower" not in effect:
            return f"{name}: the rows cannot tell its effect."
        sign = -1 if effect["value"] < 0 else 1
        value, *ends = (sign * (100 if binary else 1) * effect[key] for key in ("value", "lower", "upper"))
        scale = abs(ends[1] - ends[0]) / 2
        size, (low, high) = (
            formatted(value, scale) + " points" * binary,
            (formatted(end, scale) for end in sorted(ends)),
        )
        verb = "raise" if sign > 0 else "lower"
        if min(ends) <= 0:
            return f"{name} has no clear effect on {outcome}{whom}: it may {verb} it by {size} ({low} to {high})."
        return f"{name} {verb}s {outcome} by {size} ({low} to {high}){whom}."

    levels, control = result["levels"], named(own, result["control"])
    more = [f"{len(levels) - SHOWN_LEVELS} more levels follow below."] * (len(levels) > SHOWN_LEVELS)
    mean, where = result.get("control_mean", {}), ""
    if estimand == "ate" and "value" in mean:
        where = ", where the mean is " + (
            f"{mean['value']:.1%}" if binary else formatted(mean["value"], mean.get("se"))
        )
    return [*map(line, levels[:SHOWN_LEVELS]), *more, f"That is against {control}{where}."]
