"""A shop's weekly sales of one product, at the price that its manager set."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from causalcli.arrays import Floats, Ints
from causalcli.simulation.scenario import Cohort, Columns, Scenario

USUAL_PRICE = 10.0
FORMATS = ("corner", "mall", "outlet")


@dataclass(frozen=True)
class Pricing(Scenario):
    """Units sold at any price. Busy shops in rich areas charge more, and lose less by it."""

    confounding: float = 1.0

    @property
    def labels(self) -> list[int]:
        return [10, 8, 9, 11, 12]

    def units(self, rng: Generator, rows: int) -> Cohort:
        shops = {
            "income": np.round(rng.lognormal(np.log(50), 0.3, rows), 1),
            "footfall": np.round(rng.lognormal(np.log(900), 0.35, rows)),
            "rivals": rng.poisson(2, rows),
            "format": rng.choice(FORMATS, rows),
            "week": rng.integers(1, 53, rows),
        }
        markup = (
            0.2 * np.log(shops["income"] / 50)
            + 0.2 * np.log(shops["footfall"] / 900)
            - 0.05 * (shops["format"] == "outlet")
        )
        price = np.round(USUAL_PRICE * np.exp(np.tanh(self.confounding * markup) + rng.normal(0, 0.16, rows)), 2)
        return Cohort(shops, None, demand(shops, np.c_[np.tile(self.labels, (rows, 1)), price]), price)

    def observe(self, rng: Generator, means: Floats) -> Ints:
        return rng.poisson(means)

    def possible(self, means: Floats) -> Floats:
        return means.clip(0)


def demand(shops: Columns, prices: Floats) -> Floats:
    """Mean sales at (rows, prices). The elasticity grows with the price, so that profit has a peak."""
    income, footfall, rivals, week, kind = (
        np.asarray(shops[name])[:, None] for name in ("income", "footfall", "rivals", "week", "format")
    )
    usual = 40 * (footfall / 900) ** 0.8 * (income / 50) ** 0.3 * (1 + 0.15 * np.cos(2 * np.pi * week / 52))
    elasticity = 1.7 * (income / 50) ** -0.5 + 0.12 * rivals + 0.5 * (kind == "outlet")
    return usual * np.exp(-elasticity * (prices / USUAL_PRICE - 1))
