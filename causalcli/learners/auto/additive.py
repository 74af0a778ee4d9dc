"""A sum of lines and smooth curves, one covariate at a time, for the baseline and for the effects."""

from collections.abc import Hashable, Iterator

import numpy as np
from scipy.linalg import block_diag

from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.learners.auto.hinge_basis import LINE, RISE, Factor, Knots, Term
from causalcli.learners.auto.regression import RegressionLayout, converge, regress
from causalcli.learners.auto.sample import GLANCE_ROWS, MAX_COLUMNS, TUNING_ROWS, CandidateFit, Sample
from causalcli.predictors.expansion import Expansion, Link

SMOOTH_KNOTS = np.array([0.04, 0.12, 0.24, 0.37, 0.5, 0.63, 0.76, 0.88, 0.96])
"""Quantiles: about even, and enough to draw the bends below."""
BASELINE_BENDS, EFFECT_BENDS = 6, 3
"""Effects are seen through more noise than the baseline, so their finer bends could not be told."""
REGRESSORS = 320
"""The most lines in the baseline, and the most regressors for the effects. A solve costs their cube."""


def additive(sample: Sample, link: Link, name: str = "additive") -> CandidateFit[Expansion]:
    layout = additive_layout(sample, effect_regressors=REGRESSORS)
    return regress(name, sample, layout, link, converge(sample, layout, link))


def additive_layout(sample: Sample, effect_regressors: int | None) -> RegressionLayout:
    """Each level gets a mean of its own, and effects vary through that many regressors; with None, levels are alike."""
    knots = Knots(sample.x, sample.seed)
    columns = by_relevance(sample)[:REGRESSORS]
    smooth = [column for column in columns if len(knots.cuts[column]) > 1][:MAX_COLUMNS]
    x = sample.x[sample_rows(len(sample), GLANCE_ROWS, sample.seed)]
    terms: list[Term] = [(), *((Factor(column, LINE),) for column in columns)]
    pieces: list[Floats] = [np.eye(len(terms))]
    bends: dict[int, range] = {}
    for column in smooth:
        hinges, piece = _smooth_curves(knots, column, x)
        start = sum(map(len, pieces))
        bends[column] = range(start, start + len(piece))
        terms += hinges
        pieces.append(piece)
    basis, curves = knots.basis(terms), block_diag(*pieces)
    curves[1:, 0] -= curves[1:] @ basis.features(x).mean(axis=1)

    regressors = list(_regressors(sample, columns, bends, effect_regressors))
    groups = {key: i for i, key in enumerate(dict.fromkeys(key for key, _, _ in regressors))}
    family = np.unique([name for name, _ in groups], return_inverse=True)[1]
    keys, curve, loadings = zip(*regressors, strict=True)
    return RegressionLayout(
        basis, curves, np.array(curve), np.array(loadings), np.array([groups[key] for key in keys]), family
    )


def by_relevance(sample: Sample) -> Ints:
    """Columns, from the most tied to the outcome or the level. How effects vary plays no part, so folds stay honest."""
    sample = sample.take(sample_rows(len(sample), TUNING_ROWS, sample.seed))
    levels = np.eye(sample.n_levels, dtype=np.float32)[sample.level]
    y = _standard(sample.y.astype(np.float32))
    x = _standard(sample.x)
    tie = (y @ x) ** 2 + (y @ _standard(np.abs(x))) ** 2 + ((_standard(levels).T @ x) ** 2).mean(axis=0) / 2
    return np.argsort(-tie, kind="stable")


def _standard(values: Floats) -> Floats:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6)


def _smooth_curves(knots: Knots, column: int, x: Floats) -> tuple[list[Term], Floats]:
    """The main ways in which a curve with a randomly wandering slope departs from a line, each at its natural size."""
    terms: list[Term] = [(Factor(column, RISE, knot),) for knot in knots.cuts_of(column, SMOOTH_KNOTS)]
    terms.append((Factor(column, LINE),))
    features = knots.basis(terms).features(x)
    covariance = np.cov(features)
    detrend = np.c_[np.eye(len(terms) - 1), -covariance[-1, :-1] / (covariance[-1, -1] + 1e-12)]
    sizes, directions = np.linalg.eigh(detrend @ covariance @ detrend.T)
    return terms, directions.T[::-1][:BASELINE_BENDS] @ detrend / np.sqrt(max(sizes[-1], 1e-9))


def _regressors(
    sample: Sample, columns: Ints, bends: dict[int, range], room: int | None
) -> Iterator[tuple[tuple[str, Hashable], int, Floats]]:
    """Each regressor's (family, group), curve and loading."""
    everywhere = np.ones(sample.n_levels)
    yield ("constant", 0), 0, everywhere
    for line, column in enumerate(columns, 1):
        yield ("line", sample.source[column]), line, everywhere
        yield from ((("bend", column), bend, everywhere) for bend in bends.get(column, ()))
    if room is None:
        return

    shares = np.bincount(sample.level, minlength=sample.n_levels) / len(sample)
    shared = sample.contrasts()
    each = (shared, sample.own_departures(), sample.own_departures(EFFECT_BENDS))
    shared, averages, own = (loadings - (loadings @ shares)[:, None] for loadings in each)
    yield from ((("average", i), 0, loading) for i, loading in enumerate(shared))
    yield from ((("own average", 0), 0, loading) for loading in averages)
    for name, loadings in (("shared", shared), ("own", own)):
        for line, column in enumerate(columns[: room * 2 // 3 // max(len(loadings), 1)], 1):
            yield from (((f"{name} line", (sample.source[column], i)), line, u) for i, u in enumerate(loadings))
            room -= len(loadings)
        for column in list(bends)[: room // (3 if name == "shared" else 1) // EFFECT_BENDS // max(len(loadings), 1)]:
            for bend in bends[column][:EFFECT_BENDS]:
                yield from (((f"{name} bend", (column, i)), bend, u) for i, u in enumerate(loadings))
                room -= len(loadings)
