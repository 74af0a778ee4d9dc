"""--report FILE: the same result as HTML, Markdown, JSON or JUnit XML."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from causalcli.errors import UsageError
from causalcli.report.document import SCHEMA_VERSION, Document, as_json
from causalcli.report.html import as_html
from causalcli.report.junit import as_junit
from causalcli.report.markdown import as_markdown
from causalcli.report.page import Block, Brief, Grid, Heading, Page, Paragraph, unfolded
from causalcli.tables.atomic import check_outputs, replacing

SUFFIXES = (".html", ".md", ".json", ".xml")


def check_reports(paths: Sequence[Path], others: Iterable[object]) -> None:
    """Before any work. `others` are the job's other files, which a report must not replace."""
    for path in paths:
        if path.suffix.lower() not in SUFFIXES:
            raise UsageError(
                f"--report takes its format from the file's suffix. End {path} with {', '.join(SUFFIXES)}."
            )
    check_outputs(paths, others)


def wants_plots(paths: Sequence[Path], against: str | None) -> bool:
    html = any(path.suffix.lower() == ".html" for path in paths)
    if against and not html:
        raise UsageError("--against chooses a plot's axis, and only HTML has plots. Give --report an .html file.")
    return html


def write_report(path: Path, title: str, page: Page, document: Document) -> None:
    match path.suffix.lower():
        case ".html":
            text = as_html(title, _with_remarks(page, document))
        case ".md":
            text = as_markdown(title, _with_remarks(page, document))
        case ".xml":
            text = as_junit(title, document)
        case _:
            text = as_json(document) + "\n"
    with replacing(path) as file:
        file.write(text.encode())


def write_failure(path: Path, title: str, message: str) -> None:
    """The report of a job that has no result."""
    document = {"schema_version": SCHEMA_VERSION, "error": message, "warnings": [], "notes": []}
    write_report(path, title, [Paragraph(f"Failed: {' '.join(message.splitlines())}", strong=True)], document)


def _with_remarks(page: Page, document: Document) -> Page:
    """A file has no standard error or exit code, so what went wrong follows the conclusion, and notes come last."""
    requirements = document.get("requirements", [])
    urgent = [("failed", each["message"]) for each in requirements if not each["passed"]]
    urgent += [("warning", each["message"]) for each in document["warnings"]]
    calm = [("passed", each["message"]) for each in requirements if each["passed"]]
    calm += [("note", each["message"]) for each in document["notes"]]
    first: Page = [Grid(("status", "read this first"), urgent, (0, 1))] if urgent else []
    last: Page = [Heading("Notes"), Grid(("status", "remark"), calm, (0, 1))] if calm else []
    page = unfolded(page)
    cut = next((place for place, block in enumerate(page, 1) if _concludes(block)), 0)
    return page[:cut] + first + page[cut:] + last


def _concludes(block: Block) -> bool:
    return isinstance(block, Brief) or (isinstance(block, Paragraph) and block.strong)
