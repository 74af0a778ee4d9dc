"""What a learner finds and a model file stores: how a row's mean outcome responds to the level."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.arrays import Floats
from causalcli.predictors.combine import Quadrature, mix
from causalcli.predictors.predictor import Predictor
from causalcli.serialize import stored
from causalcli.study.doses.scale import DoseScale


@stored("response")
@dataclass(frozen=True)
class Response:
    means: Predictor
    """Covariates to (rows, levels). The control's column is the baseline."""
    n_levels: int
    has_baseline: bool = True
    """If not, the control's mean is given as zero."""
    half_width: Predictor | None = None
    """Of each effect's 95% interval."""

    @classmethod
    def of_effects(cls, effects: Predictor, n_levels: int) -> Response:
        return cls(mix([(effects, np.eye(n_levels)[1:])]), n_levels, has_baseline=False)

    def with_baseline(self, means: Predictor, outputs: int) -> Response:
        """The same effects, with the first of another model's outputs added to the baseline."""
        spread = np.outer(np.eye(outputs)[0], np.ones(self.n_levels))
        return replace(self, means=mix([(self.means, np.eye(self.n_levels)), (means, spread)]), has_baseline=True)

    def at(self, scale: DoseScale) -> Response:
        """From a dose's knots to the doses that it reports."""
        at = np.array(scale.at)
        half_width = self.half_width and mix([(self.half_width, scale.nearness(at)[1:, 1:].T)])
        if half_width and scale.in_void(at).any():  # There the curve may lie anywhere between its ends.
            low, high = map(scale.exposure, scale.void_around(at[1:]))
            half_width = Quadrature(half_width, mix([(self.means, (high - low).T)]))
        return Response(mix([(self.means, scale.exposure(at).T)]), len(at), self.has_baseline, half_width)

    @cached_property
    def effects(self) -> Predictor:
        """Covariates to (rows, levels - 1). What all the levels share cancels, and is never run."""
        return mix([(self.means, np.vstack([-np.ones(self.n_levels - 1), np.eye(self.n_levels - 1)]))])

    @cached_property
    def baseline(self) -> Predictor:
        return mix([(self.means, np.eye(self.n_levels)[:, :1])])


def bounded(effects: Floats, ceiling: float | None) -> Floats:
    """An effect on a 0/1 outcome is a difference of probabilities, and one on a time lies within the horizon."""
    return effects.clip(-ceiling, ceiling) if ceiling else effects
