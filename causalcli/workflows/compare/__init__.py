"""`compare`: rank learners on one table or on many replications."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from causalcli import workers
from causalcli.errors import DataError, UsageError
from causalcli.inference.estimate import Estimate
from causalcli.notices import Notice
from causalcli.options import LearnOptions, ReadOptions, Scoring, StudyOptions
from causalcli.tables.sources import Source
from causalcli.workflows.compare.grid import grid, suited_to
from causalcli.workflows.compare.holdout import Holdout, read_holdout, run_holdout
from causalcli.workflows.compare.paired import Losses, behind, over_replications, pooled


@dataclass(frozen=True)
class Standing:
    """One learner over some tables. The losses are less those of a constant effect, so below zero is better."""

    learner: str
    base: str | None
    tuned: bool
    error: str | None = None
    mpehe: Estimate | None = None
    ate_error: Estimate | None = None
    r_loss: Estimate | None = None
    dr_loss: Estimate | None = None
    behind_best: Estimate | None = None
    tied_with_best: bool | None = None

    @property
    def name(self) -> str:
        return self.learner + (f" on {self.base}" if self.base else "") + ", tuned" * self.tuned


@dataclass(frozen=True)
class DataSet:
    name: str
    tables: int
    scored_rows: int
    ranked_by: str
    ranking: list[Standing]


@dataclass(frozen=True)
class CompareResult:
    in_sample: bool
    failures: int
    data_sets: list[DataSet]
    notices: list[Notice]
    runs: list[dict[str, Any]] = field(metadata={"json": False})
    """A flat record of each learner on each table."""


def compare(
    sources: Sequence[Source],
    read: ReadOptions,
    study: StudyOptions,
    learners: Sequence[str],
    bases: Sequence[str],
    learn: LearnOptions,
    scoring: Scoring,
) -> CompareResult:
    runs = grid(learners, bases, learn)
    paths = [Path(source).resolve() for source in sources if isinstance(source, str | os.PathLike)]
    if len(set(paths)) < len(paths):
        raise UsageError("A table is named twice, and would count as two replications. Name each once.")
    holdouts = [read_holdout(source, read, study, scoring, learn.seed) for source in sources]
    for holdout in holdouts:
        runs = suited_to(holdout.study, runs, named=bool(learners) and "all" not in learners)
    groups = _replications(sources, holdouts)
    results = workers.spread(partial(run_holdout, runs), holdouts)

    data_sets, records = [], []
    for name, members in groups.items():
        data_sets.append(_rank(name, runs, [holdouts[i] for i in members], [results[i] for i in members]))
        for i in members:
            standings = (_standing(run, [result], [holdouts[i]]) for run, result in zip(runs, results[i], strict=True))
            records += [_record(name, holdouts[i], standing, scoring) for standing in standings]
    notices = list(dict.fromkeys(notice for holdout in holdouts for notice in holdout.notices))
    if scoring.in_sample:
        message = "Scored in-sample: each learner saw these rows' outcomes, which flatters those that overfit."
        notices.append(Notice("in-sample", message))
    failures = sum(isinstance(result, str) for table in results for result in table)
    return CompareResult(scoring.in_sample, failures, data_sets, notices, records)


def _replications(sources: Sequence[Source], holdouts: Sequence[Holdout]) -> dict[str, list[int]]:
    """Tables of one folder whose names differ only in their last number are replications of one data set."""
    groups = defaultdict(list)
    for index, source in enumerate(sources):
        path = Path(source if isinstance(source, str | os.PathLike) else "tables")
        groups[os.fspath(path.parent / re.sub(r"\d+(?=\D*$)", "*", path.name))].append(index)
    for name, members in groups.items():
        if len({holdouts[index].truth is None for index in members}) > 1:
            raise DataError(f"Only some of {name} have true effects. Compare those with and without separately.")
    return {name if members[1:] else holdouts[members[0]].name: members for name, members in groups.items()}


def _rank(name: str, runs: list[LearnOptions], holdouts: list[Holdout], results: list[list[Losses | str]]) -> DataSet:
    by_run = list(zip(*results, strict=True))
    standings = [_standing(run, own, holdouts) for run, own in zip(runs, by_run, strict=True)]
    figures = [standing.mpehe or standing.r_loss for standing in standings]
    order = np.argsort([figure.value if figure else np.inf for figure in figures], kind="stable").tolist()
    rows = [holdout.scored for holdout in holdouts]
    ranking = [standings[order[0]]]
    for index in order[1:]:
        standing = standings[index]
        if not standing.error:
            difference = behind(by_run[index], by_run[order[0]], rows)
            standing = replace(
                standing,
                behind_best=difference,
                tied_with_best=None if np.isnan(difference.se) else difference.lower <= 0,
            )
        ranking.append(standing)
    ranked_by = "r_loss" if holdouts[0].truth is None else "mpehe"
    return DataSet(name, len(holdouts), sum(holdout.scored.people for holdout in holdouts), ranked_by, ranking)


def _standing(run: LearnOptions, results: Sequence[Losses | str], holdouts: Sequence[Holdout]) -> Standing:
    standing = Standing(run.learner, run.base, run.tune)
    if errors := [result for result in results if isinstance(result, str)]:
        return replace(standing, error=errors[0])
    scores = [result for result in results if isinstance(result, Losses)]
    rows = [holdout.scored for holdout in holdouts]
    known = [score.accuracy for score in scores if score.accuracy]
    return replace(
        standing,
        mpehe=over_replications([each.mpehe for each in known]) if known else None,
        ate_error=over_replications([each.mean_ate_error for each in known]) if known else None,
        r_loss=pooled([score.r_loss for score in scores], rows),
        dr_loss=pooled([score.dr_loss for score in scores], rows),
    )


def _record(data_set: str, holdout: Holdout, standing: Standing, scoring: Scoring) -> dict[str, Any]:
    record: dict[str, Any] = {"data_set": data_set, "table": holdout.name, "learner": standing.learner}
    record |= {"base": standing.base or "", "tuned": standing.tuned, "in_sample": scoring.in_sample}
    for name in ("mpehe", "ate_error", "r_loss", "dr_loss"):
        estimate = getattr(standing, name)
        record[name] = estimate.value if estimate else np.nan
        if name.endswith("loss"):
            record[f"{name}_se"] = estimate.se if estimate else np.nan
    return record | {"error": standing.error or ""}
