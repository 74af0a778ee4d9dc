"""The part of `evaluate` that needs no truth: everything follows from one design's scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causalcli.arrays import Floats, Ints, weighted_mean
from causalcli.designs.choice import design_of
from causalcli.designs.design import pseudo_outcomes
from causalcli.designs.unconfounded import Unconfounded
from causalcli.diagnostics.leaks import refuse_leaks
from causalcli.diagnostics.sensitivity import placebo_study, robustness
from causalcli.explain.segments import segments
from causalcli.explain.wording import rule_words
from causalcli.inference.calibration import FALSE_POSITIVE_RATE, Verdict, loss_gains, verdict, verdict_words
from causalcli.inference.estimands import average_effects
from causalcli.inference.estimate import Estimate
from causalcli.inference.ranking import Ranking, rankings
from causalcli.learners import learner_named
from causalcli.learners.held_out import held_out_design, held_out_effects
from causalcli.model.model import Model
from causalcli.notices import Notice, stage
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions
from causalcli.policy.objective import Objective
from causalcli.policy.value import policy_value
from causalcli.results.levels import level_results
from causalcli.results.plot_data import EffectsPlotData, PlotData, design_plot_data
from causalcli.results.population import Population, population_of
from causalcli.study.encoding import Encoding
from causalcli.study.loading import Inputs
from causalcli.workflows.evaluate.options import EvaluateOptions
from causalcli.workflows.evaluate.result import Group, GroupEffect, ObservedMetrics


@dataclass(frozen=True)
class Observed:
    encoding: Encoding
    design: Unconfounded
    population: Population
    table_rows: Ints
    effects: Floats
    fold: Ints | None
    """These three cover the population's rows. `fold` is None if the effects owe nothing to any of them."""
    placebo: list[Estimate] | None
    notices: list[Notice]
    seed: int

    @cached_property
    def calibration(self) -> Verdict:
        return verdict(self.population.design, self.effects, self.fold)

    @cached_property
    def ranked(self) -> tuple[list[Ranking], Estimate, Estimate]:
        return rankings(self.population.design, self.effects)

    @cached_property
    def gains(self) -> tuple[list[Estimate], Estimate]:
        return loss_gains(self.population.design, self.effects)

    def metrics(self, objective: Objective) -> ObservedMetrics:
        labels = self.encoding.labels
        with stage("Scoring the effects"):
            return ObservedMetrics(
                outcome=self.encoding.options.outcome,
                verdict=verdict_words(labels[1:], self.calibration),
                heterogeneity_found=any(self.calibration.found),
                mean_loss_gain=self.gains[1],
                mean_autoc=self.ranked[1],
                mean_qini=self.ranked[2],
                policy=policy_value(self.population.design, objective.recommend(self.effects)[0], objective, labels),
                placebo_passed=_shows_nothing(self.placebo) if self.placebo else None,
                segments=self._segments(),
            )

    def level_figures(self) -> list[dict[str, Any]]:
        """Fields of LevelEvaluation, for each level but the control."""
        design, figures = self.population.design, []
        for index, level in enumerate(level_results(self.population, self.encoding.labels, self.calibration)):
            ranking, strengths = self.ranked[0][index], robustness(design, index + 1)
            own = {
                "predicted": weighted_mean(self.effects[:, index], design.study.weight),
                "robustness": strengths[0],
                "robustness_of_interval": strengths[1],
                "slope": self.calibration.slopes[index],
                "loss_gain": self.gains[0][index],
                "autoc": ranking.autoc,
                "qini": ranking.qini,
                "quintiles": ranking.quintiles,
                "placebo": self.placebo[index] if self.placebo else None,
            }
            figures.append(vars(level) | own)
        return figures

    def plot_data(self, effects: EffectsPlotData) -> PlotData:
        design = design_plot_data(self.design.study, self.encoding, self.design.propensity, self.design.inverse)
        return PlotData(effects, design, self.ranked[0])

    def _segments(self) -> list[Group]:
        design = self.population.design
        # Cross-fitted effects have seen the other half's outcomes, so then only a row's own score may guide the tree.
        guide = self.effects if self.fold is None else pseudo_outcomes(design)
        groups = []
        for segment in segments(design, guide, self.seed):
            rows = segment.rows
            predicted = np.average(self.effects[rows], axis=0, weights=design.study.weight[rows]).tolist()
            levels = [
                GroupEffect(label, mean, **effect.figures("ate"))
                for label, mean, effect in zip(self.encoding.labels[1:], predicted, segment.effects, strict=True)
            ]
            groups.append(Group(rule_words(self.encoding, segment.rule), len(rows), levels))
        return groups


def observe(inputs: Inputs, effects: Floats, model: Model | None, seen: bool, options: EvaluateOptions) -> Observed:
    """`effects` covers the table's rows. If the model has `seen` them, its learner is fitted again, out of fold."""
    study, effects, fold = inputs.study, effects[inputs.rows], None
    notices = refuse_leaks(study, inputs.encoding)
    if model and seen:
        task = Task(study, LearnOptions(**model.options))
        learnt = learner_named(task.options.learner).learn(task)
        design, effects, fold = held_out_design(task, learnt), held_out_effects(task, learnt), task.folds
        message = "The measures that need no truth use out-of-fold effects, from the same learner fitted again."
        notices.append(Notice("out-of-fold", message, "note"))
    else:
        design = design_of(Task(study, LearnOptions(seed=options.seed)))
    if not model:
        fold = np.zeros(len(study), int)  # They may have been cross-fitted here, on folds that are not known.
        message = "The cate_ columns are taken to be held out. Effects fitted on these rows would be flattered."
        notices.append(Notice("taken-as-held-out", message, "note"))
    population = population_of(design, inputs.encoding, options.trim)
    notices += population.notices
    placebo = _placebo_effects(population.design, options.seed) if options.placebo else None
    if placebo and not _shows_nothing(placebo):
        message = (
            "A made-up treatment shows an effect. That happens by chance in one run of twenty: if another --seed"
            " shows it too, the adjustment for the covariates is not working, and the effects are biased."
        )
        notices.append(Notice("placebo-effect", message))
    rows = population.rows
    fold = None if fold is None else fold[rows]
    return Observed(
        inputs.encoding, design, population, inputs.rows[rows], effects[rows], fold, placebo, notices, options.seed
    )


def _placebo_effects(design: Unconfounded, seed: int) -> list[Estimate]:
    return average_effects(design_of(Task(placebo_study(design, seed), LearnOptions(seed=seed))))


def _shows_nothing(effects: list[Estimate]) -> bool:
    return min(each.p_two_sided for each in effects) * len(effects) >= FALSE_POSITIVE_RATE
