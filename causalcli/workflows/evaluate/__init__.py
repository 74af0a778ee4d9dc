"""`evaluate`: how good predicted effects are, against the truth or from the data alone."""

import numpy as np

from causalcli.diagnostics.fingerprint import seen_share
from causalcli.errors import UsageError
from causalcli.explain.importance import Driver, drivers, importances
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.options import ReadOptions, StudyOptions
from causalcli.policy.objective import ObjectiveOptions, objective_for
from causalcli.results.plot_data import EffectsPlotData, PlotData, as_covariate, effects_plot_data, strongest
from causalcli.study.loading import Inputs
from causalcli.tables.names import normalize
from causalcli.tables.sources import Source
from causalcli.workflows.evaluate.groups import group_of, members_of
from causalcli.workflows.evaluate.observed import observe
from causalcli.workflows.evaluate.options import EvaluateOptions
from causalcli.workflows.evaluate.reading import Scored, read_scored
from causalcli.workflows.evaluate.result import Evaluation, LevelEvaluation, ObservedMetrics

# Fewer training rows than this share cannot flatter a result much.
SEEN = 0.01


def evaluate(
    source: Source, model: Model | None, options: EvaluateOptions, study: StudyOptions, read: ReadOptions
) -> Evaluation:
    also = [name for name in (options.by, options.against) if name]
    scored = read_scored(source, model, study, read, options.truth, also, options.truth_only)
    reading = scored.reading
    inputs = None if options.truth_only else reading.inputs
    _refuse_unusable(options, inputs)
    members = members_of(scored.columns[options.by]) if options.by else {}
    objective = objective_for(options.objective, inputs.encoding.levels) if inputs else None
    # A model's study is read even for --truth-only, to recognise its training rows.
    seen = seen_share(model.training.fingerprint, reading.inputs.study) if model and reading.inputs else 0.0
    whole = group_of(scored, "", np.arange(len(scored.effects)))
    ranked_drivers, effects_plot = _what_drives(scored, options)
    observed = observe(inputs, scored.effects, model, seen > SEEN, options) if inputs else None
    metrics = observed.metrics(objective) if observed and objective else ObservedMetrics()
    measured = observed.level_figures() if observed else [{} for _ in whole.levels]
    errors = [level.ate_error for level in whole.levels if level.ate_error is not None]
    plot_data = None
    if effects_plot:
        plot_data = observed.plot_data(effects_plot) if observed else PlotData(effects_plot)
    return Evaluation(
        **vars(metrics),
        levels=[LevelEvaluation(**vars(level) | own) for level, own in zip(whole.levels, measured, strict=True)],
        notices=[*reading.notices, *_in_sample_notices(seen, scored), *(observed.notices if observed else [])],
        control=reading.encoding.labels[0] if reading.encoding else None,
        rows=len(observed.effects) if observed else whole.rows,
        in_sample=seen > SEEN,
        mpehe=whole.mpehe,
        mean_ate_error=float(np.mean(errors)) if errors else None,
        drivers=ranked_drivers,
        by=options.by,
        groups=[group_of(scored, name, rows, observed) for name, rows in members.items()] or None,
        plot_data=plot_data,
    )


def _refuse_unusable(options: EvaluateOptions, inputs: Inputs | None) -> None:
    roles = (inputs.encoding.options.treatment, inputs.encoding.options.outcome) if inputs else ()
    if options.by and normalize(options.by) in map(normalize, roles):
        raise UsageError("--by needs a column that was known before treatment, not the treatment or the outcome.")
    if not inputs and (options.placebo or options.trim or options.objective != ObjectiveOptions()):
        raise UsageError(
            "--placebo, --trim and the flags for recommendations need a treatment, an outcome and covariates,"
            " and here only the truth is scored. Leave them out, or give the study."
        )


def _what_drives(scored: Scored, options: EvaluateOptions) -> tuple[list[Driver] | None, EffectsPlotData | None]:
    """The covariates that the predictions follow, and the predictions against the first of them or --against."""
    inputs, encoding = scored.reading.inputs, scored.reading.encoding
    rows, x = (inputs.rows, inputs.study.x) if inputs else (slice(None), scored.reading.x)
    effects, ranked, against = scored.effects[rows], None, None
    if encoding and x is not None:
        shares = importances(x, encoding.categories, scored.weight[rows], effects)
        ranked, against = drivers(encoding.names, shares), strongest(encoding, x, shares)
    if options.against:
        covariate, values = as_covariate(scored.columns[options.against])
        against = covariate, values[rows]
    truth = None if scored.truth is None else scored.truth[rows]
    return ranked, effects_plot_data(effects, truth, against) if options.plots else None


def _in_sample_notices(seen: float, scored: Scored) -> list[Notice]:
    share = "these rows" if seen == 1 else f"roughly {seen:.0%} of these rows"
    flattered = "" if scored.truth is None else " PEHE is in-sample."
    message = f"The model was trained on {share}.{flattered} Prefer a held-out table."
    return [Notice("in-sample", message)] if seen > SEEN else []
