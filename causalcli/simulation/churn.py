"""Months until a customer leaves, cut short for those who are still there."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from causalcli.arrays import Floats, Ints
from causalcli.simulation.scenario import Cohort, Columns, Scenario

HORIZON = 12


@dataclass(frozen=True)
class Churn(Scenario):
    """Months to an `event`, censored sooner for newer customers. True effects are on the first 12 months."""

    confounding: float = 1.0

    @property
    def labels(self) -> list[str]:
        return ["control", "call", "discount"]

    def units(self, rng: Generator, rows: int) -> Cohort:
        """The means are minus the logs of constant hazards."""
        tenure, usage = np.round(rng.lognormal(2.8, 0.7, rows)), np.round(rng.normal(size=rows), 3)
        complaints, monthly = rng.poisson(0.6, rows), rng.random(rows) < 0.5
        risk = -0.5 * (np.log1p(tenure) - 2.8) - 0.4 * usage + 0.3 * complaints + 0.5 * monthly - 0.4
        odds = np.exp(self.confounding * np.outer(risk, [0, 0.6, 0.3])) * [2, 1, 1]
        kept = np.c_[0 * risk, 0.1 + 0.6 * (complaints > 0), 0.5 * monthly]
        customers = {
            "tenure": tenure,
            "usage": usage,
            "complaints": complaints,
            "plan": np.where(monthly, "monthly", "yearly"),
        }
        return Cohort(customers, odds / odds.sum(axis=1, keepdims=True), (np.log(15) - risk)[:, None] + kept)

    def observe(self, rng: Generator, means: Floats) -> Floats:
        return rng.exponential(np.exp(means))

    def record(self, rng: Generator, units: Cohort, level: Ints, means: Floats) -> Columns:
        seen = super().record(rng, units, level, means)
        followed = np.minimum(rng.exponential(5 * np.sqrt(units.covariates["tenure"]) / (1 + level / 4)), 2 * HORIZON)
        return seen | {
            "outcome": np.minimum(seen["outcome"], followed).round(3),
            "event": 1 * (seen["outcome"] <= followed),
        }

    def expected(self, means: Floats) -> Floats:
        return -np.exp(means) * np.expm1(-HORIZON / np.exp(means))

    def possible(self, means: Floats) -> Floats:
        return means.clip(-20, 20)
