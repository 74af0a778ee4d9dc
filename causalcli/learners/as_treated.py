"""A guide to an instrument's effects: the comparison of those who took the treatment with those who did not.

It is confounded, but far less noisy, and its bias mostly follows a row's prognosis and compliance. So the instrument's
signal is first regressed on those three, and then decides the rest alone (after Kallus, Puli and Shalit).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from causalcli.arrays import Floats, Ints, centred, weighted_sd
from causalcli.designs.instrumented import Instrumented
from causalcli.learners.auto.shrinkage import Moments, shrink
from causalcli.learners.fit import Fit
from causalcli.nuisance.crossfit import OutOfFold
from causalcli.nuisance.task import Target, Task
from causalcli.predictors.combine import Constant, Quadrature, mix
from causalcli.predictors.predictor import Predictor

FEWEST_ROWS = 30
TERMS = np.array([[-1, 1, 0], [1, 0, 0], [0, 0, 1]])
"""The comparison, the prognosis and the compliance, from the two mean outcomes and the compliance."""


@dataclass(frozen=True)
class Guide:
    effects: Predictor
    half_width: Predictor
    parts: list[OutOfFold]
    weights: Floats
    """(the parts' outputs, 1)"""

    @property
    def values(self) -> Floats:
        return np.hstack([part.values for part in self.parts]) @ self.weights

    def at(self, x: Floats, folds: Ints) -> Floats:
        return np.hstack([part.at(x, folds) for part in self.parts]) @ self.weights


def as_treated(learn: Callable[[Task], Fit], task: Task, design: Instrumented, signal: Target) -> Guide | None:
    """None where too few rows took the treatment, or did not."""
    study = task.study
    assert study.uptake is not None
    taken = replace(study, level=1 * (study.uptake > 0.5), uptake=None, known_propensity=None)
    folds = min(len(np.unique(task.folds[taken.level == level])) for level in (0, 1))
    if folds < 2 or taken.tally().min() < FEWEST_ROWS:
        return None
    fit, weight = learn(Task(taken, task.options, given_folds=task.folds)), study.weight * signal.weight
    compliance = task.regress("compliance", [Target(design.compliance, kind="outcome")])
    assert fit.held_out and fit.response.half_width
    terms = np.hstack([fit.held_out.values, compliance.values]) @ TERMS
    columns = np.array([centred(each, weight, task.folds) for each in (*terms.T, signal.y)])
    sizes = np.array([weighted_sd(each, weight) for each in (*terms.T, signal.y)]) + 1e-9
    columns = np.vstack([np.ones(len(study)), columns / sizes[:, None]]) * np.sqrt(weight / weight.mean())
    rows = study.people if study.cluster is None else len(np.unique(study.cluster))
    gram = columns @ columns.T
    posterior = shrink(Moments(gram, rows), np.arange(4), np.arange(4), steps=6)
    slopes = posterior.mean[1:] * sizes[-1] / sizes[:-1]
    weights = TERMS @ slopes[:, None]
    effects = mix([(fit.response.means, weights[:2]), (compliance.model, weights[2:])])
    root = posterior.root[:, 1:]
    of_slopes = 1.96 * sizes[-1] * np.sqrt(np.trace(root @ gram[1:-1, 1:-1] @ root.T) / len(study))
    half_width = Quadrature(mix([(fit.response.half_width, np.abs(slopes[None, :1]))]), Constant(np.array([of_slopes])))
    return Guide(effects, half_width, [fit.held_out, compliance], weights)
