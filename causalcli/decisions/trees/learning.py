"""From rewards to a tree that people can use: pruned of noise, with round thresholds, and within the limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, at_level, sample_rows
from causalcli.decisions.limits import Limit
from causalcli.decisions.trees.bins import Binning, set_splits, threshold_splits
from causalcli.decisions.trees.search import Search
from causalcli.decisions.trees.tree import Fork, Tree, assign, fork, sides

EVIDENCE = 2.0
"""In standard errors: what a question must gain to be kept."""
PRICE_STEPS, PRICED_ROWS = 8, 30_000


@dataclass(frozen=True)
class TreeLearner:
    bins: Sequence[Binning]
    codes: Ints
    """(covariates, rows), for all the rows that share the limits."""
    rewards: Floats
    """(rows, levels); zero for a row that may not help to choose."""
    limits: Sequence[Limit]

    def learn(self, depth: int) -> Tree:
        tree = self._settled(self._search(self.rewards, depth, self._choosing))
        return tree if self._allowed(tree) else self._within_limits(depth)

    def _within_limits(self, depth: int) -> Tree:
        """Bisects for a price on each limit. Every tree on the way is changed to make the most of the limits."""
        usage = np.array(self._usage) * self._weight[:, None]
        rows = self._choosing[sample_rows(len(self._choosing), PRICED_ROWS, 0)]
        gains = self.rewards[rows] - self.rewards[rows, :1]
        typical_gain = np.abs(gains.mean(axis=0)).max() + gains.std() / 20
        units = typical_gain / usage[:, rows].mean(axis=1).max(axis=1).clip(1e-300)
        low, high = np.zeros(len(usage)), np.ones(len(usage))
        found = [self._fitted(self._search(self.rewards, depth, rows))]
        for _ in range(PRICE_STEPS):
            middle = (low + high) / 2
            tree = self._search(self.rewards - np.tensordot(units * middle / (1 - middle), usage, 1), depth, rows)
            choice = assign(tree, self.codes)
            over = np.array([not each.allows(choice) for each in self.limits])
            low, high = np.where(over, middle, low), np.where(over, high, middle)
            found.append(self._fitted(tree))
        levels = range(self.rewards.shape[1])
        found += [self._fitted(Fork(0, np.ones(self.bins[0].size, bool), level, 0)) for level in levels[1:]]
        return max((each for each in [*levels, *found] if self._allowed(each)), key=self._total)

    def _search(self, rewards: Floats, depth: int, rows: Ints) -> Tree:
        def fine(tree: Tree) -> Tree:
            if not isinstance(tree, Fork):
                return tree
            return Fork(tree.column, tree.goes_left[self._groups[tree.column]], fine(tree.left), fine(tree.right))

        return fine(self._coarse.best(rewards, depth, rows))

    def _settled(self, tree: Tree, rows: Ints | None = None) -> Tree:
        """Each threshold is the roundest that is within a standard error of the best. Weak questions are dropped."""
        rows = self._choosing if rows is None else rows
        if not isinstance(tree, Fork):
            return tree
        own, codes = self.bins[tree.column], self.codes[:, rows]
        if own.ordered and not tree.goes_left[:-1].all() and tree.goes_left[:-1].any():
            edge = self._edge(tree, rows)
            sums, squares = (np.bincount(codes[tree.column], each, own.size)[:-2].cumsum() for each in (edge, edge**2))
            near = sums >= sums.max() - np.sqrt(np.abs(squares - squares[sums.argmax()])) / 2
            cut = np.lexsort((sums, own.roundness, near))[-1]
            tree = replace(tree, goes_left=np.append(np.arange(own.size - 1) <= cut, tree.goes_left[-1]))
        halves = zip((tree.left, tree.right), sides(tree, self.codes, rows), strict=True)
        left, right = (self._settled(child, half) for child, half in halves)
        tree = replace(tree, left=left, right=right)
        rewards = self.rewards[rows]
        kept = at_level(rewards, assign(tree, codes))
        for simpler in (int(rewards.sum(axis=0).argmax()), tree.left, tree.right):
            lost = kept - at_level(rewards, assign(simpler, codes))
            if lost.sum() <= EVIDENCE * np.linalg.norm(lost):
                return simpler
        return tree

    def _fitted(self, tree: Tree) -> Tree:
        """The best tree that differs in one question and keeps the limits; twice over."""
        for _ in range(2):
            tree = max(
                self._changes(tree, np.arange(len(self.rewards)), self._room(tree)), key=self._merit, default=tree
            )
        return tree

    def _changes(self, tree: Tree, rows: Ints, room: Floats) -> list[Tree]:
        if not isinstance(tree, Fork):
            return []
        left, right = sides(tree, self.codes, rows)
        found = [fork(tree.column, tree.goes_left, each, tree.right) for each in self._changes(tree.left, left, room)]
        found += [fork(tree.column, tree.goes_left, tree.left, each) for each in self._changes(tree.right, right, room)]
        edges = np.array([self._edge(tree, rows, each) for each in (self.rewards, *self._usage)])
        now, best = edges @ tree.goes_left[self.codes[tree.column, rows]], (-np.inf, tree)
        for column, own in enumerate(self.bins):
            table = np.column_stack([np.bincount(self.codes[column, rows], each, own.size) for each in edges])
            splits = _splits(own, table.astype(float))
            changes = splits @ table - now
            gains = np.where((changes[:, 1:] <= room).all(axis=1), changes[:, 0], -np.inf)
            if gains.max() > best[0]:
                best = gains.max(), replace(tree, column=column, goes_left=splits[gains.argmax()])
        return [*found, best[1]]

    def _edge(self, tree: Fork, rows: Ints, values: Floats | None = None) -> Floats:
        """What each row has by going left, over going right."""
        values, codes = (self.rewards if values is None else values)[rows], self.codes[:, rows]
        return at_level(values, assign(tree.left, codes)) - at_level(values, assign(tree.right, codes))

    def _room(self, tree: Tree) -> Floats:
        choice = assign(tree, self.codes)
        return np.array([each.amount - each.used(choice) + 1e-13 * each.amount for each in self.limits])

    def _allowed(self, tree: Tree) -> bool:
        return bool((self._room(tree) >= 0).all())

    def _total(self, tree: Tree) -> float:
        return float(at_level(self.rewards, assign(tree, self.codes)).sum())

    def _merit(self, tree: Tree) -> tuple[bool, float]:
        return self._allowed(tree), self._total(tree)

    @cached_property
    def _usage(self) -> list[Floats]:
        return [each.of_rows(len(self.rewards)) for each in self.limits]

    @cached_property
    def _weight(self) -> Floats:
        return self.rewards.any(axis=1).astype(float)

    @cached_property
    def _choosing(self) -> Ints:
        return np.flatnonzero(self._weight)

    @cached_property
    def _groups(self) -> list[Ints]:
        return [
            own.coarse(np.bincount(codes, self._weight, own.size).astype(float))
            for own, codes in zip(self.bins, self.codes, strict=True)
        ]

    @cached_property
    def _coarse(self) -> Search:
        codes = np.array([groups.astype(np.uint8)[own] for groups, own in zip(self._groups, self.codes, strict=True)])
        return Search(codes, [int(groups.max()) + 1 for groups in self._groups], [own.ordered for own in self.bins])


def _splits(bins: Binning, table: Floats) -> Bools:
    """Either way round. Categories are also taken in the order of their reward for what they use."""
    splits = threshold_splits(bins.size) if bins.ordered else set_splits(bins.size)
    if not bins.ordered:
        rank = np.argsort(np.argsort(-table[:, 0] / np.abs(table[:, 1:]).sum(axis=1).clip(1e-300)))
        splits = np.vstack([splits, rank <= np.arange(bins.size)[:, None]])
    return np.vstack([splits, ~splits])
