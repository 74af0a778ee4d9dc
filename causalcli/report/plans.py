"""What a set of recommendations is worth, as `evaluate` and `policy` both show it."""

from collections.abc import Mapping

from causalcli.report.averages import Figures, named
from causalcli.report.page import Grid, Page, Paragraph, formatted, interval, with_error
from causalcli.tables.names import listed


def value(who: str, plan: Figures, result: Figures, others: Mapping[str, Figures | None] | None = None) -> Page:
    """`others` has more rivals, and the gain per row over each."""
    share = f", for {plan['best_level_share']:.0%}" * (plan["best_level_share"] < 1)
    rivals = {
        f"the control ({control_of(result, plan)})": plan["over_control"],
        f"the best single {'level' if 'shares' in plan else 'dose'} ({plan['best_level']}{share})": plan[
            "over_best_level"
        ],
        "what was given": plan["over_given"],
        **{rival: gain for rival, gain in (others or {}).items() if gain},
    }

    def row(rival: str, gain: Figures) -> list[str]:
        total = formatted(plan["rows"] * gain["value"], plan["rows"] * gain.get("se", 0)) if "value" in gain else "-"
        return [rival, with_error(gain.get("value"), gain.get("se")), interval(gain), total]

    cost = f" That costs {plan['cost']:,.0f}." if plan.get("cost") else ""
    mean = f"The mean {result['outcome']} would be {with_error(plan.get('value'), plan.get('se'))}."
    header = ["compared with", "gain per row (se)", "95% interval", f"total, in {unit_of(result, plan)}"]
    return [
        Paragraph(
            f"{who} {mix_of(result, plan)}, {plan['purpose']}.{cost} {mean} Totals are for {plan['rows']:,} rows."
        ),
        Grid(header, [row(*each) for each in rivals.items()]),
    ]


def mix_of(result: Figures, plan: Figures) -> str:
    if "shares" not in plan:
        return f"a mean dose of {formatted(plan['mean_dose'])}"
    ranked = sorted(plan["shares"].items(), key=lambda item: -item[1])
    return listed((f"{named(result, level)} to {share:.0%}" for level, share in ranked if share >= 0.005), 5)


def control_of(result: Figures, plan: Figures) -> str:
    """With an instrument, the offer's."""
    return next(iter(plan.get("shares", ())), result["control"])


def unit_of(result: Figures, plan: Figures) -> str:
    return "money" if plan["in_money"] else result["outcome"]
