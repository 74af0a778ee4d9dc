"""`predict`: each row's effects beside its own columns, a batch at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalcli import workers
from causalcli.arrays import Floats, Ints, blocks
from causalcli.errors import UsageError
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.options import ObjectiveOptions, PredictOptions, ReadOptions
from causalcli.policy.allocation import allocate, gain_of
from causalcli.policy.objective import Objective, direction_notices, objective_for, recommendation_notice
from causalcli.study.batches import CovariateBatches, open_for
from causalcli.study.encoding import Novelties
from causalcli.study.level_columns import level_columns
from causalcli.tables import arrow
from causalcli.tables.names import listed, normalize, quoted
from causalcli.tables.sources import Source
from causalcli.tables.spool import Spool, spooled
from causalcli.tables.table import Table
from causalcli.tables.writers import with_columns

PARTS_AT_ONCE = 8


@dataclass
class Predictions:
    """Yields the output in batches. `notices` is complete after the last one."""

    model: Model
    source: Source
    read: ReadOptions
    options: PredictOptions
    aim: ObjectiveOptions
    notices: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.options.recommend and self.aim != ObjectiveOptions():
            raise UsageError("--minimize, --maximize, --cost, --budget and --outcome-value need --recommend. Add it.")
        if self.options.intervals and self.model.response.half_width is None:
            learner = self.model.options["learner"]
            raise UsageError(f"A model from --learner {learner} has no --intervals. Fit it with --learner auto.")
        if self.options.outcomes and not self.model.response.has_baseline:
            raise UsageError("A model of format 1 holds no baseline, so it has no --outcomes. Fit it again.")
        if self.options.support and self.model.training.support is None:
            raise UsageError("A model fitted with --no-summary has no --support. Fit it again without that flag.")
        objective = (
            objective_for(self.aim, self.model.encoding.levels, self.model.direction)
            if self.options.recommend
            else None
        )
        self._scorer = _Scorer(self.model, self.options, objective)

    def __iter__(self) -> Iterator[pa.Table]:
        encoding = self.model.encoding
        batches = self.model.batches(open_for(encoding, self.source, self.read), self.options.keep)
        objective = self._scorer.objective
        recommended: Counter[str] = Counter()
        for table in self._tables(batches):
            if objective:
                counts = pc.value_counts(table["recommended"]).to_pylist()
                recommended.update({each["values"]: each["counts"] for each in counts})
            yield table
        added = self._scorer.columns(np.zeros((0, len(self.model.encoding.names)), np.float32))
        self.notices = [*batches.notices, *_replacement_notices(batches.keep, list(added))]
        if objective and recommended:
            self.notices.append(recommendation_notice(objective, encoding, recommended))
            self.notices += direction_notices(objective, encoding.options.outcome, self.model.binary)

    def _tables(self, batches: CovariateBatches) -> Iterator[pa.Table]:
        scorer, parts = self._scorer, batches.table.parts
        if scorer.objective and scorer.objective.budget is not None:
            yield from self._within_budget(batches, scorer.objective)
        elif workers.clustered() and len(parts) > 1:
            for window in blocks(len(parts), PARTS_AT_ONCE):
                for tables, novelties in workers.spread(scorer.score_part, parts[window]):
                    batches.novelties.add(novelties)
                    yield from tables
        else:
            yield from (with_columns(kept, scorer.columns(x)) for kept, x in workers.ahead(batches))

    def _within_budget(self, batches: CovariateBatches, objective: Objective) -> Iterator[pa.Table]:
        """Rows compete for a budget, so a first pass gathers all their effects."""
        first_pass = self.model.batches(batches.table, keep=())
        pieces = (self.model.effects(x) for _, x in workers.ahead(first_pass))
        with spooled("the effects", pieces, len(self.model.encoding.labels) - 1) as effects:
            choice = allocate(_Gains(effects, objective), objective.charges, objective.budget)
            rows = slice(0, 0)
            for kept, x in batches:
                rows = slice(rows.stop, rows.stop + len(x))
                advice = choice[rows], gain_of(choice[rows], objective.gains(own := effects[rows]))
                yield with_columns(kept, self._scorer.columns(x, own, advice))


@dataclass(frozen=True)
class _Gains:
    effects: Spool
    objective: Objective

    def __len__(self) -> int:
        return len(self.effects)

    def __getitem__(self, rows: slice) -> Floats:
        return self.objective.gains(self.effects[rows])


@dataclass(frozen=True)
class _Scorer:
    """Makes the new columns, here or on a worker."""

    model: Model
    options: PredictOptions
    objective: Objective | None

    def columns(
        self, x: Floats, effects: Floats | None = None, advice: tuple[Ints, Floats] | None = None
    ) -> dict[str, Any]:
        model, treated = self.model, self.model.encoding.labels[1:]
        effects = model.effects(x) if effects is None else effects
        columns: dict[str, Any] = level_columns("cate_{}", treated, effects)
        if self.options.intervals:
            low, high = model.intervals(x, effects)
            lower, upper = level_columns("cate_{}_lower", treated, low), level_columns("cate_{}_upper", treated, high)
            columns |= dict(item for pair in zip(lower.items(), upper.items(), strict=True) for item in pair)
        if self.options.outcomes:
            columns |= level_columns("outcome_{}", model.encoding.labels, model.outcomes(x, effects))
        if self.objective:
            choice, gain = advice or self.objective.recommend(effects)
            labels = arrow.from_texts(list(model.encoding.labels))
            columns |= {"recommended": labels.take(arrow.from_numpy(choice)), "expected_gain": gain}
        if self.options.support:
            columns["supported"] = model.supported(x)
        return columns

    def score_part(self, part: Table) -> tuple[list[pa.Table], Novelties]:
        batches = self.model.batches(part, self.options.keep)
        return [with_columns(kept, self.columns(x)) for kept, x in batches], batches.novelties


def _replacement_notices(kept: list[str], added: list[str]) -> list[Notice]:
    taken = set(map(normalize, added))
    replaced = [quoted(name) for name in kept if normalize(name) in taken]
    return [Notice("columns-replaced", f"Replaced in the output: {listed(replaced)}.", "note")] if replaced else []
