"""Candidates made of boosted trees, for what the others cannot express."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalcli.arrays import Bools, Floats, sample_rows
from causalcli.learners.auto.blend.candidates import Candidate, Part, best_fitting
from causalcli.learners.auto.overlap import scarce_levels
from causalcli.learners.auto.sample import FITTING_ROWS, Sample
from causalcli.nuisance.crossfit import CrossFitted
from causalcli.nuisance.task import Target, Task
from causalcli.options import Param
from causalcli.regressors.contract import LevelInput

DEEP: dict[str, Param] = {"num_leaves": 48, "min_child_samples": 10, "learning_rate": 0.15}
"""Room for rules of five or six steps, which is where the terms stop."""
STOPPING_HANDICAP = 1.0
"""Trees stop growing where their held-out loss is lowest, which flatters it."""


def boosted(task: Task, sample: Sample, candidates: Sequence[Candidate]) -> list[Candidate]:
    best = best_fitting(sample, candidates)
    added = _corrected(task, sample, best)
    if best.tree_like:
        added.append(_deep(task, sample, best))
    if (scarce := scarce_levels(task)).any():
        added.append(_separate(task, sample, best, scarce))
    return added


def _corrected(task: Task, sample: Sample, best: Candidate) -> list[Candidate]:
    """Trees fitted to the residuals, if anything is left in them. On a large table, some rows tell that first."""
    residual = sample.y - sample.observed(best.out_of_fold)
    if len(sample) > FITTING_ROWS:
        rows = sample_rows(len(sample), FITTING_ROWS // 2, sample.seed)
        some = Task(task.study.take(rows), task.options, given_folds=task.folds[rows])
        if not _fitted_to(residual[rows], some, sample.take(rows)):
            return []
    if not (trees := _fitted_to(residual, task, sample)):
        return []
    parts = [*best.parts, (Part(trees.model, trees.fold_models), np.eye(sample.n_levels))]
    out_of_fold = best.out_of_fold + trees.values.astype(np.float32)
    return [_tree_candidate(best, f"{best.name} + trees", parts, out_of_fold, best.handicap + STOPPING_HANDICAP)]


def _fitted_to(residual: Floats, task: Task, sample: Sample) -> CrossFitted | None:
    target = Target(residual, None, sample.weight / task.study.weight, "outcome", LevelInput.of(task.study))
    trees = task.regress("residual", [target])
    left = residual - sample.observed(trees.values)
    return trees if sample.weight @ left**2 < sample.weight @ residual**2 else None


def _deep(task: Task, sample: Sample, best: Candidate) -> Candidate:
    """Large trees from scratch, for an outcome that is too intricate for the others."""
    levels = LevelInput.of(task.study)
    deeper = task.using(replace(task.options, param=DEEP))
    trees = deeper.regress("deep", [Target(sample.y, kind="outcome", levels=levels)])
    parts = [(Part(trees.model, trees.fold_models), np.eye(sample.n_levels))]
    return _tree_candidate(best, "deep trees", parts, trees.values.astype(np.float32))


def _separate(task: Task, sample: Sample, best: Candidate, scarce: Bools) -> Candidate:
    """Trees for each scarce level alone. Where it is never given, the other candidates take it to follow the rest."""
    by_level = (np.flatnonzero(sample.level == level) for level in np.flatnonzero(scarce))
    trees = task.regress("separate", [Target(sample.y, rows, kind="outcome") for rows in by_level])
    out_of_fold = best.out_of_fold.copy()
    out_of_fold[:, scarce] = trees.values
    parts = [
        *((part, matrix * ~scarce) for part, matrix in best.parts),
        (Part(trees.model, trees.fold_models), np.eye(len(scarce))[scarce]),
    ]
    return _tree_candidate(best, "separate trees", parts, out_of_fold, best.handicap)


def _tree_candidate(
    best: Candidate, name: str, parts: Sequence[tuple[Part, Floats]], out_of_fold: Floats, handicap: float = 0.0
) -> Candidate:
    """Trees have no posterior, and are taken to be as uncertain as the best of the others."""
    return Candidate(name, parts, out_of_fold, best.draws, best.rivals, handicap)
