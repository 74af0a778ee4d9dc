"""Makes a command of a function: spreads its options into flags, and runs it with the common ones."""

import functools
import inspect
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from causalcli.cli import progress
from causalcli.cli.failures import explain, let_libraries_speak
from causalcli.cli.flags import Quiet, parameter_of, parsed
from causalcli.cli.help import Help
from causalcli.cli.output import job
from causalcli.declaration import Option, arguments_for, options_of
from causalcli.errors import CausalError, UsageError
from causalcli.notices import watched_by
from causalcli.options import Jobs, run_flag
from causalcli.tables.atomic import check_outputs
lazy from causalcli import workers
lazy from causalcli.report.files import check_reports

Command = Callable[..., CausalError | None]

# The parameters that name files, in any command.
_INPUTS = ("table", "model", "source", "fracture_table", "config")
_OUTPUTS = ("output", "predictions", "holdout")


@dataclass(frozen=True)
class RunOptions:
    quiet: Quiet = False
    verbose: Annotated[bool, run_flag("Print progress as plain lines, for logs.", short="-v")] = False
    debug: Annotated[bool, run_flag("Show tracebacks and the libraries' warnings.")] = False
    jobs: Jobs = None
    config: Annotated[
        Path | None, run_flag("Read flags from TOML. Typed flags win, and --no-X turns off a switch --X.", "FILE")
    ] = None


class StrictCommand(TyperCommand):
    """Refuses a second value for a flag that takes one, where Typer would let the last one win."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        for flag, times in Counter(typed).items():
            single = isinstance(flag, TyperOption) and not (flag.multiple or flag.is_flag)
            if single and times > 1 and not ctx.resilient_parsing:
                raise UsageError(
                    f"{max(flag.opts, key=len)} takes one value, and is given {times} times. Give it once."
                )
        return super().parse_args(ctx, args)

    def get_help(self, ctx: Any) -> str:
        return self.callback.help.brief()  # type: ignore[union-attr]


def command(*examples: str, main: str, prints_table: bool = False) -> Callable[[Command], Command]:
    """The function's parameters are its options, as declaration.py describes. `main` names those that --help explains.

    `prints_table` says that rows go to standard output unless the parameter `output` names a file.
    The function's files take their places when it returns. It may return an error that leaves them standing.
    """

    def declare(function: Command) -> Command:
        options = {each.name: each for each in [*options_of(function), *options_of(RunOptions)]}

        @functools.wraps(function)
        def invoke(help_all: bool, **typed: Any) -> None:
            run = RunOptions(**{each.name: typed[each.name] for each in options_of(RunOptions)})
            rows_on_screen = prints_table and str(typed["output"] or "-") == "-"
            outputs = [typed.get(name) for name in _OUTPUTS]
            with _explaining(run.debug):
                reports, refusal = _checked_reports(typed, outputs)
                with job(f"causalcli {function.__name__}", reports):
                    if refusal:
                        raise refusal
                    if run.config:
                        check_outputs(outputs, [run.config])
                    arguments = arguments_for(function, _given(options, typed))
                    with _running(run, typed.get("scheduler"), bars=not rows_on_screen):
                        error = function(**arguments)
                if error:
                    raise error

        page = Help(function.__name__, str(inspect.getdoc(function)), examples, list(options.values()), main.split())
        flags = [*map(parameter_of, options.values()), _help_all(page)]
        vars(invoke).update(__signature__=inspect.Signature(flags), help=page)
        invoke.__annotations__ = {flag.name: flag.annotation for flag in flags}
        return invoke

    return declare


def _given(options: Mapping[str, Option], typed: Mapping[str, Any]) -> dict[str, Any]:
    return {name: parsed(options[name], value) for name, value in typed.items() if value is not None}


def _help_all(page: Help) -> inspect.Parameter:
    def show(asked: bool) -> None:
        if asked:
            print(page.full())
            raise typer.Exit

    kind = Annotated[bool, typer.Option("--help-all", is_eager=True, callback=show)]
    return inspect.Parameter("help_all", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=kind)


def _checked_reports(values: Mapping[str, Any], outputs: list[Any]) -> tuple[list[Path], CausalError | None]:
    """Those that may be written, and why another may not. They are written even if the job fails."""
    reports: list[Path] = []
    refusal = None
    for path in map(Path, values.get("report") or ()):
        try:
            check_reports([*reports, path], [*map(values.get, _INPUTS), *values.get("tables", ()), *outputs])
            reports.append(path)
        except CausalError as error:
            refusal = refusal or error
    return reports, refusal


@contextmanager
def _explaining(debug: bool) -> Iterator[None]:
    if debug:
        let_libraries_speak()
    try:
        with nullcontext() if debug else warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise typer.Exit(explain(error, debug)) from error


@contextmanager
def _running(run: RunOptions, scheduler: str | None, bars: bool) -> Iterator[None]:
    with ExitStack() as stack:
        if run.verbose:
            stack.enter_context(watched_by(progress.lines))
        elif bars and not run.quiet and sys.stderr.isatty():
            stack.enter_context(watched_by(progress.Bars()))
        stack.enter_context(workers.budget(run.jobs, scheduler))
        yield
