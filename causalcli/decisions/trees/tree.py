"""A tree over binned covariates. `codes` is (covariates, rows)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Bools, Ints


@dataclass(frozen=True)
class Fork:
    column: int
    goes_left: Bools
    """For each of the column's bins."""
    left: Tree
    right: Tree


Tree = Fork | int
"""A leaf is its level."""


def fork(column: int, goes_left: Bools, left: Tree, right: Tree) -> Tree:
    """Without a question whose answer changes nothing."""
    return left if isinstance(left, int) and left == right else Fork(column, goes_left, left, right)


def assign(tree: Tree, codes: Ints) -> Ints:
    if not isinstance(tree, Fork):
        return np.full(codes.shape[1], tree)
    return np.where(tree.goes_left[codes[tree.column]], assign(tree.left, codes), assign(tree.right, codes))


def forks(tree: Tree) -> Iterator[Fork]:
    if isinstance(tree, Fork):
        yield tree
        yield from forks(tree.left)
        yield from forks(tree.right)


def sides(tree: Fork, codes: Ints, rows: Ints) -> tuple[Ints, Ints]:
    left = tree.goes_left[codes[tree.column, rows]]
    return rows[left], rows[~left]
