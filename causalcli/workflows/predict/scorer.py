"""The columns that `predict` adds, made here or on a worker."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from causalcli.arrays import Floats
from causalcli.model.model import Model
from causalcli.options import PredictOptions
from causalcli.study.batches import Batch, CovariateBatches
from causalcli.study.doses.support import choices, usual
from causalcli.study.encoding import Novelties
from causalcli.study.level_columns import level_columns
from causalcli.tables.table import Table
from causalcli.tables.writers import with_columns
from causalcli.workflows.predict.advice import Adviser

Advice = tuple[Floats, np.ndarray]
"""Some rows' prospects, and what was chosen for them."""


@dataclass(frozen=True)
class Scorer:
    model: Model
    options: PredictOptions
    adviser: Adviser | None

    def batches(self, table: Table) -> CovariateBatches:
        batches = self.model.batches(table, self.options.keep)
        batches.dose = table.find(self.model.encoding.options.treatment) if self.options.slope else None
        return batches

    def score(self, batch: Batch, advice: Advice | None = None) -> pa.Table:
        return with_columns(batch.kept, self.columns(batch.x, batch.dose, advice))

    def score_part(self, part: Table) -> tuple[list[pa.Table], Novelties]:
        batches = self.batches(part)
        return list(map(self.score, batches.in_full())), batches.novelties

    def columns(self, x: Floats, dose: Floats | None = None, advice: Advice | None = None) -> dict[str, Any]:
        model, treated, scale = self.model, self.model.encoding.labels[1:], self.model.scale
        effects = advice[0] if advice and not scale and not model.compliance else model.effects(x)
        columns: dict[str, Any] = level_columns("cate_{}", treated, effects)
        if self.options.intervals:
            low, high = model.intervals(x, effects)
            lower, upper = level_columns("cate_{}_lower", treated, low), level_columns("cate_{}_upper", treated, high)
            columns |= dict(item for pair in zip(lower.items(), upper.items(), strict=True) for item in pair)
        if self.options.outcomes:
            columns |= level_columns("outcome_{}", model.encoding.labels, model.outcomes(x, effects))
        if self.options.slope and scale:
            dose = np.full(len(x), scale.at[0]) if dose is None else np.nan_to_num(dose, nan=scale.at[0])
            columns["slope"] = (model.curves(x) * scale.gradient(dose)).sum(axis=1)
        if self.adviser:
            prospects = advice[0] if advice else self.adviser.prospects(x, effects)
            columns |= self.adviser.columns(prospects, advice[1] if advice else self.adviser.choose(prospects))
        if self.options.support:
            columns["supported"] = model.supported(x)
        if self.options.support and scale:
            doses = choices(scale)
            inside = usual(scale, model.propensity(x), doses)
            columns |= {
                "dose_low": doses[inside.argmax(axis=1)],
                "dose_high": doses[::-1][inside[:, ::-1].argmax(axis=1)],
            }
        return columns
