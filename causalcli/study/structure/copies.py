"""Rows that repeat one person, as after a join, where no column tells whose they are."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.notices import Notice
from causalcli.study.data import Study
from causalcli.study.hashing import row_hashes
from causalcli.study.structure.associations import disagreement, split_by, within_share
from causalcli.study.structure.dependence import FEWEST_UNITS, MIN_EXPECTED, are_units, clustered_notice
from causalcli.tables import arrow
from causalcli.tables.column import Column

EXCESS_COPIES = 0.01
COMMON_OUTCOME, MIN_RARE_OUTCOMES = 0.02, 200
MOST_COPIES = 12
"""A value or a pattern with more rows is taken to be several people's."""
DISTINCT_SHARE = 0.6
"""A table has copies if it has under this share of the different rows that chance would leave."""
OWN_AGREEMENT = 0.6
"""A column is the person's own if rows with one rare outcome agree in it this much more often than by chance."""


def joined_copies(columns: Iterable[Column], level: Ints, y: Floats) -> Ints | None:
    """Rows with one outcome, one level and the same values in the person's own columns. Other columns may vary."""
    key: Ints = np.unique(y, return_inverse=True)[1] * (int(level.max()) + 1) + level
    order = np.flatnonzero(np.bincount(key)[key] <= MOST_COPIES)
    order = order[np.argsort(key[order], kind="stable")]
    tied = np.flatnonzero(np.diff(key[order]) == 0)
    if len(tied) < max(MIN_EXPECTED, len(order) / 4, len(y) / 50):
        return None
    own = 0
    for column in columns:
        codes = arrow.distinct(column.cells)[1] + 1
        chance = disagreement(codes) * within_share(level, codes)
        seen = np.mean(codes[order[tied]] != codes[order[tied + 1]])
        if seen < (1 - OWN_AGREEMENT) * chance:
            key, own = split_by(key, codes), own + 1
    # One column alone may simply predict the outcome well.
    return key if own > 1 else None


def repeated_rows(study: Study) -> tuple[Ints, Notice] | None:
    """Clusters of the rows that repeat each other, where no column tells whose they are."""
    if study.count is not None:
        return None
    blank = replace(study, level=np.zeros_like(study.level), dose=None, y=np.zeros(len(study)))
    _, patterns, sizes = np.unique(row_hashes(blank), return_inverse=True, return_counts=True)
    if patterns.max() + 1 == len(study):
        return None
    # Where a few patterns each have one level, it is the covariates that decided it.
    if patterns.max() >= 10 * FEWEST_UNITS * study.n_levels and are_units(patterns, study.level):
        return patterns, clustered_notice("Rows with the same covariates got the same treatment", patterns)
    # Common patterns belong to many people, and can hide that the rare ones each belong to one.
    rare = sizes[patterns] <= MOST_COPIES
    if _repeat(patterns[rare]) and are_units(np.unique(patterns[rare], return_inverse=True)[1], study.level[rare]):
        units = np.unique(patterns * study.n_levels + study.level, return_inverse=True)[1]
        return units, clustered_notice("Rows with the same rare covariates got the same treatment", units)
    _, copies, sizes = np.unique(row_hashes(study), return_inverse=True, return_counts=True)
    if len(sizes) >= 2 * MIN_EXPECTED and (times := np.gcd.reduce(sizes)) > 1:
        # The whole table is there several times, so of the many rows that may be equal by chance that many are one.
        copies[np.argsort(copies, kind="stable")] = np.arange(len(study)) // times
    else:
        share, chance = duplicate_shares(study)
        if excess_copies(share, chance) <= EXCESS_COPIES and not _lacks_singles(sizes):
            return None
    return copies, clustered_notice("Some rows are copies of others", copies)


def duplicate_shares(study: Study) -> tuple[float, float]:
    """The share of rows that repeat an earlier one, and the share that do once levels and outcomes are shuffled."""

    def share(rows: Study) -> float:
        return 1 - len(np.unique(row_hashes(rows), return_counts=True)[0]) / len(rows)

    # Equal covariates often go with a common outcome, such as 0. Only copies of the others prove anything.
    _, value, rows = np.unique(study.y, return_inverse=True, return_counts=True)
    rare = np.flatnonzero(rows[value] < COMMON_OUTCOME * len(study))
    study = study.take(rare) if len(rare) >= MIN_RARE_OUTCOMES else study
    shuffled, found = np.random.default_rng(0).permutation(len(study)), share(study)
    return found, share(replace(study.take(shuffled), x=study.x)) if found else 0.0


def excess_copies(share: float, chance: float) -> float:
    """Shuffling also undoes what the covariates predict, so a modest excess is no sign of copies."""
    # Where chance explains most repeats, copies show in how few different rows are left.
    fewer = 1 / MOST_COPIES < 1 - share < DISTINCT_SHARE * (1 - chance)
    return share - chance if share > 1.5 * chance or fewer else 0.0


def _lacks_singles(sizes: Ints) -> bool:
    """Of independent rows, those seen once, twice and thrice have twice² <= 1.5 once thrice, by Cauchy-Schwarz."""
    once, twice, thrice = np.bincount(sizes, minlength=4)[1:4]
    # A count's square root has a standard error of a half, so each is moved three against the finding.
    once, twice, thrice = np.add(np.sqrt([once, twice, thrice]), [1.5, -1.5, 1.5]).clip(0) ** 2
    return bool(twice**2 > 1.5 * once * thrice)


def _repeat(codes: Ints) -> bool:
    """Whether there are many different codes, and a good part of the rows repeat one."""
    return MIN_RARE_OUTCOMES / 2 <= len(np.unique(codes)) <= 0.75 * len(codes)
