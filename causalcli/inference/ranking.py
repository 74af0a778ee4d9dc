"""What is gained by treating the rows with the highest predicted effect first. Tied rows are never told apart."""

from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints, rows_by_fold, weighted_mean
from causalcli.designs.design import Design, Score, effect_of
from causalcli.inference.calibration import cross_fitted_error
from causalcli.inference.estimands import group_effects
from causalcli.inference.estimate import Estimate, estimate

QUANTILES = 5
CURVE_SHARES = np.linspace(0, 1, 51)


@dataclass(frozen=True)
class Quintile:
    rows: int
    predicted: float
    effect: Estimate


@dataclass(frozen=True)
class Ranking:
    autoc: Estimate
    """The mean, over all shares q, of the effect in the top q less the average effect."""
    qini: Estimate
    """The same, with each q weighted by q."""
    quintiles: list[Quintile]
    """From the lowest prediction to the highest. Ties can leave fewer than five."""
    curve: Floats
    """The gain per row of the table from treating each of CURVE_SHARES."""


def rankings(design: Design, effects: Floats, fold: Ints | None = None) -> tuple[list[Ranking], Estimate, Estimate]:
    """Each level's ranking, then the mean AUTOC and the mean Qini.

    Give `fold` if the effects were cross-fitted on these rows. Each fold is then ranked on its own, because its
    predictions are all high when its own outcomes are low.
    """
    study, weight = design.study, design.study.weight
    each, sums, bound_sums = [], np.zeros((2, len(weight))), np.zeros(2)

    def estimates(values: Floats, bounds: Floats) -> list[Estimate]:
        found = [estimate(Score(own, bias_bound=bound), study) for own, bound in zip(values, bounds, strict=True)]
        return found if fold is None else list(map(cross_fitted_error, found))

    for level, predicted in enumerate(effects.T, 1):
        signal = design.signal(level).values
        emphases, share_below, curve = np.empty((2, len(study))), np.empty(len(study)), np.zeros(len(CURVE_SHARES))
        for rows in rows_by_fold(fold):
            # Blocks of tied rows, best first; block i covers the shares from edges[i] to edges[i + 1].
            block = np.unique(-predicted[rows], return_inverse=True)[1]
            edges = np.append(0, np.cumsum(np.bincount(block, weight[rows])))
            edges /= edges[-1]
            emphases[:, rows] = rank_weights(edges)[:, block]
            share_below[rows] = 1 - (edges[:-1] + edges[1:])[block] / 2
            gained = np.append(0, np.cumsum(np.bincount(block, (weight * signal)[rows]))) / weight.sum()
            curve += np.interp(CURVE_SHARES, edges, gained)
        values = emphases * (signal - weighted_mean(signal, weight))
        bounds = np.array([design.score(effect_of(level, emphasis)).bias_bound for emphasis in emphases])
        quintiles = _quintiles(design, level, predicted, share_below)
        autoc, qini = estimates(values, bounds)
        each.append(Ranking(autoc, qini, quintiles, curve))
        sums += values
        bound_sums += bounds
    autoc, qini = estimates(sums / len(each), bound_sums / len(each))
    return each, autoc, qini


def rank_weights(edges: Floats) -> Floats:
    """AUTOC weighs the score at share q by -log(q) - 1, and Qini by 1/2 - q. These are their means over each block."""
    integral = -edges * np.log(np.where(edges > 0, edges, 1))
    return np.array([np.diff(integral) / np.maximum(np.diff(edges), 1e-300), (1 - edges[:-1] - edges[1:]) / 2])


def _quintiles(design: Design, level: int, predicted: Floats, share_below: Floats) -> list[Quintile]:
    group = np.minimum(share_below * QUANTILES, QUANTILES - 1).astype(int)
    members = (np.flatnonzero(group == each) for each in range(QUANTILES))
    return [
        Quintile(
            design.study.people_in(rows),
            weighted_mean(predicted[rows], design.study.weight[rows]),
            *group_effects(design, rows, [level]),
        )
        for rows in members
        if len(rows)
    ]
