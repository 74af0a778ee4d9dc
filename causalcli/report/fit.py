"""The summary of a fit. It is drawn from plain figures, so that `inspect` can show it again from a model file."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from causalcli.plain import plain
from causalcli.report import averages, brief, plots
from causalcli.report.page import Details, Grid, Heading, Page, Paragraph
from causalcli.results.plot_data import PlotData
from causalcli.tables.names import listed


def page(summary: Mapping[str, Any], plot_data: PlotData | None = None) -> Page:
    if summary.get("verdict") is None:
        rows = [[level["level"], f"{level['rows']:,}"] for level in summary["levels"]]
        against = f"{summary['outcome']}, against {summary['control']} (the control, {summary['control_rows']:,} rows)"
        return [Heading(f"Fitted effects on {against}"), Grid([summary["treatment"], "rows"], rows), *_method(summary)]
    pictures = plots.result_plots(summary, plot_data) if plot_data else []
    first = [brief.brief(summary, plain(plot_data.plan), plot_data.sketch)] if plot_data else []
    return [
        *first,
        *averages.effects(summary, summary["treatment"]),
        Paragraph(summary["verdict"], strong=True),
        *averages.differences(summary),
        *averages.confounding(summary),
        Details([*pictures, Heading("Method")]),
        *_method(summary),
    ]


def stored_page(summary: Mapping[str, Any]) -> Page:
    """All that a model can show without its training rows."""
    if "estimand" not in summary:
        return page(summary)
    return [brief.brief(summary, None, None), plots.average_effects(summary), *page(summary)]


def _method(summary: Mapping[str, Any]) -> Page:
    learner = summary["learner"] + (f" on {summary['base']}" if summary.get("base") else "")
    trimmed = f" and {summary['trimmed_rows']:,} trimmed" if summary["trimmed_rows"] else ""
    blocks: Page = [
        Paragraph(f"Learner {learner}, {summary['rows']:,} rows{trimmed}. Covariates: {listed(summary['features'])}.")
    ]
    if modifiers := summary.get("modifiers"):
        blocks.append(Paragraph(f"Effects vary only with {listed(modifiers)}, and predict needs no other column."))
    if summary["left_out"]:
        by_reason = defaultdict(list)
        for name, reason in summary["left_out"].items():
            by_reason[reason].append(name)
        reasons = (f"{listed(names, 4)} ({reason})" for reason, names in by_reason.items())
        blocks.append(Paragraph(f"Left out: {'; '.join(reasons)}."))
    if summary["blend"]:
        rows = [[each["name"], f"{each['weight']:.2f}", f"{each['loss']:.5g}"] for each in summary["blend"]]
        blocks.append(Details([Grid(["candidate", "weight", "loss"], rows)]))
    if summary["tuned"]:
        rows = [
            [f"{stage} {index}" if len(models) > 1 else stage, settings_text(params) or "the defaults"]
            for stage, models in summary["tuned"].items()
            for index, params in enumerate(models, 1)
        ]
        blocks.append(Grid(["tuned model", "settings"], rows, text_columns=(0, 1)))
    return blocks


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items())
