"""What a learner's fit is completed with: out-of-fold effects and scores, a baseline, and the compliance."""

from dataclasses import replace
from functools import partial

import numpy as np

from causalcli import workers
from causalcli.arrays import Floats, contrasts
from causalcli.designs import design_of
from causalcli.designs.design import Design
from causalcli.designs.instrumented import Instrumented
from causalcli.learners import learner_named
from causalcli.learners.fit import Fit
from causalcli.notices import stage
from causalcli.nuisance.folds import splits_of
from causalcli.nuisance.task import Given, Target, Task
from causalcli.options import LearnOptions
from causalcli.predictors.combine import on_columns
from causalcli.predictors.predictor import Predictor
from causalcli.predictors.response import Response, bounded
from causalcli.regressors.contract import Split
from causalcli.study.data import Study


def cross_fitted(task: Task) -> Task:
    """The task whose nuisances the summary uses: the learner's own, if it has cross-fitted ones."""
    if "base" not in learner_named(task.options.learner).uses:
        return task.with_default_models
    return task.using(replace(task.options, folds=None)) if task.in_sample else task


def held_out_design(task: Task, fit: Fit) -> Design:
    if fit.means is None or task.in_sample:
        return design_of(cross_fitted(task))
    return design_of(cross_fitted(task), task.for_everybody(fit.means))


def held_out_effects(task: Task, fit: Fit) -> Floats:
    """With a dose, they are at its knots."""
    study = task.study
    if fit.held_out:
        return bounded(contrasts(task.for_everybody(fit.held_out)), study.ceiling)
    # Pseudo-outcomes and stopping rounds carry every fold's outcomes into each model, so only a refit is held out.
    options = replace(task.options, tune=False, trials=None, folds=1 if task.in_sample else 2)
    splits = splits_of(task.folds)
    # The propensity has seen no outcome, so the refits can share it.
    shared = None if study.known_propensity is not None else Given(task.propensity.values, task.propensity.model)
    with stage("Refitting without each fold", len(splits)) as advance:
        parts = workers.spread(partial(_refit, study, options, shared), splits, advance)
    effects = np.empty((len(study), study.n_levels - 1))
    for split, part in zip(splits, parts, strict=True):
        effects[split.held] = part
    return bounded(effects, study.ceiling)


def as_reported(study: Study, effects: Floats) -> Floats:
    return bounded(study.scale.effects_at(effects), study.ceiling) if study.scale else effects


def _refit(study: Study, options: LearnOptions, propensity: Given | None, split: Split) -> Floats:
    propensity = propensity and replace(propensity, values=propensity.values[split.train])
    fit = learner_named(options.learner).learn(Task(study.take(split.train), options, given_propensity=propensity))
    return fit.response.effects.predict(study.x[split.held])


def compliance_of(task: Task) -> Predictor:
    """The offer's effect on uptake, from the columns that `predict` has."""
    study, design = task.study, design_of(cross_fitted(task), np.zeros((len(task.study), 2)))
    assert isinstance(design, Instrumented)
    columns = study.modifiers or range(study.x.shape[1])
    narrow = Task(study.only(columns), LearnOptions(seed=task.seed), given_folds=task.folds)
    return on_columns(narrow.regress("compliance", [Target(design.compliance, kind="outcome")]).model, columns)


def response_of(task: Task, fit: Fit) -> Response:
    """A learner without a baseline takes the outcome model's."""
    response = fit.response
    if task.study.uptake is not None:  # The outcome model is the offer's, and not the compliers'.
        return response
    if not response.has_baseline:
        own = "outcome_model" in learner_named(task.options.learner).uses
        outcomes = (task if own else cross_fitted(task)).prepared.outcomes()
        response = response.with_baseline(task.rescaled(outcomes.model), task.study.n_levels)
    groups = None if task.study.modifiers else task.group_effects
    return response.with_baseline(groups, 1) if groups else response
