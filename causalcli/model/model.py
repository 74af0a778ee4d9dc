"""A fitted model: all that a model file holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from causalcli.arrays import Bools, Floats
from causalcli.diagnostics.drift import Profile, distance_outside, made_up_rows, outside
from causalcli.diagnostics.fingerprint import Fingerprint
from causalcli.errors import ModelError
from causalcli.explain.reasons import Reasons
from causalcli.model.file import bytes_of, decoded, encoded
from causalcli.model.unknowns import UNSEEN, Unknowns, as_missing
from causalcli.predictors.predictor import Predictor, predict_in_threads
from causalcli.predictors.response import Response, bounded
from causalcli.serialize import stored
from causalcli.study.batches import CovariateBatches
from causalcli.study.doses.scale import DoseScale
from causalcli.study.doses.support import supported
from causalcli.study.encoding import Encoding
from causalcli.tables.atomic import replacing
from causalcli.tables.table import Table

PROBE_ROWS = 16


@stored("support")
@dataclass(frozen=True)
class Support:
    propensity: Predictor
    cutoffs: Floats
    """Per level, the propensity under which a row is unsupported."""
    share: float = 0.0
    """Of the training rows, unsupported at any level."""
    least_compliance: float = 0.0


@stored("training")
@dataclass(frozen=True)
class Training:
    profile: Profile
    fingerprint: Fingerprint
    support: Support | None
    """None if the fit was made without a summary."""
    unknowns: Unknowns | None = None
    """None in format 1, where an unknown value is read as missing."""
    average_effects: Floats | None = None
    """The model's own, over the training rows. None in format 1."""


@stored("model")
@dataclass(frozen=True)
class Model:
    encoding: Encoding
    response: Response
    binary: bool
    options: Mapping[str, Any]
    """The fields of LearnOptions."""
    summary: Mapping[str, Any]
    """The figures that `fit` reported, as builtins."""
    versions: Mapping[str, str]
    training: Training
    direction: int | None = None
    """1 if more of the outcome was said to be better, -1 if less."""
    compliance: Predictor | None = None
    """With an instrument, the offer's effect on uptake."""

    @property
    def ceiling(self) -> float | None:
        return 1.0 if self.binary else self.encoding.options.horizon

    @property
    def scale(self) -> DoseScale | None:
        return self.encoding.levels.scale

    @cached_property
    def reported(self) -> Response:
        """At the encoding's labels. A dose's own response is at its knots."""
        return self.response.at(self.scale) if self.scale else self.response

    def reporting(self, doses: Sequence[str], flag: str) -> Model:
        return replace(self, encoding=self.encoding.reporting(doses, flag))

    def curves(self, x: Floats) -> Floats:
        """(rows, knots): the mean outcome at a dose's knots."""
        return self._mean(self.response.means, x)

    def propensity(self, x: Floats) -> Floats:
        assert self.training.support is not None
        return predict_in_threads(self.training.support.propensity, as_missing(x))

    def batches(self, table: Table, keep: Sequence[str] | None) -> CovariateBatches:
        profile, unseen = self.training.profile, UNSEEN if self.training.unknowns else np.nan
        return CovariateBatches(table, self.encoding, keep, seen=(profile.low, profile.high), unseen_as=unseen)

    def effects(self, x: Floats) -> Floats:
        """(rows, levels - 1) for encoded covariates."""
        return bounded(self._mean(self.reported.effects, x), self.ceiling)

    def intervals(self, x: Floats, effects: Floats) -> tuple[Floats, Floats]:
        assert self.reported.half_width is not None
        unknowns, half_width = self.training.unknowns, partial(predict_in_threads, self.reported.half_width)
        beyond = distance_outside(self.training.profile, x)
        unusual = np.flatnonzero((beyond > 0) | unknowns.among(x).any(axis=1) if unknowns else [])
        reach = half_width(as_missing(x) if len(unusual) else x)
        lower, upper = effects - reach, effects + reach
        if unknowns and len(unusual):
            if self.scale:
                unknowns = replace(
                    unknowns, spread=self.scale.nearness(np.array(self.scale.at))[1:, 1:] @ unknowns.spread
                )
            predict = partial(predict_in_threads, self.reported.effects)
            lower[unusual], upper[unusual] = unknowns.interval(predict, half_width, x[unusual], beyond[unusual])
        return bounded(np.minimum(lower, effects), self.ceiling), bounded(np.maximum(upper, effects), self.ceiling)

    def outcomes(self, x: Floats, effects: Floats) -> Floats:
        """(rows, levels): the mean outcomes that go with these effects."""
        steps = np.column_stack([np.zeros(len(x)), effects])
        baseline = self._mean(self.response.baseline, x)
        if not (top := self.ceiling):
            return baseline + steps
        # The baseline gives way, so that the means are possible and still differ by the effects.
        baseline = baseline.clip(-steps.min(axis=1, keepdims=True), top - steps.max(axis=1, keepdims=True))
        return (baseline + steps).clip(0, top)

    def effects_of_choice(self, x: Floats, effects: Floats) -> Floats:
        """Of what can be chosen for a row. With an instrument that is the offer, which moves only the compliers."""
        return effects * self._mean(self.compliance, x) if self.compliance else effects

    def reasons(self) -> Reasons:
        x = made_up_rows(self.training.profile, self.encoding)
        averages = self.training.average_effects
        if self.scale and averages is not None:
            averages = self.scale.effects_at(averages)
        return Reasons.of(self.encoding, x, self.effects(x), averages)

    def supported(self, x: Floats) -> Bools:
        """Rows inside the training data, where rows like them had a real chance of every level."""
        support, x = self.training.support, as_missing(x)
        assert support is not None
        propensity, scale = self.propensity(x), self.scale
        likely = supported(scale, propensity, np.array(scale.at)) if scale else propensity >= support.cutoffs
        if self.compliance:
            likely &= np.abs(predict_in_threads(self.compliance, x)) >= support.least_compliance
        return likely.all(axis=1) & ~outside(self.training.profile, x)

    def _mean(self, predictor: Predictor, x: Floats) -> Floats:
        predict = partial(predict_in_threads, predictor)
        return self.training.unknowns.mean(predict, x) if self.training.unknowns else predict(x)

    def as_bytes(self) -> bytes:
        probe = _probe_rows(self.encoding.categories)
        return encoded({"model": self, "probe": probe, "probe_effects": self.effects(probe)})

    def save(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(self.as_bytes())


def load_model(path: Path) -> Model:
    return model_and_format(bytes_of(path), str(path))[0]


def model_and_format(data: bytes, name: str) -> tuple[Model, int]:
    content, version = decoded(data, name)
    model, expected = content["model"], content["probe_effects"]
    if not np.allclose(model.effects(content["probe"]), expected, rtol=0, atol=1e-4 * np.abs(expected).max() + 1e-12):
        written = ", ".join(f"{name} {version}" for name, version in model.versions.items())
        raise ModelError(
            f"{name} does not predict here what it did when it was saved. "
            f"Refit it, or install the versions that wrote it: {written}."
        )
    return model, version


def _probe_rows(categories: tuple[int, ...]) -> Floats:
    random = np.random.default_rng(0)
    columns = [random.integers(n, size=PROBE_ROWS) if n else random.normal(size=PROBE_ROWS) for n in categories]
    rows = np.column_stack(columns).astype(np.float32)
    rows[random.random(rows.shape) < 0.05] = np.nan
    return rows
