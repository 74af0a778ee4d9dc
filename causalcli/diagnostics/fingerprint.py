"""Know the training rows again, in any order or file format, in part or among others, without keeping them."""

import math
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints
from causalcli.serialize import stored
from causalcli.study.data import Study
from causalcli.study.hashing import row_hashes

# Each bucket sums this many rows or more. One row is then lost in the others' noise, and only many rows show.
ROWS_PER_BUCKET = 8
MAX_BUCKETS = 65_536
# How many standard errors above chance the overlap must be.
CERTAINTY = 4
# A row that a table repeats more often than this adds more noise than evidence.
MOST_COPIES = 3


@stored("fingerprint")
@dataclass(frozen=True)
class Fingerprint:
    digest: int
    """The sum of all the rows' hashes, which their order does not change."""
    sketch: Ints
    """Signed counts, each over several rows, so that no single row can be looked up."""
    own_rate: float
    chance_rate: float
    """How often a training row is among the sketched ones, and how often a fresh row equals one of them."""


def fingerprint(study: Study) -> Fingerprint:
    hashes = row_hashes(study)
    distinct, counts = np.unique(hashes, return_counts=True)
    # Where columns take few values, a fresh row can equal a training row. So sketch the rows that occur once, and
    # keep the rate at which a fresh row equals one of those, after Good and Turing.
    once = distinct[counts == 1]
    buckets = min(len(once) // ROWS_PER_BUCKET, MAX_BUCKETS)
    return Fingerprint(
        digest=int(hashes.sum(dtype=np.uint64)),
        sketch=_sketch(once, np.ones(len(once)), buckets).astype(np.int16),
        own_rate=len(once) / len(study),
        chance_rate=2 * int(np.count_nonzero(counts == 2)) / len(study),
    )


def seen_share(trained: Fingerprint, study: Study) -> float:
    """The estimated share of these rows that were training rows; 0 unless chance is ruled out."""
    hashes = row_hashes(study)
    if int(hashes.sum(dtype=np.uint64)) == trained.digest:
        return 1.0
    if not len(trained.sketch) or trained.own_rate <= trained.chance_rate:
        return 0.0
    distinct, counts = np.unique(hashes, return_counts=True)
    copies, sketch = np.where(counts <= MOST_COPIES, counts, 0.0), trained.sketch.astype(float)
    due = trained.chance_rate * len(study)
    excess = float(_sketch(distinct, copies, len(sketch)) @ sketch) - due
    # The signs of unrelated rows cancel only on average, and the chance rate is itself an estimate.
    variance = (copies @ copies) * np.mean(sketch**2) + due * (1 + 2 * len(study) / max(sketch @ sketch, 1))
    if excess <= CERTAINTY * math.sqrt(variance):
        return 0.0
    return min(excess / (trained.own_rate - trained.chance_rate) / len(study), 1.0)


def _sketch(hashes: Ints, copies: Floats, buckets: int) -> Floats:
    """A count sketch: each row adds 1 or -1 to one bucket. The product of two sketches estimates the rows in both."""
    if not buckets:
        return np.zeros(0)
    sign = np.where(hashes >> np.uint64(63), -1, 1)
    return np.bincount((hashes % np.uint64(buckets)).astype(np.intp), sign * copies, buckets).astype(float)
