"""A forest of deep trees."""

from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints, blocks
from causalcli.predictors.trees import Trees
from causalcli.serialize import stored

ROWS_PER_WALK = 2048


@stored("forest")
@dataclass(frozen=True)
class Forest:
    trees: Trees
    ranks: dict[int, Floats]
    """For each categorical column, each code's place in the order that the trees split on."""

    def leaves(self, x: Floats) -> Ints:
        return self.trees.leaves(ranked(x, self.ranks))

    def predict(self, x: Floats) -> Floats:
        result = np.empty((len(x), 1))
        for rows in blocks(len(x), ROWS_PER_WALK):
            result[rows, 0] = np.ascontiguousarray(self.trees.value[self.leaves(x[rows])]).mean(axis=1)
        return result


def ranked(x: Floats, ranks: dict[int, Floats]) -> Floats:
    x = x.copy()
    for column, rank in ranks.items():
        x[:, column] = np.append(rank, np.float32("nan"))[np.fmin(x[:, column], len(rank)).astype(np.intp)]
    return x
