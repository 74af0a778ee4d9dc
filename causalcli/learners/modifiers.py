"""--modifiers: effects that vary with a few covariates, and are averaged over the others.

The learner is fitted on every covariate. A second stage then regresses on the modifiers alone: for `auto` and `dr` the
doubly robust scores, and for the other learners their own effects.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli import workers
from causalcli.arrays import Floats, Ints, contrasts, weighted_mean, weighted_sd
from causalcli.designs import design_of
from causalcli.designs.design import Design, pseudo_outcomes
from causalcli.inference.estimands import average_effects
from causalcli.learners.fit import Fit
from causalcli.nuisance.crossfit import OutOfFold
from causalcli.nuisance.task import Target, Task
from causalcli.options import LearnOptions
from causalcli.predictors.combine import Constant, mix, on_columns, side_by_side, weighted_sum
from causalcli.predictors.expansion import Clipped
from causalcli.predictors.predictor import Predictor, predict_in_threads
from causalcli.predictors.response import Response

Learn = Callable[[Task], Fit]


def with_modifiers(learn: Learn, task: Task, on_a_base: bool) -> Fit:
    study, options, columns = task.study, task.options, task.study.modifiers
    based = task if on_a_base else task.using(LearnOptions(folds=options.folds, seed=options.seed))
    narrow = Task(replace(study.only(columns), modifiers=()), based.options, task.tuned, given_folds=task.folds)
    whole = None if options.learner == "dr" else learn(task)
    means = whole.means if whole else None
    half_width = held_out = None
    if whole is None:
        effects = narrow.regress("effect", list(map(Target, pseudo_outcomes(design_of(task)).T))).model
    elif options.learner == "auto" and means:
        design = design_of(task, means.values)
        fits, averages = _regressed(learn, narrow, design)
        effects = mix(
            [
                (side_by_side([fit.response.effects for fit in fits]), np.eye(len(fits))),
                (Constant(averages), np.eye(len(fits))),
            ]
        )
        # No row's effect is known better than the average.
        least = ((each.upper - each.lower) / 2 for each in average_effects(design))
        widths = [
            Clipped(width, low, np.inf)
            for fit, low in zip(fits, least, strict=True)
            if (width := fit.response.half_width)
        ]
        half_width = on_columns(side_by_side(widths), columns)
        half_width = _with_extrapolation(half_width, narrow, design)
        held_out = _HeldOut([fit.held_out for fit in fits if fit.held_out], averages, list(columns))
    else:
        own = predict_in_threads(whole.response.effects, study.x)
        effects = narrow.regress("modifier", [Target(column, kind="outcome") for column in own.T]).model
    control = (means or based.outcomes()).values[:, 0] + task.offsets
    baseline = narrow.regress("baseline", [Target(control, kind="outcome")]).model
    response = Response.of_effects(on_columns(effects, columns), study.n_levels)
    response = replace(response.with_baseline(on_columns(baseline, columns), 1), half_width=half_width)
    return Fit(response, means, held_out, whole.blend if whole else ())


def _regressed(learn: Learn, narrow: Task, design: Design) -> tuple[list[Fit], Floats]:
    """A fit for each level, of how far its effect lies from its average; and those averages.

    A coin gives each row one of two levels, and plus or minus half of its score as the outcome. The difference between
    those levels is then the mean score, so a learner of effects regresses the scores, and gives intervals for that.
    """
    study, scores = narrow.study, pseudo_outcomes(design).T
    averages = np.array([weighted_mean(each, study.weight) for each in scores])
    heads = np.random.default_rng([narrow.seed, *b"coin"]).permutation(len(study)) % 2
    coin = replace(
        study,
        level=heads,
        n_levels=2,
        doses=None,
        scale=None,
        binary=False,
        known_propensity=np.full((len(study), 2), 0.5),
    )

    def fit(centred: Floats) -> Fit:
        return learn(Task(replace(coin, y=(heads - 0.5) * centred), narrow.options, given_folds=narrow.folds))

    return workers.share(fit, scores - averages[:, None]), averages


def _with_extrapolation(half_width: Predictor, narrow: Task, design: Design) -> Predictor:
    """Wider by the outcome's standard deviation, times the share of such rows whose scores are only extrapolated."""
    unsupported = design.unsupported[:, 1:] | design.unsupported[:, :1]
    if not unsupported.any():
        return half_width
    shares = narrow.regress("support", [Target(1.0 * each, kind="outcome") for each in unsupported.T]).model
    shares = on_columns(Clipped(shares, 0, 1), design.study.modifiers)
    return weighted_sum(
        [half_width, shares], [1, weighted_sd(design.study.y, design.study.weight)], unsupported.shape[1]
    )


@dataclass(frozen=True)
class _HeldOut:
    by_level: list[OutOfFold]
    averages: Floats
    columns: list[int]

    @cached_property
    def values(self) -> Floats:
        return self._joined([each.values for each in self.by_level])

    def at(self, x: Floats, folds: Ints) -> Floats:
        return self._joined([each.at(x[:, self.columns], folds) for each in self.by_level])

    def _joined(self, means: list[Floats]) -> Floats:
        return np.pad(np.hstack(list(map(contrasts, means))) + self.averages, ((0, 0), (1, 0)))
