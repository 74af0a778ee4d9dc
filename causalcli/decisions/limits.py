"""Allocation under several limits at once, or under costs that differ by row.

A linear program on a sample of the rows prices each limit. Rows that are far from the margin at those prices are
settled, and the rest are solved in the same way, until they are few enough for one program.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy import sparse
lazy from scipy.optimize import linprog

from causalcli.arrays import Floats, Ints, at_level, sample_rows
from causalcli.decisions.allocation import ROUNDING, Rows, allocate

PROGRAM_CELLS = 10_000
TIE_BREAK = 1e-5
"""Of the gains' size. Without it, rows with equal gains would all be at the margin."""


@dataclass(frozen=True)
class Limit:
    usage: Floats
    """What each level takes of it: per level, or (rows, levels). The control takes none."""
    amount: float

    def of_rows(self, count: int) -> Floats:
        return np.broadcast_to(self.usage, (count, self.usage.shape[-1]))

    def used(self, choice: Ints) -> float:
        return float(at_level(self.of_rows(len(choice)), choice).sum())

    def allows(self, choice: Ints) -> bool:
        return self.used(choice) <= self.amount * (1 + ROUNDING)


def allocate_within(gains: Rows, limits: Sequence[Limit], n_levels: int) -> Ints:
    """`gains` is (rows, levels - 1). One limit that is alike for all rows needs no more than a block in memory."""
    if not limits:
        return allocate(gains, np.zeros(n_levels))
    if len(limits) == 1 and limits[0].usage.ndim == 1:
        return allocate(gains, limits[0].usage, limits[0].amount)
    worth = np.pad(gains[0 : len(gains)], ((0, 0), (1, 0)))
    if not len(worth) or worth.max() <= 0:
        return np.zeros(len(worth), int)
    worth /= worth.max()
    usage = np.array([each.of_rows(len(worth)) / (each.usage.max() or 1.0) for each in limits])
    room = np.array([each.amount * (1 + ROUNDING) / (each.usage.max() or 1.0) for each in limits])
    noise = np.random.default_rng(0).random(worth.shape) * (worth > 0)
    return _mended(_solve(worth + TIE_BREAK * noise, usage, room), worth, usage, room)


def _solve(worth: Floats, usage: Floats, room: Floats) -> Ints:
    """`usage` is (limits, rows, levels)."""
    some = sample_rows(len(worth), PROGRAM_CELLS // worth.shape[1], seed=0)
    shares, prices = _program(worth[some], usage[:, some], room.clip(0) * len(some) / len(worth))
    if len(some) == len(worth):
        return np.where(shares.max(axis=1) > 1 - 1e-6, shares.argmax(axis=1), 0)
    net = worth - np.tensordot(prices, usage, 1)
    choice, (second, best) = net.argmax(axis=1), np.sort(net, axis=1)[:, -2:].T
    marginal = np.sort(np.argsort(best - second, kind="stable")[: len(worth) // 3])
    choice[marginal] = 0
    choice[marginal] = _solve(worth[marginal], usage[:, marginal], room - _used(usage, choice).sum(axis=1))
    return choice


def _program(worth: Floats, usage: Floats, room: Floats) -> tuple[Floats, Floats]:
    """Each row's share in each level, and each limit's price."""
    rows, levels = worth.shape
    one_each = sparse.kron(sparse.eye(rows), np.ones((1, levels)))
    found = linprog(-worth.ravel(), usage.reshape(len(room), -1), room, one_each, np.ones(rows), method="highs-ipm")
    return found.x.reshape(rows, levels), -found.ineqlin.marginals


def _mended(choice: Ints, worth: Floats, usage: Floats, room: Floats) -> Ints:
    """Within every limit, and with what is left over spent on the best single changes that fit."""
    for limit, amount in enumerate(room):
        used = _used(usage, choice)[limit]
        order = np.argsort(-at_level(worth, choice) / used.clip(1e-300), kind="stable")
        choice[order[(np.cumsum(used[order]) > amount) & (used[order] > 0)]] = 0
    for _ in range(4 * len(room)):
        used = _used(usage, choice)
        fits = (usage - used[:, :, None] <= (room - used.sum(axis=1))[:, None, None]).all(axis=0)
        better = (worth - at_level(worth, choice)[:, None]) * fits
        row, level = np.unravel_index(better.argmax(), better.shape)
        if better[row, level] <= 0:
            break
        choice[row] = level
    return choice


def _used(usage: Floats, choice: Ints) -> Floats:
    return usage[:, np.arange(len(choice)), choice]
