"""The Python API: the commands' workflows, with their flags as keywords."""

from causalcli.api.functions import check, compare, evaluate, fit, load, policy, simulate
from causalcli.api.model import CateModel
from causalcli.errors import CausalError, CausalWarning, DataError, ModelError, UsageError
lazy from causalcli.api.estimator import CateEstimator  # scikit-learn takes longer to load than a small fit.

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
