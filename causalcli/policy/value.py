"""What a set of recommendations is worth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalcli.arrays import Floats, Ints, weighted_mean
from causalcli.designs.design import Design, Score
from causalcli.inference.estimate import Estimate, estimate
from causalcli.policy.objective import Objective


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
    shares: dict[str, float] | None = None
    """How often each level is recommended."""
    mean_dose: float | None = None


def policy_value(
    design: Design, choice: Ints, objective: Objective, labels: Sequence[str], rows: int, purpose: str
) -> PolicyValue:
    """`rows` is the number of rows that share the budget."""
    study, worth, costs = design.study, objective.worth, objective.deducted
    chosen = np.arange(study.n_levels)[:, None] == choice

    def gain(rival: Floats, given: Score | None = None) -> Estimate:
        """Against giving the levels at random in the shares `rival`, or against the outcomes `given`."""
        score = design.score(dict(enumerate(worth * (chosen - rival[:, None]))))
        numerator = score.numerator - (costs[choice] - costs @ rival)
        if given:
            return estimate(
                Score(numerator - worth * given.numerator + costs[study.level], 1.0, score.bias_bound), study
            )
        return estimate(replace(score, numerator=numerator), study)

    # A single level gets the same budget as the recommendations, and the rows that it cannot pay for get the control.
    affordable = np.inf if objective.budget is None else objective.budget / rows
    served = [min(1.0, affordable / charge) if charge else 1.0 for charge in objective.charges.tolist()]
    single = np.eye(study.n_levels)
    margins = [gain(share * single[level] + (1 - share) * single[0]) for level, share in enumerate(served)]
    best = int(np.argmin([margin.value for margin in margins]))
    return PolicyValue(
        **estimate(design.score(dict(enumerate(1.0 * chosen))), study).figures("value"),
        purpose=purpose,
        best_level=labels[best],
        over_best_level=margins[best],
        over_control=margins[0],
        over_given=gain(np.zeros(study.n_levels), design.as_given()),
        shares={label: weighted_mean(rows, study.weight) for label, rows in zip(labels, chosen, strict=True)},
    )
