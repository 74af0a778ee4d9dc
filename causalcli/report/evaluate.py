"""The page of `causalcli evaluate`. The terminal gets the answer, and report files get every table."""

import math

from causalcli.inference.estimate import Estimate
from causalcli.plain import plain
from causalcli.report import averages, brief, plans, plots
from causalcli.report.page import Details, Grid, Heading, Page, Paragraph, formatted, p_text, with_error
from causalcli.tables.names import listed
from causalcli.workflows.evaluate.result import Evaluation, LevelEvaluation

DRIVERS = 5


def title(result: Evaluation) -> str:
    return brief.title(vars(result)) if result.treatment else "Evaluation"


def page(result: Evaluation) -> Page:
    figures, data = plain(result), result.plot_data
    first = [brief.brief(figures, figures.get("policy"), data.sketch if data else None)] if result.estimand else []
    blocks: Page = [*first, *([Paragraph(words, strong=True)] if (words := _conclusion(result)) else [])]
    if result.mpehe is not None:
        blocks += _accuracy(result)
    if result.estimand:
        blocks += [*averages.effects(figures, result.treatment or "level"), *_plans(figures)]
    blocks += [
        *averages.differences(figures),
        *_who_responds(result),
        *(averages.confounding(figures) if result.estimand else []),
        *_placebo(result),
    ]
    if result.verdict:
        blocks += _ranking(result)
    return blocks + ([Details([Heading("Plots"), *plots.result_plots(figures, data)])] if data else [])


def _plans(figures: averages.Figures) -> Page:
    blocks: Page = []
    if plan := figures.get("policy"):
        offers = f" on whom to offer, by {figures['instrument']}" if "instrument" in figures else ""
        others = {"the given policy": figures.get("over_given_policy")}
        blocks += [
            Heading(f"Following the recommendations{offers}"),
            *plans.value("The model gives", plan, figures, others),
        ]
    if curve := figures.get("gain_curve"):
        blocks.append(plots.gain_curve(curve, plans.unit_of(figures, figures["policy"])))
    if given := figures.get("given_policy"):
        blocks += [Heading("Following the given policy"), *plans.value("It gives", given, figures)]
    return blocks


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


def _with_error(estimate: Estimate | None) -> str:
    return with_error(estimate.value, estimate.se) if estimate else "-"
