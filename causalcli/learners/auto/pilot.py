"""What rough fits on two halves of the rows show about the noise, and the links that the outcome allows."""

import math
from dataclasses import replace

import numpy as np

from causalcli.arrays import Floats, sample_rows
from causalcli.learners.auto.additive import additive
from causalcli.learners.auto.noise import (
    FLOOR,
    design_effect,
    has_heavy_tails,
    noise_variance,
    precision,
    spike_spacing,
)
from causalcli.learners.auto.plan import carry_out, single
from causalcli.learners.auto.sample import GLANCE_ROWS, TUNING_ROWS, Sample, identity_link
from causalcli.learners.auto.sampler import rough_terms
from causalcli.predictors.expansion import Expansion, Link
from causalcli.study.data import Study

ALIKE = 0.99
"""Curves with this correlation are one."""


def links_for(study: Study, centre: float, scale: float, spacing: int) -> dict[str, Link]:
    """The scales on which effects might add up. With a score of zero, each gives the outcome's mean."""
    links = {"additive": identity_link(study.n_levels)}
    if (top := study.ceiling) and 0 < centre < top:
        links["logistic"] = Link(np.tile([[-centre], [0], [top]], study.n_levels) / scale, (top - centre) / centre)
    elif study.y.min() >= 0 and centre > 0:
        # A mean shows only in as many rows as lie between two spikes, and cannot be far above the most that they hold.
        highest = np.sort(study.y)[-max(spacing, 1) :].mean()
        ceiling = float(np.log(max(float(highest / centre), 1))) + 0.5
        links["multiplicative"] = Link(np.tile([[-centre], [0], [centre]], study.n_levels) / scale, ceiling=ceiling)
    return links


def with_noise(sample: Sample, coded: Sample, study: Study, centre: float, scale: float) -> Sample:
    """`coded` holds the covariates as the terms take them."""
    fitted = _rough_fit(sample, coded)
    mean = (fitted * scale + centre).clip(0, study.ceiling)
    slope = (mean * (1 - mean / study.ceiling) if study.ceiling else mean) / scale
    weight = sample.weight * precision(
        slope / scale if study.binary else noise_variance(sample, fitted, study.precision)
    )
    weighted = replace(sample, weight=weight / weight.mean())
    spacing = (
        spike_spacing((sample.y - fitted) * (1 if study.precision is None else np.sqrt(study.precision)))
        if study.count is None
        else 0
    )
    # A variance that rests on a few spikes is itself uncertain, so take it three standard errors higher.
    margin = 1.0 if study.binary else 1 + 3 * math.sqrt(spacing / len(sample))
    inflation = design_effect(sample, sample.y - fitted, study.cluster, study.count)
    return replace(
        weighted,
        design_effect=inflation * margin,
        oversampled=inflation < 0.5 and study.count is None,
        noise=float(np.mean(weighted.weight * (sample.y - fitted) ** 2)),
        heavy_tails=not study.binary and study.count is None and has_heavy_tails(weighted, sample.y - fitted),
        spike_spacing=spacing,
        slope=slope + FLOOR * slope.mean() + 1e-9,
    )


def main_curves(sample: Sample, pilot: Expansion) -> Floats:
    """The shapes along a dose of the pilot's average effect, and of how its effects differ. Each must be new."""
    assert sample.scale is not None
    shares, known = sample.scale.shares, list(sample.scale.lines)
    effects = pilot.scores(sample.x[sample_rows(len(sample), GLANCE_ROWS, sample.seed)])
    effects -= (effects @ shares)[:, None]
    differences = np.linalg.svd((effects - effects.mean(axis=0)) * np.sqrt(shares), full_matrices=False)[2][0]
    for curve in map(sample.scale.standard, (effects.mean(axis=0), differences / np.sqrt(shares))):
        if max(abs(4 * shares @ (curve * sample.scale.standard(other))) for other in known) < ALIKE:
            known.append(curve - curve[0])
    return np.array(known)[len(sample.scale.lines) :]


def _rough_fit(dense: Sample, coded: Sample) -> Floats:
    """Each row's mean outcome, from the other half of the rows."""
    dense, coded = (replace(sample, folds=sample.folds % 2, n_folds=2) for sample in (dense, coded))
    link = identity_link(dense.n_levels)
    smooth, rough = carry_out(
        single(lambda: additive(dense.thinned(TUNING_ROWS), link).fold_models),
        rough_terms(coded.thinned(TUNING_ROWS), link),
    )
    first, second = dense.observed(dense.out_of_fold(smooth)), dense.observed(coded.out_of_fold(rough))
    return first + np.clip(dense.share_due(second, beside=first)[0], 0, 1) * (second - first)
