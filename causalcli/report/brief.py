"""A report's first screen: what each level does, whom to give what, what that earns, and how far to trust it."""

from collections.abc import Sequence

from causalcli.decisions.trees.rule import Branch
from causalcli.inference.estimands import WHOM
from causalcli.report.averages import Figures, effect_of
from causalcli.report.page import Brief, formatted, interval
from causalcli.tables.names import listed

SHOWN_LEVELS = 6


def title(result: Figures) -> str:
    return f"The effect of {result['treatment']} on {result['outcome']}"


def brief(result: Figures, plan: Figures | None, sketch: Branch | None, binary: bool) -> Brief:
    """`plan` is the value of the model's recommendations, and `sketch` a small tree that imitates them."""
    answers = [("What it does", _effects(result, binary))]
    advice = answers[0][1][0]
    if plan:
        advice, whom = _advice(result, plan, sketch)
        answers += [("Whom to give what", whom), ("What that earns", earnings(result, plan, _targets(plan)))]
    return Brief(advice, [*answers, ("How far to trust it", trust(result))])


def named(result: Figures, level: str) -> str:
    """A label such as 1 or yes means nothing without its column."""
    bare = not any(map(str.isalpha, level)) or level.lower() in ("yes", "no", "true", "false")
    return f"{result.get('instrument') or result['treatment']} = {level}" if bare else level


def earnings(result: Figures, plan: Figures, targeted: bool) -> list[str]:
    control = named(result, next(iter(plan.get("shares", ())), result["control"]))
    rivals = {"over_control": f"{control} for everybody", "over_given": "what was given"}
    rivals |= {"over_best_level": f"{named(result, plan['best_level'])} alone"} if targeted else {}
    unit = "in money" if plan["in_money"] else f"{'more' if 'raise' in plan['purpose'] else 'less'} {result['outcome']}"

    def line(key: str, rival: str) -> str:
        total, each = plan["totals"][key], plan[key]
        amounts = f"{formatted(total.get('value'), total.get('se'))} {unit} ({interval(total)})"
        return f"Over {rival}: {amounts}, or {formatted(each.get('value'), each.get('se'))} a row."

    costs = (
        f" The gains are net of costs, which are {plan['cost']:,.0f}." if plan.get("cost") and plan["in_money"] else ""
    )
    lines = [line(key, rival) for key, rival in rivals.items() if plan[key].get("se")]
    return [*lines, f"Totals are for {plan['rows']:,} rows.{costs}"]


def rule_lines(result: Figures, rule: Branch) -> list[str]:
    def line(path: Sequence[str], leaf: Branch) -> str:
        return f"{named(result, leaf.level or '')}: where {' and '.join(path)} ({leaf.share:.0%} of rows)."

    return [line([question.words(answer) for question, answer in path], leaf) for path, leaf in rule.leaves()]


def trust(result: Figures) -> list[str]:
    lines = ["Ranges in brackets are 95% intervals."]
    if result.get("randomized"):
        lines.append("Levels were assigned at random, as stated, so nothing hidden can explain the effects.")
    elif "instrument" in result:
        lines.append(f"It holds if {result['instrument']} was as good as random, and acts only through the treatment.")
    else:
        lines.append("It holds if levels were assigned at random, or by nothing but the covariates.")
    if result.get("in_sample"):
        lines.append("The model was trained on these rows. The plan is judged by fits that had not seen each row.")
    return lines


def _targets(plan: Figures) -> bool:
    return max(plan.get("shares", {}).values(), default=0) < 1


def _advice(result: Figures, plan: Figures, sketch: Branch | None) -> tuple[str, list[str]]:
    best, edge = named(result, plan["best_level"]), plan["over_best_level"]
    shares = sorted(plan.get("shares", {}).items(), key=lambda item: -item[1])
    mix = listed((f"{named(result, level)} to {share:.0%}" for level, share in shares if share >= 0.005), 5)
    whom = [f"The model gives {mix}." if shares else f"The model's doses average {formatted(plan['mean_dose'])}."]
    if sketch and sketch.question:
        whom += ["Roughly:", *rule_lines(result, sketch)]
    if edge.get("lower", 0) > 0:
        return f"Choose row by row, {plan['purpose']}: that beats {best} alone.", whom
    if edge.get("upper", 0) < 0 or result.get("mean_loss_gain", {}).get("upper", 0) < 0:
        return f"Do not follow this model: it is worse than a constant effect. Give {best}, {plan['purpose']}.", whom[
            :1
        ]
    if plan["over_control"].get("lower", 0) > 0 or plan["best_level"] == next(
        iter(plan.get("shares", ())), result["control"]
    ):
        return f"Give {best}, {plan['purpose']}. Choosing row by row is not shown to do better.", whom[:1]
    return f"No choice is shown to do better than the control, {plan['purpose']}. The likeliest is {best}.", whom[:1]


def _effects(result: Figures, binary: bool) -> list[str]:
    estimand, outcome = result["estimand"], result["outcome"]
    outcome = f"event-free {outcome} up to {result['horizon']:g}" if "horizon" in result else outcome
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
