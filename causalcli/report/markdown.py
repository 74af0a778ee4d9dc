"""A page as GitHub-flavoured Markdown, for a CI summary."""

import html
import re
from collections.abc import Iterable

from causalcli.report.page import Block, Brief, Grid, Heading, Page, Paragraph
from causalcli.tables.names import printable

# Markup anywhere, what starts a bare link, and what starts a list.
_MARKUP = re.compile(r"[\\`*_\[\]|~#$@]|:(?=//)|(?<=www)\.|^[-+](?=\s)|(?<=\d)[.)](?=\s)")


def as_markdown(title: str, page: Page) -> str:
    return "\n\n".join([f"# {_text(title)}", *filter(None, map(_block, page))]) + "\n"


def _block(block: Block) -> str | None:
    match block:
        case Heading(text):
            return f"## {_text(text)}"
        case Paragraph(text, strong):
            return f"**{_text(text)}**" if strong else _text(text)
        case Brief(advice, answers):
            lists = (
                "\n".join([f"**{_text(question)}**\n", *(f"- {_text(line)}" for line in lines)])
                for question, lines in answers
            )
            return "\n\n".join([f"**{_text(advice)}**", *lists])
        case Grid(header, rows, text_columns):
            rule = ("---" if column in text_columns else "--:" for column in range(len(header)))
            return "\n".join([_row(map(_text, header)), _row(rule), *(_row(map(_text, row)) for row in rows)])
    return None


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    return html.escape(_MARKUP.sub(r"\\\g<0>", printable(text).strip()), quote=False)
