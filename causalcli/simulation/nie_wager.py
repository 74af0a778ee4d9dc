"""The four designs of Nie and Wager (2021), each with the outcome b(x) + (t - 1/2) tau(x) + noise."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from causalcli.arrays import Floats
from causalcli.errors import UsageError
from causalcli.simulation.scenario import Cohort, NormalNoise, normal_covariates, numbered, uniform_covariates


@dataclass(frozen=True)
class NieWager(NormalNoise):
    covariates: int = 12

    def __post_init__(self) -> None:
        if self.covariates < 5:
            raise UsageError("The Nie and Wager designs use five covariates, so --covariates must be 5 or more.")

    @property
    def labels(self) -> range:
        return range(2)


@dataclass(frozen=True)
class ConfoundedNieWager(NieWager):
    confounding: float = 1.0


def _units(x: Floats, log_odds: Floats, baseline: Floats, effect: Floats) -> Cohort:
    return Cohort(numbered(x), expit(np.outer(log_odds, [-1, 1])), baseline[:, None] + np.outer(effect, [-0.5, 0.5]))


class A(ConfoundedNieWager):
    """A hard baseline and propensity, and an easy effect."""

    def units(self, rng: Generator, rows: int) -> Cohort:
        x = uniform_covariates(rng, rows, self.covariates)
        x1, x2, x3, x4, x5 = x.T[:5]
        wave = np.sin(np.pi * x1 * x2)
        baseline = wave + 2 * (x3 - 0.5) ** 2 + x4 + x5 / 2
        return _units(x, self.confounding * logit(wave.clip(0.1, 0.9)), baseline, (x1 + x2) / 2)


class B(NieWager):
    """A randomised trial with a strongly varying effect."""

    def units(self, rng: Generator, rows: int) -> Cohort:
        x = normal_covariates(rng, rows, self.covariates)
        x1, x2, x3, x4, x5 = x.T[:5]
        baseline = np.maximum(x1 + x2, x3).clip(0) + (x4 + x5).clip(0)
        return _units(x, np.zeros(rows), baseline, x1 + np.logaddexp(0, x2))


class C(ConfoundedNieWager):
    """Strong confounding and a constant effect."""

    def units(self, rng: Generator, rows: int) -> Cohort:
        x = normal_covariates(rng, rows, self.covariates)
        x1, x2, x3 = x.T[:3]
        return _units(x, -self.confounding * (x2 + x3), 2 * np.logaddexp(0, x1 + x2 + x3), np.ones(rows))


class D(ConfoundedNieWager):
    """Treated and control outcomes that have nothing in common."""

    def units(self, rng: Generator, rows: int) -> Cohort:
        x = normal_covariates(rng, rows, self.covariates)
        x1, x2, x3, x4, x5 = x.T[:5]
        treated, control = (x1 + x2 + x3).clip(0), (x4 + x5).clip(0)
        return _units(x, -self.confounding * np.logaddexp(-x1, -x2), (treated + control) / 2, treated - control)
