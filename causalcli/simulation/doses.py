"""The two dose-response designs of Acharki, Lugo, Bertoncello and Garnier (2023)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from causalcli.arrays import Floats
from causalcli.simulation.scenario import (
    Cohort,
    NormalNoise,
    normal_covariates,
    numbered,
    preferred_share,
    uniform_covariates,
)


@dataclass(frozen=True)
class Doses(NormalNoise):
    """Levels 0, 1, ... stand for evenly spaced doses in [0, 1]."""

    noise: float = 0.05
    levels: int = 10
    confounding: float = 1.0

    @property
    def labels(self) -> range:
        return range(self.levels)

    @property
    def doses(self) -> Floats:
        return np.linspace(0, 1, self.levels)

    def propensity(self, rank: Floats) -> Floats:
        """Some rows get the level of the band that their rank, in [0, 1], falls in; the rest get any."""
        band = np.minimum((rank * self.levels).astype(int), self.levels - 1)
        share = preferred_share(self.confounding)
        return share * np.eye(self.levels)[band] + (1 - share) / self.levels


class LinearDose(Doses):
    """Doses whose effect is proportional to one uniform covariate."""

    def units(self, rng: Generator, rows: int) -> Cohort:
        x = uniform_covariates(rng, rows, 1)
        return Cohort(numbered(x), self.propensity(x[:, 0]), (1 + self.doses) * x)


class Hazard(Doses):
    """Doses whose effect is nonlinear in the norm of five normal covariates."""

    def units(self, rng: Generator, rows: int) -> Cohort:
        x = normal_covariates(rng, rows, 5)
        norm = np.linalg.norm(x, axis=1, keepdims=True)
        return Cohort(numbered(x), self.propensity(ndtr(x[:, 0])), self.doses + norm * np.exp(-self.doses * norm))
