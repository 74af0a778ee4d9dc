"""`evaluate`: how good predicted effects are, against the truth or from the data alone."""

from dataclasses import replace

import numpy as np

from causalcli.diagnostics.fingerprint import seen_share
from causalcli.errors import UsageError
from causalcli.explain.importance import Driver, drivers
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.options import EvaluateOptions, ObjectiveOptions, ReadOptions, StudyOptions
from causalcli.policy.objective import objective_for
from causalcli.results.plot_data import PlotData, as_covariate, effects_plot_data, with_design
from causalcli.study.loading import Inputs
from causalcli.tables.names import normalize
from causalcli.tables.sources import Source
from causalcli.workflows.evaluate.groups import group_of, members_of
from causalcli.workflows.evaluate.observed import observe
from causalcli.workflows.evaluate.reading import Scored, read_scored
from causalcli.workflows.evaluate.result import Evaluation, ObservedMetrics

# Fewer training rows than this share cannot flatter a result much.
SEEN = 0.01


def evaluate(
    source: Source,
    model: Model | None,
    options: EvaluateOptions,
    study: StudyOptions,
    read: ReadOptions,
    aim: ObjectiveOptions,
    plots: bool = False,
) -> Evaluation:
    also = [name for name in (options.by, options.against) if name]
    scored = read_scored(source, model, study, read, options.truth, also, options.truth_only)
    inputs = None if options.truth_only else scored.inputs
    _refuse_unusable(options, aim, inputs)
    members = members_of(scored.columns[options.by]) if options.by else {}
    # A model's study is read even for --truth-only, to recognise its training rows.
    seen = seen_share(model.training.fingerprint, scored.inputs.study) if model and scored.inputs else 0.0
    whole = group_of(scored, "", np.arange(len(scored.effects)))
    ranked_drivers, plot_data = _what_drives(scored, options.against)
    observed, levels = None, whole.levels
    if inputs:
        observed = observe(
            inputs,
            scored.effects,
            model,
            seen > SEEN,
            options,
            objective_for(aim, inputs.encoding.levels, model.direction if model else None),
        )
        levels = [replace(level, **own) for level, own in zip(levels, observed.levels, strict=True)]
        if plots:
            plot_data = with_design(plot_data, observed.design, inputs.encoding, observed.rankings)
    errors = [level.ate_error for level in whole.levels if level.ate_error is not None]
    return Evaluation(
        **vars(observed.metrics if observed else ObservedMetrics()),
        levels=levels,
        notices=[*scored.notices, *_in_sample_notices(seen, scored), *(observed.notices if observed else [])],
        control=scored.encoding.labels[0] if scored.encoding else None,
        rows=len(observed.table_rows) if observed else whole.rows,
        in_sample=seen > SEEN,
        mpehe=whole.mpehe,
        mean_ate_error=float(np.mean(errors)) if errors else None,
        drivers=ranked_drivers,
        by=options.by,
        groups=[group_of(scored, name, rows, observed) for name, rows in members.items()] or None,
        plot_data=plot_data if plots else None,
    )


def _refuse_unusable(options: EvaluateOptions, aim: ObjectiveOptions, inputs: Inputs | None) -> None:
    roles = (inputs.encoding.options.treatment, inputs.encoding.options.outcome) if inputs else ()
    if options.by and normalize(options.by) in map(normalize, roles):
        raise UsageError("--by needs a column that was known before treatment, not the treatment or the outcome.")
    if not inputs and (options.placebo or options.trim or aim != ObjectiveOptions()):
        raise UsageError(
            "--placebo, --trim and the flags for recommendations need a treatment, an outcome and covariates,"
            " and here only the truth is scored. Leave them out, or give the study."
        )


def _what_drives(scored: Scored, column: str | None) -> tuple[list[Driver] | None, PlotData]:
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


def _in_sample_notices(seen: float, scored: Scored) -> list[Notice]:
    share = "these rows" if seen == 1 else f"roughly {seen:.0%} of these rows"
    flattered = "" if scored.truth is None else " PEHE is in-sample."
    message = f"The model was trained on {share}.{flattered} Prefer a held-out table."
    return [Notice("in-sample", message)] if seen > SEEN else []
