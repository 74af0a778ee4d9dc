"""Which candidates are fitted, and in what order. Each stage tells the next what is worth its time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalcli import workers
from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.learners.auto.additive import additive
from causalcli.learners.auto.blend.boosted import boosted
from causalcli.learners.auto.blend.candidates import Candidate, candidate_of
from causalcli.learners.auto.index import has_evidence, index
from causalcli.learners.auto.inputs import samples_of
from causalcli.learners.auto.overlap import with_overlap
from causalcli.learners.auto.pilot import links_for, main_curves, with_noise
from causalcli.learners.auto.plan import Plan, by_fold, carry_out, single
from causalcli.learners.auto.ridges import bagged, ridges
from causalcli.learners.auto.sample import FITTING_ROWS, GLANCE_ROWS, TUNING_ROWS, CandidateFit, Sample
from causalcli.learners.auto.sampler import terms, terms_along
from causalcli.nuisance.dose_propensity import expected_exposure
from causalcli.nuisance.task import Task
from causalcli.predictors.expansion import Expansion, Link
from causalcli.predictors.predictor import Predictor

FEW_ROWS, ROWS_PER_COLUMN = 250, 4
"""Up to the larger of these, choices made on all the rows pass for skill, so each fold makes its own."""
CLEAR_WIN = 0.9
"""With under this share of the pilots' loss, the index lends its link to the others. They take it as known, so a
narrow win would cost more than it gains."""
WORTHWHILE = 0.1
"""A smaller share of a blend removes under 1% of the squared distance between the fits."""


def fit_candidates(task: Task, centre: float, scale: float) -> tuple[Sample, list[Candidate]]:
    study = task.study
    dense, coded = samples_of(task, (study.y - centre) / scale)
    with_noise_model = partial(with_noise, dense, coded, study, centre, scale)
    (sample,) = workers.compute(
        [lambda: replace(with_noise_model(), x=dense.x[:0])], meanwhile=lambda: task.propensity.values
    )
    sample = sample.with_columns_of(dense)  # They need not be sent back from another process.
    smooth, pilot = _smooth_fits(sample, links_for(study, centre, scale, sample.spike_spacing))
    if study.scale:
        sample = replace(sample, curves=main_curves(sample, smooth[0].model))
    coded, link = sample.with_columns_of(coded), pilot.model.link
    half = sample.take(np.flatnonzero(sample.folds % 2 == 0)).thinned(GLANCE_ROWS)
    found, trial = carry_out(terms(coded, link), single(partial(ridges, half, pilot.model)))
    first = candidate_of(coded, found)
    judge = partial(_Contest.of, sample, first.out_of_fold, expected_exposure(study, task.propensity.values))
    fits: list[CandidateFit[Predictor]] = [*smooth]
    if judge([trial.model] * sample.n_folds, np.flatnonzero(sample.folds % 2)).may_win:
        ((pursued, projections),) = carry_out(bagged(sample, pilot.fold_models))
        fits.append(pursued)
        if judge(pursued.fold_models).won:
            fits += carry_out(terms_along(sample.thinned(FITTING_ROWS), link, projections))
    if len(sample) > FITTING_ROWS:  # Scoring every row then takes longer than the fit did.
        fits = [fit for fit in fits if judge(fit.fold_models).may_win]
    candidates = [first, *workers.share(partial(candidate_of, sample), fits)]
    candidates += boosted(task, sample, candidates)
    return sample, with_overlap(task, sample, link, candidates)


def _smooth_fits(
    sample: Sample, links: dict[str, Link]
) -> tuple[list[CandidateFit[Expansion]], CandidateFit[Expansion]]:
    """The additive models, best first, and the index if it has earned a place; and the one that lends its link."""
    most, some = sample.thinned(FITTING_ROWS), sample.thinned(TUNING_ROWS)

    def loss(fitted: CandidateFit[Expansion]) -> float:
        return some.loss(some.out_of_fold(fitted.fold_models))

    learners: list[Callable[[Sample], CandidateFit[Expansion]]]
    learners = [partial(additive, link=link, name=name) for name, link in links.items()]
    *fits, indexed = carry_out(*(_planned(most, learn) for learn in [*learners, index]))
    fits.sort(key=loss)
    pilot = indexed if sample.scale and loss(indexed) < CLEAR_WIN * loss(fits[0]) else fits[0]
    return [*fits, *[indexed] * has_evidence(some, indexed)], pilot


def _planned(sample: Sample, learn: Callable[[Sample], CandidateFit[Expansion]]) -> Plan[CandidateFit[Expansion]]:
    if len(sample) > max(FEW_ROWS, ROWS_PER_COLUMN * sample.x.shape[1]):
        return single(partial(learn, sample))
    return by_fold(
        lambda fold: learn(sample.without(fold)),
        range(-1, sample.n_folds),
        lambda fits: replace(fits[0], fold_models=[fit.model for fit in fits[1:]]),
    )


@dataclass(frozen=True)
class _Contest:
    """What held-out rows say of the share that a fit deserves beside the terms, give or take two standard errors."""

    won: bool
    """Its outcomes or its effects are sure of a worthwhile share."""
    may_win: bool
    """That, or its outcomes may yet earn one."""

    @classmethod
    def of(
        cls,
        sample: Sample,
        held_out: Floats,
        expected: Floats,
        fold_models: Sequence[Predictor],
        rows: Ints | None = None,
    ) -> _Contest:
        """`held_out` has the terms' out-of-fold means, and `expected` each row's expected exposure."""
        rows = np.arange(len(sample)) if rows is None else rows
        rows = rows[sample_rows(len(rows), FITTING_ROWS // 4, sample.seed)]
        some = sample.take(rows)
        own, change = some.observed(held_out[rows]), some.out_of_fold(fold_models) - held_out[rows]
        of_baseline = np.einsum("nk,nk->n", change, expected[rows])
        outcomes, effects = (
            some.share_due(own + some.observed(change) - less, beside=own) for less in (0, of_baseline)
        )
        won = any(share - 2 * error > WORTHWHILE for share, error in (outcomes, effects))
        return cls(won, won or outcomes[0] + 2 * outcomes[1] > WORTHWHILE)
