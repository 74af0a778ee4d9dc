"""What simulate wrote, and how real it looks."""

from causalcli.report.page import Grid, Heading, Page, Paragraph, formatted
from causalcli.workflows.simulate import Listing, Simulation
lazy from causalcli.simulation.lookalike.realism import Realism


def page(result: Simulation) -> Page:
    files = ["standard output" if name == "-" else name for name in result.files]
    where = " and ".join(files) if len(files) < 3 else f"{files[0]} ... {files[-1]}"
    rows = [
        (each.level, "-" if each.rows is None else f"{each.rows:,}", formatted(each.ate), formatted(each.cate_sd))
        for each in result.levels
    ]
    return [
        Paragraph(
            f"Wrote {result.rows:,} rows simulated from {result.source} to {'each of ' * (len(files) > 1)}{where}.",
            True,
        ),
        Heading(f"True effects against {result.control}"),
        Grid(("level", "rows", "effect", "CATE spread"), rows),
        *(_realism(result.realism) if result.realism else []),
    ]


def listing_page(listing: Listing) -> Page:
    rows = [(each.name, each.description, " ".join(each.knobs)) for each in listing.scenarios]
    return [Grid(("scenario", "what it is", "options"), rows, (0, 1, 2))]


def _realism(realism: Realism) -> Page:
    header = ["level", "real mean", "std. error", "drawn mean", "KS"]
    rows = [
        [
            each.level,
            *(formatted(value, each.se) for value in (each.real_mean, each.se, each.drawn_mean)),
            formatted(each.ks),
        ]
        for each in realism.levels
    ]
    text = f"A classifier tells real rows from drawn ones with an AUC of {realism.auc:.3f}, where 0.5 is chance."
    if realism.point_masses:
        points = ", ".join(f"{value:g}" for value in realism.point_masses)
        text += f" KS is the distance between the outcomes away from the point masses ({points})."
        header += ["real at mass", "drawn at mass"]
        for row, each in zip(rows, realism.levels, strict=True):
            row += [f"{each.real_point_share:.1%}", f"{each.drawn_point_share:.1%}"]
    return [Heading("Realism on held-out rows, before any option is applied"), Paragraph(text), Grid(header, rows)]
