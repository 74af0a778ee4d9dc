"""Whether weighting makes each level's rows look like the whole table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, sample_rows
from causalcli.explain.features import Feature, features_of
from causalcli.study.data import Study

SAMPLE = 200_000


@dataclass(frozen=True)
class Imbalance:
    """Of one feature: its mean at a level less its overall mean, in standard deviations, at the worst level."""

    covariate: str
    before: float
    after: float
    beyond_chance: float
    """What remains of `after` once three standard errors are taken off."""


def balance(study: Study, inverse: Floats, name: Callable[[Feature], str]) -> list[Imbalance]:
    """The worst first."""
    rows = sample_rows(len(study), SAMPLE, seed=0)
    study, inverse = study.take(rows), inverse[rows]
    weighted = study.weight * inverse
    errors = _standard_errors(study, weighted)
    found = []
    for feature in features_of(study.x, study.categories):
        values = feature.of(study.x).astype(np.float64)
        if np.ptp(values) > 0:
            values -= np.average(values, weights=study.weight)
            values /= np.sqrt(np.average(values**2, weights=study.weight))
            before, after = (
                np.abs(_level_means(study, values, study.weight)),
                np.abs(_level_means(study, values, weighted)),
            )
            excess = after - 3 * errors
            found.append(
                Imbalance(name(feature), float(before.max()), float(after.max()), max(float(excess.max()), 0.0))
            )
    return sorted(found, key=lambda each: (-each.beyond_chance, -each.after))


def _level_means(study: Study, values: Floats, weight: Floats) -> Floats:
    return np.bincount(study.level, weight * values) / np.maximum(np.bincount(study.level, weight), 1e-300)


def _standard_errors(study: Study, weight: Floats) -> Floats:
    """Per level, the standard error of a weighted mean of standardised values, were clusters all alike inside."""
    if study.cluster is None:
        squares = np.bincount(study.level, weight**2 / study.people_per_row)
    else:
        cell = study.cluster.astype(np.int64) * study.n_levels + study.level
        squares = np.bincount(study.level, weight * np.bincount(cell, weight)[cell])
    return np.sqrt(squares) / np.maximum(np.bincount(study.level, weight), 1e-300)
