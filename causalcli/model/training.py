"""What a model remembers of its training table: enough to notice drift, and to know that table again."""

from dataclasses import dataclass

from causalcli.arrays import Floats
from causalcli.diagnostics.drift import Profile
from causalcli.diagnostics.fingerprint import Fingerprint
from causalcli.predictors.predictor import Predictor
from causalcli.serialize import stored


@stored("support")
@dataclass(frozen=True)
class Support:
    propensity: Predictor
    cutoffs: Floats
    """Per level, the propensity under which a row is unsupported."""
    share: float = 0.0
    """Of the training rows, unsupported at any level."""


@stored("training")
@dataclass(frozen=True)
class Training:
    profile: Profile
    fingerprint: Fingerprint
    support: Support | None
    """None if the fit was made without a summary."""
