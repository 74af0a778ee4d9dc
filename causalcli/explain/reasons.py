"""Why a row's effect differs from the average: Shapley values, which add up to that difference.

They are those of boosted trees that copy the model on made-up rows, so any learner has them and no training row is
needed. What the copy misses of a row's effect is shared among its reasons by their size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalcli import workers
from causalcli.arrays import Floats, Ints, at_level, blocks
from causalcli.notices import Notice
from causalcli.study.encoding import Encoding
from causalcli.tables import arrow
from causalcli.tables.names import listed, quoted
lazy from causalcli.regressors.lightgbm import shapley_copy

ROWS_PER_JOB = 2048
FLAT = 1e-6
"""Effects that vary by less than this part of their size differ only by rounding."""


@dataclass(frozen=True)
class Reasons:
    encoding: Encoding
    copies: Sequence[Any]
    """For each level but the control; None where the effect is constant."""
    spreads: Floats
    averages: Floats

    @classmethod
    def of(cls, encoding: Encoding, x: Floats, effects: Floats, averages: Floats | None) -> Reasons:
        """From made-up rows and their effects. `averages` are those of the training rows, if known."""
        spreads, means = effects.std(axis=0), effects.mean(axis=0)

        def copy(level: int) -> Any:
            varies = spreads[level] > FLAT * abs(means[level])
            return (
                shapley_copy(x, encoding.categories, (effects[:, level] - means[level]) / spreads[level])
                if varies
                else None
            )

        return cls(encoding, workers.share(copy, range(len(means))), spreads, means if averages is None else averages)

    def shares(self, x: Floats, effects: Floats, output: Ints) -> Floats:
        """(rows, covariates), for each row's own output."""
        known, shares = np.where(np.isfinite(x), x, np.nan), np.zeros(x.shape)
        for level, copy in enumerate(self.copies):
            rows = np.flatnonzero(output == level)
            if copy and len(rows):
                parts = (known[rows[block]] for block in blocks(len(rows), ROWS_PER_JOB))
                found = workers.share(partial(copy.predict, pred_contrib=True, num_threads=1), parts)
                shares[rows] = np.vstack(found)[:, :-1] * self.spreads[level]
        missed = at_level(effects, output) - self.averages[output] - shares.sum(axis=1)
        return shares + np.abs(shares) * (missed / np.abs(shares).sum(axis=1).clip(1e-300))[:, None]

    def columns(self, x: Floats, effects: Floats, output: Ints, count: int) -> dict[str, Any]:
        """The largest reasons in words, and the sum of the others."""
        shares = self.shares(x, effects, output)
        decimals = int(np.clip(2 - np.floor(np.log10(self.spreads.max() or 1.0)), 0, 12))
        largest, columns = np.argsort(-np.abs(shares), axis=1, kind="stable").T, {}
        rest = at_level(effects, output) - self.averages[output]
        for place in range(count):
            column = largest[min(place, len(largest) - 1)]
            amounts = at_level(shares, column).round(decimals) * (place < len(largest))
            words = self._values(at_level(x, column), column)
            texts = [
                f"{own}: {amount:+.{decimals}f}" if amount else ""
                for own, amount in zip(words, amounts.tolist(), strict=True)
            ]
            columns[f"reason_{place + 1}"], rest = _or_null(texts), rest - amounts
        return columns | {"other_reasons": rest}

    def notice(self) -> Notice:
        each = zip(self.encoding.labels[1:], self.averages.tolist(), strict=True)
        averages = listed(f"{average:.4g} for {quoted(label)}" for label, average in each)
        return Notice("reasons", f"A row's reasons add up to its effect less the model's average: {averages}.", "note")

    def _values(self, values: Floats, column: Ints) -> list[str]:
        words = np.empty(len(values), object)
        for own in np.unique(column).tolist():
            covariate = self.encoding.covariates[own]
            distinct, place = np.unique(values[column == own], return_inverse=True)
            described = ("unseen" if np.isinf(value) else covariate.describe(value) for value in distinct.tolist())
            words[column == own] = np.array([f"{covariate.name} = {each}" for each in described], object)[place]
        return words.tolist()


def _or_null(texts: list[str]) -> pa.Array:
    cells = arrow.from_texts(texts)
    return pc.if_else(arrow.from_numpy(np.array(list(map(bool, texts)), bool)), cells, pa.nulls(len(texts), cells.type))
