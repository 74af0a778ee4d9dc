"""A study as the learners see it: numbers only, with the control as level 0."""

from dataclasses import dataclass, replace

import numpy as np

from causalcli.arrays import Floats, Ints


@dataclass(frozen=True)
class Study:
    x: Floats
    """float32. Numbers are standardised, categories are codes from the commonest on, and NaN is missing."""
    categories: tuple[int, ...]
    """For each column of x, its number of categories; 0 for a number. A two-valued column is a number."""
    level: Ints
    n_levels: int
    doses: tuple[float, ...] | None
    """Each level's value, where all the levels are numbers."""
    y: Floats
    """float64, in the user's units."""
    binary: bool
    weight: Floats
    """Positive sampling weights that average 1."""
    cluster: Ints | None = None
    known_propensity: Floats | None = None
    """(rows, levels), where the user stated how levels were assigned."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def unit(self) -> Ints:
        """Each row's independent unit."""
        return np.arange(len(self)) if self.cluster is None else self.cluster

    def take(self, rows: Ints) -> "Study":
        weight = self.weight[rows]
        return replace(
            self,
            x=self.x[rows],
            level=self.level[rows],
            y=self.y[rows],
            weight=weight / weight.mean(),
            cluster=None if self.cluster is None else self.cluster[rows],
            known_propensity=None if self.known_propensity is None else self.known_propensity[rows],
        )
