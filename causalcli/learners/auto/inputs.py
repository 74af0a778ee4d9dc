"""A study's covariates as the candidates take them: complete, and with a ranked copy of each skewed one."""

import numpy as np
from scipy.special import ndtri

from causalcli.arrays import Floats, Ints, blocks, sample_rows
from causalcli.predictors.expansion import Ranked
from causalcli.predictors.matrix import MAX_INDICATORS, DesignMatrix, design_matrix
from causalcli.study.data import Study

INDICATOR_CELLS = 40_000_000
SKEWED, MAX_RANKED = 2.0, 30
"""A column is skewed if its deviation is this many times what its quartiles suggest."""
SHARES = np.r_[0.001, 0.005, np.linspace(0.02, 0.98, 25), 0.995, 0.999]


def with_indicators(study: Study) -> Ranked:
    limit = INDICATOR_CELLS // len(study) // max(int(np.count_nonzero(study.categories)), 1)
    return _ranked(study, design_matrix(study.x, study.categories, limit=int(np.clip(limit, 8, MAX_INDICATORS))))


def with_codes(study: Study) -> Ranked:
    """Each covariate stays in its own column."""
    return _ranked(study, design_matrix(study.x, (0,) * len(study.categories)))


def matrix(study: Study, inputs: Ranked) -> Floats:
    if inputs.design.width == len(inputs.design.numeric) and not len(inputs.columns):
        return study.x
    x = np.empty((len(study), inputs.design.width + len(inputs.columns)), np.float32)
    for rows in blocks(len(x), 8192):
        x[rows] = inputs.predict(study.x[rows])
    return x


def sources(study: Study, inputs: Ranked) -> Ints:
    """A number for each column of the matrix, which only the indicators of one covariate share."""
    design, count = inputs.design, len(study.categories)
    return np.concatenate(
        [design.numeric, design.with_missing + count, design.indicator_columns, inputs.columns + 2 * count]
    )


def _ranked(study: Study, design: DesignMatrix) -> Ranked:
    x = study.x[sample_rows(len(study), 20_000, 0)]
    columns: list[int] = []
    curves = []
    for column in np.flatnonzero(np.equal(study.categories, 0)):
        values = x[~np.isnan(x[:, column]), column]
        if len(np.unique(values)) > len(SHARES) and len(columns) < MAX_RANKED:
            low, high = np.quantile(values, [0.25, 0.75])
            if values.std() > SKEWED * (high - low) / 1.35:
                knots, tie = np.unique(np.quantile(values, SHARES), return_inverse=True)
                columns.append(int(column))
                curves.append(np.array([knots, ndtri(np.bincount(tie, SHARES) / np.bincount(tie))]))
    return Ranked(design, np.array(columns, int), curves)
