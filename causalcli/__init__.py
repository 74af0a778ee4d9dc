"""What would each treatment do for this row? Conditional average treatment effects (CATE) from a table.

`fit` gives a `CateModel`, and `CateEstimator` is the same for scikit-learn. `check`, `evaluate`, `policy`, `compare`
and `simulate` are the commands of those names.
"""

lazy from causalcli.api import (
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


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
