"""Projection pursuit: the baseline and the effects are each a smooth surface over a few learnt directions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalcli.arrays import Floats
from causalcli.learners.auto.additive import by_relevance
from causalcli.learners.auto.plan import Plan, by_fold
from causalcli.learners.auto.ridges.pursuit import Pursuit
from causalcli.learners.auto.sample import MAX_COLUMNS, REACH, TUNING_ROWS, CandidateFit, Sample
from causalcli.learners.auto.shrinkage import DRAWS
from causalcli.predictors.combine import Chained, Joined, mean_of
from causalcli.predictors.expansion import Expansion
from causalcli.predictors.predictor import Predictor
from causalcli.predictors.ridges import Projection

STEPS = 9
"""The first third ignore the directions' uncertainty, or a poor start would be taken for noise."""


@dataclass(frozen=True)
class Ridges:
    model: Predictor
    draws: list[Predictor]
    projection: Projection
    """Onto the directions that are more signal than noise."""


def ridges(sample: Sample, pilot: Expansion, draws: int = 0) -> Ridges:
    """`pilot` gives the link, and the point at which to linearise it."""
    projection = projection_of(sample)
    target, weight = sample.linearised(pilot.link, sample.observed(pilot.scores(sample.x)))
    pursuit = Pursuit(sample, projection.centred(sample.x).T.copy(), target, weight)
    for step in range(STEPS):
        pursuit.step(with_uncertainty=step >= STEPS // 3 - 1, shrinking_steps=3 if step == STEPS - 1 else 1)

    def model(directions: Floats, weights: Floats) -> Predictor:
        return Chained(replace(projection, directions=directions), pursuit.layout.model(weights, pilot.link))

    drawn = zip(pursuit.drawn_directions(draws), pursuit.surfaces.draws(sample.seed), strict=False)
    known = replace(projection, directions=pursuit.directions[pursuit.uncertainty < 0.5])
    return Ridges(model(pursuit.directions, pursuit.surfaces.mean), [model(*each) for each in drawn], known)


def projection_of(sample: Sample) -> Projection:
    """It has no directions yet."""
    columns = by_relevance(sample)[: 2 * MAX_COLUMNS]
    return Projection(columns, REACH, sample.x[:, columns].clip(-REACH, REACH).mean(axis=0), np.zeros(0))


def bagged(sample: Sample, pilots: Sequence[Expansion]) -> Plan[tuple[CandidateFit[Predictor], list[Projection]]]:
    """The mean of a fit without each fold, and each one's directions."""

    def finish(fits: list[Ridges]) -> tuple[CandidateFit[Predictor], list[Projection]]:
        models, draws = [fit.model for fit in fits], Joined([draw for fit in fits for draw in fit.draws])
        whole = CandidateFit("ridges", mean_of(models, sample.n_levels), models, draws, rivals=Joined(models))
        return whole, [fit.projection for fit in fits]

    def run(fold: int) -> Ridges:
        return ridges(sample.without(fold).thinned(TUNING_ROWS), pilots[fold], max(DRAWS // sample.n_folds, 1))

    return by_fold(run, range(sample.n_folds), finish)
