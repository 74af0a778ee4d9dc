"""A number for each row, by which equal rows are known."""

import numpy as np

from causalcli.arrays import Ints, blocks
from causalcli.study.data import Study


def row_hashes(study: Study) -> Ints:
    """Multilinear hashing of each row's bits, then the finaliser of SplitMix64. Model files depend on its values."""
    keys = _mixed(np.arange(1, study.x.shape[1] + 3, dtype=np.uint64)) | np.uint64(1)
    given = study.level.astype(np.uint64) if study.dose is None else _bits(study.dose)
    hashes = given * keys[-1] + _bits(study.y) * keys[-2]
    for rows in blocks(len(study), 8192):
        hashes[rows] += _bits(study.x[rows]) @ keys[:-2]
    return _mixed(hashes if study.count is None else hashes + _mixed(_bits(study.count)))


def _bits(values: np.ndarray) -> np.ndarray:
    """Adding zero turns -0 into 0, and every NaN is made the same one."""
    values = values.astype(np.float32) + np.float32(0)
    values[np.isnan(values)] = np.nan
    return values.view(np.uint32).astype(np.uint64)


def _mixed(values: np.ndarray) -> np.ndarray:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
