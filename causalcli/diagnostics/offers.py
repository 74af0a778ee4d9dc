"""How strongly an instrument moves the treatment."""

import math

from causalcli.designs.instrumented import Instrumented
from causalcli.inference.estimands import Comparison
from causalcli.inference.estimate import Estimate

WEAK = 10.0
"""Staiger and Stock's limit on the first stage's F."""
UNTESTABLE = (
    "No table can show that the offer reaches the outcome only through the treatment, that it puts nobody off the"
    " treatment, or that it was random given the covariates. The answer rests on all three."
)


def offer_strength(design: Instrumented) -> tuple[Estimate, float]:
    """Its effect on uptake, and the F statistic of that."""
    moved = Comparison(design.first_stage, 1).effect
    return moved, (moved.value / moved.se) ** 2 if moved.se else math.inf
