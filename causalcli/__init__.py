"""What would each treatment do for this row? Conditional average treatment effects (CATE) from a table.

`fit` gives a `CateModel`, and `CateEstimator` is the same for scikit-learn. `check`, `evaluate`, `policy`, `compare`
and `simulate` are the commands of those names.
"""

import typing as _typing

if _typing.TYPE_CHECKING:
    from causalcli.api import (
        CateEstimator,
        CateModel,
        CausalError,
        CausalWarning,
        DataError,
        ModelError,
        UsageError,
        check,
        compare,
        evaluate,
        fit,
        load,
        policy,
        simulate,
    )

__version__ = "0.1.0"
__all__ = [
    "CateEstimator",
    "CateModel",
    "CausalError",
    "CausalWarning",
    "DataError",
    "ModelError",
    "UsageError",
    "check",
    "compare",
    "evaluate",
    "fit",
    "load",
    "policy",
    "simulate",
]


def __getattr__(name: str) -> _typing.Any:
    """Import the API on first use, so that --help loads no numpy."""
    if name not in __all__:
        raise AttributeError(f"module 'causalcli' has no attribute {name!r}")
    from causalcli import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
