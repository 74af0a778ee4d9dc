"""How a command ends: notices, the summary or JSON, the report file, and the verdict of --require."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causalcli.cli.failures import message_of
from causalcli.cli.text import tell
from causalcli.errors import CausalError, RequirementError, UsageError
from causalcli.report.document import as_json, document_of
from causalcli.report.page import Page
from causalcli.report.requirements import Requirement
from causalcli.tables.atomic import is_stream, together


@dataclass(frozen=True)
class Output:
    json: bool = False
    require: tuple[Requirement, ...] = ()
    report: tuple[Path, ...] = ()
    quiet: bool = False

    def expect(self, result: type, **forward: type) -> None:
        """Check the names in --require before the work."""
        for requirement in self.require:
            requirement.check_name(result, **forward)

    def wants_plots(self, against: str | None) -> bool:
        html = any(path.suffix.lower() == ".html" for path in self.report)
        if against and not html:
            raise UsageError(
                "--against chooses a plot's axis, and only an HTML report has plots. Add --report FILE.html."
            )
        return html

    def give_up_stdout(self) -> None:
        if self.json:
            raise UsageError("--json and another output cannot both go to standard output. Name a file with -o.")


class _Shortfall(RequirementError):
    """A failure that has a result to report."""

    def __init__(self, message: str, write_reports: Callable[[], None]) -> None:
        super().__init__(message)
        self.write_reports = write_reports


@contextmanager
def job(title: str, reports: Sequence[Path]) -> Iterator[None]:
    """If the block fails it changes no file but the reports, which then say so."""
    # A job that is killed writes nothing more, and CI would show the earlier report as this one's.
    _report_failure(
        [each for each in reports if each.suffix.lower() == ".xml" and not is_stream(each)],
        title,
        "The job did not finish.",
    )
    try:
        with together():
            yield
    except _Shortfall as shortfall:
        shortfall.write_reports()
        raise
    except Exception as error:
        _report_failure(reports, title, message_of(error))
        raise


def _report_failure(reports: Sequence[Path], title: str, message: str) -> None:
    for path in reports:
        from causalcli.report.files import write_failure

        with suppress(CausalError, OSError):  # This report may be the failure, and must not hide another.
            write_failure(path, title, message)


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

    def write_reports() -> None:
        for path in output.report:
            from causalcli.report.files import write_report

            write_report(path, title, page, document)

    if not failures:
        if save:
            save()
        write_reports()
    if output.json:
        print(as_json(document), flush=True)
    elif failures or not output.quiet:
        from causalcli.cli.screen import draw

        draw(page, sys.stderr if stdout_taken else sys.stdout)
    tell(result.notices, output.quiet)
    if failures:
        raise _Shortfall("\n".join(failures), write_reports)
