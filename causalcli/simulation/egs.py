"""The enhanced geothermal system of Acharki, Lugo, Bertoncello and Garnier (2022)."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.random import Generator

from causalcli.arrays import Floats
from causalcli.simulation.fractures import COVARIATES, HEAT, Fractures, modelled_fractures
from causalcli.simulation.scenario import Cohort, NormalNoise, choose, preferred_share

# Fractures that lie close together draw on the same rock. The efficiencies are the authors' published averages.
SPACINGS = np.arange(100, 501, 50)
EFFICIENCIES = np.array([0.81563, 0.9431, 0.98632, 0.99768, 1.00157, 1.00163, 0.99924, 1.00118, 1.0])
SHORTEST, LONGEST = 2000, 14000


@dataclass(frozen=True)
class Geothermal(NormalNoise):
    """Geothermal wells of 13 lengths, where short wells tend to have short fractures."""

    noise: float = 0.0
    levels: int = 13
    confounding: float = 1.0
    raw: bool = False
    dose: bool = False
    fracture_table: Fractures = field(default_factory=modelled_fractures)

    @property
    def labels(self) -> list[int]:
        """Lateral lengths in feet."""
        return np.linspace(SHORTEST, LONGEST, self.levels).round().astype(int).tolist()

    def units(self, rng: Generator, rows: int) -> Cohort:
        chance = self._joint.sum(axis=1)
        fracture = rng.choice(len(chance), rows, p=chance)
        spacing = rng.integers(len(SPACINGS), size=rows)
        covariates: dict[str, np.ndarray] = {name: self.fracture_table[name][fracture] for name in COVARIATES}
        covariates |= {"Spacing_ft": SPACINGS[spacing], "Spacing_efficiency": EFFICIENCIES[spacing]}
        heat_per_foot, propensity = (
            self._heat_per_foot[fracture, spacing],
            self._joint[fracture] / chance[fracture, None],
        )
        lengths, (centre, spread) = np.tile(self.labels, (rows, 1)), self._grid_moments
        if not self.dose:
            return Cohort(covariates, propensity, (self._outcomes(heat_per_foot, lengths) - centre) / spread)
        # Each length stands for an equal band of the range.
        dose = np.round(SHORTEST + (LONGEST - SHORTEST) * (choose(rng, propensity) + rng.random(rows)) / self.levels)
        return Cohort(covariates, None, (self._outcomes(heat_per_foot, np.c_[lengths, dose]) - centre) / spread, dose)

    @cached_property
    def _joint(self) -> Floats:
        """The chance of each fracture and level. A preferential draw at a level takes only fractures short enough."""
        length = self.fracture_table["Fracture_length_ft"]
        scaled = (length - length.min()) / np.ptp(length)
        allowed = scaled[:, None] <= (10 * np.arange(self.levels) // (self.levels - 1) + 1) / 10
        share = preferred_share(self.confounding)
        return ((1 - share) / len(length) + share * allowed / allowed.sum(axis=0)) / self.levels

    @cached_property
    def _heat_per_foot(self) -> Floats:
        return np.outer(self.fracture_table[HEAT], EFFICIENCIES / SPACINGS)

    @cached_property
    def _grid_moments(self) -> tuple[float, float]:
        grid = self._outcomes(self._heat_per_foot.ravel(), np.array(self.labels))
        return float(grid.mean()), float(grid.std())

    def _outcomes(self, heat_per_foot: Floats, lengths: np.ndarray) -> Floats:
        heat = heat_per_foot[:, None] * lengths
        return heat if self.raw else np.log(heat)
