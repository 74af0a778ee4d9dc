"""`predict`: each row's effects beside its own columns, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import pyarrow as pa

from causalcli import workers
from causalcli.arrays import blocks
from causalcli.declaration import flag_named
from causalcli.errors import UsageError
from causalcli.explain.reasons import Reasons
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.options import ObjectiveOptions, PredictOptions, ReadOptions
from causalcli.study.batches import CovariateBatches, open_for
from causalcli.tables.names import listed, normalize, quoted
from causalcli.tables.sources import Source
from causalcli.tables.spool import spooled
from causalcli.workflows.predict.advice import Adviser, adviser_for
from causalcli.workflows.predict.scorer import Scored, Scorer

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
        options = self.options
        if not options.recommend and self.aim != ObjectiveOptions():
            given = next(name for name, value in vars(self.aim).items() if value != getattr(ObjectiveOptions(), name))
            raise UsageError(f"{flag_named(given)} needs --recommend. Add it.")
        if options.intervals and self.model.response.half_width is None:
            learner = self.model.options["learner"]
            raise UsageError(f"A model from --learner {learner} has no --intervals. Fit it with --learner auto.")
        if options.outcomes and self.model.compliance:
            raise UsageError("An instrument tells the compliers' effects, and not their --outcomes. Leave that out.")
        if options.outcomes and not self.model.response.has_baseline:
            raise UsageError("A model of format 1 holds no baseline, so it has no --outcomes. Fit it again.")
        if options.support and self.model.training.support is None:
            raise UsageError("A model fitted with --no-summary has no --support. Fit it again without that.")
        if options.slope and not self.model.scale:
            raise UsageError("--slope is for a dose, and this treatment has levels. Leave it out, or fit with --dose.")
        self.model = self.model.reporting(options.at, "--at") if options.at else self.model
        adviser = adviser_for(self.model, self.aim) if options.recommend else None
        self._scorer = Scorer(self.model, options, adviser, None if options.explain is None else self._reasons())

    def __iter__(self) -> Iterator[pa.Table]:
        batches = self._scorer.batches(open_for(self.model.encoding, self.source, self.read), self.options.keep)
        adviser, reasons = self._scorer.adviser, self._scorer.reasons
        for scored in self._scored(batches):
            if adviser:
                adviser.tally(scored.table["recommended"], scored.spent)
            yield scored.table
        self.notices = [*batches.notices, *_replacement_notices(batches.keep, scored.added)]
        self.notices += [*(adviser.notices() if adviser else []), *([reasons.notice()] if reasons else [])]

    def _reasons(self) -> Reasons:
        if len(self.model.encoding.labels) > 2 and (self.model.scale or not self.options.recommend):
            remedy = "Give one dose with --at." if self.model.scale else "Add --recommend, and it is that level's."
            raise UsageError(f"--explain gives the reasons for one effect, and each row has several. {remedy}")
        return self.model.reasons()

    def _scored(self, batches: CovariateBatches) -> Iterator[Scored]:
        scorer, parts = self._scorer, batches.table.parts
        if scorer.adviser and (self.aim.budget is not None or self.aim.capacity):
            yield from self._within_limits(batches, scorer.adviser)
        elif workers.clustered() and len(parts) > 1:
            for window in blocks(len(parts), PARTS_AT_ONCE):
                for tables, novelties in workers.spread(scorer.score_part, parts[window]):
                    batches.novelties.add(novelties)
                    yield from tables
        else:
            yield from map(scorer.score, workers.ahead(batches.in_full()))

    def _within_limits(self, batches: CovariateBatches, adviser: Adviser) -> Iterator[Scored]:
        """Rows compete, so a first pass gathers all their prospects."""
        pieces = map(adviser.prospects, workers.ahead(self._scorer.batches(batches.table, ()).in_full()))
        first = next(pieces)
        with spooled("the effects", chain([first], pieces), first.shape[1]) as prospects:
            choice, rows = adviser.choose(prospects), slice(0, 0)
            for batch in batches.in_full():
                rows = slice(rows.stop, rows.stop + len(batch.x))
                yield self._scorer.score(batch, (prospects[rows], choice[rows]))


def _replacement_notices(kept: list[str], added: list[str]) -> list[Notice]:
    taken = set(map(normalize, added))
    replaced = [quoted(name) for name in kept if normalize(name) in taken]
    return [Notice("columns-replaced", f"Replaced in the output: {listed(replaced)}.", "note")] if replaced else []
