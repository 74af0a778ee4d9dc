"""Linear and logistic models whose coefficients may vary by level, with ridge penalties that set themselves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import minimize

from causalcli.arrays import Bools, Floats, Ints, blocks
from causalcli.errors import DataError
from causalcli.predictors.combine import Linked, logistic
from causalcli.predictors.matrix import DesignMatrix
from causalcli.serialize import stored

MAX_TERMS = 4000
CELLS_PER_BLOCK = 2_000_000


@stored("linear")
@dataclass(frozen=True)
class Linear:
    design: DesignMatrix
    coefficients: Floats
    """(1 + the design's width, outputs); the first row holds the intercepts."""

    def predict(self, x: Floats) -> Floats:
        result = np.empty((len(x), self.coefficients.shape[1]))
        for rows in blocks(len(x), CELLS_PER_BLOCK // len(self.coefficients)):
            result[rows] = np.einsum("nd,od->no", self.design.predict(x[rows]), self.coefficients[1:].T.copy())
        return result + self.coefficients[0]

    @property
    def family(self) -> tuple[bytes, ...]:
        return tuple(array.tobytes() for array in vars(self.design).values())

    def transformed(self, matrix: Floats) -> Linear:
        return Linear(self.design, self.coefficients @ matrix)

    def total(self, parts: Sequence[Linear]) -> Linear:
        return Linear(self.design, np.sum([part.coefficients for part in parts], axis=0))


@dataclass(frozen=True)
class Regression:
    """y ~ sum over j of loadings[:, j] * (1, design(x)) @ b_j, through a logistic link if `binary`."""

    design: DesignMatrix
    x: Floats
    loadings: Floats
    y: Floats
    weight: Floats
    binary: bool = False
    sloped: int | None = None
    """Only this many leading loadings get slopes; the others get an intercept alone."""

    def solve(self, rows: Ints, penalty: float | None = None) -> Floats:
        """The b_j as columns. Without a penalty, the slopes of each loading get the one that the evidence favours."""
        owner = np.nonzero(self._free.T)[0]
        if len(owner) > MAX_TERMS:
            raise DataError(
                f"This linear model would have {len(owner):,} terms, and the limit is {MAX_TERMS:,}. "
                "Name fewer covariates with -x, or use a learner and base that are not linear."
            )
        slope = np.diff(owner, prepend=-1) == 0
        penalties = np.full(self.loadings.shape[1], 1.0 if penalty is None else penalty)
        solution = np.zeros(len(owner))
        for _ in range(30 if self.binary else 1):
            gram, moment, squares = self._normal_equations(rows, solution)
            # The faint ridge settles collinear terms, and levels that an outcome separates.
            jitter = 1e-10 * np.diag(gram) + (1e-6 if self.binary else 1e-12)
            previous = solution
            for _ in range(1 if penalty is not None else 3 if self.binary else 12):
                inverse = np.linalg.inv(gram + np.diag(penalties[owner] * slope + jitter))
                solution = inverse @ moment
                if penalty is None:  # MacKay's update
                    used = np.bincount(owner, slope * (1 - penalties[owner] * np.diag(inverse))).clip(1e-9)
                    residual = max(float(squares - solution @ (2 * moment - gram @ solution)), 1e-12 * squares)
                    noise = 1.0 if self.binary else residual / max(len(rows) - used.sum() - len(used), 1)
                    sizes = np.bincount(owner, slope * solution**2) + 1e-300
                    penalties = np.clip(noise * used / sizes, 1e-2 if self.binary else 1e-8, 1e9)
            if np.abs(solution - previous).max() < 1e-4:
                break
        coefficients = np.zeros(self._free.T.shape)
        coefficients[self._free.T] = solution
        return coefficients.T

    @property
    def _free(self) -> Bools:
        free = np.ones((1 + self.design.width, self.loadings.shape[1]), bool)
        if self.sloped is not None:
            free[1:, self.sloped :] = False
        return free

    def _terms(self, rows: Ints, count: int) -> Iterator[tuple[Ints, Floats]]:
        sloped = self.loadings.shape[1] if self.sloped is None else self.sloped
        for block in blocks(len(rows), max(CELLS_PER_BLOCK // count, 1000)):
            part = rows[block]
            basis = np.column_stack([np.ones(len(part)), self.design.predict(self.x[part])])
            products = self.loadings[part, :sloped, None] * basis[:, None]
            yield part, np.hstack([products.reshape(len(part), -1), self.loadings[part, sloped:]])

    def _normal_equations(self, rows: Ints, solution: Floats) -> tuple[Floats, Floats, float]:
        gram, moment, squares = np.zeros((len(solution), len(solution))), np.zeros(len(solution)), 0.0
        for part, terms in self._terms(rows, len(solution)):
            target, weight = self.y[part], self.weight[part]
            if self.binary:  # a Newton step is least squares on this working response
                score = terms @ solution
                chance = logistic(score).clip(1e-6, 1 - 1e-6)
                variance = chance * (1 - chance)
                target, weight = score + (target - chance) / variance, weight * variance
            root = np.sqrt(weight)
            terms *= root[:, None]
            gram += terms.T @ terms
            moment += (root * target) @ terms
            squares += float(weight @ target**2)
        return gram, moment, squares


def fit_multinomial(design: DesignMatrix, x: Floats, given: Floats, weight: Floats, penalty: float) -> Linked:
    """Ridge multinomial regression of the indicators `given`. Importing scikit-learn's takes longer than this fit."""
    terms = np.vstack([np.ones(len(x)), design.predict(x).T])
    observed = terms @ (given * weight[:, None])
    # Intercepts get a faint penalty, which keeps a level that is absent from these rows finite.
    penalties = np.append(1e-3, np.full(design.width, penalty))[:, None]
    # Searching in units of the curvature at the start takes few steps, however rare a level or a category is.
    shares = (observed[0] + 0.5) / (weight.sum() + 1)
    unit = (np.outer(terms**2 @ weight, shares) + penalties) ** -0.5

    def loss(flat: Floats) -> tuple[float, Floats]:
        coefficients = flat.reshape(unit.shape) * unit
        scores = coefficients.T @ terms
        top = scores.max(axis=0)
        odds = np.exp(scores - top)
        total = odds.sum(axis=0)
        value = weight @ (top + np.log(total)) + ((penalties * coefficients / 2 - observed) * coefficients).sum()
        gradient = terms @ (odds * (weight / total)).T - observed + penalties * coefficients
        return value, (gradient * unit).ravel()

    start = np.vstack([np.log(shares), np.zeros((design.width, len(shares)))]) / unit
    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"gtol": 0.01, "maxiter": 300})
    return Linked(Linear(design, found.x.reshape(unit.shape) * unit), "softmax")
