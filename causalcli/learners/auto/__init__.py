"""The default learner: several joint models of all the levels, blended by their out-of-fold R-loss."""

import numpy as np

from causalcli.arrays import Floats, weighted_mean, weighted_sd
from causalcli.learners.auto.blend.candidates import blended
from causalcli.learners.auto.blend.intervals import half_width
from causalcli.learners.auto.blend.stacking import HeldOutBlend, effect_errors, outcome_errors
from causalcli.learners.auto.lineup import fit_candidates
from causalcli.learners.auto.overlap import comparable
from causalcli.learners.fit import BlendEntry, Fit
from causalcli.notices import stage
from causalcli.nuisance.dose_propensity import expected_exposure
from causalcli.nuisance.task import Task
from causalcli.predictors.combine import Constant, weighted_sum
from causalcli.predictors.response import Response

NEGLIGIBLE_WEIGHT = 0.03
"""A candidate with less is left out of the model, where it would cost time and change little."""


def learn(task: Task) -> Fit:
    study = task.study
    centre, scale = weighted_mean(study.y, study.weight), weighted_sd(study.y, study.weight) or 1.0
    with stage("Fitting the candidates"):
        sample, candidates = fit_candidates(task, centre, scale)

    def in_units(means: Floats) -> Floats:
        return (means * scale + centre).clip(0, study.ceiling) if study.ceiling else means * scale + centre

    means = HeldOutBlend(sample, candidates, outcome_errors(sample, candidates), in_units)
    expected = expected_exposure(study, task.propensity.values)
    errors = effect_errors(means, expected, comparable(task))
    weights = errors.weights()
    weights[weights < NEGLIGIBLE_WEIGHT] = 0
    weights /= weights.sum()

    shift = Constant(np.full(study.n_levels, centre))
    response = Response(
        weighted_sum([blended(candidates, weights), shift], [scale, 1], study.n_levels),
        study.n_levels,
        half_width=half_width(study, sample, candidates, weights, scale, expected),
    )
    held_out = HeldOutBlend(sample, candidates, errors, in_units)
    names, losses = [candidate.name for candidate in candidates], errors.losses() * scale**2
    return Fit(response, means, held_out, list(map(BlendEntry, names, weights.tolist(), losses.tolist(), strict=True)))
