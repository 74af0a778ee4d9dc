"""An offer that is as good as random given the covariates, and reaches the outcome only through the treatment.

If it puts nobody off, its effect on the outcome over its effect on uptake is the treatment's effect among compliers:
those who take the treatment only when offered it (Imbens and Angrist).
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, centred, contrasts, weighted_mean
from causalcli.designs.design import Contrast, Score, Signal, effect_of
from causalcli.designs.unconfounded import Unconfounded

LEAST_COMPLIANCE = 0.1
"""A row's compliance is taken to be at least this share of the average, since scores are divided by it."""
UNMOVED = 0.2
"""Under this share of the average compliance, a row is unsupported."""


@dataclass(frozen=True)
class Instrumented(Unconfounded):
    """Its levels, means and propensities are the offer's. Only contrasts that sum to zero have a score."""

    first_stage: Unconfounded
    """The same, with uptake as the outcome."""
    compliance: Floats
    """Each row's effect of the offer on uptake."""

    @classmethod
    def over(cls, offer: Unconfounded, first_stage: Unconfounded) -> Instrumented:
        # A line through the scores undoes what the model has shrunk, and drops what is only its noise.
        signal, weight = first_stage.signal(1), first_stage.study.weight
        average = weighted_mean(signal.values, weight)
        predicted = centred(contrasts(first_stage.means)[:, 0], weight, None)
        slope = np.clip(
            (signal.weight * predicted) @ (signal.values - average) / (signal.weight @ predicted**2 + 1e-300), 0, 2
        )
        compliance = (average or 1e-9) * np.maximum(1 + slope * predicted / (average or 1e-9), LEAST_COMPLIANCE)
        return cls(**_parts(offer), first_stage=first_stage, compliance=compliance.clip(-1, 1))

    @cached_property
    def offer(self) -> Unconfounded:
        """For the offer's own effects."""
        return Unconfounded(**_parts(self))

    @cached_property
    def counted(self) -> Floats:
        return self._moved.numerator

    @property
    def unmoved(self) -> Bools:
        """Rows of a kind that hardly ever complies, whose effect can only be extrapolated."""
        return np.abs(self.compliance) < UNMOVED * np.abs(self.compliance.mean())

    def take(self, rows: Ints) -> Instrumented:
        return replace(super().take(rows), first_stage=self.first_stage.take(rows), compliance=self.compliance[rows])

    def score(self, contrast: Contrast, balancing: Contrast | None = None) -> Score:
        return replace(
            self.offer.score(contrast), denominator=self.counted, divisor=(self._moved, self.first_stage.study)
        )

    def signal(self, level: int, winsorised: bool = False) -> Signal:
        """The offer's effect on what a guess at the treatment's effect leaves of the outcome, added to that guess.

        A good guess takes out the noise of who complies. Tests get a constant one, which is exact under their null.
        """
        weight, uptake = self.study.weight, self.first_stage
        average = weighted_mean(self.offer.score(effect_of(1)).numerator, weight) / (
            weighted_mean(self.counted, weight) or 1e-9
        )
        guess = np.full(len(weight), average)
        if not winsorised:  # Where few comply, a ratio of two models is wild, and it is drawn to the average.
            left = contrasts(self.means - average * uptake.means)[:, 0]
            guess += left * self.compliance / (self.compliance**2 + LEAST_COMPLIANCE * np.mean(self.compliance**2))
        study = self.study.with_outcome(self.study.y - guess * uptake.study.y)
        signal = self.with_outcome(study, self.means - guess[:, None] * uptake.means).signal(level, winsorised)
        squared = self.compliance**2
        return Signal(
            guess + signal.values / self.compliance, signal.weight * squared * ~self.unmoved, signal.variance / squared
        )

    def partialled_out(self) -> tuple[Floats, Floats]:
        """Of the treatment, only what the offer moved."""
        outcome, offered = self.offer.partialled_out()
        return outcome, offered * self.compliance[:, None]

    @cached_property
    def _moved(self) -> Score:
        return self.first_stage.score(effect_of(1))


def _parts(design: Unconfounded) -> dict[str, Any]:
    return {each.name: getattr(design, each.name) for each in fields(Unconfounded)}
