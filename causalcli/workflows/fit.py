"""`fit`: from a table to a model, with the average effects."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from importlib import metadata
from pathlib import Path
from platform import python_version

import numpy as np

from causalcli import __version__
from causalcli.arrays import Floats, Ints, sample_rows, weighted_sd
from causalcli.decisions.objective import stated_direction
from causalcli.decisions.value import Valuer
from causalcli.designs import design_of
from causalcli.designs.design import Design, unsupported_share
from causalcli.designs.instrumented import UNMOVED, Instrumented
from causalcli.diagnostics.drift import profile_of
from causalcli.diagnostics.fingerprint import fingerprint
from causalcli.errors import DataError, UsageError
from causalcli.explain.importance import drivers
from causalcli.inference.calibration import Verdict, verdict, verdict_words
from causalcli.inference.ranking import rankings
from causalcli.learners import check_options, learner_named
from causalcli.learners.fit import BlendEntry, Fit
from causalcli.learners.held_out import (
    as_reported,
    compliance_of,
    cross_fitted,
    held_out_design,
    held_out_effects,
    response_of,
)
from causalcli.model.model import Model, Support, Training
from causalcli.model.unknowns import Unknowns
from causalcli.notices import Notice
from causalcli.nuisance.task import Task
from causalcli.options import FitOptions, LearnOptions, ObjectiveOptions, ReadOptions, StudyOptions
from causalcli.plain import plain
from causalcli.predictors.combine import on_columns
from causalcli.predictors.predictor import predict_in_threads
from causalcli.predictors.response import Response
from causalcli.regressors import DEFAULT_BASE
from causalcli.regressors.contract import Params
from causalcli.results.answers import Answers, Inquiry, columns_asked, grouped
from causalcli.results.groups import Groupable, members_of
from causalcli.results.levels import LevelResult
from causalcli.results.plans import objective_of, offers_and_effects, sketch_of
from causalcli.results.plot_data import (
    Against,
    PlotData,
    as_covariate,
    effects_plot_data,
    shown_rows,
    with_design,
    with_rows,
)
from causalcli.results.population import Population, population_of
from causalcli.results.selection import with_selected_confounders
from causalcli.results.vetting import refuse_weak_offer, vetted
from causalcli.study.effect_columns import TRUE, columns_by_level, true_effects
from causalcli.study.level_columns import level_columns
from causalcli.study.loading import Inputs, open_study, read_study
from causalcli.tables.sources import Source
from causalcli.tables.writers import table_writer, with_columns

LIBRARIES = ("numpy", "scipy", "pyarrow", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu")
SPREAD_ROWS, AVERAGED_ROWS = 20_000, 10_000


@dataclass(frozen=True)
class LevelSummary(LevelResult):
    cate_sd: float | None = None
    slope: float | None = None


@dataclass(frozen=True)
class Summary(Answers):
    """What `fit` reports. The model keeps it for `inspect`."""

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


@dataclass(frozen=True)
class FitResult:
    model: Model
    summary: Summary
    inputs: Inputs = field(repr=False)
    out_of_fold: Floats | None = field(repr=False)
    plot_data: PlotData | None = field(default=None, repr=False)

    def write_predictions(self, path: Path) -> None:
        """Every row of the table. One that the fit left out gets the model's own prediction."""
        assert self.out_of_fold is not None
        rows, start, encoding = self.inputs.rows, 0, self.model.encoding
        with table_writer(path) as write:
            for kept, x in self.model.batches(self.inputs.table, keep=None):
                first, last = np.searchsorted(rows, [start, start + len(x)])
                effects = self.model.effects(x)
                effects[rows[first:last] - start] = self.out_of_fold[first:last]
                write(with_columns(kept, level_columns("cate_{}", encoding.labels[1:], effects)))
                start += len(x)


def fit(
    source: Source,
    read: ReadOptions,
    study: StudyOptions,
    learn: LearnOptions,
    options: FitOptions,
    out_of_fold: bool = False,
    plots: bool = False,
) -> FitResult:
    check_options(learn)
    summarise, against, direction = not options.no_summary, options.against, stated_direction(options)
    if against and not plots:
        raise UsageError("--against chooses the axis of a report's plot, and no report is asked for. Leave it out.")
    if options.asked and not summarise:
        raise UsageError(f"{options.asked[0]} shapes the summary, and --no-summary skips it. Give one or the other.")
    table = open_study(source, read, study)
    also = [*columns_asked(table, options), *(columns_by_level(table, TRUE).values() if plots else ())]
    inputs = with_selected_confounders(vetted(read_study(table, read, study, also)))
    inquiry = Inquiry.of(inputs, options, learn.seed)
    members = {name: members_of(inputs.column(name)) for name in table.select(options.by, "--by")}
    axis = as_covariate(inputs.column(against)) if against else None
    task, encoding, scale = Task(inputs.study, learn), inputs.encoding, inputs.study.scale
    learner_named(learn.learner).check_design(task.study, learn)
    refuse_weak_offer(cross_fitted(task), encoding)
    learnt = learner_named(learn.learner).learn(task)
    summary = _summary(inputs, task, learnt)
    held_out = as_reported(task.study, held_out_effects(task, learnt)) if out_of_fold or summarise else None
    support = plot_data = None
    if summarise and held_out is not None:
        design = held_out_design(task, learnt)
        support = _support(cross_fitted(task), design)
        if isinstance(design, Instrumented):
            support = replace(support, least_compliance=UNMOVED * abs(float(design.compliance.mean())))
        population = population_of(design, encoding, options)
        calibration = verdict(population.design, held_out[population.rows], task.folds[population.rows])
        summary = _with_estimates(
            summary, inquiry, population, calibration, learnt.response.at(scale) if scale else learnt.response
        )
        places = np.arange(len(held_out))[population.rows]
        rows = Groupable(encoding.labels[1:], held_out, task.study.weight, None, population, places)
        summary = replace(summary, **grouped([rows.grouping(*each) for each in members.items()]))
        plot_data = _plot_data(inputs, design, population, held_out, task.folds, axis) if plots else None
        if plot_data and not scale:
            plot_data = _with_plan(plot_data, inputs, design, held_out, direction)
    response, profile = response_of(task, learnt), profile_of(task.study.x, task.study.categories)
    if scale and not support:  # Recommendations need it.
        support = _support(
            cross_fitted(task), design_of(cross_fitted(task), np.zeros((len(task.study), len(scale.knots))))
        )
    if plot_data and plot_data.curves:
        plot_data = with_rows(
            plot_data, task.study.dosing[0], response.means.predict(task.study.x[shown_rows(task.study.x)])
        )
    some = task.study.take(sample_rows(len(task.study), AVERAGED_ROWS, seed=0))
    averages = np.average(predict_in_threads(response.effects, some.x), axis=0, weights=some.weight)
    training = Training(
        profile, fingerprint(inputs.records.complete()), support, Unknowns.of(task.study, response), averages
    )
    compliance = None if task.study.uptake is None else compliance_of(task)
    model = Model(
        encoding,
        response,
        task.study.binary,
        asdict(learn),
        plain(summary),
        _versions(),
        training,
        direction,
        compliance,
    )
    return FitResult(model, summary, inputs, held_out, plot_data)


def _support(task: Task, design: Design) -> Support:
    """It takes only the columns that `predict` has."""
    if not (modifiers := task.study.modifiers):
        return Support(task.propensity.model, design.cutoffs, unsupported_share(design))
    narrow = Task(replace(task.study.only(modifiers), known_propensity=None), LearnOptions(seed=task.seed))
    design = design_of(narrow, means=np.zeros((len(task.study), task.study.n_levels)))
    return Support(on_columns(narrow.propensity.model, modifiers), design.cutoffs, unsupported_share(design))


def _summary(inputs: Inputs, task: Task, learnt: Fit) -> Summary:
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
        levels=list(map(LevelSummary, encoding.labels[1:], counts[1:])),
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


def _with_estimates(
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


def _plot_data(
    inputs: Inputs, design: Design, population: Population, effects: Floats, folds: Ints, against: Against | None
) -> PlotData:
    study, encoding, truth = inputs.study, inputs.encoding, None
    against = against or drivers(encoding, study.x, study.weight, effects)[1]
    with suppress(DataError):  # The truth only adds a line to a plot, so it is passed over if it does not fit.
        truth = true_effects(inputs)
    ranked = rankings(population.design, effects[population.rows], folds[population.rows])[0]
    return with_design(effects_plot_data(effects, truth, against), design, encoding, ranked)


def _with_plan(data: PlotData, inputs: Inputs, design: Design, effects: Floats, direction: int | None) -> PlotData:
    design, effects = offers_and_effects(design, effects)
    objective, encoding = objective_of(ObjectiveOptions(), inputs, direction), inputs.encoding
    choice = objective.recommend(effects)[0]
    plan = Valuer(design, objective, encoding.assigned, design.study.people).value(choice, encoding.options.outcome)
    return replace(data, plan=plan, sketch=sketch_of(inputs, choice))


def _versions() -> dict[str, str]:
    versions = {"causalcli": __version__, "python": python_version()}
    for name in LIBRARIES:
        for found in metadata.distributions(name=name):
            versions.setdefault(name, found.version)
    return versions
