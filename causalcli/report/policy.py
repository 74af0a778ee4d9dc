"""The page of `causalcli policy`."""

from causalcli.plain import plain
from causalcli.report import brief, plans
from causalcli.report.page import Brief, Details, Grid, Heading, Page, Paragraph, formatted, interval
from causalcli.workflows.policy import PolicyResult


def page(result: PolicyResult) -> Page:
    figures, rule = plain(result), result.rule
    plan, edge = figures["policy"], figures["tree_over_single"]
    advice, whom = f"This rule beats one level for everybody, {plan['purpose']}.", []
    if result.tree_preferred:
        whom = brief.rule_lines(figures, rule)
    else:
        advice = (
            f"No tree beats one level for everybody. Give {brief.named(figures, rule.level or '')}, {plan['purpose']}."
        )
        gain = f"{formatted(edge.get('value'), edge.get('se'))} a row ({interval(edge)})"
        whom = [f"The best tree gained {gain} over it." if result.tree.question else "No question was worth asking."]
    chosen_on = result.rows - result.held_out_rows
    held = f"The tree was chosen on {chosen_on:,} rows, and the rule valued on the other {result.held_out_rows:,}."
    answers = [
        (brief.WHOM_TO_GIVE, whom),
        (brief.EARNS, brief.earnings(figures, plan)),
        ("How far to trust it", [*brief.trust(figures), held]),
    ]
    rows = [
        [" and ".join(question.words(answer) for question, answer in path), leaf.level or "", f"{leaf.share:.0%}"]
        for path, leaf in rule.leaves()
    ]
    return [
        Brief(advice, answers),
        Paragraph(advice, strong=True),
        Grid(["where", "give", "rows"], rows, (0, 1)) if result.tree_preferred else Paragraph(whom[0]),
        Heading("What it is worth"),
        *plans.value("The rule gives", plan, figures, {"the full model": figures["over_model"]}),
        Paragraph(held),
        Details([Heading("As SQL"), Grid(["expression"], [[line] for line in result.sql.splitlines()])]),
    ]
