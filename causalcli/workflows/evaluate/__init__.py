"""`evaluate`: how good predicted effects are, against the truth or from the data alone."""

from dataclasses import replace

import numpy as np

from causalcli.decisions.objective import cost_columns
from causalcli.diagnostics.fingerprint import seen_share
from causalcli.errors import UsageError
from causalcli.explain.importance import Driver, drivers
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.nuisance.task import Task
from causalcli.options import EvaluateOptions, LearnOptions, ObjectiveOptions, ReadOptions, StudyOptions
from causalcli.results.answers import Inquiry, grouped
from causalcli.results.groups import Groupable, members_of
from causalcli.results.plans import sketch_of
from causalcli.results.plot_data import PlotData, as_covariate, effects_plot_data, shown_rows, with_design, with_rows
from causalcli.results.vetting import refuse_weak_offer, vetted
from causalcli.study.data import is_binary
from causalcli.study.loading import Inputs
from causalcli.study.units import outcomes_in
from causalcli.tables.column import Column
from causalcli.tables.sources import Source
from causalcli.workflows.evaluate.held_out import held_out
from causalcli.workflows.evaluate.observed import observe
from causalcli.workflows.evaluate.policy import aims_for
from causalcli.workflows.evaluate.reading import Predicted, read_predicted
from causalcli.workflows.evaluate.result import Evaluation, LevelEvaluation, ObservedMetrics

# Fewer training rows than this share cannot flatter a result much.
SEEN = 0.01


def evaluate(
    source: Source,
    model: Model | None,
    options: EvaluateOptions,
    study: StudyOptions,
    read: ReadOptions,
    objective: ObjectiveOptions,
    plots: bool = False,
) -> Evaluation:
    scored = read_predicted(source, model, study, read, options, cost_columns(objective))
    inputs = vetted(scored.inputs, mend=True) if scored.inputs and not options.truth_only else None
    _refuse_unusable(options, objective, inputs)
    inquiry = Inquiry.of(inputs, options, options.seed) if inputs else None
    members = {name: members_of(scored.columns[name]) for name in scored.table.select(options.by, "--by")}
    # A model's study is read even for --truth-only, to recognise its training rows.
    trained_on = _with_own_outcome(inputs or scored.inputs, scored.own_outcome)
    seen = seen_share(model.training.fingerprint, trained_on.records.complete()) if model and trained_on else 0.0
    rows = Groupable(scored.levels, scored.effects, scored.weight, scored.truth)
    whole = rows.group("", np.arange(len(scored.effects)))
    ranked_drivers, plot_data = _what_drives(scored, options.against)
    observed, levels = None, [LevelEvaluation(**vars(level)) for level in whole.levels]
    if inputs and inquiry and trained_on:
        aims = aims_for(objective, inputs, model, other_outcome=trained_on is not inputs)
        task = Task(inputs.study, LearnOptions(seed=options.seed))
        refuse_weak_offer(task, inputs.encoding)
        held = held_out(task, trained_on.study, scored.effects[inputs.rows], model, seen > SEEN)
        observed = observe(inquiry, held, scored, aims, options)
        rows = replace(rows, population=observed.population, places=observed.table_rows)
        levels = [replace(level, **own) for level, own in zip(levels, observed.levels, strict=True)]
        if plots:
            plot_data = with_design(plot_data, observed.design, inputs.encoding, observed.rankings)
        if plots and observed.metrics.choice is not None:
            plot_data = replace(plot_data, sketch=sketch_of(inputs, observed.metrics.choice))
        if plots and model and model.scale:
            plot_data = with_rows(plot_data, model.scale, model.curves(inputs.study.x[shown_rows(inputs.study.x)]))
    errors = [level.ate_error for level in whole.levels if level.ate_error is not None]
    return Evaluation(
        **vars(observed.metrics if observed else ObservedMetrics())
        | grouped([rows.grouping(*each) for each in members.items()]),
        levels=levels,
        notices=[
            *dict.fromkeys([*scored.notices, *(inputs.notices if inputs else [])]),
            *_in_sample_notices(seen, scored),
            *(observed.notices if observed else []),
        ],
        control=scored.encoding.labels[0] if scored.encoding else None,
        rows=observed.population.design.study.people if observed else whole.rows,
        in_sample=seen > SEEN,
        mpehe=whole.mpehe,
        mean_ate_error=float(np.mean(errors)) if errors else None,
        drivers=ranked_drivers if scored.has_predictions else None,
        plot_data=plot_data if plots and scored.has_predictions else None,
    )


def _refuse_unusable(options: EvaluateOptions, objective: ObjectiveOptions, inputs: Inputs | None) -> None:
    needy = (
        [flag for flag in options.asked if flag not in ("--by", "--against")]
        + ["--placebo"] * options.placebo
        + ["--policy"] * bool(options.policy)
    )
    needy += ["An option for recommendations"] * (objective != ObjectiveOptions())
    if options.placebo and inputs and (inputs.study.scale or inputs.study.uptake is not None):
        raise UsageError("--placebo cannot draw a dose, or the uptake of an offer. Give --negative-control instead.")
    if needy and not inputs:
        raise UsageError(
            f"{needy[0]} needs a treatment, an outcome and covariates, and here only the truth is scored."
            " Leave it out, or give the study."
        )


def _with_own_outcome(inputs: Inputs | None, column: Column | None) -> Inputs | None:
    """The study that the model would have been fitted on, where -y names another outcome."""
    if inputs is None or column is None:
        return inputs
    y = outcomes_in(column)
    study, records = (
        replace(inputs.study, y=y[inputs.rows], binary=is_binary(y)),
        replace(inputs.records, y=y[np.unique(inputs.rows)]),
    )
    return replace(inputs, study=study, records=records)


def _what_drives(scored: Predicted, column: str | None) -> tuple[list[Driver] | None, PlotData]:
    """The covariates that the predictions follow, and the predictions against the first of them or --against."""
    inputs, encoding = scored.inputs, scored.encoding
    rows, x = (inputs.rows, inputs.study.x) if inputs else (slice(None), scored.x)
    effects, ranked, against = scored.effects[rows], None, None
    if encoding and x is not None:
        ranked, against = drivers(encoding, x, scored.weight[rows], effects)
    if column:
        covariate, values = as_covariate(scored.columns[scored.table.require(column)])
        against = covariate, values[rows]
    truth = None if scored.truth is None else scored.truth[rows]
    return ranked, effects_plot_data(effects, truth, against)


def _in_sample_notices(seen: float, scored: Predicted) -> list[Notice]:
    share = "these rows" if seen == 1 else f"roughly {seen:.0%} of these rows"
    flattered = "" if scored.truth is None else " PEHE is in-sample."
    message = f"The model was trained on {share}.{flattered} Prefer a held-out table."
    return [Notice("in-sample", message)] if seen > SEEN else []
