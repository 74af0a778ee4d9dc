"""Covariates as plain numeric features that a person can read: a number, one category, or being missing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causalcli.arrays import Floats, sample_rows

COMMONEST_CATEGORIES = 20
# A tree is grown on a sample of about this many cells.
TREE_CELLS = 1_000_000


@dataclass(frozen=True)
class Feature:
    column: int
    category: int | None = None
    missing: bool = False

    def of(self, x: Floats) -> Floats:
        """A missing number becomes 0, its mean."""
        values = x[:, self.column]
        if self.missing:
            return np.isnan(values).astype(np.float32)
        return np.nan_to_num(values) if self.category is None else (values == self.category).astype(np.float32)


def features_of(x: Floats, categories: tuple[int, ...]) -> list[Feature]:
    features = []
    for column, count in enumerate(categories):
        features += [Feature(column, code) for code in range(min(count, COMMONEST_CATEGORIES))] or [Feature(column)]
        features += [Feature(column, missing=True)] if np.isnan(x[:, column]).any() else []
    return features


def fit_on_features(
    model: Any, x: Floats, categories: tuple[int, ...], weight: Floats, target: Floats, cells: int
) -> list[Feature]:
    rows = sample_rows(len(x), max(cells // max(x.shape[1], 20), 1000), seed=0)
    x, target = x[rows], target[rows].astype(np.float64)
    features = features_of(x, categories)
    # scikit-learn stops splitting at an absolute variance, so the target's units must not matter.
    scale = float(np.abs(target).max()) or 1.0
    model.fit(np.array([each.of(x) for each in features]).T, np.squeeze(target / scale), sample_weight=weight[rows])
    return features
