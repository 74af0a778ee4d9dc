"""A marketing campaign, with the untidiness of a real customer table."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from causalcli.arrays import Floats, Ints
from causalcli.simulation.scenario import Cohort, Columns, Scenario


@dataclass(frozen=True)
class Campaign(Scenario):
    """Three offers and whether the customer bought: text levels, categories, missing values.

    Staff chose the offers, and favoured customers who were likely to buy anyway.
    """

    confounding: float = 1.0
    identifier = "customer_id"

    @property
    def labels(self) -> list[str]:
        return ["control", "call", "coupon", "email"]

    def units(self, rng: Generator, rows: int) -> Cohort:
        customers = _customers(rng, rows)
        # Everything below follows from the recorded columns, missing values too, so nothing that confounds is hidden.
        age = np.nan_to_num((customers["age"] - 44) / 14)
        income = np.nan_to_num(np.log(customers["income"] / 48_000) / 0.45)
        activity = np.log1p(customers["orders_last_year"]) - 1.2
        lapsed = customers["days_since_order"] > 120
        premium = customers["plan"] == "premium"
        online = customers["channel"] != "store"
        nothing = np.zeros(rows)

        preference = [nothing, 0.7 * premium + 0.3 * income, 0.6 * activity, 0.6 * online + 0.3 * activity - 0.4]
        favour = self.confounding * np.column_stack(preference)
        propensity = softmax(np.log([0.34, 0.16, 0.24, 0.26]) + favour, axis=1)

        baseline = -1.5 + 0.8 * activity + 0.3 * income + 0.6 * premium - 0.5 * lapsed
        baseline += 0.3 * (customers["region"] == "west") - 0.3 * np.isnan(customers["income"])
        call = 0.2 + 0.9 * np.tanh(age) + 0.7 * premium
        coupon = 0.3 + 1.3 * lapsed - 0.6 * np.tanh(income)
        email = -0.2 + 0.9 * online - 0.5 * np.tanh(age)
        return Cohort(customers, propensity, expit(baseline[:, None] + np.column_stack([nothing, call, coupon, email])))

    def observe(self, rng: Generator, means: Floats) -> Ints:
        return (rng.random(len(means)) < means).astype(int)

    def possible(self, means: Floats) -> Floats:
        return means.clip(0, 1)


def _customers(rng: Generator, rows: int) -> Columns:
    def with_missing(values: Floats, share: float) -> Floats:
        return np.where(rng.random(rows) < share, np.nan, values)

    keenness = rng.gamma(2.0, 0.5, rows)
    return {
        "age": with_missing((18 + 62 * rng.beta(2.2, 3.0, rows)).round(), 0.04),
        "income": with_missing(rng.lognormal(np.log(48_000), 0.45, rows).round(-2), 0.12),
        "region": rng.choice(["north", "south", "east", "west"], rows, p=[0.3, 0.3, 0.25, 0.15]),
        "plan": rng.choice(["basic", "plus", "premium"], rows, p=[0.5, 0.3, 0.2]),
        "channel": rng.choice(["web", "store", "app"], rows, p=[0.4, 0.35, 0.25]),
        "tenure_months": rng.integers(1, 97, rows),
        "orders_last_year": rng.poisson(3 * keenness),
        "days_since_order": np.ceil(rng.exponential(110 / (0.2 + keenness))).clip(1, 730).astype(int),
    }
