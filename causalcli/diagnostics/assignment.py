"""Whether the levels were assigned as --propensity says."""

import numpy as np

from causalcli.arrays import Floats, centred, sample_rows, weighted_mean, weighted_sd
from causalcli.designs.design import Score, Signal
from causalcli.inference.estimate import Estimate, estimate
from causalcli.inference.score_tests import CovariateScan, ScoreTest
from causalcli.study.data import Study
from causalcli.study.encoding import Encoding
from causalcli.tables.names import quoted

P_VALUE = 1e-4
MATERIAL = 0.05
"""Of a level's share, or of its standard deviation. A large table detects smaller departures, which do no harm."""
PROGNOSIS_ROWS = 5000


def share_excesses(study: Study) -> list[tuple[float, Estimate]]:
    """Each level's stated share, and how much more often it was given."""
    assert study.known_propensity is not None
    return [
        (weighted_mean(chance, study.weight), estimate(Score((study.level == level) - chance), study))
        for level, chance in enumerate(study.known_propensity.T)
    ]


def share_words(label: str, stated: float, excess: Estimate) -> str:
    return f"{quoted(label)} has {stated + excess.value:.1%} of rows against {stated:.1%} stated"


def contradiction(study: Study, encoding: Encoding) -> str | None:
    if study.known_propensity is None:
        return None
    for label, (stated, excess) in zip(encoding.levels.labels, share_excesses(study), strict=True):
        if excess.p_two_sided * study.n_levels < P_VALUE and abs(excess.value) > MATERIAL * stated:
            return share_words(label, stated, excess)
    scan, slopes = CovariateScan(study), _prognostic_slopes(study)
    prognosis = centred(np.nan_to_num(study.x) @ slopes, study.weight, None)
    for level in range(int(study.n_levels == 2), study.n_levels):
        chance = study.known_propensity[:, level]
        residual = (study.level == level) - chance
        test = ScoreTest.of(study, Signal(residual, study.weight, np.full(len(study), np.mean(chance * (1 - chance)))))
        for name, bins in zip(encoding.names, scan.bins, strict=True):
            means = np.bincount(bins, study.weight * residual) / np.bincount(bins, study.weight).clip(1e-300)
            material = weighted_sd(means[bins], study.weight) > MATERIAL * weighted_sd(residual, study.weight)
            if material and test.across(bins) * study.n_levels * len(scan.bins) < P_VALUE:
                return _depends(encoding, level, name)
        # Small imbalances that all favour one level, as later measurements do, bias the effect together.
        lean = estimate(Score(residual * prognosis), study)
        spread = weighted_sd(residual, study.weight) * weighted_sd(prognosis, study.weight)
        if abs(lean.value) > MATERIAL * spread and lean.p_two_sided * study.n_levels < P_VALUE:
            parts = (study.weight * centred(residual, study.weight, None)) @ np.nan_to_num(study.x) * slopes
            return _depends(encoding, level, encoding.names[np.argmax(parts * lean.value)])
    return None


def _depends(encoding: Encoding, level: int, name: str) -> str:
    return f"assignment to {quoted(encoding.levels.labels[level])} depends on {quoted(name)}"


def _prognostic_slopes(study: Study) -> Floats:
    """Of the outcome on the numeric covariates, within the levels, so that the effects play no part."""
    some = study.complete()
    some = some.take(sample_rows(len(some), PROGNOSIS_ROWS, seed=0))
    numeric = np.nan_to_num(some.x).astype(float) * np.equal(study.categories, 0)
    x = np.column_stack([centred(column, some.weight, some.level) for column in numeric.T])
    penalised = (x.T * some.weight) @ x + x.shape[1] * np.eye(x.shape[1])
    return np.linalg.solve(penalised, (some.weight * some.y) @ x).astype(np.float32)
