"""One table of a comparison: fit every run on its training rows, and score them all on the same others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalcli.arrays import Bools, Floats, Ints
from causalcli.designs import design_for
from causalcli.designs.design import pseudo_outcomes
from causalcli.errors import CausalError, DataError
from causalcli.inference.accuracy import accuracy
from causalcli.inference.losses import dr_loss, r_constant, r_loss
from causalcli.learners import learner_named
from causalcli.learners.held_out import as_reported
from causalcli.notices import Notice, stage
from causalcli.nuisance.folds import assign_folds, splits_of
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions, ReadOptions, Scoring, StudyOptions
from causalcli.predictors.predictor import predict_in_threads
from causalcli.predictors.response import bounded
from causalcli.regressors.contract import Split
from causalcli.results.selection import with_selected_confounders
from causalcli.results.vetting import refuse_weak_offer, vetted
from causalcli.study.data import Study
from causalcli.study.effect_columns import TRUE, columns_by_level, stated_columns, true_effects
from causalcli.study.loading import Inputs, open_study, read_study
from causalcli.study.roles import stated_cluster
from causalcli.study.units import MIN_LEVEL_ROWS
from causalcli.tables.names import listed, normalize, quoted
from causalcli.tables.sources import Source
from causalcli.workflows.compare.paired import Losses

QUARTERS = 4
ENOUGH_ROWS = 2000
TRAINING_WORDS = ("train", "training", "fit", "0", "false", "no")
SCORED_WORDS = ("test", "holdout", "held out", "val", "valid", "validation", "1", "true", "yes")


@dataclass(frozen=True)
class Holdout:
    name: str
    study: Study
    splits: list[Split]
    """Each is fitted on its own. In-sample, there is one, whose two sides are the same."""
    in_sample: bool
    truth: Floats | None
    notices: list[Notice]

    @cached_property
    def held(self) -> Ints:
        return np.concatenate([split.held for split in self.splits])

    @cached_property
    def scored(self) -> Study:
        return self.study.take(self.held)


def read_holdout(source: Source, read: ReadOptions, options: StudyOptions, scoring: Scoring, seed: int) -> Holdout:
    table = open_study(source, read, options)
    reserved = [*stated_columns(table, scoring.truth), *filter(None, [scoring.split])]
    inputs = vetted(read_study(table, read, options, columns_by_level(table, TRUE).values(), reserved))
    inputs = with_selected_confounders(inputs)
    if inputs.study.scale and not scoring.truth and (doses := list(columns_by_level(table, TRUE))):
        inputs = inputs.reporting(doses, "The true effect at")
    study, name, truth = inputs.study, inputs.table.name, true_effects(inputs, scoring.truth)
    refuse_weak_offer(Task(study, LearnOptions(seed=seed)), inputs.encoding)
    splits = _splits(inputs, scoring, seed)
    for counts in (study.take(split.train).complete().tally() for split in splits):
        if counts.min() < MIN_LEVEL_ROWS:
            label = quoted(inputs.encoding.levels.labels[counts.argmin()])
            raise DataError(
                f"In {name}, holding rows out leaves level {label} only "
                f"{counts.min()} to fit on, and it needs {MIN_LEVEL_ROWS}. Merge or remove it, or change --split."
            )
    return Holdout(
        name,
        study,
        splits,
        scoring.in_sample,
        truth,
        inputs.notices,
    )


def run_holdout(runs: Sequence[LearnOptions], holdout: Holdout) -> list[Losses | str]:
    """For each run, its score or the reason that it failed."""
    study, scored, in_sample = holdout.study, holdout.scored, holdout.in_sample
    tasks = [Task(study.take(split.train), LearnOptions(seed=runs[0].seed)) for split in holdout.splits]
    rounds = list(zip(tasks, (study.take(split.held) for split in holdout.splits), strict=True))
    referees = [_referees(task, None if in_sample else held) for task, held in rounds]
    design = design_for(scored.at_knots(), *map(np.concatenate, zip(*referees, strict=True)))
    constant_r = r_loss(design, r_constant(design))
    constant_dr = dr_loss(design, np.average(pseudo_outcomes(design), axis=0, weights=scored.weight))

    def score(run: LearnOptions) -> Losses:
        learn = learner_named(run.learner).learn
        effects = np.concatenate(
            [predict_in_threads(learn(task.using(run)).response.effects, held.x) for task, held in rounds]
        )
        if not np.isfinite(effects).all():
            raise CausalError("some of its effects are not finite")
        effects = bounded(effects, scored.ceiling)
        reported = as_reported(scored, effects)
        known = None if holdout.truth is None else accuracy(reported, holdout.truth[holdout.held], scored.weight)
        return Losses(r_loss(design, effects) - constant_r, dr_loss(design, effects) - constant_dr, known)

    results: list[Losses | str] = []
    with stage(f"Comparing on {holdout.name}", len(runs)) as advance:
        for run in runs:
            try:
                results.append(score(run))
            except Exception as error:  # whatever one learner does, the others' results stand
                results.append(str(error) if isinstance(error, CausalError) else f"{type(error).__name__}: {error}")
            advance()
    return results


def _splits(inputs: Inputs, scoring: Scoring, seed: int) -> list[Split]:
    study = inputs.study
    if scoring.in_sample:
        return [Split(rows := np.arange(len(study)), rows)]
    if scoring.split:
        return splits_of(1 - _given_split(inputs, scoring.split))[:1]
    # One quarter of a small table is too few rows to rank by, so further quarters take their turn.
    return splits_of(assign_folds(study, QUARTERS, seed))[: math.ceil(ENOUGH_ROWS * QUARTERS / len(study))]


def _referees(task: Task, scored: Study | None) -> list[Floats]:
    """The nuisances that score the learners, from fits that never saw the scored rows: those, or the task's own."""
    attrition, first_stage = task.attrition, [] if task.study.uptake is None else [task.uptake.prepared.outcomes()]
    if scored is None:
        means, propensity = task.means_and_propensity()
        retention = attrition.values if attrition else np.ones_like(means)
        return [means, propensity, retention, *(each.values for each in first_stage)]
    models = [task.rescaled(task.prepared.outcomes().model), *(each.model for each in first_stage)]
    means, *uptake = (predict_in_threads(model, scored.x) for model in models)
    known = scored.known_propensity
    propensity = predict_in_threads(task.propensity.model, scored.x) if known is None else known
    retention = attrition.at(scored, np.arange(len(scored))) if attrition else np.ones_like(means)
    return [means, propensity, retention, *uptake]


def _given_split(inputs: Inputs, column: str) -> Bools:
    codes, labels = inputs.column(column).groups()
    strange = [quoted(label) for label in labels if normalize(label) not in TRAINING_WORDS + SCORED_WORDS]
    if strange or (codes < 0).any():
        found = listed(strange, 5) or "empty cells"
        raise DataError(f"--split needs train or test (or 0 or 1) in every row, but {quoted(column)} has {found}.")
    held = np.array([normalize(label) in SCORED_WORDS for label in labels])[codes]
    if held.all() or not held.any():
        raise DataError(f"--split needs both train and test rows, but {quoted(column)} has only {listed(labels)}.")
    cluster = inputs.study.cluster
    named = stated_cluster(inputs.encoding.options) and not inputs.study.splits_clusters
    if named and cluster is not None and np.isin(cluster[held], cluster[~held]).any():
        raise DataError(f"{quoted(column)} puts rows of one cluster on both sides. Split by cluster, or omit --split.")
    return held
