"""The frozen encoding: all that a model must remember to read another table as it read its own."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from causalcli.arrays import Floats
from causalcli.errors import DataError, UsageError
from causalcli.notices import Notice
from causalcli.options import StudyOptions
from causalcli.serialize import stored
from causalcli.study.covariates import NO_ROWS, Covariate
from causalcli.study.doses.knots import typed_doses
from causalcli.study.levels import Levels
from causalcli.tables.column import Column
from causalcli.tables.names import counted, listed, quoted

LEARNT_RARE = 0.01
"""Where this share of the training rows had a rare category, a model has learnt what a new one is like."""


@dataclass
class Novelties:
    """The rows of each covariate that hold something the model has not met."""

    unseen: Counter[str] = field(default_factory=Counter)
    newly_missing: Counter[str] = field(default_factory=Counter)
    out_of_range: Counter[str] = field(default_factory=Counter)
    far_doses: int = 0
    unreadable: dict[str, str] | None = None
    """If given, it gathers why columns cannot be read, and they are not refused."""

    def add(self, other: Novelties) -> None:
        self.unseen += other.unseen
        self.newly_missing += other.newly_missing
        self.out_of_range += other.out_of_range
        self.far_doses += other.far_doses

    def notices(self) -> list[Notice]:
        kinds = [
            (
                "unseen-categories",
                "Some categories were rare or absent in training, so they get the effect of a typical category",
                self.unseen,
            ),
            ("new-gaps", "Values are missing in columns that had none missing in training", self.newly_missing),
            (
                "out-of-range",
                "Values lie far outside the training range, so their effects are extrapolated",
                self.out_of_range,
            ),
        ]
        far = f"The slope is left empty in {counted(self.far_doses)}, whose dose is over 5% beyond the training range."
        return [
            Notice(code, f"{text}: {listed(f'{quoted(name)} in {counted(rows)}' for name, rows in counts.items())}.")
            for code, text, counts in kinds
            if counts
        ] + [Notice("far-doses", far)] * bool(self.far_doses)


@stored("encoding")
@dataclass(frozen=True)
class Encoding:
    covariates: tuple[Covariate, ...]
    levels: Levels
    roles: Mapping[str, Any]
    """The fields of `options`."""
    missing: tuple[str, ...] = ()

    @property
    def options(self) -> StudyOptions:
        return StudyOptions(**self.roles)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(covariate.name for covariate in self.covariates)

    @property
    def needed(self) -> tuple[str, ...]:
        """The covariates that the effects are predicted from."""
        return self.options.modifiers or self.names

    @property
    def categories(self) -> tuple[int, ...]:
        return tuple(covariate.categories for covariate in self.covariates)

    @property
    def labels(self) -> tuple[str, ...]:
        """Of the levels or doses that effects are reported at, the control first."""
        return self.levels.reported

    @property
    def assigned(self) -> tuple[str, ...]:
        """The labels of a design's levels. They differ from `labels` only with an instrument: they are the offer's."""
        return self.levels.labels if self.levels.uptake else self.labels

    def reporting(self, doses: Sequence[str], flag: str) -> Encoding:
        """With a dose's effects at these doses."""
        if self.levels.scale is None:
            raise UsageError(f"{flag} names doses, and this treatment has levels. Leave it out, or fit with --dose.")
        scale = self.levels.scale.reporting(typed_doses(doses, flag), flag)
        if len(scale.at) < 2:
            raise UsageError(f"{flag} needs a dose other than the control, {scale.labels[0]}.")
        return replace(self, levels=replace(self.levels, scale=scale))

    def encode(
        self, columns: Iterable[Column | None], x: Floats, novelties: Novelties, unseen_as: float = np.nan
    ) -> None:
        """Fill `x` from the covariates' columns, given in the order of `names`. One that is None is left at zero."""
        by_column = np.zeros(x.shape[::-1], np.float32)
        for values, covariate, column in zip(by_column, self.covariates, columns, strict=True):
            if column is None:
                continue
            try:
                values[:], unseen = covariate.encode(column)
            except DataError as error:
                if novelties.unreadable is None:
                    raise
                novelties.unreadable.setdefault(covariate.name, str(error))
                values[:], unseen = np.nan, NO_ROWS
            if len(unseen):
                novelties.unseen[covariate.name] += len(unseen)
            if not covariate.has_missing and (missing := int(np.isnan(values).sum()) - len(unseen)):
                novelties.newly_missing[covariate.name] += missing
            if covariate.rare < LEARNT_RARE:
                values[unseen] = unseen_as
        x[:] = by_column.T
