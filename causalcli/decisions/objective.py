"""What recommendations aim for, from the flags that `predict` and `evaluate` share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.decisions.allocation import gain_of
from causalcli.decisions.limits import Limit, allocate_within
from causalcli.errors import UsageError
from causalcli.notices import Notice
from causalcli.options import FitOptions, ObjectiveOptions
from causalcli.study.encoding import Encoding
from causalcli.study.levels import Levels
from causalcli.tables.names import counted, listed, quoted
from causalcli.tables.spellings import Lookup


@dataclass(frozen=True)
class Quota:
    """A number of rows, or a share of them."""

    amount: float
    is_share: bool

    @classmethod
    def typed(cls, what: str, typed: float | str) -> Quota:
        text = str(typed).strip()
        amount = amount_of(what, text.removesuffix("%"))
        if text.endswith("%") and amount > 100:
            raise UsageError(f"{what} is a share of the rows, so it can be 100% at most, and not {typed!r}.")
        return cls(amount / 100, True) if text.endswith("%") else cls(amount, False)

    def refuse_fraction(self, what: str) -> None:
        if not self.is_share and 0 < self.amount < 1:
            raise UsageError(f"{what} is a number of rows. For a share, write {100 * self.amount:g}%.")

    def of(self, rows: int) -> float:
        return self.amount * rows if self.is_share else self.amount


@dataclass(frozen=True)
class Objective:
    worth: float
    """Of one unit of the outcome, in the units of the costs; negative if less is better."""
    costs: Floats
    """Per level, 0 for the control. With `cost_columns`, `for_rows` makes them (rows, levels)."""
    budget: Quota | None = None
    """The most that the costs may add up to. As a share, or if nothing has a cost, the most rows to treat."""
    directed: bool = True
    """Whether anybody said which way the outcome should go."""
    pays: bool = True
    """False where the costs are in other units than this outcome. They then count against the budget alone."""
    capacity: Mapping[int, Quota] = field(default_factory=dict)
    cost_columns: Mapping[int, str] = field(default_factory=dict)

    def purpose(self, outcome: str) -> str:
        return f"to {'raise' if self.worth > 0 else 'lower'} {outcome}"

    @property
    def has_costs(self) -> bool:
        return bool(self.cost_columns) or bool(self.costs.any())

    @property
    def in_money(self) -> bool:
        return abs(self.worth) != 1 or (self.has_costs and self.pays)

    @property
    def deducted(self) -> Floats:
        return self.costs * self.pays

    def for_rows(self, own_costs: Floats) -> Objective:
        """`own_costs` has the values of the cost columns."""
        if not self.cost_columns:
            return self
        costs = np.tile(self.costs, (len(own_costs), 1))
        costs[:, list(self.cost_columns)] = own_costs
        return replace(self, costs=costs)

    def take(self, rows: Ints) -> Objective:
        return replace(self, costs=self.costs[rows]) if self.costs.ndim == 2 else self

    def limits(self, rows: int) -> list[Limit]:
        """For a table of so many rows."""
        each = np.eye(self.costs.shape[-1])
        limits = [Limit(each[level], quota.of(rows)) for level, quota in self.capacity.items()]
        if self.budget:
            spending = self.has_costs and not self.budget.is_share
            limits.append(Limit(self.costs if spending else 1 - each[0], self.budget.of(rows)))
        return limits

    def gains(self, effects: Floats) -> Floats:
        return self.worth * effects - self.deducted[..., 1:]

    def recommend(self, effects: Floats) -> tuple[Ints, Floats]:
        """Each row's level, and its expected gain over the control, net of its cost."""
        gains = self.gains(effects)
        choice = allocate_within(gains, self.limits(len(gains)), self.costs.shape[-1])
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

    def code_of(flag: str, label: object) -> int:
        if (code := lookup.code(str(label))) < 0:
            raise UsageError(f"{flag} names {quoted(str(label))}. The levels are {listed(map(quoted, levels.labels))}.")
        return code

    costs, columns = np.zeros(len(levels.labels)), {}
    for label, typed in options.cost.items():
        if typed in cost_columns(options):
            columns[code_of("--cost", label)] = str(typed)
        else:
            costs[code_of("--cost", label)] = amount_of(f"--cost of {quoted(str(label))}", typed)
    capacity = {code_of("--capacity", label): Quota.typed("--capacity", n) for label, n in options.capacity.items()}
    if costs[0] or 0 in columns:
        raise UsageError(
            f"The control, {quoted(levels.labels[0])}, has no --cost. Give what the others cost beyond it."
        )
    if 0 in capacity:
        raise UsageError(f"The control, {quoted(levels.labels[0])}, takes all the other rows, so it has no --capacity.")
    direction = stated_direction(options) or stored
    budget = None if options.budget is None else Quota.typed("--budget", options.budget)
    for quota in capacity.values():
        quota.refuse_fraction("--capacity")
    if budget and not options.cost:
        budget.refuse_fraction("Without --cost, --budget")
    return Objective(worth_of(options, direction), costs, budget, direction is not None, True, capacity, columns)


def cost_columns(options: ObjectiveOptions) -> list[str]:
    """The costs that are no numbers, and so name columns."""
    return [typed for typed in options.cost.values() if isinstance(typed, str) and not _is_number(typed)]


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def recommendation_notice(
    objective: Objective, encoding: Encoding, recommended: Mapping[str, int], spent: float
) -> Notice:
    labels, offer = encoding.levels.labels, encoding.options.instrument
    counts = [recommended.get(label, 0) for label in labels]
    limits = objective.limits(sum(counts))
    if objective.has_costs and not any(counts[1:]) and all(each.amount >= each.usage.max() for each in limits):
        return Notice(
            "nothing-pays",
            "No level is worth its --cost for any row. Costs are set against the outcome;"
            " if they are in other units, say what one unit of the outcome is worth with --outcome-value.",
        )
    shares = (f"{quoted(label)} for {counted(count)}" for label, count in zip(labels, counts, strict=True) if count)
    cost = f" That costs {spent:,.10g}." if objective.has_costs else ""
    what, purpose = f" {offer} =" if offer else "", objective.purpose(encoding.options.outcome)
    return Notice("recommended", f"Recommended{what} {listed(shares, 50)}, {purpose}.{cost}", "note")


def direction_notices(purpose: str, assumed: bool) -> list[Notice]:
    """For a 0/1 outcome, which is as often a loss, such as churn or death, as a gain."""
    message = (
        f"Levels are recommended {purpose}. If lower is better, give --minimize, and otherwise --maximize."
        " A model remembers either from fit."
    )
    return [Notice("direction-assumed", message)] if assumed else []


def amount_of(what: str, typed: float | str) -> float:
    if not (_is_number(str(typed)) and 0 <= float(typed) < math.inf):
        raise UsageError(f"{what} must be a number, 0 or more, and not {typed!r}.")
    return float(typed)
