"""An outcome that is arithmetic on the covariates: a change, a total, a rate."""

import numpy as np

from causalcli.arrays import Bools, Floats, sample_rows
from causalcli.study.data import Study
from causalcli.study.encoding import Encoding

ROWS = 2000
EXACT = 0.9
"""The share of rows that the formula must give to within rounding."""
FLOAT32 = 2e-6


def formula_columns(study: Study, encoding: Encoding | None) -> list[int]:
    """The covariates whose weighted sum, or product of powers, is the outcome. Products need the `encoding`."""
    rows = sample_rows(len(study), ROWS, seed=0)
    y, x = study.y[rows], study.x[rows].astype(float)
    usable = (np.equal(study.categories, 0)) & (np.isnan(x).mean(axis=0) < 0.01)
    step = _last_digit(y)
    if step > 0.05 * y.std() or np.mean(y == np.median(y)) > 0.8:  # Too coarse for a fit to prove anything.
        return []
    if found := _exact_fit(x, usable, y, np.full(len(y), step)):
        return found
    if encoding is None:
        return []
    raw = np.column_stack(
        [covariate.decode(values) for covariate, values in zip(encoding.covariates, x.T, strict=True)]
    )
    with np.errstate(all="ignore"):
        logs = np.where(raw > FLOAT32 * np.nanmax(np.abs(raw), axis=0), np.log(raw), np.nan)
        usable &= np.isnan(logs).mean(axis=0) < 0.2
        # A ratio, or a change as a share or a percentage.
        for ratio in (y, y + 1, y + 100):
            if found := _exact_fit(logs, usable, np.log(ratio), step / ratio + 20 * FLOAT32):
                return found
    return []


def _exact_fit(x: Floats, usable: Bools, y: Floats, rounding: Floats) -> list[int]:
    complete = ~np.isnan(x[:, usable]).any(axis=1)
    rows = complete & np.isfinite(y)
    if not usable.any() or rows.sum() < max(2 * usable.sum(), len(y) / 4, 20, EXACT * complete.sum()):
        return []
    x, y, rounding = x[np.ix_(rows, usable)], y[rows] - y[rows].mean(), rounding[rows]
    x -= x.mean(axis=0)
    coefficients = np.linalg.lstsq(x.T @ x, y @ x, rcond=1e-10)[0]
    sizes = np.abs(coefficients) * x.std(axis=0)
    errors = np.abs(y - x @ coefficients)
    exact = np.mean(errors <= rounding + FLOAT32 * sizes.sum()) >= EXACT and np.median(errors) < 0.02 * y.std()
    return np.flatnonzero(usable)[sizes > 0.02 * y.std()].tolist() if exact else []


def _last_digit(y: Floats) -> float:
    """The unit that the outcomes were rounded to; zero if they were not."""
    for digits in range(9):
        if np.allclose(y, y.round(digits), rtol=1e-12, atol=0):
            return 10.0**-digits
    return 0.0
