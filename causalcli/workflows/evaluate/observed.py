"""The part of `evaluate` that needs no truth: everything follows from one design's scores."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalcli.arrays import Floats, Ints, weighted_mean
from causalcli.designs.design import Design, pseudo_outcomes
from causalcli.diagnostics.falsification import placebo_effects
from causalcli.errors import UsageError
from causalcli.explain.segments import Segment, segments
from causalcli.explain.wording import rule_words
from causalcli.inference.calibration import loss_gains, verdict, verdict_words
from causalcli.inference.ranking import Ranking, rankings
from causalcli.notices import Notice, stage
from causalcli.options import EvaluateOptions
from causalcli.results.answers import Inquiry
from causalcli.results.groups import Group, GroupLevel, own_figures
from causalcli.results.population import Population, population_of
from causalcli.study.data import Study
from causalcli.study.encoding import Encoding
from causalcli.workflows.evaluate.held_out import HeldOut
from causalcli.workflows.evaluate.policy import Aims
from causalcli.workflows.evaluate.reading import Predicted
from causalcli.workflows.evaluate.result import ObservedMetrics, Plans

NO_VERDICT = "No verdict on heterogeneity: these effects seem to have been fitted on these rows."


@dataclass(frozen=True)
class Measured:
    metrics: ObservedMetrics
    levels: list[dict[str, Any]]
    """Fields of LevelEvaluation, for each level but the control."""
    design: Design
    population: Population
    table_rows: Ints
    """The population's."""
    rankings: list[Ranking]
    notices: list[Notice]


def observe(
    inquiry: Inquiry, held: HeldOut, scored: Predicted, aims: Aims | None, options: EvaluateOptions
) -> Measured:
    inputs = inquiry.inputs
    encoding, labels = inputs.encoding, inputs.encoding.labels
    population = population_of(held.design, encoding, options)
    design, effects, rows = population.design, held.effects[population.rows], inputs.rows[population.rows]
    fold = None if held.fold is None else held.fold[population.rows]
    rule = inputs.column(options.policy) if options.policy else None
    if rule and not aims:
        raise UsageError("--policy values doses only with -m, on the model's own outcome. Add the model.")
    placebos, placebo_notices = placebo_effects(design, options.seed) if options.placebo else (None, [])
    with stage("Scoring the effects"):
        calibration = verdict(design, effects, fold)
        gains, mean_gain = loss_gains(design, effects)
        ranked, mean_autoc, mean_qini = rankings(design, effects, fold if held.cross_fitted else None)
        # Cross-fitted effects have seen the other half's outcomes, so then only a row's own score may guide the tree.
        found = segments(design, effects if fold is None else pseudo_outcomes(design), options.seed)
        answers, results, doubts = inquiry.answer(population, calibration)
        metrics = ObservedMetrics(
            **vars(answers),
            control_rows=population.overlaps[0].rows,
            treatment=encoding.options.treatment,
            outcome=encoding.options.outcome,
            verdict=NO_VERDICT if held.overfitted else verdict_words(labels[1:], calibration),
            heterogeneity_found=None if held.overfitted else any(calibration.found),
            mean_loss_gain=mean_gain,
            mean_autoc=mean_autoc,
            mean_qini=mean_qini,
            **vars(aims.value(scored, held, population, rule) if aims else Plans()),
            placebo_passed=not placebo_notices if placebos else None,
            segments=[_segment_group(segment, encoding, effects, design.study) for segment in found],
        )
        levels = [dict(vars(each)) for each in results]
        for index, (level, ranking) in enumerate(zip(levels, ranked, strict=True)):
            level["p_value"] = None if held.overfitted else level["p_value"]
            level["predicted"] = weighted_mean(effects[:, index], design.study.weight)
            level |= {"slope": calibration.slopes[index], "loss_gain": gains[index], "quintiles": ranking.quintiles}
            level |= {"autoc": ranking.autoc, "qini": ranking.qini, "placebo": placebos[index] if placebos else None}
    if not scored.has_predictions:
        unscored = dict.fromkeys(
            ["verdict", "heterogeneity_found", "mean_loss_gain", "mean_autoc", "mean_qini", "segments"]
        )
        metrics, levels = (
            replace(metrics, **unscored),
            [vars(each) | {"predicted": None, "p_value": None} for each in results],
        )
    notices = [
        *(held.notices if scored.has_predictions else []),
        *(aims.notices if aims else []),
        *population.notices,
        *doubts,
        *placebo_notices,
    ]
    return Measured(metrics, levels, held.design, population, rows, ranked, notices)


def _segment_group(segment: Segment, encoding: Encoding, effects: Floats, study: Study) -> Group:
    predicted = np.average(effects[segment.rows], axis=0, weights=study.weight[segment.rows]).tolist()
    each = zip(encoding.labels[1:], predicted, segment.effects, strict=True)
    levels = [GroupLevel(label, mean, **own_figures(effect, study)) for label, mean, effect in each]
    return Group(rule_words(encoding, segment.rule), study.people_in(segment.rows), levels)
