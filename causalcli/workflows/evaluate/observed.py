"""The part of `evaluate` that needs no truth: everything follows from one design's scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causalcli.arrays import Floats, Ints, weighted_mean
from causalcli.designs import design_of
from causalcli.designs.design import pseudo_outcomes
from causalcli.designs.unconfounded import Unconfounded
from causalcli.diagnostics.leaks import refuse_leaks
from causalcli.diagnostics.sensitivity import placebo_effects, robustness
from causalcli.explain.segments import Segment, segments
from causalcli.explain.wording import rule_words
from causalcli.inference.calibration import loss_gains, verdict, verdict_words
from causalcli.inference.ranking import Ranking, rankings
from causalcli.learners import learner_named
from causalcli.learners.held_out import held_out_design, held_out_effects
from causalcli.model.model import Model
from causalcli.notices import Notice, stage
from causalcli.nuisance.task import Task
from causalcli.options import EvaluateOptions, LearnOptions
from causalcli.policy.objective import Objective
from causalcli.policy.value import policy_value
from causalcli.results.levels import level_results
from causalcli.results.population import Population, population_of
from causalcli.study.data import Study
from causalcli.study.encoding import Encoding
from causalcli.study.loading import Inputs
from causalcli.workflows.evaluate.result import Group, LevelEvaluation, ObservedMetrics


@dataclass(frozen=True)
class Observed:
    metrics: ObservedMetrics
    levels: list[dict[str, Any]]
    """Fields of LevelEvaluation, for each level but the control."""
    design: Unconfounded
    population: Population
    table_rows: Ints
    """The population's."""
    rankings: list[Ranking]
    notices: list[Notice]


def observe(
    inputs: Inputs, effects: Floats, model: Model | None, seen: bool, options: EvaluateOptions, objective: Objective
) -> Observed:
    """`effects` covers the table's rows. If the model has `seen` them, its learner is fitted again, out of fold."""
    encoding, labels = inputs.encoding, inputs.encoding.labels
    notices = refuse_leaks(inputs.study, encoding)
    whole, effects, fold, remarks = _held_out(inputs.study, effects[inputs.rows], model, seen, options.seed)
    population = population_of(whole, encoding, options.trim)
    design, effects, fold = population.design, effects[population.rows], None if fold is None else fold[population.rows]
    placebos, placebo_notices = placebo_effects(design, options.seed) if options.placebo else (None, [])
    with stage("Scoring the effects"):
        calibration = verdict(design, effects, fold)
        gains, mean_gain = loss_gains(design, effects)
        ranked, mean_autoc, mean_qini = rankings(design, effects)
        # Cross-fitted effects have seen the other half's outcomes, so then only a row's own score may guide the tree.
        found = segments(design, effects if fold is None else pseudo_outcomes(design), options.seed)
        metrics = ObservedMetrics(
            outcome=encoding.options.outcome,
            verdict=verdict_words(labels[1:], calibration),
            heterogeneity_found=any(calibration.found),
            mean_loss_gain=mean_gain,
            mean_autoc=mean_autoc,
            mean_qini=mean_qini,
            policy=policy_value(design, objective.recommend(effects)[0], objective, labels),
            placebo_passed=not placebo_notices if placebos else None,
            segments=[_segment_group(segment, encoding, effects, design.study.weight) for segment in found],
        )
        levels = list(map(vars, level_results(population, labels, calibration)))
        for index, (level, ranking) in enumerate(zip(levels, ranked, strict=True)):
            level["predicted"] = weighted_mean(effects[:, index], design.study.weight)
            level["robustness"], level["robustness_of_interval"] = robustness(design, index + 1)
            level |= {"slope": calibration.slopes[index], "loss_gain": gains[index], "quintiles": ranking.quintiles}
            level |= {"autoc": ranking.autoc, "qini": ranking.qini, "placebo": placebos[index] if placebos else None}
    notices += [*remarks, *population.notices, *placebo_notices]
    return Observed(metrics, levels, whole, population, inputs.rows[population.rows], ranked, notices)


def _held_out(
    study: Study, effects: Floats, model: Model | None, seen: bool, seed: int
) -> tuple[Unconfounded, Floats, Ints | None, list[Notice]]:
    """The design, effects that have not seen their own rows, and their folds if they have seen the others."""
    if model and seen:
        task = Task(study, LearnOptions(**model.options))
        learnt = learner_named(task.options.learner).learn(task)
        message = "The measures that need no truth use out-of-fold effects, from the same learner fitted again."
        note = Notice("out-of-fold", message, "note")
        return held_out_design(task, learnt), held_out_effects(task, learnt), task.folds, [note]
    design = design_of(Task(study, LearnOptions(seed=seed)))
    if model:
        return design, effects, None, []
    message = "The cate_ columns are taken to be held out. Effects fitted on these rows would be flattered."
    # They may have been cross-fitted here, on folds that are not known.
    return design, effects, np.zeros(len(study), int), [Notice("taken-as-held-out", message, "note")]


def _segment_group(segment: Segment, encoding: Encoding, effects: Floats, weight: Floats) -> Group:
    predicted = np.average(effects[segment.rows], axis=0, weights=weight[segment.rows]).tolist()
    each = zip(encoding.labels[1:], predicted, segment.effects, strict=True)
    levels = [LevelEvaluation(label, predicted=mean, **effect.figures("ate")) for label, mean, effect in each]
    return Group(rule_words(encoding, segment.rule), len(segment.rows), levels)
