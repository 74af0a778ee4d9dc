"""The page of `causalcli evaluate`. The terminal gets the answer, and report files get every table."""

import math

from causalcli.inference.estimate import Estimate
from causalcli.plain import plain
from causalcli.policy.value import PolicyValue
from causalcli.report import averages, plots
from causalcli.report.page import Details, Grid, Heading, Page, Paragraph, formatted, interval, p_text, with_error
from causalcli.tables.names import listed
from causalcli.workflows.evaluate.result import Evaluation, LevelEvaluation

DRIVERS = 5


def page(result: Evaluation) -> Page:
    figures = plain(result)
    blocks: Page = [Paragraph(_conclusion(result), strong=True)]
    if result.mpehe is not None:
        blocks += _accuracy(result)
    if result.verdict:
        blocks += averages.effects(figures, "level")
    blocks += [*averages.differences(figures), *averages.sensitivity(figures), *_placebo(result)]
    if result.plot_data:
        blocks.append(Details([Heading("Plots"), *plots.result_plots(figures, result.plot_data)]))
    if result.verdict:
        blocks += _ranking(result)
    if result.policy:
        blocks += _policy(result.policy, result)
    return blocks + _who_responds(result)


def _conclusion(result: Evaluation) -> str:
    marked = ", in-sample" if result.in_sample else ""
    accuracy = [] if result.mpehe is None else [f"mPEHE {formatted(result.mpehe)} against the truth{marked}."]
    return " ".join([*accuracy, *filter(None, [result.verdict])])


def _placebo(result: Evaluation) -> Page:
    if result.placebo_passed is None:
        return []
    found = "no effect" if result.placebo_passed else "an effect"
    limit = "It is drawn from the fitted propensities, so it cannot reveal confounding that those miss."
    rows = [[level.level, _with_error(level.placebo)] for level in result.levels]
    return [
        Paragraph(f"A placebo treatment shows {found}. {limit}"),
        Details([Grid(["level", "placebo effect"], rows)]),
    ]


def _accuracy(result: Evaluation) -> Page:
    rows = [[level.level, formatted(level.pehe), formatted(level.ate_error)] for level in result.levels]
    mean = [["mean", formatted(result.mpehe), formatted(result.mean_ate_error)]] if len(rows) > 1 else []
    return [Heading("Error against the true effects"), Grid(["level", "PEHE", "ATE error"], rows + mean)]


def _ranking(result: Evaluation) -> Page:
    rows = [
        [
            level.level,
            formatted(level.predicted, level.se),
            p_text(level.p_value),
            *map(_with_error, (level.slope, level.autoc, level.qini)),
        ]
        for level in result.levels
    ]
    if len(rows) > 1:
        rows.append(["mean", "", "", "", *map(_with_error, (result.mean_autoc, result.mean_qini))])
    gains = [[level.level, _with_error(level.loss_gain)] for level in result.levels]
    header = ["effect by quintile", "lowest", "2", "3", "4", "highest", "std. error"]
    return [
        Heading("Against a constant effect (standard errors in brackets)"),
        Grid(["level", "predicted", "p", "slope", "AUTOC", "Qini"], rows),
        Paragraph(f"Loss gain, the constant's squared error less the model's: {_with_error(result.mean_loss_gain)}."),
        Details([Grid(["level", "loss gain"], gains)] if len(gains) > 1 else []),
        *_if_brief(result, [Grid(header, list(map(_quintiles, result.levels)))]),
    ]


def _quintiles(level: LevelEvaluation) -> list[str]:
    """With the largest of their errors."""
    effects = [each.effect for each in level.quintiles or []]
    se = max((each.se for each in effects if not math.isnan(each.se)), default=None)
    return [
        level.level,
        *(formatted(each.value, se) for each in effects),
        *[""] * (5 - len(effects)),
        formatted(se, se),
    ]


def _policy(policy: PolicyValue, result: Evaluation) -> Page:
    outcome, control = result.outcome, next(iter(policy.shares)) if policy.shares else result.control
    rivals = {
        f"the control ({control})": policy.over_control,
        f"the best single {'level' if policy.shares else 'dose'} ({policy.best_level})": policy.over_best_level,
        "what was given": policy.over_given,
    }
    rows = [[rival, _with_error(gain), interval(vars(gain))] for rival, gain in rivals.items()]
    ranked = sorted((policy.shares or {}).items(), key=lambda item: -item[1])
    shares = listed((f"{level} for {share:.0%}" for level, share in ranked if share >= 0.005), 5)
    shares = shares if policy.shares else f"a mean dose of {formatted(policy.mean_dose)}"
    value = _with_error(policy)
    return [
        Heading(
            f"Following the recommendations{f' on whom to offer, by {result.instrument}' * bool(result.instrument)}"
        ),
        Paragraph(f"The model recommends {shares}, {policy.purpose}. The mean {outcome} would be {value}."),
        Grid(["compared with", "gain per row", "95% interval"], rows),
    ]


def _who_responds(result: Evaluation) -> Page:
    blocks: Page = []
    if result.drivers:
        named = listed((f"{each.covariate} ({each.share:.0%})" for each in result.drivers[:DRIVERS]), DRIVERS)
        blocks.append(Paragraph(f"The predictions vary with {named}."))
    if result.segments:
        note = Paragraph("Half of the rows chose these segments, and the other half estimated their effects.")
        blocks += _if_brief(result, [averages.groups("segment", plain(result.segments)), note])
    if not blocks:
        return []
    blocks.insert(0, Heading("Who responds"))
    return [Details(blocks)] if result.heterogeneity_found is False or not result.drivers else blocks


def _if_brief(result: Evaluation, blocks: Page) -> Page:
    return blocks if result.heterogeneity_found and len(result.levels) <= averages.FEW_LEVELS else [Details(blocks)]


def _with_error(estimate: Estimate | PolicyValue | None) -> str:
    return with_error(estimate.value, estimate.se) if estimate else "-"
