"""A Gibbs sampler over which few regressors, out of a large pool, belong in a linear model.

The model is a row of slots, each empty or holding one regressor and the prior variance of its coefficient. A step
empties one slot and refills it from the whole pool at once, by exact marginal likelihood.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dger

from causalcli.arrays import Floats, Ints

EMPTY = -1
NARROWED = 300
"""Regressors kept from a pool. With half as many the chain mixes worse, and with more no better."""


@dataclass(frozen=True)
class RegressorPool:
    """Every feature times every loading. Regressor number = loading * features + feature."""

    grams: Floats
    """A Gram matrix of the features for each level, in units of the noise."""
    cross: Floats
    """(levels, features): their products with the target."""
    loadings: Floats
    rounding: float
    """The relative error of the Gram matrices."""

    def row(self, regressor: int) -> Floats:
        loading, feature = divmod(regressor, self.cross.shape[1])
        return ((self.loadings * self.loadings[loading]) @ self.grams[:, feature]).ravel()

    def sizes(self) -> Floats:
        return (self.loadings**2 @ self.grams.diagonal(axis1=1, axis2=2)).ravel()


class GibbsSampler:
    """Keeps an orthonormal basis of the model, a vector per slot. Updates are reflections, so rounding never grows."""

    def __init__(self, pool: RegressorPool, held: Ints, variance: Floats, jump: float = 0.0):
        """`jump` is how far one row of a heavy tail moves a regressor's product with the residual."""
        self.pool, self.held, self.variance, self.jump = pool, held, variance, jump
        self.raw_size, self.raw_cross = pool.sizes(), (pool.loadings @ pool.cross).ravel()
        # Keeps rounding from making a regressor that is already explained look new.
        self.floor = self.raw_size * pool.rounding + 1e-12
        # Of each regressor in the pool: the part that the model cannot mimic, and its product with the residual.
        self.size, self.cross = self.raw_size.copy(), self.raw_cross.copy()
        # Each basis vector's products with the pool and with the target, then its make-up from the slots.
        self.kept, self.target = np.arange(len(self.size)), len(self.size)
        self.table: Floats = np.zeros((len(held), self.target + 1 + len(held)))
        for slot in np.flatnonzero(held != EMPTY).tolist():
            self._fill(slot, held[slot], variance[slot])

    def coefficients(self, noise: Floats | float = 0.0) -> Floats:
        """The posterior mean for each slot; a posterior draw, given standard normal noise."""
        return (self.table[:, self.target] + noise) @ self.table[:, self.target + 1 :]

    def regressors(self) -> Ints:
        return self.kept[self.held[self.held != EMPTY]]

    def narrow(self, log_odds: Floats) -> None:
        """Forget the regressors that could neither join the model nor replace any one of its own."""
        full = self.held != EMPTY
        parts = self.table[:, self.target + 1 :][:, full]
        reach = (parts / np.linalg.norm(parts, axis=0)).T @ self.table[:, : self.target + 1]
        size = np.maximum(self.size + reach[:, :-1] ** 2, self.floor)
        replacing = ((self.cross + reach[:, :-1] * reach[:, -1:]) ** 2 / size - reach[:, -1:] ** 2).max(axis=0)
        merit = log_odds + np.maximum(replacing, self.cross**2 / np.maximum(self.size, self.floor)) / 2
        merit[self.held[full]] = np.inf
        self.kept = np.sort(np.argsort(-merit)[:NARROWED])
        self.held[full] = np.searchsorted(self.kept, self.held[full])
        self.table = np.hstack([self.table.take(self.kept, axis=1), self.table[:, self.target :]])
        self.target = len(self.kept)
        for name in ("size", "cross", "raw_cross", "floor"):
            setattr(self, name, getattr(self, name)[self.kept])

    def sweep(self, log_odds: Floats, variances: Floats, chances: Floats, random: np.random.Generator) -> None:
        """Refill every slot but the first. For each, `log_odds` has the kept regressors' priors against none."""
        running: Floats | None = None
        for slot in random.permutation(np.arange(1, len(self.held))).tolist():
            if (before := self.held[slot]) != EMPTY:
                self._empty(slot)
                running = None
            if running is None:
                spread = 1 + variances[:, None] * np.maximum(self.size, self.floor)
                # Bernstein's bound in place of the normal tail, so that one large outcome cannot buy a rule.
                heavier = spread + variances[:, None] * (self.jump / 3 * np.abs(self.cross)) if self.jump else spread
                evidence = log_odds[slot] + (self.cross**2 * variances[:, None] / heavier - np.log(spread)) / 2
                top = evidence.max(initial=0)
                running = np.cumsum(np.exp((evidence - top).clip(-50)) * chances[:, None])
            pick = running.searchsorted(random.random() * (running[-1] + np.exp(-top)))
            if pick < len(running):
                self._fill(slot, pick % self.target, variances[pick // self.target])
                running = None
            if before not in (EMPTY, self.held[slot]):  # or what it lent to the prior would bring it straight back
                log_odds = log_odds + (log_odds[slot] - log_odds[0])

    def _empty(self, slot: int) -> None:
        """Reflect the basis until only this slot's vector involves its regressor, then drop that vector."""
        mirror = self.table[:, self.target + 1 + slot].copy()
        mirror[slot] += np.copysign(np.sqrt(mirror @ mirror), mirror[slot])
        dger(-2 / (mirror @ mirror), mirror @ self.table, mirror, a=self.table.T, overwrite_a=True)
        self._account(slot, +1)
        self.table[slot] = self.table[:, self.target + 1 + slot] = 0
        self.held[slot] = EMPTY

    def _fill(self, slot: int, regressor: int, variance: float) -> None:
        vector = -self.table[:, regressor] @ self.table
        vector[: self.target] += self.pool.row(int(self.kept[regressor]))[self.kept]
        vector[self.target] += self.raw_cross[regressor]
        vector[self.target + 1 + slot] = 1
        self.table[slot] = vector / np.sqrt(max(vector[regressor], 0) + self.floor[regressor] + 1 / variance)
        self._account(slot, -1)
        self.held[slot], self.variance[slot] = regressor, variance

    def _account(self, slot: int, sign: int) -> None:
        reach = self.table[slot, : self.target]
        self.size += sign * reach**2
        self.cross += sign * self.table[slot, self.target] * reach
