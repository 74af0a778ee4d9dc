"""--recommend, for levels and for a dose. A row's prospects are all that choosing for it needs."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalcli.arrays import Floats, Ints
from causalcli.decisions.allocation import Rows, gain_of
from causalcli.decisions.doses import DoseObjective
from causalcli.decisions.limits import Limit, allocate_within
from causalcli.decisions.objective import Objective, direction_notices, objective_for, recommendation_notice
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.options import ObjectiveOptions
from causalcli.study.batches import Batch
from causalcli.study.doses.scale import dose_label
from causalcli.tables import arrow


@dataclass(frozen=True)
class _Adviser(ABC):
    model: Model
    objective: Any
    counts: Counter[Any] = field(default_factory=Counter)
    spent: list[float] = field(default_factory=list)

    def tally(self, recommended: pa.ChunkedArray, spent: float) -> None:
        self.counts.update({each["values"]: each["counts"] for each in pc.value_counts(recommended).to_pylist()})
        self.spent.append(spent)

    def notices(self) -> list[Notice]:
        purpose = self.objective.purpose(self.model.encoding.options.outcome)
        assumed = direction_notices(purpose, self.model.binary and not self.objective.directed)
        return [self._summary(purpose), *assumed] if self.counts else []

    @abstractmethod
    def _summary(self, purpose: str) -> Notice: ...


@dataclass(frozen=True)
class LevelAdviser(_Adviser):
    """Its prospects are the effects, and then the row's own costs."""

    objective: Objective

    @property
    def cost_columns(self) -> list[str]:
        return list(self.objective.cost_columns.values())

    def prospects(self, batch: Batch, effects: Floats | None = None) -> Floats:
        effects = self.model.effects(batch.x) if effects is None else effects
        return np.hstack([self.model.effects_of_choice(batch.x, effects), batch.costs])

    def choose(self, prospects: Rows) -> Ints:
        if self.cost_columns:
            objective, effects = self._split(prospects[0 : len(prospects)])
            return objective.recommend(effects)[0]
        objective = self.objective
        return allocate_within(_Gains(prospects, objective), objective.limits(len(prospects)), len(objective.costs))

    def columns(self, prospects: Floats, choice: np.ndarray) -> dict[str, Any]:
        objective, effects = self._split(prospects)
        labels = arrow.from_texts(list(self.model.encoding.assigned)).take(arrow.from_numpy(choice))
        return {"recommended": labels, "expected_gain": gain_of(choice, objective.gains(effects))}

    def cost(self, prospects: Floats, choice: np.ndarray) -> float:
        return Limit(self._split(prospects)[0].costs, 0).used(choice)

    def explained(self, prospects: Floats, choice: np.ndarray) -> Ints:
        """The level recommended or, in place of the control, the next best."""
        objective, effects = self._split(prospects)
        return np.where(choice > 0, choice, 1 + objective.gains(effects).argmax(axis=1))

    def _split(self, prospects: Floats) -> tuple[Objective, Floats]:
        effects, costs = np.hsplit(prospects, [len(self.objective.costs) - 1])
        return self.objective.for_rows(costs), effects

    def _summary(self, purpose: str) -> Notice:
        return recommendation_notice(self.objective, self.model.encoding, self.counts, math.fsum(self.spent))


@dataclass(frozen=True)
class DoseAdviser(_Adviser):
    objective: DoseObjective

    @property
    def cost_columns(self) -> list[str]:
        return []

    def prospects(self, batch: Batch, effects: Floats | None = None) -> Floats:
        return np.hstack([self.model.curves(batch.x), self.model.propensity(batch.x)])

    def cost(self, prospects: Floats, dose: np.ndarray) -> float:
        return self.objective.cost(prospects, dose)

    def choose(self, prospects: Rows) -> Floats:
        return self.objective.recommend(prospects)

    def columns(self, prospects: Floats, dose: np.ndarray) -> dict[str, Any]:
        return {"recommended": dose, "expected_gain": self.objective.gains(prospects, dose)}

    def _summary(self, purpose: str) -> Notice:
        total = math.fsum(dose * rows for dose, rows in self.counts.items())
        low, high = dose_label(min(self.counts)), dose_label(max(self.counts))
        if self.objective.price and max(self.counts) <= self.objective.unit_cost:
            return Notice(
                "nothing-pays", f"No usual price covers --unit-cost: the highest, {high}, only limits the loss."
            )
        span = f"from {low} to {high}, and {total / self.counts.total():.4g} on average" if low != high else f"of {low}"
        noun, spender = ("prices", "The units sold would cost") if self.objective.price else ("doses", "That costs")
        cost = f" {spender} {math.fsum(self.spent):,.8g}." if self.objective.unit_cost else ""
        hint = " If the dose is a price, add --price." * bool(self.objective.unit_cost and not self.objective.price)
        message = f"Recommended {noun} {span}, {purpose}.{cost}{hint}"
        return Notice("recommended", message, "note")


Adviser = LevelAdviser | DoseAdviser


def adviser_for(model: Model, aim: ObjectiveOptions) -> Adviser:
    if model.scale:
        return DoseAdviser(model, DoseObjective.of(aim, model.scale, model.direction, model.binary))
    return LevelAdviser(model, objective_for(aim, model.encoding.levels, model.direction))


@dataclass(frozen=True)
class _Gains:
    effects: Rows
    objective: Objective

    def __len__(self) -> int:
        return len(self.effects)

    def __getitem__(self, rows: slice) -> Floats:
        return self.objective.gains(self.effects[rows])
