"""The Python API: the commands' workflows, with their flags as keywords."""

from typing import Any

from causalcli.api.functions import check, compare, evaluate, fit, load, policy, simulate
from causalcli.api.model import CateModel
from causalcli.errors import CausalError, CausalWarning, DataError, ModelError, UsageError

__all__ = [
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


def __getattr__(name: str) -> Any:
    """The estimator loads scikit-learn, which takes longer than a small fit."""
    if name != "CateEstimator":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from causalcli.api.estimator import CateEstimator

    return CateEstimator
