"""Boosted trees as a weighted sum of rules.

Small trees share most of their tests, and rules can be checked for many rows at once with bit operations. That is
several times faster than walking the trees, needs numpy alone, and lets folds and levels merge into one pass.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from causalcli.arrays import Bools, Floats, Ints, blocks
from causalcli.predictors.trees import Trees
from causalcli.serialize import stored

ABOVE, AT_MOST, AMONG = range(3)
Test = tuple[int, int, float | tuple[int, ...]]
"""Column, kind, and a threshold or some category codes. A missing value fails every test."""

ROWS_PER_PASS = 4096
RULES_PER_PRODUCT = 96


@stored("rules")
@dataclass(frozen=True)
class RuleSum:
    tests: list[Test]
    """Sorted, so that tests of one column and kind are adjacent."""
    rules: Ints
    """(rules, depth), longest first. Test i passed is 2i + 2, failed is 2i + 3, and 0 pads."""
    weights: Floats
    """(rules, outputs)."""
    intercept: Floats

    family = "rules"

    def predict(self, x: Floats) -> Floats:
        result = np.empty((len(x), len(self.intercept)))
        lengths = np.count_nonzero(self.rules, axis=0)
        for rows in blocks(len(x), ROWS_PER_PASS):
            count = rows.stop - rows.start
            conditions = self._conditions(x[rows])
            met = conditions[self.rules[:, 0]]
            for depth, length in enumerate(lengths[1:], 1):
                met[:length] &= conditions[self.rules[:length, depth]]
            total = np.repeat(self.intercept[:, None], count, axis=1)
            for part, weights in self._exact_weights:
                total += weights @ np.unpackbits(met[part], axis=1, count=count).astype(np.float32)
            result[rows] = total.T
        return result

    def transformed(self, matrix: Floats) -> RuleSum:
        return replace(self, weights=self.weights @ matrix, intercept=self.intercept @ matrix)

    @staticmethod
    def total(parts: Sequence[RuleSum]) -> RuleSum:
        offsets = 2 * np.cumsum([0, *(len(part.tests) for part in parts[:-1])])
        return _tidy(
            [test for part in parts for test in part.tests],
            _stack([np.where(part.rules, part.rules + offset, 0) for part, offset in zip(parts, offsets, strict=True)]),
            np.vstack([part.weights for part in parts]),
            np.sum([part.intercept for part in parts], axis=0),
        )

    def at_settings(self, first: int, settings: Floats) -> RuleSum:
        """Fix the columns from `first` on at each row of `settings`, giving an output per row."""
        x = np.hstack([np.zeros((len(settings), first), np.float32), settings.astype(np.float32)])
        holds = np.unpackbits(self._conditions(x), axis=1, count=len(x)).astype(bool)
        fixed = np.repeat([False, *(column >= first for column, _, _ in self.tests)], 2)
        holds[~fixed] = True
        weights = self.weights * holds[self.rules].all(axis=1)
        rules = np.where(fixed[self.rules], 0, self.rules)
        return _tidy(self.tests, rules, weights, np.repeat(self.intercept, len(x)))

    def _conditions(self, x: Floats) -> NDArray[np.uint8]:
        """A bit per row for each condition that a rule can name."""
        columns = np.ascontiguousarray(x.T)
        bits = np.full((len(self.tests) + 1, 2, (len(x) + 7) // 8), 255, np.uint8)
        for column, kind, where, against in self._test_groups:
            values = columns[column]
            if kind == AMONG:
                other = against.shape[1] - 1
                passed = against.take(np.fmin(values, other).astype(np.intp), axis=1)
            else:
                passed = values > against if kind == ABOVE else values <= against
            bits[where, 0] = np.packbits(passed, axis=1)
        bits[:, 1] = ~bits[:, 0]
        return bits.reshape(-1, bits.shape[2])

    @cached_property
    def _test_groups(self) -> list[tuple[int, int, slice, Floats | Bools]]:
        groups: list[tuple[int, int, slice, Floats | Bools]] = []
        start = 1
        for (column, kind), tests in groupby(self.tests, key=lambda test: test[:2]):
            values = [np.atleast_1d(test[2]) for test in tests]
            against = _membership(values) if kind == AMONG else np.array(values, np.float32)
            groups.append((column, kind, slice(start, start + len(values)), against))
            start += len(values)
        return groups

    @cached_property
    def _exact_weights(self) -> list[tuple[slice, Floats]]:
        """On this grid float32 sums are exact in any order, so a row's value does not depend on its batch."""
        parts: list[tuple[slice, Floats]] = []
        for part in blocks(len(self.rules), RULES_PER_PRODUCT):
            weights = self.weights[part].T
            step = np.ldexp(1.0, np.frexp(np.abs(weights).sum(axis=1, keepdims=True))[1] - 23)
            parts.append((part, np.ascontiguousarray(np.round(weights / step) * step, np.float32)))
        return parts


def rules_from_trees(trees: Trees, among: Mapping[int, tuple[int, ...]], scale: float, shift: float) -> RuleSum:
    """`shift + scale * (sum of the trees)`. At a node in `among`, those codes go to the side that NaN does not."""
    inner = np.flatnonzero(trees.left >= 0)
    splits_at = (
        values.tolist() for values in (inner, trees.feature[inner], trees.missing_left[inner], trees.threshold[inner])
    )
    tests: list[Test] = [
        (column, AMONG, among[node]) if node in among else (column, ABOVE if missing_left else AT_MOST, threshold)
        for node, column, missing_left, threshold in zip(*splits_at, strict=True)
    ]
    goes_right = np.zeros(len(trees.left), np.int32)
    goes_right[inner] = 2 * np.arange(len(inner)) + 2 + ~trees.missing_left[inner]

    # A tree is its leftmost leaf plus, for each right turn taken, the step to the leftmost leaf beyond it.
    leftmost = np.arange(len(trees.left))
    while (moving := trees.left[leftmost] >= 0).any():
        leftmost[moving] = trees.left[leftmost[moving]]
    value = scale * trees.value[leftmost]

    rules = [np.zeros((0, 1), np.int32)]
    steps: list[Floats] = [np.zeros(0)]
    nodes, paths = trees.roots, np.zeros((len(trees.roots), 0), np.int32)
    while (splits := trees.left[nodes] >= 0).any():
        nodes, paths = nodes[splits], paths[splits]
        rules.append(np.column_stack([paths, goes_right[nodes]]))
        steps.append(value[trees.right[nodes]] - value[nodes])
        paths = np.vstack([rules[-1], np.column_stack([paths, goes_right[nodes] ^ 1])])
        nodes = np.concatenate([trees.right[nodes], trees.left[nodes]])
    intercept = np.array([shift + value[trees.roots].sum()])
    return _tidy(tests, _stack(rules), np.concatenate(steps)[:, None], intercept)


def _tidy(tests: list[Test], rules: Ints, weights: Floats, intercept: Floats) -> RuleSum:
    """Merge equal tests and equal rules, and drop those that add nothing."""
    conditional = rules.any(axis=1)
    intercept = intercept + weights[~conditional].sum(axis=0)
    needed = conditional & weights.any(axis=1)
    rules, weights = rules[needed], weights[needed]

    used = np.flatnonzero(np.bincount(rules.ravel() // 2)[1:]).tolist()
    distinct = sorted({tests[index] for index in used})
    place = {test: index for index, test in enumerate(distinct, 1)}
    renamed = np.zeros(len(tests) + 1, np.int32)
    renamed[1:][used] = [place[tests[index]] for index in used]
    rules = np.sort(2 * renamed[rules // 2] + rules % 2, axis=1)[:, ::-1].astype(np.int32)

    order = np.lexsort(-rules.T)  # the last column decides first, so the longest rules lead
    rules = rules[order, : np.count_nonzero(rules, axis=1).max(initial=1)]
    firsts = np.flatnonzero(np.diff(rules, axis=0, prepend=-1).any(axis=1))
    return RuleSum(distinct, rules[firsts], np.add.reduceat(weights[order], firsts, axis=0), intercept)


def _stack(parts: Sequence[Ints]) -> Ints:
    depth = max(part.shape[1] for part in parts)
    return np.vstack([np.pad(part, ((0, 0), (0, depth - part.shape[1]))) for part in parts])


def _membership(sets: Sequence[Ints]) -> Bools:
    """(sets, codes), with a last column for missing values and every higher code."""
    table = np.zeros((len(sets), max(int(codes.max(initial=0)) for codes in sets) + 2), bool)
    for row, codes in zip(table, sets, strict=True):
        row[codes.astype(np.intp)] = True
    return table
