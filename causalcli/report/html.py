"""A page as one HTML file that loads nothing and runs nothing."""

import base64
import io
import warnings
from typing import Any

lazy import matplotlib.style
lazy from jinja2 import Environment, PackageLoader
lazy from matplotlib.figure import Figure

from causalcli import __version__
from causalcli.report.page import Page, Plot, on_screen
from causalcli.tables.names import printable

STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#888888",
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 8.5,
    "legend.frameon": False,
    "svg.fonttype": "none",  # The browser has fonts for scripts that matplotlib lacks.
    "svg.hashsalt": "causalcli",  # The same result gives the same bytes.
    "text.parse_math": False,  # A $ in a label is a dollar.
}


def as_html(title: str, page: Page) -> str:
    return _rendered("template.html", title=title, page=page, version=__version__)


def as_fragment(page: Page) -> str:
    """For a notebook, which would read the text between two dollar signs as a formula."""
    blocks = _rendered("blocks.html", page=on_screen(page), heading="h4")
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{blocks}</div>'


def _rendered(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("causalcli.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(text=printable, image=_image, kind=lambda block: type(block).__name__)
    return environment.get_template(template).render(values)


def _image(plot: Plot) -> str:
    svg = io.BytesIO()
    with matplotlib.style.context(STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(layout="constrained")
        plot.draw(figure)
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
