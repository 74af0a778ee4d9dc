"""What recommendations aim for, from the flags that `predict` and `evaluate` share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.errors import UsageError
from causalcli.notices import Notice
from causalcli.options import ObjectiveOptions
from causalcli.policy.allocation import allocate, gain_of
from causalcli.study.levels import Levels
from causalcli.tables.names import counted, listed, quoted
from causalcli.tables.spellings import Lookup


@dataclass(frozen=True)
class Objective:
    worth: float
    """Of one unit of the outcome, in the units of the costs; negative if less is better."""
    costs: Floats
    """Per level, 0 for the control. They count against the gain."""
    budget: float | None = None
    """The most that the costs may add up to. If nothing has a cost, the most rows that may be treated."""

    @property
    def charges(self) -> Floats:
        """What each level takes from the budget."""
        return self.costs if self.costs.any() else np.minimum(np.arange(len(self.costs)), 1.0)

    def recommend(self, effects: Floats) -> tuple[Ints, Floats]:
        """Each row's level, and its expected gain over the control, net of its cost."""
        gains = self.worth * effects - self.costs[1:]
        choice = allocate(gains, self.charges, self.budget)
        return choice, gain_of(choice, gains)


def objective_for(options: ObjectiveOptions, levels: Levels) -> Objective:
    if not 0 < options.outcome_value < math.inf:
        raise UsageError("--outcome-value must be above 0. If less of the outcome is better, add --minimize.")
    lookup = Lookup(levels.labels, None, levels.exact)
    costs = np.zeros(len(levels.labels))
    for label, amount in options.cost.items():
        if (code := lookup.code(str(label))) < 0:
            raise UsageError(f"--cost names {quoted(str(label))}. The levels are {listed(map(quoted, levels.labels))}.")
        costs[code] = _amount(f"--cost of {quoted(str(label))}", amount)
    if costs[0]:
        raise UsageError(
            f"The control, {quoted(levels.labels[0])}, has no --cost. Give what the others cost beyond it."
        )
    budget = None if options.budget is None else _amount("--budget", options.budget)
    return Objective(-options.outcome_value if options.minimize else options.outcome_value, costs, budget)


def recommendation_notice(objective: Objective, labels: Sequence[str], recommended: Mapping[str, int]) -> Notice:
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
    return Notice("recommended", f"Recommended {listed(shares, 50)}.{cost}", "note")


def _amount(what: str, typed: float | str) -> float:
    try:
        amount = float(typed)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise UsageError(f"{what} must be a number, 0 or more, and not {typed!r}.")
    return amount
