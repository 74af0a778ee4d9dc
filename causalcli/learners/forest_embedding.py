"""Baseline: grow extremely randomised trees on half the rows, and match among the other half by shared leaves."""

from dataclasses import replace
from typing import cast

import numpy as np

from causalcli.errors import DataError
from causalcli.learners.fit import Fit
from causalcli.nuisance.folds import TOO_FEW_CLUSTERS, assign_folds
from causalcli.nuisance.task import Task
from causalcli.predictors.forest import Forest
from causalcli.predictors.neighbours import LeafNeighbours, pools_of
from causalcli.predictors.response import Response


def learn(task: Task) -> Fit:
    study = task.study
    half = assign_folds(study, 2, task.seed)
    growing, matching = (study.take(np.flatnonzero(half == side)) for side in (0, 1))
    if len(np.unique(matching.level)) < study.n_levels:
        raise DataError(TOO_FEW_CLUSTERS)
    grower = Task(growing, replace(task.options, base="extra-trees", folds=1), task.tuned)
    forest = cast(Forest, grower.regress("embedding", [grower.outcome_target()]).fold_models[0])
    pools = pools_of(forest.leaves(matching.x), matching.level, matching.y, matching.weight)
    return Fit(Response(LeafNeighbours(forest, pools), study.n_levels))
