"""How a command ends: notices, the summary or JSON, the report file, and the verdict of --require."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causalcli.cli.text import tell
from causalcli.errors import RequirementError, UsageError
from causalcli.report.document import as_json, document_of
from causalcli.report.page import Page
from causalcli.report.requirements import Requirement


@dataclass(frozen=True)
class Output:
    json: bool = False
    require: tuple[Requirement, ...] = ()
    report: Path | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.report:
            from causalcli.report.files import check_report_path

            check_report_path(self.report)

    def wants_plots(self, against: str | None) -> bool:
        html = self.report is not None and self.report.suffix.lower() == ".html"
        if against and not html:
            raise UsageError(
                "--against chooses a plot's axis, and only an HTML report has plots. Add --report FILE.html."
            )
        return html

    def give_up_stdout(self) -> None:
        if self.json:
            raise UsageError("--json and another output cannot both go to standard output. Name a file with -o.")


def finish(
    result: Any,
    page: Page,
    output: Output,
    title: str,
    *,
    failure: str | None = None,
    save: Callable[[], None] | None = None,
    stdout_taken: bool = False,
) -> None:
    """Show `result`, a dataclass with `notices`, and raise if it falls short.

    `failure` is the command's own reason to exit 4. `save` writes its files, and is called only if all is well.
    """
    document = document_of(result)
    verdicts = [requirement.test(document) for requirement in output.require]
    if verdicts:
        document["requirements"] = [vars(verdict) for verdict in verdicts]
    failures = [verdict.message for verdict in verdicts if not verdict.passed] + ([failure] if failure else [])
    if save and not failures:
        save()
    if output.report:
        from causalcli.report.files import write_report

        write_report(output.report, title, page, document)
    if output.json:
        print(as_json(document), flush=True)
    elif failures or not output.quiet:
        from causalcli.cli.screen import draw

        draw(page, sys.stderr if stdout_taken else sys.stdout)
    tell(result.notices, output.quiet)
    if failures:
        raise RequirementError("\n".join(failures))
