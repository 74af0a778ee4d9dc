"""Base learners: each fits one model per split of a sample, and returns shapes that need only numpy."""

import sys
from collections.abc import Mapping
from importlib import import_module

from causalcli.errors import CausalError, UsageError
from causalcli.options import Param
from causalcli.regressors.contract import Base

DEFAULT_BASE = "lightgbm"
BASES = {
    "lightgbm": ("lightgbm", "BASE"),
    "xgboost": ("xgboost", "BASE"),
    "random-forest": ("forests", "RANDOM_FOREST"),
    "extra-trees": ("forests", "EXTRA_TREES"),
    "linear": ("ridge", "BASE"),
}


def base_named(name: str) -> Base:
    if name not in BASES:
        raise UsageError(f"There is no base named {name!r}. Choose --base from: {', '.join(BASES)}.")
    module, attribute = BASES[name]
    try:
        return getattr(import_module(f"{__name__}.{module}"), attribute)
    except (OSError, ValueError) as error:  # XGBoost reports a library that will not load as a ValueError
        raise CausalError(
            f"{name} could not load, probably because OpenMP is missing. Install it with `apt-get install libgomp1` "
            f"on Debian or Ubuntu, or `brew install libomp` on macOS. The loader said: {error}"
        ) from error


def import_alone(*names: str | None) -> None:
    """Import the boosters among these without the libraries that they load only to offer wrappers for.

    That saves most of a second and 80 MB. It is for a process of our own, before any thread starts.
    """
    hidden = [library for library in ("sklearn", "pandas", "dask") if library not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        for name in {"lightgbm", "xgboost"}.intersection(names):
            base_named(name)
    finally:
        for library in hidden:
            del sys.modules[library]


def check_params(name: str, params: Mapping[str, Param]) -> None:
    allowed = base_named(name).settings
    for key, value in params.items():
        if key not in allowed:
            raise UsageError(f"{name} has no --param {key!r}. It takes: {', '.join(allowed)}.")
        if not allowed[key].admits(value):
            raise UsageError(f"--param {key}={value} is out of range: {name} needs {allowed[key].describe()}.")
