"""The ranking of a comparison, for people."""

import math
from functools import partial
from typing import Any

from causalcli.inference.estimate import Estimate
from causalcli.report.page import Grid, Heading, Page, Paragraph, Plot, formatted, with_error
from causalcli.workflows.compare import CompareResult, DataSet, Standing

TITLE = "Learners compared"
LOSS_KEY = "Losses are less those of a constant effect, so below zero is better. Standard errors are in brackets."


def page(result: CompareResult) -> Page:
    return [block for data_set in result.data_sets for block in _data_set(data_set, result.in_sample)]


def _data_set(data_set: DataSet, in_sample: bool) -> Page:
    rows = f"{data_set.scored_rows:,} {'IN-SAMPLE' if in_sample else 'held-out'} rows"
    tables = f" of {data_set.tables} tables" if data_set.tables > 1 else ""
    with_truth = data_set.ranked_by == "mpehe"
    header = ["mPEHE", "ATE error"] if with_truth else ["R-loss", "DR-loss", "behind the best"]
    unit = _loss_unit(data_set)
    cells = [
        [each.name, *(["failed"] * len(header) if each.error else _cells(each, unit))] for each in data_set.ranking
    ]
    key = "Brackets hold 95% intervals over the tables." * bool(tables)
    if not with_truth:
        key = LOSS_KEY + f" The unit is {unit:.0e}." * (unit != 1)
    return [
        Heading(f"{data_set.name}: {rows}{tables}"),
        Paragraph(_verdict(data_set), strong=True),
        Grid(["learner", *header], cells),
        *([Paragraph(key)] if key else []),
        *(Paragraph(f"{each.name} failed: {each.error}") for each in data_set.ranking if each.error),
        Plot(f"{header[0]} of each learner, with 95% intervals. Lower is better.", partial(_draw, data_set)),
    ]


def _verdict(data_set: DataSet) -> str:
    best, *others = data_set.ranking
    if best.error:
        return "Every learner failed."
    sentences = [f"{best.name} ranks first."]
    if tied := [each.name for each in others if each.tied_with_best]:
        sentences.append(f"These cannot be told apart from it: {'; '.join(tied)}.")
    elif any(each.tied_with_best is False for each in others):
        sentences.append("It is clearly ahead of the rest.")
    if not best.mpehe and best.r_loss and not best.r_loss.upper < 0:
        sentences.append("It is not clearly better than a constant effect.")
    return " ".join(sentences)


def _loss_unit(data_set: DataSet) -> float:
    """Losses are in the outcome's units squared, so they are often too large or small to read."""
    loss = data_set.ranking[0].r_loss
    return 1000.0 ** math.floor(math.log(loss.se, 1000) + 0.5) if loss and loss.se > 0 else 1.0


def _cells(standing: Standing, unit: float) -> list[str]:
    if standing.mpehe and standing.ate_error:
        return [_with_interval(standing.mpehe), _with_interval(standing.ate_error)]
    losses = (standing.r_loss, standing.dr_loss, standing.behind_best)
    return [with_error(each.value / unit, each.se / unit) if each else "" for each in losses]


def _with_interval(estimate: Estimate) -> str:
    if math.isnan(estimate.se):
        return formatted(estimate.value)
    value, lower, upper = (formatted(x, estimate.value / 10) for x in (estimate.value, estimate.lower, estimate.upper))
    return f"{value} ({lower} to {upper})"


def _draw(data_set: DataSet, figure: Any) -> None:
    shown = [(each.name, estimate) for each in data_set.ranking if (estimate := each.mpehe or each.r_loss)][::-1]
    figure.set_figheight(1 + 0.28 * len(shown))
    axes = figure.subplots()
    reach = [estimate.upper - estimate.value for _, estimate in shown]
    axes.errorbar([estimate.value for _, estimate in shown], [name for name, _ in shown], xerr=reach, fmt="o")
    axes.axvline(0, color="grey", linewidth=0.8)
