"""Finds, from binned sums of the residuals, the factor that would best extend each of some terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from causalcli import workers
from causalcli.arrays import Bools, Floats, Ints, blocks
from causalcli.learners.auto.hinge_basis import ABOVE, AMONG, BINS, MAX_CODES, RISE, Factor, Knots, Term
from causalcli.learners.auto.sample import BLOCK_ROWS, Sample
from causalcli.learners.auto.sampler.prior import set_cost


@dataclass(frozen=True)
class Residuals:
    rows: Ints
    pull: Floats
    """The residual times the weight."""
    weight: Floats
    """In units of the noise."""


class Histograms:
    def __init__(self, sample: Sample, knots: Knots):
        self.knots, self.sample = knots, sample
        self.codes = np.zeros(sample.x.shape[1], int)
        self.codes[: len(sample.categories)] = np.minimum(sample.categories, MAX_CODES)
        self.bins = np.empty(sample.x.shape, np.uint8)
        self.centres = np.zeros((sample.x.shape[1], BINS), np.float32)
        for column, (cuts, values) in enumerate(zip(knots.cuts, knots.sorted, strict=True)):
            bins = np.searchsorted(cuts, values)
            self.centres[column] = np.bincount(bins, values, BINS) / np.bincount(bins, None, BINS).clip(1)
        workers.share(self._bin, blocks(len(sample), 16 * BLOCK_ROWS))
        self.continuous = np.array([len(cuts) > 1 for cuts in knots.cuts]) & (self.codes == 0)

    def best(
        self, left: Residuals, columns: Ints, parents: Sequence[Term], loadings: Floats
    ) -> tuple[Floats, Callable[[int, int], Factor]]:
        """For each of the columns and parents, the best gain in log likelihood under any loading, and its factor."""
        gains = np.zeros((len(columns), len(parents)))
        coded = self.codes[columns] > 0
        loadings = loadings.astype(np.float32)
        if not coded.all():
            pull, weight = self._sums(left, columns[~coded], parents, loadings, BINS)
            by_cut = _gains(pull, weight, self.centres[columns[~coded]].T[:, :, None, None]).max(axis=3)
            by_cut[1:, :, ~self.continuous[columns[~coded]]] = 0
            gains[~coded] = by_cut.max(axis=(0, 1)) / 2
        if coded.any():
            pull, weight = self._sums(left, columns[coded], parents, loadings, self.codes.max())
            gains[coded], members = _best_sets(pull, weight)

        def factor(i: int, parent: int) -> Factor:
            column, place = int(columns[i]), np.count_nonzero(coded[:i] == coded[i])
            if coded[i]:
                return Factor(column, AMONG, members=tuple(members[: self.codes[column], place, parent].tolist()))
            bent, cut = divmod(by_cut[:, :, place, parent].argmax(), BINS)
            return Factor(column, RISE if bent else ABOVE, float(self.knots.cuts[column][: cut + 1][-1:].sum()))

        return gains, factor

    def _bin(self, rows: slice) -> None:
        for column, (cuts, values) in enumerate(zip(self.knots.cuts, self.sample.x[rows].T.copy(), strict=True)):
            coded = self.codes[column]
            self.bins[rows, column] = values.clip(max=MAX_CODES - 1) if coded else np.searchsorted(cuts, values)

    def _sums(
        self, left: Residuals, columns: Ints, parents: Sequence[Term], loadings: Floats, bins: int
    ) -> tuple[Floats, Floats]:
        """Of pull * term and of weight * term ** 2, as (bins, columns, loadings, parents)."""
        basis, n_levels = self.knots.basis(parents), self.sample.n_levels
        sums = np.zeros((bins * len(columns) * n_levels, 2 * len(parents)), np.float32)
        pull, weight = left.pull.astype(np.float32), left.weight.astype(np.float32)
        for block in blocks(len(left.rows), 4 * BLOCK_ROWS):
            at = left.rows[block]
            cells = self.bins.take(at, axis=0).take(columns, axis=1).astype(np.int32)
            cells *= len(columns) * n_levels
            cells += np.arange(0, len(columns) * n_levels, n_levels, dtype=np.int32)
            cells += self.sample.level[at, None].astype(np.int32)
            starts = np.arange(0, cells.size + 1, len(columns), dtype=np.int32)
            member = csc_array((np.ones(cells.size, np.float32), cells.ravel(), starts), (len(sums), len(at)))
            values = basis.features(self.sample.x.take(at, axis=0))
            sums += member @ np.vstack([values * pull[block], values**2 * weight[block]]).T
        pulls, weights = np.split(sums.reshape(bins, len(columns), n_levels, -1), 2, axis=3)
        return loadings @ pulls, loadings**2 @ weights


def _step_gains(pull: Floats, weight: Floats) -> Floats:
    """From running sums, the fall in squared error from a step after each bin, beyond the parent alone."""
    total = weight[-1] + 1e-9
    return (pull - weight * (pull[-1] / total)) ** 2 / (np.abs(weight * (1 - weight / total)) + 1e-3 * total)


def _best_sets(pull: Floats, weight: Floats) -> tuple[Floats, Bools]:
    """Sort the categories by their mean residual, from either end, and cut where the gain best repays the choice."""
    excess = pull - weight * (pull.sum(axis=0) / (weight.sum(axis=0) + 1e-9))
    excess = np.concatenate([excess, -excess], axis=2)
    weight = np.concatenate([weight, weight], axis=2)
    order = np.argsort(-excess / (weight + 1), axis=0)
    excess, weight = (np.take_along_axis(values, order, axis=0) for values in (excess, weight))
    taken = (weight > 0).cumsum(axis=0)
    gains = _step_gains(excess.cumsum(axis=0), weight.cumsum(axis=0)) / 2 - set_cost(taken, taken[-1])
    loading = gains.max(axis=0).argmax(axis=1)[None, :, None]
    best, chosen = (np.take_along_axis(values, loading, axis=2)[:, :, 0] for values in (gains, order))
    return best.max(axis=0), chosen.argsort(axis=0) <= best.argmax(axis=0)


def _gains(pull: Floats, weight: Floats, centres: Floats) -> Floats:
    """The fall in squared error from a step after each bin, and from a line broken there, beyond the parent alone."""
    running = np.array([weight, weight * centres, weight * centres**2, pull, pull * centres])
    for i in range(1, BINS):
        running[:, i] += running[:, i - 1]
    w, wx, wxx, g, gx = running
    total, slack = w[-1] + 1e-9, w[-1] * 1e-3 + 1e-9
    mean = wx[-1] / total
    line_size, line_pull = np.abs(wxx[-1] - wx[-1] * mean) + slack, gx[-1] - g[-1] * mean
    # The hinge h below each bin, less its projection on the constant and the line.
    h, hx = wx - centres * w, wxx - centres * wx
    overlap = hx - h * mean
    size = hx - centres * h - h**2 / total - overlap**2 / line_size
    bend = gx - centres * g - h * (g[-1] / total) - overlap * (line_pull / line_size)
    return np.array([_step_gains(g, w), line_pull**2 / line_size + bend**2 / (np.abs(size) + slack)])
