"""`evaluate`: how good predicted effects are, against the truth or from the data alone."""

from dataclasses import replace

import numpy as np

from causalcli.diagnostics.fingerprint import seen_share
from causalcli.errors import UsageError
from causalcli.explain.importance import Driver, drivers
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.options import EvaluateOptions, ObjectiveOptions, ReadOptions, StudyOptions
from causalcli.results.plot_data import PlotData, as_covariate, effects_plot_data, with_design
from causalcli.results.vetting import vetted
from causalcli.study.data import is_binary
from causalcli.study.loading import Inputs
from causalcli.study.units import outcomes_in
from causalcli.tables.column import Column
from causalcli.tables.names import normalize
from causalcli.tables.sources import Source
from causalcli.workflows.evaluate.groups import group_of, members_of
from causalcli.workflows.evaluate.held_out import held_out
from causalcli.workflows.evaluate.observed import observe
from causalcli.workflows.evaluate.policy import aims_for
from causalcli.workflows.evaluate.reading import Predicted, read_predicted
from causalcli.workflows.evaluate.result import Evaluation, ObservedMetrics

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
    also = [name for name in (options.by, options.against) if name]
    scored = read_predicted(source, model, study, read, options.truth, also, options.truth_only)
    inputs = vetted(scored.inputs, mend=True) if scored.inputs and not options.truth_only else None
    _refuse_unusable(options, objective, inputs)
    members = members_of(scored.columns[options.by]) if options.by else {}
    # A model's study is read even for --truth-only, to recognise its training rows.
    trained_on = _with_own_outcome(inputs or scored.inputs, scored.own_outcome)
    seen = seen_share(model.training.fingerprint, trained_on.records.complete()) if model and trained_on else 0.0
    whole = group_of(scored, "", np.arange(len(scored.effects)))
    ranked_drivers, plot_data = _what_drives(scored, options.against)
    observed, levels = None, whole.levels
    if inputs and trained_on:
        aims = aims_for(objective, inputs, model, other_outcome=trained_on is not inputs)
        held = held_out(inputs.study, trained_on.study, scored.effects[inputs.rows], model, seen > SEEN, options.seed)
        observed = observe(inputs, held, scored.effects, aims, options)
        levels = [replace(level, **own) for level, own in zip(levels, observed.levels, strict=True)]
        if plots:
            plot_data = with_design(plot_data, observed.design, inputs.encoding, observed.rankings)
    errors = [level.ate_error for level in whole.levels if level.ate_error is not None]
    return Evaluation(
        **vars(observed.metrics if observed else ObservedMetrics()),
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
        drivers=ranked_drivers,
        by=options.by,
        groups=[group_of(scored, name, rows, observed) for name, rows in members.items()] or None,
        plot_data=plot_data if plots else None,
    )


def _refuse_unusable(options: EvaluateOptions, objective: ObjectiveOptions, inputs: Inputs | None) -> None:
    roles = (inputs.encoding.options.treatment, inputs.encoding.options.outcome) if inputs else ()
    if options.by and normalize(options.by) in map(normalize, roles):
        raise UsageError("--by needs a column that was known before treatment, not the treatment or the outcome.")
    if not inputs and (options.placebo or options.trim or objective != ObjectiveOptions()):
        raise UsageError(
            "--placebo, --trim and the flags for recommendations need a treatment, an outcome and covariates,"
            " and here only the truth is scored. Leave them out, or give the study."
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
        covariate, values = as_covariate(scored.columns[column])
        against = covariate, values[rows]
    truth = None if scored.truth is None else scored.truth[rows]
    return ranked, effects_plot_data(effects, truth, against)


def _in_sample_notices(seen: float, scored: Predicted) -> list[Notice]:
    share = "these rows" if seen == 1 else f"roughly {seen:.0%} of these rows"
    flattered = "" if scored.truth is None else " PEHE is in-sample."
    message = f"The model was trained on {share}.{flattered} Prefer a held-out table."
    return [Notice("in-sample", message)] if seen > SEEN else []
