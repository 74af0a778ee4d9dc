"""Effects from a second regression: on --modifiers alone, or from an instrument's scores.

The learner is first fitted on every covariate. `auto` and `dr` then regress the design's signals. The other learners'
own effects are regressed on the modifiers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli import workers
from causalcli.arrays import Floats, Ints, contrasts, weighted_mean, weighted_sd
from causalcli.designs import design_of
from causalcli.designs.design import Design
from causalcli.designs.instrumented import Instrumented
from causalcli.inference.estimands import average_effects
from causalcli.learners.as_treated import Guide, as_treated
from causalcli.learners.fit import Fit, from_effects
from causalcli.nuisance.crossfit import OutOfFold
from causalcli.nuisance.task import Target, Task
from causalcli.predictors.combine import Clipped, Constant, Quadrature, on_columns, side_by_side, weighted_sum
from causalcli.predictors.predictor import Predictor, predict_in_threads
from causalcli.predictors.response import Response

Learn = Callable[[Task], Fit]


def with_second_stage(learn: Learn, task: Task, on_a_base: bool) -> Fit:
    study, options = task.study, task.options
    columns = list(study.modifiers or range(study.x.shape[1]))
    with_base = task if on_a_base else task.with_default_models
    narrow = Task(replace(study.only(columns), modifiers=()), with_base.options, task.tuned, given_folds=task.folds)
    whole = None if options.learner == "dr" else learn(task)
    means = whole.means if whole else None
    if whole is None:
        fit = from_effects(narrow.regress("effect", signal_targets(design_of(task))))
    elif options.learner == "auto" and means:
        design = design_of(task, means.values)
        targets = signal_targets(design)
        guide = as_treated(learn, narrow, design, targets[0]) if isinstance(design, Instrumented) else None
        targets = [replace(targets[0], y=targets[0].y - guide.values[:, 0])] if guide else targets
        fit = _regressed(learn, narrow, design, targets, columns, guide)
    else:
        effects = predict_in_threads(whole.response.effects, study.x)
        fit = from_effects(narrow.regress("modifier", [Target(each, kind="outcome") for each in effects.T]))
    response = fit.response
    if study.uptake is None:
        control = (means or with_base.outcomes()).values[:, 0] + task.offsets
        response = response.with_baseline(narrow.regress("baseline", [Target(control, kind="outcome")]).model, 1)
    half_width = response.half_width and on_columns(response.half_width, columns)
    response = replace(response, means=on_columns(response.means, columns), half_width=half_width)
    return Fit(response, means, fit.held_out, fit.blend or (whole.blend if whole else ()))


def signal_targets(design: Design) -> list[Target]:
    """An instrument's signal says little where few comply. With modifiers, rows count as they do among compliers."""
    signals = map(design.signal, range(1, design.study.n_levels))
    if not isinstance(design, Instrumented):
        return [Target(signal.values) for signal in signals]
    weight = np.abs(design.compliance) ** (1 if design.study.modifiers else 2)
    return [Target(signal.values, weight=weight) for signal in signals]


def _regressed(
    learn: Learn, narrow: Task, design: Design, targets: list[Target], columns: list[int], guide: Guide | None
) -> Fit:
    """A coin gives each row one of two levels, and plus or minus half of its signal as the outcome.

    The difference between those levels is then the mean signal, so a learner of effects regresses it, with intervals.
    """
    study = narrow.study
    averages = np.array([weighted_mean(each.y, study.weight * each.weight) for each in targets])
    heads = np.random.default_rng([narrow.seed, *b"coin"]).permutation(len(study)) % 2
    coin = replace(
        study, level=heads, n_levels=2, doses=None, scale=None, known_propensity=np.full((len(study), 2), 0.5)
    )

    def fit_level(level: int) -> Fit:
        weight = study.weight * targets[level].weight
        tossed = coin.with_outcome((heads - 0.5) * (targets[level].y - averages[level]))
        precision = np.broadcast_to(targets[level].weight, len(study))
        tossed = replace(tossed, weight=weight / weight.mean(), mirrored=True, precision=precision / precision.mean())
        return learn(Task(tossed, narrow.options, given_folds=narrow.folds))

    fits = workers.share(fit_level, range(len(targets)))
    effects = weighted_sum(
        [side_by_side([fit.response.effects for fit in fits]), Constant(averages)], [1, 1], len(fits)
    )
    # No row's effect is known better than the average.
    average_widths = ((each.upper - each.lower) / 2 for each in average_effects(design))
    widths = [
        Clipped(own, low, np.inf)
        for fit, low in zip(fits, average_widths, strict=True)
        if (own := fit.response.half_width)
    ]
    half_width = _with_extrapolation(side_by_side(widths), narrow, design)
    if guide:
        effects = weighted_sum([effects, guide.effects], [1, 1], 1)
        half_width = Quadrature(half_width, guide.half_width)
    held_out = _HeldOut([fit.held_out for fit in fits if fit.held_out], averages, columns, guide)
    response = replace(Response.of_effects(effects, study.n_levels), half_width=half_width)
    return Fit(response, None, held_out, fits[0].blend if len(fits) == 1 else ())


def _with_extrapolation(half_width: Predictor, narrow: Task, design: Design) -> Predictor:
    """Wider by the outcome's standard deviation, times the share of such rows whose signals are only extrapolated."""
    unsupported = design.unsupported[:, 1:] | design.unsupported[:, :1]
    unsupported |= design.unmoved[:, None] if isinstance(design, Instrumented) else False
    if not unsupported.any():
        return half_width
    shares = narrow.regress("support", [Target(1.0 * each, kind="outcome") for each in unsupported.T]).model
    spread = weighted_sd(design.study.y, design.study.weight)
    return Quadrature(half_width, weighted_sum([Clipped(shares, 0, 1)], [spread], unsupported.shape[1]))


@dataclass(frozen=True)
class _HeldOut:
    by_level: list[OutOfFold]
    averages: Floats
    columns: list[int]
    guide: Guide | None

    @cached_property
    def values(self) -> Floats:
        return self._joined([each.values for each in self.by_level], self.guide.values if self.guide else 0.0)

    def at(self, x: Floats, folds: Ints) -> Floats:
        x = x[:, self.columns]
        return self._joined(
            [each.at(x, folds) for each in self.by_level], self.guide.at(x, folds) if self.guide else 0.0
        )

    def _joined(self, means: list[Floats], guided: Floats | float) -> Floats:
        return np.pad(np.hstack(list(map(contrasts, means))) + self.averages + guided, ((0, 0), (1, 0)))
