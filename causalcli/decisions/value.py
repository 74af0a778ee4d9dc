"""What a set of recommendations is worth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalcli.arrays import Floats, Ints, at_level, sample_rows, weighted_mean
from causalcli.decisions.objective import Objective
from causalcli.designs.design import Design, Score
from causalcli.inference.estimate import Estimate, estimate

CURVE_POINTS = 20


@dataclass(frozen=True)
class Totals:
    """The gains over all the table's rows."""

    over_best_level: Estimate
    over_control: Estimate
    over_given: Estimate


@dataclass(frozen=True)
class PolicyValue:
    """Per row. `value` is the mean outcome under the recommendations; gains are net of costs, and more is better."""

    value: float
    se: float
    lower: float
    upper: float
    bias_bound: float | None
    best_level: str
    over_best_level: Estimate
    over_control: Estimate
    over_given: Estimate
    purpose: str
    """Such as "to raise sales"."""
    rows: int
    in_money: bool
    """Whether gains are in the units of the costs, and not of the outcome."""
    shares: dict[str, float] | None = None
    """How often each level is recommended."""
    mean_dose: float | None = None
    cost: float | None = None
    best_level_share: float = 1.0
    """Of the rows, that the limits allow it."""
    best_over_control: Estimate | None = None
    best_over_given: Estimate | None = None
    """The gains of the best single level itself."""
    totals: Totals | None = None

    def with_totals(self) -> PolicyValue:
        gains = (self.over_best_level, self.over_control, self.over_given)
        return replace(self, totals=Totals(*(each.times(self.rows) for each in gains)))


@dataclass(frozen=True)
class CurvePoint:
    spent: float
    """In all: the costs or, without any, the rows treated."""
    gain: Estimate
    """In all, over the control."""


@dataclass(frozen=True)
class GainCurve:
    points: list[CurvePoint]
    stops_paying: float
    """The spending beyond which the predictions expect a loss."""
    in_rows: bool


@dataclass(frozen=True)
class Valuer:
    """The objective's costs are for the design's rows."""

    design: Design
    objective: Objective
    labels: Sequence[str]
    rows: int
    """Of the table: those that share the limits, and that totals are for."""

    def value(self, choice: Ints, outcome: str, best: int | None = None) -> PolicyValue:
        """The best single level is chosen on these rows, unless it is given."""
        study, chosen = self.design.study, np.eye(len(self.labels))[choice]
        margins = [self.gain(chosen, rival) for rival in self.single_levels()]
        best = int(np.argmin([margin.value for margin in margins])) if best is None else best
        single, control = self.single_levels()[[best, 0]]
        costs = (chosen * self.objective.costs).sum(axis=1)
        return PolicyValue(
            **estimate(self.design.score(dict(enumerate(chosen.T))), study).figures("value"),
            purpose=self.objective.purpose(outcome),
            best_level=self.labels[best],
            over_best_level=margins[best],
            over_control=margins[0],
            over_given=self._over_given(chosen),
            best_level_share=float(single[best]),
            best_over_control=self.gain(single, control),
            best_over_given=self._over_given(single),
            rows=self.rows,
            in_money=self.objective.in_money,
            shares={label: weighted_mean(own, study.weight) for label, own in zip(self.labels, chosen.T, strict=True)},
            cost=self.rows * weighted_mean(costs, study.weight) if self.objective.has_costs else None,
        ).with_totals()

    def over(self, choice: Ints, rival: Ints) -> Estimate:
        return self.gain(*np.eye(len(self.labels))[[choice, rival]])

    def gain(self, shares: Floats, rival: Floats) -> Estimate:
        """Each has the shares of the levels, for every row or for each."""
        return estimate(self._net(shares - rival), self.design.study)

    def single_levels(self) -> Floats:
        """For each level, its shares and the control's: it goes to as many rows, at random, as the limits allow."""
        served, single = np.ones(len(self.labels)), np.eye(len(self.labels))
        for limit in self.objective.limits(self.rows):
            wanted = self.rows * limit.of_rows(len(self.design.study)).mean(axis=0)
            served = np.minimum(served, np.where(wanted > 0, limit.amount / wanted.clip(1e-300), 1))
        return served[:, None] * single + (1 - served[:, None]) * single[0]

    def curve(self, effects: Floats) -> GainCurve | None:
        """Each point is the plan at one price on spending, from one that allows nothing to one that treats all."""
        objective, study = self.objective, self.design.study
        charges = objective.costs if objective.has_costs else 1 - np.eye(len(self.labels))[0]
        charges, gains = (
            np.broadcast_to(charges, (len(study), len(self.labels))),
            np.pad(objective.gains(effects), ((0, 0), (1, 0))),
        )
        some = sample_rows(len(study), 5000, 0)
        returns = np.where(charges[some] > 0, gains[some] / charges[some].clip(1e-300), -np.inf).max(axis=1)
        if not np.isfinite(returns).any():
            return None
        returns = returns[np.isfinite(returns)]
        prices = np.quantile(returns, np.linspace(1, 0, CURVE_POINTS + 1)[1:]) - 1e-9 * np.abs(returns).max()
        points = {}
        for price in [0.0, 2 * np.abs(returns).max() * len(study) + 1, *prices.tolist()]:
            choice = (gains - price * charges).argmax(axis=1)
            spent = self.rows * weighted_mean(at_level(charges, choice), study.weight)
            if spent not in points:
                points[spent] = CurvePoint(spent, self.over(choice, 0 * choice).times(self.rows))
        return GainCurve([points[each] for each in sorted(points)], next(iter(points)), not objective.has_costs)

    @property
    def _deducted(self) -> Floats:
        return np.broadcast_to(self.objective.deducted, (len(self.design.study), len(self.labels)))

    def _over_given(self, shares: Floats) -> Estimate:
        study, score = self.design.study, self._net(shares)
        given = self.objective.worth * self.design.as_given().numerator - at_level(self._deducted, study.level)
        return estimate(Score(score.numerator - given, 1.0, score.bias_bound), study)

    def _net(self, shares: Floats) -> Score:
        shares = np.broadcast_to(shares, self._deducted.shape)
        score = self.design.score(dict(enumerate(self.objective.worth * shares.T)))
        return replace(score, numerator=score.numerator - (shares * self._deducted).sum(axis=1))
