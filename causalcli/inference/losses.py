"""Losses that rank effect estimates without the truth. They are per row, so that differences can be paired.

`effects` is (rows, levels - 1), or (levels - 1,) for a constant effect.
"""

import numpy as np

from causalcli.arrays import Floats
from causalcli.designs.design import Design, pseudo_outcomes


def r_loss(design: Design, effects: Floats) -> Floats:
    """The squared error of explaining the outcome's residual by the treatment's, over all levels at once."""
    outcome, treatment = design.partialled_out()
    return (outcome - (treatment[:, 1:] * effects).sum(axis=1)) ** 2


def r_constant(design: Design) -> Floats:
    """The constant effects with the lowest R-loss."""
    outcome, treatment = design.partialled_out()
    weighted = treatment[:, 1:].T * design.study.weight
    return np.linalg.lstsq(weighted @ treatment[:, 1:], weighted @ outcome)[0]


def dr_loss(design: Design, effects: Floats) -> Floats:
    """The squared distance from the doubly robust pseudo-outcomes, averaged over levels."""
    return ((pseudo_outcomes(design) - effects) ** 2).mean(axis=1)
