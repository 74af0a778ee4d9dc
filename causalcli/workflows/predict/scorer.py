"""The columns that `predict` adds, made here or on a worker."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from causalcli.arrays import Floats, Ints
from causalcli.explain.reasons import Reasons
from causalcli.model.model import Model
from causalcli.options import PredictOptions
from causalcli.study.batches import Batch, CovariateBatches
from causalcli.study.doses.support import choices, usual
from causalcli.study.encoding import Novelties
from causalcli.study.level_columns import level_columns
from causalcli.tables import arrow
from causalcli.tables.table import Table
from causalcli.tables.writers import with_columns
from causalcli.workflows.predict.advice import Adviser, LevelAdviser

Advice = tuple[Floats, np.ndarray]
"""Some rows' prospects, and what was chosen for them."""


class Scored(NamedTuple):
    table: pa.Table
    added: list[str]
    spent: float


@dataclass(frozen=True)
class Scorer:
    model: Model
    options: PredictOptions
    adviser: Adviser | None
    reasons: Reasons | None

    def batches(self, table: Table, keep: tuple[str, ...] | None) -> CovariateBatches:
        batches = self.model.batches(table, keep)
        batches.dose = table.find(self.model.encoding.options.treatment) if self.options.slope else None
        costs = self.adviser.cost_columns if self.adviser else []
        batches.costs = [table.require(name, "--cost takes a number, or the name of a column.") for name in costs]
        return batches

    def score_part(self, part: Table) -> tuple[list[Scored], Novelties]:
        batches = self.batches(part, self.options.keep)
        return list(map(self.score, batches.in_full())), batches.novelties

    def score(self, batch: Batch, advice: Advice | None = None) -> Scored:
        model, adviser, x = self.model, self.adviser, batch.x
        labels = model.encoding.labels
        # The first pass under a limit has the effects already, unless its prospects are something else.
        effects = (
            advice[0][:, : len(labels) - 1] if advice and not model.scale and not model.compliance else model.effects(x)
        )
        columns, spent, explained = self._estimates(batch, effects), 0.0, np.ones(len(x), int)
        if adviser:
            prospects = advice[0] if advice else adviser.prospects(batch, effects)
            choice = advice[1] if advice else adviser.choose(prospects)
            columns, spent = columns | adviser.columns(prospects, choice), adviser.cost(prospects, choice)
            explained = adviser.explained(prospects, choice) if isinstance(adviser, LevelAdviser) else explained
        if self.options.support:
            columns |= self._support(x)
        if self.reasons:
            columns |= self._reasons(self.reasons, x, effects, explained)
        return Scored(with_columns(batch.kept, columns), list(columns), spent)

    def _estimates(self, batch: Batch, effects: Floats) -> dict[str, Any]:
        model, x, labels = self.model, batch.x, self.model.encoding.labels
        columns: dict[str, Any] = level_columns("cate_{}", labels[1:], effects)
        if self.options.intervals:
            low, high = model.intervals(x, effects)
            lower, upper = (
                level_columns("cate_{}_lower", labels[1:], low),
                level_columns("cate_{}_upper", labels[1:], high),
            )
            columns |= dict(item for pair in zip(lower.items(), upper.items(), strict=True) for item in pair)
        if self.options.outcomes:
            columns |= level_columns("outcome_{}", labels, model.outcomes(x, effects))
        if self.options.slope and (scale := model.scale):
            dose = np.full(len(x), scale.at[0]) if batch.dose is None else np.nan_to_num(batch.dose, nan=scale.at[0])
            columns["slope"] = np.where(
                scale.beyond(dose), np.nan, (model.curves(x) * scale.gradient(dose)).sum(axis=1)
            )
        return columns

    def _support(self, x: Floats) -> dict[str, Any]:
        columns: dict[str, Any] = {"supported": self.model.supported(x)}
        if scale := self.model.scale:
            doses = choices(scale)
            inside = usual(scale, self.model.propensity(x), doses)
            columns |= {
                "dose_low": doses[inside.argmax(axis=1)],
                "dose_high": doses[::-1][inside[:, ::-1].argmax(axis=1)],
            }
        return columns

    def _reasons(self, reasons: Reasons, x: Floats, effects: Floats, level: Ints) -> dict[str, Any]:
        labels = arrow.from_texts(list(self.model.encoding.labels))
        explained = {"explained": labels.take(arrow.from_numpy(level))} if len(labels) > 2 else {}
        return explained | reasons.columns(x, effects, level - 1, self.options.explain or 1)
