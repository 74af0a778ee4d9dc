"""Outlying outcomes that dominate the average effects."""

import math

import numpy as np

from causalcli.study.loading import Inputs
from causalcli.study.outliers import without_outliers
from causalcli.tables.names import counted

DOMINANT = 0.5
"""The share of the outcome's variance that outliers may hold before they are named."""
OUTLIER_REMEDY = (
    "The average effects include it, and the rows' effects use a capped value."
    " If it is a typing error or a code for unknown, correct it or name it with --missing."
)


def outlier_finding(inputs: Inputs) -> str | None:
    study, rows = inputs.study.complete(), inputs.rows[inputs.study.observed]
    outlying = without_outliers(study.y) != study.y
    squares = study.weight * (study.y - np.median(study.y)) ** 2
    if (share := squares @ outlying / squares.sum()) < DOMINANT:
        return None
    worst, others = int(np.argmax(squares * outlying)), len(np.unique(rows[outlying])) - 1
    also = f", with {counted(others, 'more row')} like it," if others else ""
    return (
        f"The outcome {study.y[worst]:.10g} in {inputs.table.place(int(rows[worst]))}{also}"
        f" holds {math.floor(1000 * share) / 1000:.1%} of the outcome's variance."
    )
