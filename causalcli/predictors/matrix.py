"""Encoded covariates as a dense matrix without missing values, for linear models and distances."""

from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.serialize import stored

MAX_INDICATORS = 256


@stored("design")
@dataclass(frozen=True)
class DesignMatrix:
    """Numbers (the mean where missing), then squares, then indicators for being missing and for each category."""

    numeric: Ints
    squared: Ints
    with_missing: Ints
    indicator_columns: Ints
    indicator_codes: Floats

    @property
    def width(self) -> int:
        return len(self.numeric) + len(self.squared) + len(self.with_missing) + len(self.indicator_codes)

    def predict(self, x: Floats) -> Floats:
        squares = x[:, self.squared] ** 2 - 1
        indicators = x[:, self.indicator_columns] == self.indicator_codes
        dense = np.hstack(
            [x[:, self.numeric], squares, np.isnan(x[:, self.with_missing]), indicators], dtype=np.float64
        )
        dense[np.isnan(dense)] = 0
        return dense


def design_matrix(
    x: Floats, categories: tuple[int, ...], squares: bool = False, limit: int = MAX_INDICATORS
) -> DesignMatrix:
    """A column's categories past the `limit` commonest count as missing."""
    counts = np.minimum(categories, limit)
    numeric = np.flatnonzero(counts == 0)
    squared = [column for column in numeric if squares and len(np.unique(x[:, column])) > 2]
    return DesignMatrix(
        numeric,
        np.array(squared, int),
        numeric[np.isnan(x.sum(axis=0))[numeric]],
        np.repeat(np.arange(len(counts)), counts),
        np.concatenate([np.arange(count, dtype=np.float32) for count in counts]),
    )
