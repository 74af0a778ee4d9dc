"""Candidates made of boosted trees, for what the others cannot express."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalcli.arrays import Bools
from causalcli.learners.auto.blend.candidates import Candidate, Part
from causalcli.learners.auto.sample import Sample
from causalcli.nuisance.propensity import level_shares
from causalcli.nuisance.task import Target, Task
from causalcli.options import Param
from causalcli.regressors.contract import LevelInput

SCARCE, SCARCE_ROWS = 0.1, 0.15
"""A level is scarce if its chance is under the first share of its usual one, for the second share of the rows."""
DEEP: dict[str, Param] = {"num_leaves": 48, "min_child_samples": 10, "learning_rate": 0.15}
STOPPING_HANDICAP = 2.0
"""Trees stop growing where their held-out loss is lowest, which flatters it."""


def boosted(task: Task, sample: Sample, candidates: Sequence[Candidate]) -> list[Candidate]:
    best = min(candidates, key=lambda candidate: sample.loss(candidate.out_of_fold))
    scarce = (task.propensity.values < SCARCE * level_shares(task.study)).mean(axis=0) > SCARCE_ROWS
    corrected = _corrected(task, sample, best)
    added = [corrected] if sample.loss(corrected.out_of_fold) < sample.loss(best.out_of_fold) else []
    if best.tree_like:
        added.append(_deep(task, sample, best))
    if scarce.any() and not sample.scale:
        added.append(_separate(task, sample, best, scarce))
    return added


def _corrected(task: Task, sample: Sample, best: Candidate) -> Candidate:
    """Trees fitted to the residuals. They stop at once if nothing is left."""
    left = sample.y - sample.observed(best.out_of_fold)
    levels = LevelInput.of(task.study)
    trees = task.regress("residual", [Target(left, None, sample.weight / task.study.weight, "outcome", levels)])
    return Candidate(
        f"{best.name} + trees",
        [*best.parts, (Part(trees.model, trees.fold_models), np.eye(sample.n_levels))],
        best.out_of_fold + trees.values.astype(np.float32),
        best.draws,
        best.handicap + STOPPING_HANDICAP,
    )


def _deep(task: Task, sample: Sample, best: Candidate) -> Candidate:
    """Large trees from scratch, for an outcome that is too intricate for the others."""
    levels = LevelInput.of(task.study)
    deeper = task.using(replace(task.options, param=DEEP))
    trees = deeper.regress("deep", [Target(sample.y, kind="outcome", levels=levels)])
    return Candidate(
        "deep trees",
        [(Part(trees.model, trees.fold_models), np.eye(sample.n_levels))],
        trees.values.astype(np.float32),
        best.draws,
    )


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
    return Candidate("separate trees", parts, out_of_fold, best.draws)
