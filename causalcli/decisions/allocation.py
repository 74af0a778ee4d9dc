"""Choose a level for each row, for the highest total gain within a budget: a multiple-choice knapsack.

`gains` is (rows, levels - 1), net of costs. `costs` has every level, and the control gains and costs nothing.
Gains are read a block of rows at a time, so they need not be in memory.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from causalcli.arrays import Floats, Ints, blocks

BISECTIONS = 80
BLOCK_ROWS = 65_536
# Rows on either side of the margin whose choices are searched together, and the partial plans kept in that search.
MARGINAL_ROWS = 50
PLANS = 4000
# Three times 0.1 is within a budget of 0.3.
ROUNDING = 1e-12


class Rows(Protocol):
    """An array, or anything that gives slices of one."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Floats: ...


def allocate(gains: Rows, costs: Floats, budget: float | None = None) -> Ints:
    choice = _best_of_all(gains, costs, price=0.0)
    if budget is None or spent(choice, costs) <= budget * (1 + ROUNDING):
        return choice
    choice, price = _ration(gains, costs, budget, lavish=choice)
    return _polish(gains, costs, budget * (1 + ROUNDING), choice, price)


def spent(choice: Ints, costs: Floats) -> float:
    return float(sum((np.bincount(choice[rows], minlength=len(costs)) for rows in _blocks(choice)), 0 * costs) @ costs)


def gain_of(choice: Ints, gains: Floats) -> Floats:
    return np.where(choice > 0, gains[np.arange(len(gains)), choice - 1], 0)


def _blocks(rows: Rows | Ints) -> Iterator[slice]:
    return blocks(len(rows), BLOCK_ROWS)


def _best_of_all(gains: Rows, costs: Floats, price: float) -> Ints:
    choice = np.zeros(len(gains), np.int16)
    for rows in _blocks(gains):
        choice[rows] = _best(gains[rows], costs, price)
    return choice


def _best(gains: Floats, costs: Floats, price: float) -> Ints:
    """Each row's best level, if a unit of the budget is worth `price`. A tie goes to the cheaper one."""
    choice, best = np.zeros(len(gains), np.int16), np.zeros(len(gains))
    for level in np.argsort(costs[1:], kind="stable") + 1:
        worth = gains[:, level - 1] - price * costs[level]
        choice[worth > best] = level
        np.maximum(best, worth, out=best)
    return choice


def _ration(gains: Rows, costs: Floats, budget: float, lavish: Ints) -> tuple[Ints, float]:
    """Bisect for the price at which the budget just holds, which solves the linear program but for one row."""
    low, high = 0.0, 2 * max(float(gains[rows].max()) for rows in _blocks(gains)) / float(costs[costs > 0].min())
    choice, left = _best_of_all(gains, costs, high), budget
    for _ in range(BISECTIONS):
        price, trial, extra = (low + high) / 2, choice.copy(), 0.0
        if price in (low, high):
            break
        for rows in _blocks(gains):
            # A row that chooses alike at both ends does so everywhere between them.
            if len(undecided := np.flatnonzero(choice[rows] != lavish[rows])):
                trial[rows][undecided] = chosen = _best(gains[rows][undecided], costs, price)
                extra += spent(chosen, costs) - spent(choice[rows][undecided], costs)
        if extra <= left:
            high, left, choice = price, left - extra, trial
        else:
            low, lavish = price, trial
    # What is left is tied at the margin, and served in order. The allowance covers the rounding of a long sum.
    left *= 1 - 1e-8
    for rows in _blocks(gains):
        extras = np.cumsum(costs[lavish[rows]] - costs[choice[rows]])
        choice[rows] = np.where(extras <= left, lavish[rows], choice[rows])
        left -= float(extras[-1])
    return choice, high


def _polish(all_gains: Rows, costs: Floats, budget: float, choice: Ints, price: float) -> Ints:
    """Spend what is left over, by dynamic programming over the rows nearest the margin."""
    candidates = []
    for block in _blocks(all_gains):
        gains = all_gains[block]
        nearest = _marginal_rows(gains, costs, choice[block], price)
        candidates.append((block.start + nearest, gains[nearest]))
    rows, gains = map(np.concatenate, zip(*candidates, strict=True))
    nearest = _marginal_rows(gains, costs, choice[rows], price)
    rows, gains = rows[nearest], gains[nearest]
    room = budget - spent(choice, costs) + spent(choice[rows], costs)
    cost, gain, steps = np.zeros(1), np.zeros(1), []
    for own in gains:
        cost, gain = np.add.outer(cost, costs).ravel(), np.add.outer(gain, np.append(0, own)).ravel()
        kept = _frontier(cost, gain, room)
        cost, gain = cost[kept], gain[kept]
        steps.append(kept)
    if gain[-1] > gain_of(choice[rows], gains).sum(dtype=np.float64):
        plan = len(gain) - 1
        for row, kept in zip(rows[::-1], steps[::-1], strict=True):
            plan, choice[row] = divmod(kept[plan], len(costs))
    return choice


def _marginal_rows(gains: Floats, costs: Floats, choice: Ints, price: float) -> Ints:
    """The rows that lose least, at this price, by a move to a dearer level, and those by a move to a cheaper one."""
    paid = costs[choice]
    held = gain_of(choice, gains) - price * paid
    nearest = []
    for direction in (np.greater, np.less):
        loss = np.full(len(choice), np.inf)
        for level, cost in enumerate(costs):
            worth = gains[:, level - 1] - price * cost if level else 0.0
            np.minimum(loss, held - worth, out=loss, where=direction(cost, paid))
        nearest.append(np.argpartition(loss, min(MARGINAL_ROWS, len(loss) - 1))[: MARGINAL_ROWS + 1])
    return np.union1d(*nearest)


def _frontier(cost: Floats, gain: Floats, room: float) -> Ints:
    """The affordable plans that no cheaper one matches, from the cheapest to the best."""
    order = np.lexsort((-gain, cost))
    order = order[cost[order] <= max(room, 0)]
    order = order[np.diff(np.maximum.accumulate(gain[order]), prepend=-np.inf) > 0]
    return order if len(order) <= PLANS else order[np.linspace(0, len(order) - 1, PLANS).astype(int)]
