"""What a scenario provides, and how rows with known effects are drawn from one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from causalcli.arrays import Floats, Ints, at_level, blocks, contrasts
from causalcli.study.level_columns import level_columns

Columns = dict[str, Any]
Label = str | int

CELLS_PER_BATCH = 2_000_000


@dataclass(frozen=True)
class Cohort:
    """Rows before a level is assigned. The arrays have a column per level, the control first."""

    covariates: Columns
    propensity: Floats | None
    means: Floats
    dose: Floats | None = None
    """In place of a propensity: each row's own dose. The means then have one more column, for that dose."""


@dataclass(frozen=True)
class Scenario(ABC):
    """A scenario's fields are its knobs, and the first line of its docstring describes it in `simulate --list`.

    The seed chooses rows and never the world, so the rows of any two seeds share their true effects.
    """

    effect_scale: float = 1.0
    identifier: ClassVar[str | None] = None

    @property
    @abstractmethod
    def labels(self) -> Sequence[Label]: ...

    @abstractmethod
    def units(self, rng: Generator, rows: int) -> Cohort: ...

    @abstractmethod
    def observe(self, rng: Generator, means: Floats) -> Floats | Ints: ...

    def record(self, rng: Generator, units: Cohort, level: Ints, means: Floats) -> Columns:
        """What is seen of rows that were assigned these levels."""
        treatment = np.asarray(self.labels)[level] if units.dose is None else units.dose
        return {"treatment": treatment, "outcome": self.observe(rng, at_level(means, level))}

    def expected(self, means: Floats) -> Floats:
        """The mean outcomes, where a cohort's means are on another scale."""
        return means

    def possible(self, means: Floats) -> Floats:
        """The nearest means that the outcome can have."""
        return means


@dataclass(frozen=True)
class NormalNoise(Scenario):
    noise: float = 1.0

    def observe(self, rng: Generator, means: Floats) -> Floats:
        return means + self.noise * rng.standard_normal(len(means))


def batches(scenario: Scenario, rows: int, rng: Generator, first_id: int = 1) -> Iterator[Columns]:
    width = len(scenario.units(np.random.default_rng(0), 1).covariates) + len(scenario.labels)
    for block in blocks(rows, max(CELLS_PER_BATCH // width, 1)):
        count = block.stop - block.start
        units = scenario.units(rng, count)
        control = units.means[:, :1]
        means = scenario.possible(control + scenario.effect_scale * (units.means - control))
        level = np.full(count, -1) if units.propensity is None else choose(rng, units.propensity)
        yield {
            **({scenario.identifier: first_id + np.arange(block.start, block.stop)} if scenario.identifier else {}),
            **units.covariates,
            **scenario.record(rng, units, level, means),
            **level_columns(
                "true_cate_{}", scenario.labels[1:], contrasts(scenario.expected(means)[:, : len(scenario.labels)])
            ),
        }


def choose(rng: Generator, chances: Floats) -> Ints:
    """One column for each row, by that row's chances."""
    return (rng.random((len(chances), 1)) >= chances[:, :-1].cumsum(axis=1)).sum(axis=1)


def numbered(x: Floats) -> Columns:
    return {f"x{number}": column for number, column in enumerate(x.T, 1)}


def normal_covariates(rng: Generator, rows: int, count: int) -> Floats:
    """Four decimals keep a CSV short. Each column is contiguous."""
    return rng.standard_normal((count, rows)).round(4).T


def uniform_covariates(rng: Generator, rows: int, count: int) -> Floats:
    return rng.random((count, rows)).round(4).T


def preferred_share(confounding: float) -> float:
    """The share of rows whose level follows from a covariate: none at 0, half at 1, and never all."""
    return confounding / (1 + confounding)
