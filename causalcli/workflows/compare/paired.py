"""Which of several learners is best, and which cannot be told apart from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats
from causalcli.designs.design import Score
from causalcli.inference.accuracy import Accuracy
from causalcli.inference.estimate import Estimate, average, estimate
from causalcli.study.data import Study


@dataclass(frozen=True)
class Losses:
    """One learner on one table. The losses are per scored row, less those of a constant effect."""

    r_loss: Floats
    dr_loss: Floats
    accuracy: Accuracy | None


def pooled(values: Sequence[Floats], tables: Sequence[Study]) -> Estimate:
    """The mean of per-row values over independent tables."""
    each = [estimate(Score(rows), table) for rows, table in zip(values, tables, strict=True)]
    se = float(np.linalg.norm([e.se for e in each])) / len(each)
    return Estimate.around(float(np.mean([e.value for e in each])), se, sum(e.freedom for e in each))


def over_replications(values: Sequence[float] | Floats) -> Estimate:
    return average(np.array(values), np.ones(len(values)))


def behind(own: Sequence[Losses], best: Sequence[Losses], tables: Sequence[Study]) -> Estimate:
    """The paired difference between two learners: in mPEHE where the truth is known, else in R-loss."""
    pairs = list(zip(own, best, strict=True))
    differences = [a.accuracy.mpehe - b.accuracy.mpehe for a, b in pairs if a.accuracy and b.accuracy]
    return over_replications(differences) if differences else pooled([a.r_loss - b.r_loss for a, b in pairs], tables)
