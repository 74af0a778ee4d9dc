"""How average effects differ: between levels, between groups, and along columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
lazy from scipy.special import chdtrc, fdtrc

from causalcli import workers
from causalcli.arrays import Floats, Ints, weighted_mean
from causalcli.designs.design import Design
from causalcli.inference.estimands import FEWEST_ROWS, Comparison
from causalcli.inference.estimate import UNKNOWN, Estimate, estimate


@dataclass(frozen=True)
class Pair:
    level: str
    against: str
    effect: Estimate
    p_value: float
    """It and the interval are corrected for the number of pairs."""


def pairs(design: Design, labels: Sequence[str], estimand: str) -> list[Pair]:
    codes = list(combinations(range(len(labels)), 2))

    def pair(both: tuple[int, int]) -> Pair:
        against, level = both
        effect = Comparison(design, level, estimand, against).effect
        p_value = 1 - (1 - effect.p_two_sided) ** len(codes)
        return Pair(labels[level], labels[against], effect.among(len(codes)), p_value)

    return workers.share(pair, codes)


def differ_p_value(comparison: Comparison, groups: Sequence[Ints], effects: Sequence[Estimate]) -> float:
    """Wald's test against one effect in all the groups that have an estimate. NaN if under two do."""
    known = [(rows, effect) for rows, effect in zip(groups, effects, strict=True) if effect.se > 0]
    if len(known) < 2:
        return np.nan
    # Errors are read from the intervals, which allow for few rows, rare events and extrapolation.
    values, lower, upper = np.array([(effect.value, effect.lower, effect.upper) for _, effect in known]).T
    errors = np.where(values > weighted_mean(values, (upper - lower) ** -2), values - lower, upper - values) / 1.96
    covariance = np.outer(errors, errors) * _correlations(comparison, [rows for rows, _ in known])
    contrasts = np.eye(len(known))[1:] - np.eye(len(known))[0]
    differences = contrasts @ values
    statistic = differences @ np.linalg.pinv(contrasts @ covariance @ contrasts.T, hermitian=True) @ differences
    count = len(differences)
    cluster = comparison.design.study.cluster
    if cluster is None:
        return float(chdtrc(count, statistic))
    # Hotelling's form, since the correlations too rest on the clusters.
    clusters = len(np.unique(cluster))
    spare = clusters - count
    return float(fdtrc(count, spare, statistic * spare / (count * (clusters - 1)))) if spare > 0 else np.nan


def _correlations(comparison: Comparison, groups: Sequence[Ints]) -> Floats:
    """Groups share no row, but may share clusters."""
    design, cluster = comparison.design, comparison.design.study.cluster
    if cluster is None:
        return np.eye(len(groups))
    pulls = np.empty((len(groups), cluster.max() + 1))
    for pull, rows in zip(pulls, groups, strict=True):
        own = replace(comparison, design=design.take(rows))
        weight = own.design.study.weight
        values = own.score().linearised(weight).numerator
        pull[:] = np.bincount(cluster[rows], weight * (values - weighted_mean(values, weight)), len(pull))
        pull /= np.linalg.norm(pull) or 1.0
    return pulls @ pulls.T


def projection(comparison: Comparison, terms: Floats) -> list[Estimate]:
    """The least-squares coefficients of the rows' effects on these columns (Semenova and Chernozhukov).

    Each is a weighted average of the effects. It is unknown where too few rows or clusters of either level carry it.
    """
    study, counted = comparison.design.study, comparison.counted
    weighted = terms.T * (study.weight * counted)
    gram = weighted @ terms / study.weight.sum()
    scales = np.sqrt(np.outer(gram.diagonal(), gram.diagonal())).clip(1e-300)
    solver = np.linalg.pinv(gram / scales, hermitian=True) / scales
    coefficients = solver @ (terms.T @ (study.weight * comparison.score().numerator)) / study.weight.sum()
    fitted, found = counted * (terms @ coefficients), []
    for coefficient, row, term in zip(coefficients, solver, terms.T, strict=True):
        emphasis = terms @ row
        score = comparison.score(emphasis)
        score = replace(
            score, numerator=coefficient + score.numerator - emphasis * fitted, denominator=1.0, divisor=None
        )
        # An indicator's rarer value, or any value of a number but its commonest.
        unusual = study.observed & (term != np.median(term)) if np.ptp(term) else study.observed
        compared = (unusual & (study.level == level) for level in (comparison.level, comparison.against))
        units = (
            study.people_per_row[rows].sum() if study.cluster is None else len(np.unique(study.cluster[rows]))
            for rows in compared
        )
        enough = min(units) >= FEWEST_ROWS
        found.append(estimate(score, study) if enough else UNKNOWN)
    return found
