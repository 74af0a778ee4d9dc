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
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.options import ObjectiveOptions
from causalcli.policy.allocation import Rows, allocate, gain_of
from causalcli.policy.doses import DoseObjective
from causalcli.policy.objective import Objective, direction_notices, objective_for, recommendation_notice
from causalcli.study.doses.scale import dose_label
from causalcli.tables import arrow


@dataclass(frozen=True)
class _Adviser(ABC):
    model: Model
    objective: Any
    counts: Counter[Any] = field(default_factory=Counter)

    def tally(self, recommended: pa.ChunkedArray) -> None:
        self.counts.update({each["values"]: each["counts"] for each in pc.value_counts(recommended).to_pylist()})

    def notices(self) -> list[Notice]:
        purpose = self.objective.purpose(self.model.encoding.options.outcome)
        assumed = direction_notices(purpose, self.model.binary and not self.objective.directed)
        return [self._summary(purpose), *assumed] if self.counts else []

    @abstractmethod
    def _summary(self, purpose: str) -> Notice: ...


@dataclass(frozen=True)
class LevelAdviser(_Adviser):
    objective: Objective

    def prospects(self, x: Floats, effects: Floats | None = None) -> Floats:
        return self.model.effects_of_choice(x, self.model.effects(x) if effects is None else effects)

    def choose(self, effects: Rows) -> Ints:
        return allocate(_Gains(effects, self.objective), self.objective.charges, self.objective.budget)

    def columns(self, effects: Floats, choice: np.ndarray) -> dict[str, Any]:
        labels = arrow.from_texts(list(self.model.encoding.levels.labels)).take(arrow.from_numpy(choice))
        return {"recommended": labels, "expected_gain": gain_of(choice, self.objective.gains(effects))}

    def _summary(self, purpose: str) -> Notice:
        return recommendation_notice(self.objective, self.model.encoding, self.counts)


@dataclass(frozen=True)
class DoseAdviser(_Adviser):
    objective: DoseObjective

    def prospects(self, x: Floats, effects: Floats | None = None) -> Floats:
        return np.hstack([self.model.curves(x), self.model.propensity(x)])

    def choose(self, prospects: Rows) -> Floats:
        return self.objective.recommend(prospects)

    def columns(self, prospects: Floats, dose: np.ndarray) -> dict[str, Any]:
        return {"recommended": dose, "expected_gain": self.objective.gains(prospects, dose)}

    def _summary(self, purpose: str) -> Notice:
        total = math.fsum(dose * rows for dose, rows in self.counts.items())
        span = f"{dose_label(min(self.counts))} to {dose_label(max(self.counts))}"
        unit_cost = 0 if self.objective.price else self.objective.unit_cost
        cost = f" That costs {total * unit_cost:,.10g}." if unit_cost else ""
        message = f"Recommended doses from {span}, and {total / self.counts.total():.4g} on average, {purpose}.{cost}"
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
