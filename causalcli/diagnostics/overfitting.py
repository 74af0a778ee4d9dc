"""Whether predicted effects were fitted on the rows that they are evaluated on."""

import numpy as np
lazy from scipy.special import chdtrc

from causalcli.arrays import Floats, Ints
from causalcli.designs.design import Design
from causalcli.inference.calibration import tracking_p_value
from causalcli.inference.score_tests import CovariateScan, ScoreTest, simes
from causalcli.nuisance.task import Target, Task

STRONG_P_VALUE = 5e-5
CONFIRMING_P_VALUE = 0.02


def saw_own_outcomes(design: Design, task: Task, effects: Floats) -> bool:
    """Whether the effects follow each row's outcome in a way that its covariates cannot account for."""
    study, scan = design.study, CovariateScan(design.study)
    for level, predicted in enumerate(effects.T, 1):
        signal = design.signal(level)
        if tracking_p_value(study, signal, predicted) > STRONG_P_VALUE:
            continue
        # Held-out effects are a function of the covariates, which a copy learns with ease.
        copy = task.regress("copy", [Target(predicted, kind="outcome")]).values[:, 0]
        faithful = np.var(predicted - copy) < 0.05 * np.var(predicted)
        if not faithful and tracking_p_value(study, signal, predicted - copy) < STRONG_P_VALUE**2:
            return True
        # And effects that varied so plainly would show in a covariate, or to a model that is fitted here.
        own = task.prepared.regress("effect", [Target(signal.values[study.observed])])
        honest = tracking_p_value(study, signal, task.for_everybody(own)[:, 0], task.folds)
        if min(honest, simes(scan.p_values(ScoreTest.of(study, signal)))) > CONFIRMING_P_VALUE:
            return True
    return False


def differ_by_fold(effects: Floats, folds: Ints) -> bool:
    """As they do if `fit --predictions` wrote them for this very table."""
    sizes = np.bincount(folds)
    spreads = (
        np.bincount(folds, each - each.mean()) ** 2 @ (1 / sizes) / each.var() for each in effects.T if np.ptp(each)
    )
    return any(chdtrc(len(sizes) - 1, spread) < STRONG_P_VALUE for spread in spreads)
