"""What recommendations aim for, from the flags that `predict` and `evaluate` share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.errors import UsageError
from causalcli.notices import Notice
from causalcli.options import FitOptions, ObjectiveOptions
from causalcli.policy.allocation import allocate, gain_of
from causalcli.study.encoding import Encoding
from causalcli.study.levels import Levels
from causalcli.tables.names import counted, listed, quoted
from causalcli.tables.spellings import Lookup


@dataclass(frozen=True)
class Objective:
    worth: float
    """Of one unit of the outcome, in the units of the costs; negative if less is better."""
    costs: Floats
    """Per level, 0 for the control."""
    budget: float | None = None
    """The most that the costs may add up to. If nothing has a cost, the most rows that may be treated."""
    directed: bool = True
    """Whether anybody said which way the outcome should go."""
    pays: bool = True
    """False where the costs are in other units than this outcome. They then count against the budget alone."""

    def purpose(self, outcome: str) -> str:
        return f"to {'raise' if self.worth > 0 else 'lower'} {outcome}"

    @property
    def charges(self) -> Floats:
        """What each level takes from the budget."""
        return self.costs if self.costs.any() else np.minimum(np.arange(len(self.costs)), 1.0)

    @property
    def deducted(self) -> Floats:
        return self.costs * self.pays

    def gains(self, effects: Floats) -> Floats:
        return self.worth * effects - self.deducted[1:]

    def recommend(self, effects: Floats) -> tuple[Ints, Floats]:
        """Each row's level, and its expected gain over the control, net of its cost."""
        gains = self.gains(effects)
        choice = allocate(gains, self.charges, self.budget)
        return choice, gain_of(choice, gains)


def stated_direction(options: ObjectiveOptions | FitOptions) -> int | None:
    """1 if more of the outcome is better, -1 if less is, and None if neither was said."""
    if options.minimize and options.maximize:
        raise UsageError("--minimize and --maximize contradict each other. Give one of them.")
    return options.maximize - options.minimize or None


def worth_of(options: ObjectiveOptions, direction: int | None) -> float:
    if not 0 < options.outcome_value < math.inf:
        raise UsageError("--outcome-value must be above 0. If less of the outcome is better, add --minimize.")
    return (direction or 1) * options.outcome_value


def objective_for(options: ObjectiveOptions, levels: Levels, stored: int | None) -> Objective:
    """`stored` is the direction that the model was fitted with."""
    if options.price or options.unit_cost is not None:
        raise UsageError("--price and --unit-cost are for a dose, and this treatment has levels. Give --cost.")
    lookup = Lookup(levels.labels, None, levels.exact)
    costs = np.zeros(len(levels.labels))
    for label, amount in options.cost.items():
        if (code := lookup.code(str(label))) < 0:
            raise UsageError(f"--cost names {quoted(str(label))}. The levels are {listed(map(quoted, levels.labels))}.")
        costs[code] = amount_of(f"--cost of {quoted(str(label))}", amount)
    if costs[0]:
        raise UsageError(
            f"The control, {quoted(levels.labels[0])}, has no --cost. Give what the others cost beyond it."
        )
    direction = stated_direction(options) or stored
    budget = None if options.budget is None else amount_of("--budget", options.budget)
    return Objective(worth_of(options, direction), costs, budget, direction is not None)


def recommendation_notice(objective: Objective, encoding: Encoding, recommended: Mapping[str, int]) -> Notice:
    labels, offer = encoding.levels.labels, encoding.options.instrument
    counts = [recommended.get(label, 0) for label in labels]
    if (
        objective.costs.any()
        and not any(counts[1:])
        and (objective.budget is None or objective.budget >= objective.costs.max())
    ):
        return Notice(
            "nothing-pays",
            "No level is worth its --cost for any row. Costs are set against the outcome;"
            " if they are in other units, say what one unit of the outcome is worth with --outcome-value.",
        )
    shares = (f"{quoted(label)} for {counted(count)}" for label, count in zip(labels, counts, strict=True) if count)
    cost = f" That costs {objective.costs @ counts:,.10g}." if objective.costs.any() else ""
    what, purpose = f" the offer, {offer}, be" if offer else "", objective.purpose(encoding.options.outcome)
    return Notice("recommended", f"Recommended{what} {listed(shares, 50)}, {purpose}.{cost}", "note")


def direction_notices(purpose: str, assumed: bool) -> list[Notice]:
    """For a 0/1 outcome, which is as often a loss, such as churn or death, as a gain."""
    message = (
        f"Levels are recommended {purpose}. If less of it is better, give --minimize."
        " Otherwise --maximize ends this warning. Given to fit, either is remembered."
    )
    return [Notice("direction-assumed", message)] if assumed else []


def amount_of(what: str, typed: float | str) -> float:
    try:
        amount = float(typed)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise UsageError(f"{what} must be a number, 0 or more, and not {typed!r}.")
    return amount
