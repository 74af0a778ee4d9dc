"""A study's covariates as the candidates take them: complete, and with a ranked copy of each skewed one."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from causalcli.arrays import Floats, Ints, blocks, sample_rows
from causalcli.learners.auto.sample import MAX_COLUMNS, TUNING_ROWS, Sample
from causalcli.nuisance.task import Task
from causalcli.predictors.expansion import Ranked
from causalcli.predictors.matrix import MAX_INDICATORS, DesignMatrix, design_matrix
from causalcli.study.data import Study

INDICATOR_CELLS = 40_000_000
"""160 MB. Past it, the rarer categories get no indicator."""
SKEWED = 2.0
"""A column is skewed if its deviation is this many times what its quartiles suggest."""
SHARES = np.r_[0.001, 0.005, np.linspace(0.02, 0.98, 25), 0.995, 0.999]
"""The quantiles that map a column to its rank, closer in the tails, where it bends the most."""


def samples_of(task: Task, y: Floats) -> tuple[Sample, Sample]:
    """One with an indicator for each category, and one with their codes, which only the terms can take."""
    study, folds = task.study, task.folds
    limit = INDICATOR_CELLS // len(study) // max(int(np.count_nonzero(study.categories)), 1)
    inputs = _ranked(study, design_matrix(study.x, study.categories, limit=min(max(limit, 8), MAX_INDICATORS)))
    x, source, count = _matrix(study, inputs), _sources(study, inputs), int(folds.max()) + 1
    dense = Sample(x, source, study.level, study.n_levels, study.doses, y, study.weight, folds, count, task.seed)
    exposure = study.exposure.astype(np.float32) if study.scale else None
    dense = replace(dense, scale=study.scale, exposure=exposure, mirrored=study.mirrored, inputs=inputs)
    if not any(study.categories):
        return dense, dense
    inputs = replace(inputs, design=design_matrix(study.x, (0,) * len(study.categories)))
    return dense, replace(dense, x=_matrix(study, inputs), categories=study.categories, inputs=inputs)


def _matrix(study: Study, inputs: Ranked) -> Floats:
    if inputs.design.width == len(inputs.design.numeric) and not len(inputs.columns):
        return study.x
    x = np.empty((len(study), inputs.design.width + len(inputs.columns)), np.float32)
    for rows in blocks(len(x), 8192):
        x[rows] = inputs.predict(study.x[rows])
    return x


def _sources(study: Study, inputs: Ranked) -> Ints:
    """A number for each column of the matrix, which only the indicators of one covariate share."""
    design, count = inputs.design, len(study.categories)
    return np.concatenate(
        [design.numeric, design.with_missing + count, design.indicator_columns, inputs.columns + 2 * count]
    )


def _ranked(study: Study, design: DesignMatrix) -> Ranked:
    x = study.x[sample_rows(len(study), TUNING_ROWS, 0)]
    columns: list[int] = []
    curves = []
    for column in np.flatnonzero(np.equal(study.categories, 0)):
        values = x[~np.isnan(x[:, column]), column]
        if len(np.unique(values)) > len(SHARES) and len(columns) < MAX_COLUMNS:
            low, high = np.quantile(values, [0.25, 0.75])
            if values.std() > SKEWED * (high - low) / 1.35:
                knots, tie = np.unique(np.quantile(values, SHARES), return_inverse=True)
                columns.append(int(column))
                curves.append(np.array([knots, ndtri(np.bincount(tie, SHARES) / np.bincount(tie))]))
    return Ranked(design, np.array(columns, int), curves)
