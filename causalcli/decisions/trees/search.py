"""The tree with the highest summed reward. Its top two levels are exact, from histograms of pairs of columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli import workers
from causalcli.arrays import Bools, Floats, Ints
from causalcli.decisions.trees.bins import ENUMERATED, set_splits, threshold_splits
from causalcli.decisions.trees.tree import Fork, Tree, fork, sides

PAIRED_COLUMNS = 64
"""Of more, only those that split best on their own are searched in pairs."""


@dataclass(frozen=True)
class Search:
    codes: Ints
    """(columns, rows)"""
    sizes: Sequence[int]
    ordered: Sequence[bool]

    def best(self, rewards: Floats, depth: int, rows: Ints | None = None) -> Tree:
        """`rewards` is (rows, levels). Below the second level, each leaf is searched in the same way."""
        rows = np.arange(len(rewards)) if rows is None else rows
        if depth == 0 or len(rows) < 2:
            return int(rewards[rows].sum(axis=0).argmax())
        codes, own = self.codes[:, rows].astype(np.intp), np.ascontiguousarray((rewards[rows] - rewards[rows, :1]).T)
        singles = [self._stump(column, _histogram(each, self.sizes[column], own)) for column, each in enumerate(codes)]
        order = np.argsort([-value for value, _ in singles], kind="stable")
        value, tree = singles[order[0]]
        if depth > 1:
            columns = np.sort(order[:PAIRED_COLUMNS]).tolist()
            pairs = workers.share(lambda root: self._root(root, columns, codes, own), columns)
            better, column, goes_left = max(pairs, key=lambda each: each[0])
            if better > value + 1e-9 * abs(value):
                halves = sides(Fork(column, goes_left, 0, 0), self.codes, rows)
                left, right = (self.best(rewards, 1, half) for half in halves)
                tree = fork(column, goes_left, left, right)
        return self._deepened(tree, rewards, depth, rows) if depth > 2 and isinstance(tree, Fork) else tree

    def _deepened(self, tree: Tree, rewards: Floats, depth: int, rows: Ints) -> Tree:
        if not isinstance(tree, Fork):
            return self.best(rewards, depth, rows)
        halves = zip((tree.left, tree.right), sides(tree, self.codes, rows), strict=True)
        left, right = (self._deepened(child, rewards, depth - 1, half) for child, half in halves)
        return fork(tree.column, tree.goes_left, left, right)

    def _root(self, root: int, columns: list[int], codes: Ints, rewards: Floats) -> tuple[float, int, Bools]:
        """The best split of this column, given the best split of any column on either side of it."""
        size, first = self.sizes[root], codes[root]
        tables = [
            _histogram(first * self.sizes[other] + codes[other], size * self.sizes[other], rewards).reshape(
                size, -1, len(rewards)
            )
            for other in columns
        ]

        def values(splits: Bools) -> Floats:
            both = np.vstack([splits, ~splits]).astype(float)
            each = (
                _split_values(np.tensordot(both, table, 1), self.ordered[other])
                for other, table in zip(columns, tables, strict=True)
            )
            return np.max(list(each), axis=0).reshape(2, -1).sum(axis=0)

        splits = threshold_splits(size) if self.ordered[root] else set_splits(size)
        found = values(splits)
        value, best = found.max(), splits[found.argmax()]
        while not self.ordered[root] and size - 1 > ENUMERATED:  # Too many sets to try: move one category at a time.
            moves = np.vstack(
                [best ^ np.eye(size, dtype=bool), self._stump_split(tables[columns.index(root)].sum(axis=1), False)]
            )
            if (found := values(moves)).max() <= value + 1e-9 * abs(value):
                break
            value, best = found.max(), moves[found.argmax()]
        return float(value), root, best

    def _stump(self, column: int, table: Floats) -> tuple[float, Tree]:
        goes_left = self._stump_split(table, self.ordered[column])
        left, right = table[goes_left].sum(axis=0), table[~goes_left].sum(axis=0)
        whole = table.sum(axis=0)
        if left.max() + right.max() <= whole.max() + 1e-9 * np.abs(whole).max():
            return float(whole.max()), int(whole.argmax())
        return float(left.max() + right.max()), fork(column, goes_left, int(left.argmax()), int(right.argmax()))

    @staticmethod
    def _stump_split(table: Floats, ordered: bool) -> Bools:
        """`table` is (bins, levels). The best set of categories is that in which one level beats another."""
        first, second = np.triu_indices(table.shape[1], 1)
        splits = threshold_splits(len(table)) if ordered else (table[:, first] > table[:, second]).T
        return splits[((splits @ table).max(axis=1) + (~splits @ table).max(axis=1)).argmax()]


def _histogram(codes: Ints, size: int, rewards: Floats) -> Floats:
    """(bins, levels). The control's rewards are zero."""
    return np.column_stack([np.zeros(size), *(np.bincount(codes, own, size) for own in rewards[1:])])


def _split_values(tables: Floats, ordered: bool) -> Floats:
    """For each (bins, levels) table, the reward of its best split."""
    by_level = np.ascontiguousarray(tables.transpose(2, 0, 1))
    if not ordered:
        pairs = (
            np.maximum(own, by_level[level + 1 :]).sum(axis=2).max(axis=0) for level, own in enumerate(by_level[:-1])
        )
        return np.max(list(pairs), axis=0)
    below, missing = by_level[..., :-1].cumsum(axis=2), by_level[..., -1:]
    above = below[..., -1:] - below
    either = ((below + missing).max(axis=0) + above.max(axis=0), below.max(axis=0) + (above + missing).max(axis=0))
    return np.maximum(*either).max(axis=1)
