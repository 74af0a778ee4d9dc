"""Weighted sums of the covariates, and smooth surfaces over a few of them."""

from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.serialize import stored


@stored("projection")
@dataclass(frozen=True)
class Projection:
    columns: Ints
    reach: float
    """Covariates are clipped here, so that an outlier is treated like the edge of the data."""
    centre: Floats
    directions: Floats
    """(directions, columns)"""

    def centred(self, x: Floats) -> Floats:
        return (x[:, self.columns].clip(-self.reach, self.reach) - self.centre).astype(np.float32)

    def predict(self, x: Floats) -> Floats:
        return np.einsum("nc,dc->nd", np.ascontiguousarray(self.centred(x), np.float64), self.directions)


@stored("polynomials")
@dataclass(frozen=True)
class Polynomials:
    """Products of two polynomials, each in one column that tanh has squashed, so that nothing grows without bound."""

    squash: float
    coefficients: Floats
    """(polynomials, powers)"""
    factors: Ints
    """(2, 2, features): for each of the two factors, its polynomial and its column."""

    def powers(self, x: Floats) -> Floats:
        """(powers, columns, rows)"""
        powers = np.ones((self.coefficients.shape[1], *x.T.shape), np.float32)
        powers[1] = np.tanh(x.T / self.squash)
        for degree in range(2, len(powers)):
            np.multiply(powers[degree - 1], powers[1], out=powers[degree])
        return powers

    def features(self, x: Floats) -> Floats:
        values = np.tensordot(self.coefficients, self.powers(x), 1)
        return values[*self.factors[0]] * values[*self.factors[1]]
