"""Errors against known effects."""

from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats


@dataclass(frozen=True)
class Accuracy:
    pehe: tuple[float, ...]
    """Per level but the control, the root mean squared error of the effects."""
    ate_error: tuple[float, ...]
    """Per level but the control, the absolute error of their mean."""

    @property
    def mpehe(self) -> float:
        return float(np.mean(self.pehe))

    @property
    def mean_ate_error(self) -> float:
        return float(np.mean(self.ate_error))


def accuracy(effects: Floats, truth: Floats, weight: Floats | None = None) -> Accuracy:
    """`effects` and `truth` are (rows, levels - 1)."""
    error = np.subtract(effects, truth, dtype=np.float64)
    return Accuracy(
        pehe=tuple(np.sqrt(np.average(error**2, axis=0, weights=weight)).tolist()),
        ate_error=tuple(np.abs(np.average(error, axis=0, weights=weight)).tolist()),
    )
