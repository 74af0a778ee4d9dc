"""Folds that keep each cluster whole and spread each level evenly."""

import numpy as np

from causalcli.arrays import Ints
from causalcli.regressors.contract import Split
from causalcli.study.data import Study

TOO_FEW_CLUSTERS = "A level has too few clusters for this learner's folds. Use --learner auto or dr, or drop the level."


def default_fold_count(rows: int) -> int:
    """With many rows, half of them already make a good model."""
    return 5 if rows <= 20_000 else 4 if rows <= 50_000 else 2


def assign_folds(study: Study, count: int, seed: int) -> Ints:
    """Deal shuffled rows or clusters to the folds in turn, level by level. There are never more folds than clusters."""
    unit, stratum = np.arange(len(study)), study.level
    if study.cluster is not None and not study.splits_clusters:
        unit = np.unique(study.cluster, return_inverse=True)[1]
        stratum = _rarest_level(unit, study)
    elif study.part is not None:
        unit = np.unique(study.part, return_inverse=True)[1]
        stratum = np.zeros(unit.max() + 1, int)
    order = np.random.default_rng(seed).permutation(len(stratum))
    # Strata go in order of first appearance, so that renaming levels moves no row.
    first = np.full(study.n_levels, len(study))
    np.minimum.at(first, study.level, np.arange(len(study)))
    turn = 2 * np.argsort(np.argsort(first)).astype(np.int16)[stratum]
    if not study.observed.all():  # Every fold gets its share of the outcomes.
        turn += np.bincount(unit, study.observed) == 0
    order = order[np.argsort(turn[order], kind="stable")]
    folds = np.empty(len(order), np.int16)
    folds[order] = np.arange(len(order)) % count
    return folds[unit]


def splits_of(folds: Ints) -> list[Split]:
    return [Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(folds.max() + 1)]


def _rarest_level(unit: Ints, study: Study) -> Ints:
    """For each cluster, the level in it that the fewest clusters have: the one most at risk of filling one fold."""
    present = np.zeros((unit.max() + 1, study.n_levels), bool)
    present[unit[study.observed], study.level[study.observed]] = True
    order = np.argsort(present.sum(axis=0), kind="stable")
    return order[present[:, order].argmax(axis=1)]
