"""Each row's best dose, among those that rows like it were given; and what following those doses is worth.

A row's `prospects` are its mean outcome at each knot, and then its chance of each knot's stratum.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli import workers
from causalcli.arrays import Floats, blocks, weighted_mean
from causalcli.decisions.allocation import Rows
from causalcli.decisions.objective import amount_of, stated_direction, worth_of
from causalcli.decisions.value import PolicyValue
from causalcli.designs.design import Score
from causalcli.designs.dose import DoseResponse
from causalcli.errors import UsageError
from causalcli.inference.estimate import Estimate, estimate
from causalcli.options import ObjectiveOptions
from causalcli.study.doses.scale import DoseScale, dose_label
from causalcli.study.doses.support import TAIL, choices, usual

BLOCK_ROWS = 2048
BISECTIONS = 40


@dataclass(frozen=True)
class DoseObjective:
    scale: DoseScale
    worth: float
    unit_cost: float
    price: bool
    budget: float | None
    """The most that the costs may add up to; without a unit cost, the doses."""
    directed: bool
    binary: bool

    @classmethod
    def of(cls, options: ObjectiveOptions, scale: DoseScale, stored: int | None, binary: bool) -> DoseObjective:
        if options.cost or options.capacity or str(options.budget).endswith("%"):
            raise UsageError(
                "--cost, --capacity and a --budget in % are for levels, and this is a dose. Give --unit-cost."
            )
        if options.price and (options.minimize or options.outcome_value != 1):
            raise UsageError("--price aims for profit, so it takes neither --minimize nor --outcome-value.")
        if options.price and options.budget is not None and not options.unit_cost:
            raise UsageError("With --price, --budget limits what the units sold cost. Give --unit-cost too.")
        direction = 1 if options.price else stated_direction(options) or stored
        budget = None if options.budget is None else amount_of("--budget", options.budget)
        unit_cost = amount_of("--unit-cost", options.unit_cost or 0)
        return cls(scale, worth_of(options, direction), unit_cost, options.price, budget, bool(direction), binary)

    def purpose(self, outcome: str) -> str:
        return "to raise profit" if self.price else f"to {'raise' if self.worth > 0 else 'lower'} {outcome}"

    def terms(self, dose: Floats) -> tuple[Floats, Floats]:
        """The payoff of a dose is the first of these times the mean outcome, less the second."""
        return (dose - self.unit_cost, 0 * dose) if self.price else (0 * dose + self.worth, self.unit_cost * dose)

    def gains(self, prospects: Floats, dose: Floats) -> Floats:
        """Over the control."""
        own, control = (
            self._payoff(each, self._means(prospects, each)) for each in (dose, 0 * dose + self.scale.at[0])
        )
        return own - control

    def cost(self, prospects: Floats, dose: Floats) -> float:
        return float(self.charge(dose, self._means(prospects, dose)).sum())

    def recommend(self, prospects: Rows) -> Floats:
        """Under a budget, this bisects for what a unit of it is worth."""
        lavish = self._choose(prospects, 0.0)
        if self.budget is None or lavish[1].sum() <= self.budget:
            return lavish[0]
        frugal = self._choose(prospects, math.inf)
        if (least := frugal[1].sum()) > self.budget * (1 + 1e-9):
            raise UsageError(
                f"The cheapest doses that such rows were given need {least:,.6g}, and --budget is {self.budget:,.6g}."
                " Raise it."
            )
        low, high = 0.0, 1.0  # On a scale that reaches every shadow price, from 0 to infinity.
        unit = max(abs(lavish[2].sum() - frugal[2].sum()), 1e-300) / (lavish[1].sum() - least)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            trial = self._choose(prospects, unit * middle / (1 - middle), frugal, lavish)
            if trial[1].sum() <= self.budget:
                high, frugal = middle, trial
            else:
                low, lavish = middle, trial
        # What is left is tied at the margin, and served in order.
        return np.where(np.cumsum(lavish[1] - frugal[1]) <= self.budget - frugal[1].sum(), lavish[0], frugal[0])

    def _choose(
        self, prospects: Rows, shadow: float, frugal: Floats | None = None, lavish: Floats | None = None
    ) -> Floats:
        """Each row's dose, charge and payoff. A row that chooses alike at both ends does so between them."""
        chosen = np.zeros((3, len(prospects))) if frugal is None else frugal.copy()

        def fill(block: slice) -> None:
            rows = np.arange(block.start, block.stop)
            rows = rows if lavish is None else rows[chosen[0, block] != lavish[0, block]]
            if len(rows):
                curves, propensity = np.hsplit(prospects[block][rows - block.start], 2)
                means = self._possible(curves @ self._exposure.T)
                payoff, charge = self._payoff(self._doses, means), self.charge(self._doses, means)
                merit = -charge if math.isinf(shadow) else payoff - shadow * charge
                best = np.where(usual(self.scale, propensity, self._doses), merit, -np.inf).argmax(axis=1)
                chosen[:, rows] = self._doses[best], *(each[np.arange(len(rows)), best] for each in (charge, payoff))

        workers.share(fill, blocks(len(prospects), BLOCK_ROWS))
        return chosen

    def charge(self, dose: Floats, means: Floats) -> Floats:
        return self.unit_cost * means if self.price else np.broadcast_to((self.unit_cost or 1) * dose, means.shape)

    def _payoff(self, dose: Floats, means: Floats) -> Floats:
        per_unit, cost = self.terms(dose)
        return per_unit * means - cost

    def _means(self, prospects: Floats, dose: Floats) -> Floats:
        return self._possible((np.hsplit(prospects, 2)[0] * self.scale.exposure(dose)).sum(axis=1))

    def _possible(self, means: Floats) -> Floats:
        return means.clip(0, 1) if self.binary else means.clip(0) if self.price else means

    @cached_property
    def _doses(self) -> Floats:
        return choices(self.scale)

    @cached_property
    def _exposure(self) -> Floats:
        return self.scale.exposure(self._doses)


def dose_policy_value(
    design: DoseResponse, dose: Floats, objective: DoseObjective, rows: int, purpose: str
) -> PolicyValue:
    """`rows` is the number of rows that share the budget."""
    scale, given = design.study.dosing
    design, study = design.at(scale.knots), design.study

    def score(*parts: tuple[Floats, Floats]) -> Score:
        """For the sum of these coefficients times the outcomes at these doses. Residuals correct the nearest knots."""
        exact, near = (sum(each[:, None] * mix(own) for each, own in parts) for mix in (scale.exposure, scale.nearness))
        found = design.score(dict(enumerate(np.transpose(near))))
        return replace(found, numerator=found.numerator + ((exact - near) * design.means).sum(axis=1))

    def gain(rival: Floats) -> Estimate:
        (own, cost), (other, its_cost) = objective.terms(dose), objective.terms(rival)
        found = score((own, dose), (-other, rival))
        return estimate(replace(found, numerator=found.numerator - cost + its_cost), study)

    doses = choices(scale)
    means = np.average(design.means, axis=0, weights=study.weight) @ scale.exposure(doses).T
    per_unit, cost = objective.terms(doses)
    affordable = rows * objective.charge(doses, means) <= (math.inf if objective.budget is None else objective.budget)
    central = (np.abs(scale.rank(doses) - 0.5) <= 0.5 - TAIL) | scale.in_heap(doses)
    best = doses[np.lexsort((per_unit * means - cost, central, affordable))[-1]]
    (own, cost), (other, its_cost) = objective.terms(dose), objective.terms(given)
    followed = score((own, dose))
    over_given = followed.numerator - cost - other * design.as_given().numerator + its_cost
    found = PolicyValue(
        **estimate(score((np.ones(len(dose)), dose)), study).figures("value"),
        purpose=purpose,
        best_level=dose_label(best),
        over_best_level=gain(np.full(len(dose), best)),
        over_control=gain(np.full(len(dose), scale.at[0])),
        over_given=estimate(Score(over_given, 1.0, followed.bias_bound), study),
        rows=rows,
        in_money=objective.price or abs(objective.worth) != 1 or bool(objective.unit_cost),
        mean_dose=weighted_mean(dose, study.weight),
    )
    return found.with_totals()
