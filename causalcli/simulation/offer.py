"""An instrument with imperfect compliance."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from causalcli.arrays import Floats, Ints, at_level
from causalcli.simulation.scenario import Cohort, Columns, NormalNoise, normal_covariates, numbered

ALWAYS = 0.1
"""The share of rows that take the treatment without the offer."""


@dataclass(frozen=True)
class Offer(NormalNoise):
    """An instrument, `offered`, for a treatment whose uptake has a hidden confounder."""

    confounding: float = 1.0

    @property
    def labels(self) -> range:
        return range(2)

    def units(self, rng: Generator, rows: int) -> Cohort:
        x = normal_covariates(rng, rows, 6)
        offered = expit(0.5 * self.confounding * x[:, 0])
        baseline, effect = x[:, 0] + np.sin(x[:, 1]), 1 + 0.5 * x[:, 2] + 0.5 * np.sign(x[:, 3])
        return Cohort(numbered(x), np.c_[1 - offered, offered], np.c_[baseline, baseline + effect])

    def record(self, rng: Generator, units: Cohort, level: Ints, means: Floats) -> Columns:
        reluctance = rng.random(len(level))
        taken = 1 * (reluctance < ALWAYS + level * 0.8 * expit(0.5 + units.covariates["x2"]))
        outcome = self.observe(rng, at_level(means, taken) + 3 * self.confounding * (0.5 - reluctance))
        return {"offered": level, "treatment": taken, "outcome": outcome}
