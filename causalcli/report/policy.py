"""The page of `causalcli policy`."""

from causalcli.decisions.trees.rule import conditions
from causalcli.plain import plain
from causalcli.report import brief, plans
from causalcli.report.averages import named
from causalcli.report.page import Brief, Details, Grid, Heading, Page, Paragraph, formatted, interval
from causalcli.workflows.policy import PolicyResult


def title(result: PolicyResult) -> str:
    return f"A rule for {result.treatment}"


def page(result: PolicyResult) -> Page:
    figures, rule = plain(result), result.rule
    plan, edge, single = figures["policy"], figures["tree_over_single"], brief.single(figures, figures["policy"])
    advice, whom = (
        f"This rule beats {single}, {plan['purpose']}.",
        brief.rule_lines(figures, rule) if rule.question else [],
    )
    remarks = []
    if not result.tree_preferred:
        advice = f"No tree is shown to beat {single}, {plan['purpose']}."
        advice += " This rule picks the rows that can have it." if rule.question else ""
        gain = f"{formatted(edge.get('value'), edge.get('se'))} a row ({interval(edge)})"
        remarks = [f"The best tree gained {gain} over that."] * bool(result.tree.question)
    whom = whom or [f"{named(figures, rule.level or '')} for everybody."]
    chosen_on = result.rows - result.held_out_rows
    held = f"The tree was chosen on {chosen_on:,} rows, and the rule valued on the other {result.held_out_rows:,}."
    answers = [
        (brief.WHOM_TO_GIVE, whom + remarks),
        (brief.EARNS, brief.earnings(figures, plan)),
        ("How far to trust it", [*brief.trust(figures), held]),
    ]
    rows = [[conditions(path) or "any row", leaf.level or "", f"{leaf.share:.0%}"] for path, leaf in rule.leaves()]
    rivals = {"a choice for each row, by the model": figures["over_model"]}
    return [
        Brief(advice, answers),
        Paragraph(" ".join([advice, *remarks]), strong=True),
        Grid(["where", result.treatment, "rows"], rows, (0, 1)),
        Heading("What it is worth"),
        Paragraph(held),
        *plans.value(
            "On those rows, the rule gives",
            plan,
            figures,
            rivals,
        ),
        Details([Heading("As SQL"), Grid(["expression"], [[line] for line in result.sql.splitlines()])]),
    ]
