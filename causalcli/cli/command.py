"""Makes a command of a function: spreads its option dataclasses into flags, and runs it with the common ones."""

import csv
import functools
import inspect
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from copy import copy
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperCommand, TyperOption

from causalcli.cli import progress
from causalcli.cli.failures import explain, let_libraries_speak
from causalcli.cli.flags import FLAGS, RunOptions
from causalcli.cli.output import job
from causalcli.errors import CausalError, UsageError
from causalcli.notices import watched_by
from causalcli.options import Param
from causalcli.report.requirements import Requirement
from causalcli.tables.atomic import check_outputs

Command = Callable[..., CausalError | None]

# The parameters that name files, in any command.
_INPUTS = ("table", "model", "source", "fracture_table", "config")
_OUTPUTS = ("output", "predictions", "holdout")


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

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Without the switches' opposites, which would take a column. The help of --config tells of them."""
        for flag in self.params:
            flag.secondary_opts = []
        super().format_help(ctx, formatter)


def command(*examples: str, prints_table: bool = False) -> Callable[[Command], Command]:
    """A parameter whose type is in flags.FLAGS stands for that group's flags.

    A parameter named like one of a group's flags takes its place, and one named `scheduler` goes to the workers.
    `prints_table` says that rows go to standard output unless the parameter `output` names a file.
    The function's files take their places when it returns. It may return an error that leaves them standing.
    """

    def declare(function: Command) -> Command:
        parameters = inspect.signature(function).parameters
        groups = {name: each.annotation for name, each in parameters.items() if each.annotation in FLAGS}
        own = {name: each for name, each in parameters.items() if name not in groups}

        @functools.wraps(function)
        def invoke(**values: Any) -> None:
            shared = {name: value for name, value in values.items() if name not in own}
            run = _build(RunOptions, shared)
            rows_on_screen = prints_table and str(values["output"] or "-") == "-"
            outputs = [values.get(name) for name in _OUTPUTS]
            with _explaining(run.debug):
                reports, refusal = _checked_reports(values, outputs)
                with job(f"causalcli {function.__name__}", reports):
                    if refusal:
                        raise refusal
                    if run.config:
                        check_outputs(outputs, [run.config])
                    built = {name: _build(group, shared) for name, group in groups.items()}
                    with _running(run, values.get("scheduler"), bars=not rows_on_screen):
                        error = function(**built, **{name: values[name] for name in own})
                if error:
                    raise error

        flags = _flags(own, [*groups.values(), RunOptions])
        invoke.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
        invoke.__annotations__ = {flag.name: flag.annotation for flag in flags}
        invoke.__doc__ = f"{inspect.getdoc(function)}\n\n\b\n" + "\n  ".join(["Examples:", *examples])
        return invoke

    return declare


def _checked_reports(values: Mapping[str, Any], outputs: list[Any]) -> tuple[list[Path], CausalError | None]:
    """Those that may be written, and why another may not. They are written even if the job fails."""
    reports: list[Path] = []
    refusal = None
    for path in map(Path, values.get("report") or ()):
        from causalcli.report.files import check_report_path

        try:
            check_report_path(path)
            check_outputs([*reports, path], [*map(values.get, _INPUTS), *values.get("tables", ()), *outputs])
            reports.append(path)
        except CausalError as error:
            refusal = refusal or error
    return reports, refusal


def _flags(own: Mapping[str, inspect.Parameter], groups: list[type]) -> list[inspect.Parameter]:
    flags = {name: flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for name, flag in own.items()}
    for group in groups:
        for each in fields(group):
            kind, default = (list[str] | None, None) if _takes_several(each) else (each.type, each.default)
            declared = Annotated[kind, copy(FLAGS[group][each.name])]  # type: ignore[valid-type]
            flags.setdefault(
                each.name,
                inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=declared),
            )
    for name, flag in flags.items():
        kind, declaration = get_args(flag.annotation)
        if kind is bool:
            declaration.metavar = ""  # Typer would show <bool>, as if a switch took a value.
            _add_opposite(declaration, name)
    if "scheduler" in flags:  # Help shows its headings in the order of the flags.
        flags["scheduler"] = flags.pop("scheduler")
    return list(flags.values())


def _add_opposite(switch: Any, name: str) -> None:
    """So that a typed flag can undo what --config set. Typer keeps a declaration's first name in `default`."""
    names = [each for each in (switch.default, *switch.param_decls) if each is not ...]
    *short, long = names or ["--" + name.replace("_", "-")]
    if "/" not in long:
        opposite = long.replace("--no-", "--") if long.startswith("--no-") else long.replace("--", "--no-")
        switch.default, *switch.param_decls = *short, f"{long}/{opposite}"


def _takes_several(option: Field[Any]) -> bool:
    return str(option.type).startswith(("tuple", "collections.abc.Mapping"))


def _build(group: type, values: Mapping[str, Any]) -> Any:
    given = (each for each in fields(group) if values.get(each.name) is not None)
    return group(**{each.name: _parsed(each, values[each.name]) for each in given})


def _parsed(option: Field[Any], typed: Any) -> Any:
    if option.name == "require":
        return tuple(map(Requirement.parse, typed))
    if option.name == "report":
        return tuple(map(Path, typed))
    if not _takes_several(option):
        return typed
    if str(option.type).startswith("tuple"):
        return split_commas(typed)
    pairs = {}
    for item in split_commas(typed):
        key, _, value = (part.strip() for part in item.rpartition("="))
        if not key or not value:
            raise UsageError(f"--{option.name} takes NAME=VALUE, but got {item!r}.")
        pairs[key] = _param(value) if option.name == "param" else value
    return pairs


def _param(text: str) -> Param:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    words: dict[str, Param] = {"true": True, "false": False, "none": None}
    return words.get(text.lower(), text)


def split_commas(values: Iterable[str] | None) -> tuple[str, ...]:
    """The items of a repeatable, comma-separated flag. An item that holds a comma goes in double quotes."""
    rows = csv.reader(values or (), skipinitialspace=True)
    return tuple(item.strip() for row in rows for item in row if item.strip())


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
    from causalcli import workers

    with ExitStack() as stack:
        if run.verbose:
            stack.enter_context(watched_by(progress.lines))
        elif bars and not run.quiet and sys.stderr.isatty():
            stack.enter_context(watched_by(progress.Bars()))
        stack.enter_context(workers.budget(run.jobs, scheduler))
        yield
