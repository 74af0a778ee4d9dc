"""What `fit` reports."""

from dataclasses import dataclass, field, replace

import numpy as np

from causalcli.arrays import sample_rows, weighted_sd
from causalcli.inference.calibration import Verdict, verdict_words
from causalcli.learners import learner_named
from causalcli.learners.fit import BlendEntry, Fit
from causalcli.notices import Notice
from causalcli.nuisance.task import Task
from causalcli.predictors.response import Response
from causalcli.regressors import DEFAULT_BASE
from causalcli.regressors.contract import Params
from causalcli.results.answers import Answers, Inquiry
from causalcli.results.levels import LevelResult
from causalcli.results.population import Population
from causalcli.study.loading import Inputs

SPREAD_ROWS = 20_000


@dataclass(frozen=True)
class LevelSummary(LevelResult):
    cate_sd: float | None = None
    slope: float | None = None


@dataclass(frozen=True)
class Summary(Answers):
    """The model keeps it for `inspect`."""

    treatment: str
    outcome: str
    control: str
    control_rows: int
    rows: int
    levels: list[LevelSummary]
    learner: str
    base: str | None
    features: list[str]
    left_out: dict[str, str]
    blend: list[BlendEntry]
    tuned: dict[str, list[Params]]
    notices: list[Notice]
    verdict: str | None = None
    heterogeneity_found: bool | None = None
    modifiers: list[str] | None = None
    cluster: str | None = None
    fixed_effects: list[str] = field(default_factory=list)
    trimmed_rows: int = 0
    """Left out of the estimates and of the counts above, but not of the model."""


def summary_of(inputs: Inputs, task: Task, learnt: Fit) -> Summary:
    study, encoding, options = task.study, inputs.encoding, task.options
    learner = learner_named(options.learner)
    given = study.scale.nearest(study.dosing[1]) if study.scale else study.level
    counts = np.bincount(given, study.count, len(encoding.labels)).astype(int).tolist()
    notices = list(inputs.notices)
    if learner.keeps:
        notices.append(Notice("keeps-rows", f"This model file keeps {learner.keeps}. Guard it like the table."))
    return Summary(
        treatment=encoding.options.treatment,
        outcome=encoding.options.outcome,
        control=encoding.labels[0],
        control_rows=counts[0],
        rows=study.people,
        levels=list(map(LevelSummary, encoding.labels[1:], counts[1:], strict=True)),
        learner=options.learner,
        base=(options.base or DEFAULT_BASE) if "base" in learner.uses else None,
        features=list(encoding.names),
        modifiers=list(encoding.options.modifiers) or None,
        left_out=inputs.left_out,
        blend=list(learnt.blend),
        tuned=task.tuned,
        cluster=inputs.structure.cluster_name,
        fixed_effects=list(inputs.structure.groupings),
        notices=notices,
    )


def with_estimates(
    summary: Summary, inquiry: Inquiry, population: Population, calibration: Verdict, response: Response
) -> Summary:
    study = population.design.study
    rows = sample_rows(len(study), SPREAD_ROWS, seed=0)
    spreads = [weighted_sd(each, study.weight[rows]) for each in response.effects.predict(study.x[rows]).T]
    answers, levels, notices = inquiry.answer(population, calibration)
    each = zip(levels, spreads, calibration.slopes, strict=True)
    return replace(
        summary,
        **vars(answers),
        rows=study.people,
        control_rows=population.overlaps[0].rows,
        trimmed_rows=summary.rows - study.people,
        levels=[LevelSummary(**vars(level), cate_sd=spread, slope=slope.value) for level, spread, slope in each],
        verdict=verdict_words([level.level for level in levels], calibration),
        heterogeneity_found=any(calibration.found),
        notices=summary.notices + population.notices + notices,
    )
