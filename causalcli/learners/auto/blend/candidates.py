"""Fits every candidate. Quick fits go first, and tell the others how noisy each row is and which link suits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalcli import workers
from causalcli.arrays import Floats
from causalcli.learners.auto.additive import additive
from causalcli.learners.auto.gp import gaussian_process
from causalcli.learners.auto.index import has_evidence, index
from causalcli.learners.auto.inputs import matrix, sources, with_codes, with_indicators
from causalcli.learners.auto.pilot import links_for, main_curves, with_noise
from causalcli.learners.auto.sample import CandidateFit, Sample
from causalcli.learners.auto.sampler import terms
from causalcli.nuisance.task import Task
from causalcli.predictors.combine import Summand, mix
from causalcli.predictors.expansion import Chained, Link, Ranked
from causalcli.predictors.predictor import Predictor

PROCESS_ROWS, ADDITIVE_ROWS = 60_000, 200_000
"""Past these, a model's error is more bias than variance."""
FEW_ROWS, ROWS_PER_COLUMN = 250, 4
OUTRUN = 1.01
"""On a large table, a model is dropped if its loss on a sample is this many times that of the terms."""
CLEARLY = 0.9
"""With under this share of the pilots' loss, the index lends its link to the others. They take it as known, so a
narrow win would cost more than it gains."""

FitCandidate = Callable[[Sample, int], CandidateFit]
"""Also takes the fold that the sample lacks, or -1."""


@dataclass(frozen=True)
class Part:
    model: Predictor
    fold_models: Sequence[Predictor]


@dataclass(frozen=True)
class Candidate:
    """Its predictors take a study's covariates, and give the standardised outcome's mean at every level."""

    name: str
    parts: Sequence[tuple[Part, Floats]]
    """Each with its matrix, as `mix` takes them. Candidates may share a part."""
    out_of_fold: Floats
    draws: Predictor
    """The same for each of some posterior draws, side by side."""
    handicap: float = 0.0
    tree_like: bool = False


def blended(candidates: Sequence[Candidate], weights: Iterable[float], without_fold: int | None = None) -> Predictor:
    """A shared part is run only once."""
    merged: dict[int, Summand] = {}
    for candidate, weight in zip(candidates, weights, strict=True):
        for part, share in candidate.parts:
            model = part.model if without_fold is None else part.fold_models[without_fold]
            merged[id(part)] = model, merged.get(id(part), (model, 0))[1] + weight * share
    return mix(merged.values())


def fit_candidates(task: Task, centre: float, scale: float) -> tuple[Sample, list[Candidate]]:
    study = task.study
    dense = with_indicators(study)
    sample = _sample(task, dense, (study.y - centre) / scale)
    # Only the terms can take a category as it is.
    coded = with_codes(study) if any(study.categories) else dense
    codes = matrix(study, coded) if any(study.categories) else sample.x
    sample = with_noise(sample, codes, study, centre, scale)
    most, some = sample.thinned(ADDITIVE_ROWS), sample.thinned(PROCESS_ROWS)

    def loss(fitted: CandidateFit) -> float:
        return some.loss(some.out_of_fold(fitted.fold_models))

    fit = _nested if len(sample) <= max(FEW_ROWS, ROWS_PER_COLUMN * sample.x.shape[1]) else _on_shared_choices
    links = links_for(study, centre, scale, sample.spike_spacing)
    quick = [partial(fit, most, partial(_additive, link, name)) for name, link in links.items()]
    *fits, indexed = workers.spread(lambda learn: learn(), [*quick, partial(fit, most, lambda rows, _: index(rows))])
    pilot = min(fits, key=loss)
    if study.scale:
        curves = main_curves(some, pilot.model)
        sample, some = (replace(each, curves=curves) for each in (sample, some))
        pilot = indexed if loss(indexed) < CLEARLY * loss(pilot) else pilot
    sparse, pilots = replace(sample, x=codes, categories=study.categories), [*pilot.fold_models, pilot.model]
    learners = [
        partial(terms, sparse, pilot.model.link),
        partial(fit, some, lambda rows, fold: gaussian_process(rows, pilots[fold])),
    ]
    found, surface = workers.spread(lambda learn: learn(), learners)
    first, fits = _candidate(sparse, coded, found), [*fits, surface, *[indexed] * has_evidence(most, indexed)]
    if len(sample) > ADDITIVE_ROWS:
        few = sparse.thinned(PROCESS_ROWS)
        bar = OUTRUN * few.loss(few.out_of_fold(found.fold_models))
        fits = [fitted for fitted in fits if loss(fitted) <= bar]
    return sample, [first, *workers.share(partial(_candidate, sample, dense), fits)]


def _additive(link: Link, name: str, sample: Sample, fold: int) -> CandidateFit:
    return additive(sample, link, name)


def _on_shared_choices(sample: Sample, learn: FitCandidate) -> CandidateFit:
    return learn(sample, -1)


def _nested(sample: Sample, learn: FitCandidate) -> CandidateFit:
    """Each fold chooses its own columns and tunes itself. On few rows, choices made on all of them pass for skill."""
    fits = workers.share(lambda fold: learn(sample.without(fold), fold), range(-1, sample.n_folds))
    return replace(fits[0], fold_models=[fit.model for fit in fits[1:]], handicap=0.0)


def _candidate(sample: Sample, inputs: Ranked, fitted: CandidateFit) -> Candidate:
    parts = [
        (
            Part(Chained(inputs, fitted.model), [Chained(inputs, each) for each in fitted.fold_models]),
            np.eye(sample.n_levels),
        )
    ]
    out_of_fold = sample.out_of_fold(fitted.fold_models)
    return Candidate(fitted.name, parts, out_of_fold, Chained(inputs, fitted.draws), fitted.handicap, fitted.tree_like)


def _sample(task: Task, inputs: Ranked, y: Floats) -> Sample:
    study, folds = task.study, task.folds
    x, source = matrix(study, inputs), sources(study, inputs)
    sample = Sample(
        x, source, study.level, study.n_levels, study.doses, y, study.weight, folds, int(folds.max()) + 1, task.seed
    )
    exposure = study.exposure.astype(np.float32) if study.scale else None
    return replace(sample, scale=study.scale, exposure=exposure, mirrored=study.mirrored)
