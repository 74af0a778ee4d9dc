"""Where simulated rows come from, and the knobs that shape them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator
lazy import pandas as pd

from causalcli.errors import UsageError
from causalcli.notices import Notice
from causalcli.simulation.scenario import Columns, Label
from causalcli.study.levels import MAX_LEVELS
from causalcli.tables.table import MAX_COLUMNS
from causalcli.tables.writers import table_of

if TYPE_CHECKING:
    from causalcli.simulation.lookalike.realism import Realism

LIMITS = {
    "rows": (1, 1e10),
    "levels": (2, MAX_LEVELS),
    "covariates": (1, MAX_COLUMNS - MAX_LEVELS - 1),
    "confounding": (0, 100),
    "heterogeneity": (0, 1e6),
    "noise": (0, 1e6),
    "effect_scale": (-1e6, 1e6),
}


@dataclass(frozen=True)
class World:
    """Where rows come from: a scenario, or the look-alike of a table."""

    name: str
    labels: Sequence[Label]
    seed: int
    draw: Callable[[Generator, bool], Iterable[Columns]]
    """Takes the randomness, and whether the rows are a holdout."""
    realism: Realism | None = None
    notices: Sequence[Notice] = ()

    def batches(self, replication: int = 0, holdout: bool = False) -> Iterable[Columns]:
        # The key keeps these draws apart from those of a fit that is given the same seed.
        seeds = np.random.SeedSequence(self.seed, spawn_key=(replication, int(holdout)))
        return self.draw(np.random.default_rng(seeds), holdout)

    def frame(self, replication: int = 0) -> pd.DataFrame:
        return pa.concat_tables(map(table_of, self.batches(replication))).to_pandas()


def check_knobs(subject: str, knobs: Mapping[str, Any], usable: Sequence[str]) -> None:
    for knob, value in knobs.items():
        if knob not in usable:
            raise UsageError(f"{subject} cannot use {flag(knob)}. Its options are {', '.join(map(flag, usable))}.")
        if knob in LIMITS and not LIMITS[knob][0] <= value <= LIMITS[knob][1]:
            raise UsageError("{} must be between {:,.0f} and {:,.0f}.".format(flag(knob), *LIMITS[knob]))


def flag(knob: str) -> str:
    return "--" + knob.replace("_", "-")
