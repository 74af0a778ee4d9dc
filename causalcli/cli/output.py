"""How a command ends: notices, the summary or JSON, the report file, and the verdict of --require."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from causalcli.cli.failures import message_of
from causalcli.cli.flags import Quiet
from causalcli.cli.text import tell
from causalcli.errors import CausalError, RequirementError, UsageError
from causalcli.options import Reports, output_flag
from causalcli.report.document import as_json, document_of
from causalcli.report.page import Page
from causalcli.report.requirements import Requirement
from causalcli.tables.atomic import is_stream, together
lazy from causalcli.cli.screen import draw
lazy from causalcli.report.files import write_failure, write_report


@dataclass(frozen=True)
class Output:
    json: Annotated[bool, output_flag("Print one JSON document in place of the summary.")] = False
    require: Annotated[
        tuple[Requirement, ...], output_flag("Exit 4 unless this holds for that figure of the JSON.", "'NAME<=N'")
    ] = ()
    report: Reports = ()
    quiet: Quiet = False

    def expect(self, result: type, **forward: type) -> None:
        """Check the names in --require before the work."""
        for requirement in self.require:
            requirement.check_name(result, **forward)

    def give_up_stdout(self) -> None:
        if self.json:
            raise UsageError("--json and another output cannot both go to standard output. Name a file with -o.")


class _Shortfall(RequirementError):
    """A failure that has a result to report."""

    def __init__(self, message: str, write_reports: Callable[[], None]) -> None:
        super().__init__(message)
        self.write_reports = write_reports


class _Unread(BrokenPipeError):
    """The job is done, and its files stand, but the summary's reader has left."""


@contextmanager
def job(title: str, reports: Sequence[Path]) -> Iterator[None]:
    """If the block fails it changes no file but the reports, which then say so."""
    # A job that is killed writes nothing more, and CI would show the earlier report as this one's.
    _report_failure(
        [each for each in reports if each.suffix.lower() == ".xml" and not is_stream(each)],
        title,
        "The job did not finish.",
    )
    unread = None
    try:
        with together():
            try:
                yield
            except _Unread as closed:
                unread = closed
    except _Shortfall as shortfall:
        shortfall.write_reports()
        raise
    except Exception as error:
        _report_failure(reports, title, message_of(error))
        raise
    if unread:
        raise unread


def _report_failure(reports: Sequence[Path], title: str, message: str) -> None:
    for path in reports:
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
            write_report(path, title, page, document)

    if not failures:
        if save:
            save()
        write_reports()
    unread = False
    try:
        if output.json:
            print(as_json(document), flush=True)
        elif failures or not output.quiet:
            draw(page, sys.stderr if stdout_taken else sys.stdout)
    except BrokenPipeError:
        unread = True
    tell(result.notices, output.quiet)
    if failures:
        raise _Shortfall("\n".join(failures), write_reports)
    if unread:
        raise _Unread
