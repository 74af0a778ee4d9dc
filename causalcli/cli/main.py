"""The `causalcli` program: its list of commands, and one run of it from arguments to exit code."""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from causalcli import __version__, workers
from causalcli.cli.command import StrictCommand
from causalcli.cli.failures import explain, silence_libraries
from causalcli.cli.help import WIDEST
from causalcli.cli.process import supervise

# Each is the function NAME in cli/NAME.py. Help lists them in this order.
COMMANDS = ["fit", "predict", "evaluate", "policy", "check", "compare", "inspect", "simulate"]


def main() -> NoReturn:
    silence_libraries()
    workers.allow_forks()
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    supervise(lambda: run(sys.argv[1:]))


def run(args: Sequence[str]) -> int:
    try:
        # Declaring a command's flags takes time, so declare only the one that is asked for.
        app = application([args[0]] if args and args[0] in COMMANDS else COMMANDS)
        code = typer.main.get_command(app).main(args, "causalcli", standalone_mode=False, windows_expand_args=False)
        sys.stdout.flush()
    except SystemExit as stop:
        # Typer and rich both turn a closed pipe into exit code 1.
        return explain(stop.__context__) if isinstance(stop.__context__, BrokenPipeError) else int(stop.code or 0)
    except Exception as error:
        return explain(error, debug="--debug" in args)
    return code or 0


def application(names: Sequence[str]) -> typer.Typer:
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": WIDEST}
    app = typer.Typer(no_args_is_help=True, context_settings=settings, rich_markup_mode=None)
    app.callback()(_program)
    for name in names:
        app.command(name, cls=StrictCommand)(getattr(import_module(f"causalcli.cli.{name}"), name))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"causalcli {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """What would each treatment do for this row? Conditional treatment effects from CSV or Parquet.

    \b
    Examples:
      causalcli simulate campaign -o past.csv
      causalcli fit past.csv -x all -o model.pkl
      causalcli predict past.csv -m model.pkl -o effects.csv
      causalcli fit --help
    """
