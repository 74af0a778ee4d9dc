"""The summary of a fit. It is drawn from plain figures, so that `inspect` can show it again from a model file."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from causalcli.report import plots
from causalcli.report.page import Details, Grid, Heading, Page, Paragraph, effect_cells
from causalcli.results.plot_data import PlotData
from causalcli.tables.names import listed


def page(summary: Mapping[str, Any], plot_data: PlotData | None = None) -> Page:
    verdict: Page = [Paragraph(summary["verdict"], strong=True)] if summary["verdict"] else []
    pictures = (
        [Details([*plots.result_plots(summary["levels"], summary["outcome"], plot_data), Heading("Method")])]
        if plot_data
        else []
    )
    return [*_effects(summary), *verdict, *pictures, *_method(summary)]


def _effects(summary: Mapping[str, Any]) -> Page:
    levels = summary["levels"]
    against = f"{summary['outcome']}, against {summary['control']} (the control, {summary['control_rows']:,} rows)"
    if levels[0]["ate"] is None:
        rows = [[level["level"], f"{level['rows']:,}"] for level in levels]
        return [Heading(f"Fitted effects on {against}"), Grid([summary["treatment"], "rows"], rows)]
    header = [summary["treatment"], "rows", "effect", "std. error", "95% interval", "CATE spread"]
    return [Heading(f"Average effect on {against}"), Grid(header, [effect_cells(level, "cate_sd") for level in levels])]


def _method(summary: Mapping[str, Any]) -> Page:
    learner = summary["learner"] + (f" on {summary['base']}" if summary["base"] else "")
    trimmed = f" and {summary['trimmed_rows']:,} trimmed" if summary["trimmed_rows"] else ""
    blocks: Page = [
        Paragraph(f"Learner {learner}, {summary['rows']:,} rows{trimmed}. Covariates: {listed(summary['features'])}.")
    ]
    if summary["left_out"]:
        by_reason = defaultdict(list)
        for name, reason in summary["left_out"].items():
            by_reason[reason].append(name)
        reasons = (f"{listed(names, 4)} ({reason})" for reason, names in by_reason.items())
        blocks.append(Paragraph(f"Left out: {'; '.join(reasons)}."))
    if summary["blend"]:
        rows = [[each["name"], f"{each['weight']:.2f}", f"{each['loss']:.5g}"] for each in summary["blend"]]
        blocks.append(Grid(["candidate", "weight", "loss"], rows))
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
