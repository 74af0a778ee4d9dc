"""A general design of any size, for benchmarks and statistical tests."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, softmax

from causalcli.simulation.scenario import Cohort, NormalNoise, normal_covariates, numbered

THRESHOLD = 0.5


@dataclass(frozen=True)
class Confounded(NormalNoise):
    """Any number of unequal levels and covariates; effects with a smooth part and a step.

    Level k of K has the average effect k / (K - 1), whatever the heterogeneity.
    """

    levels: int = 3
    covariates: int = 20
    confounding: float = 1.0
    heterogeneity: float = 1.0

    @property
    def labels(self) -> range:
        return range(self.levels)

    def units(self, rng: Generator, rows: int) -> Cohort:
        x = normal_covariates(rng, rows, self.covariates)
        # Six covariates matter. Where there are fewer, they take several roles.
        x1, x2, x3, x4, x5, x6 = (x[:, [role % self.covariates]] for role in range(6))
        dose = np.linspace(0, 1, self.levels)
        odd = np.arange(self.levels) % 2

        preference = (dose - 0.5) * (np.tanh(x1) + 0.6 * np.tanh(x3)) + 0.5 * odd * np.tanh(x2)
        propensity = softmax(np.log(2 - dose) + self.confounding * preference, axis=1)

        baseline = x1 + np.sin(2 * x2) + np.logaddexp(0, 2 * x3) / 2 + 0.5 * x4 * x5 + 0.3 * x6**2
        smooth = np.sin(x1) + 0.3 * x4
        step = (x2 > THRESHOLD) - ndtr(-THRESHOLD)
        variation = 0.6 * dose * smooth + np.where(odd, 0.8, -0.5) * (dose > 0) * step
        return Cohort(numbered(x), propensity, baseline + dose + self.heterogeneity * variation)
