"""What would each treatment do for this row? See `fit` and `load`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from causalcli.api import CateModel, check, compare, evaluate, fit, load, policy, simulate

__version__ = "0.1.0"
__all__ = ["CateModel", "check", "compare", "evaluate", "fit", "load", "policy", "simulate"]


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that --help loads no numpy."""
    if name not in __all__:
        raise AttributeError(f"module 'causalcli' has no attribute {name!r}")
    from causalcli import api

    return getattr(api, name)
