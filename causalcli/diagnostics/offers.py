"""How strongly an instrument moves the treatment."""

import math

import numpy as np

from causalcli.arrays import contrasts
from causalcli.designs.design import Design
from causalcli.designs.instrumented import Instrumented
from causalcli.designs.unconfounded import Unconfounded
from causalcli.diagnostics.overlap import mostly_where
from causalcli.inference.estimands import Comparison, group_effects
from causalcli.inference.estimate import Estimate
from causalcli.study.encoding import Encoding

WEAK = 10.0
"""Staiger and Stock's limit on the first stage's F."""
REVERSAL_P_VALUE = 0.001
REVERSAL_REMEDY = "That violates monotonicity. Fit those rows and the others separately."
UNTESTABLE = (
    "Three assumptions cannot be checked: that the instrument affects the outcome only through the treatment, that"
    " there are no defiers, and that it is as good as random given the covariates."
)


def offer_strength(design: Instrumented) -> tuple[Estimate, float]:
    """Its effect on uptake, and the F statistic of that."""
    moved = Comparison(design.first_stage, 1).effect
    return moved, (moved.value / moved.se) ** 2 if moved.se else math.inf


def reversal(first_stage: Design, encoding: Encoding) -> str:
    """Where the offer moves uptake the other way, as it cannot without defiers; empty if nowhere."""
    assert isinstance(first_stage, Unconfounded)
    sign = np.sign(Comparison(first_stage, 1).effect.value)
    against = sign * contrasts(first_stage.means)[:, 0] < 0  # Out of fold, so these rows can test it.
    (moved,) = group_effects(first_stage, np.flatnonzero(against))
    if not (sign * moved.value < 0 and moved.p_two_sided < REVERSAL_P_VALUE):
        return ""
    return (
        f"The offer moves uptake the other way, by {moved.value:.2f}, for {against.mean():.0%} of rows"
        f"{mostly_where(first_stage.study, encoding, against)}."
    )
