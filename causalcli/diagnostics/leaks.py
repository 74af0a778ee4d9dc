"""Covariates that give away the treatment or copy the outcome, which usually means that they were recorded later.

Sort the rows by a covariate. If it determines something, then neighbours agree on that. The same test serves
numbers, categories and missing values, and any shape of dependence.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.diagnostics.formulas import formula_columns
from causalcli.errors import DataError
from causalcli.notices import Notice
from causalcli.study.data import Study
from causalcli.study.encoding import Encoding
from causalcli.study.structure.dependence import MIN_EXPECTED
from causalcli.tables.names import listed, normalize, quoted

SUSPECT = 0.9
# An earlier measurement of the outcome often explains nine tenths of it.
SUSPECT_OF_RANKS = 0.98
ROWS_PER_LEVEL = 500
OUTCOME_ROWS = 3000
MOST_BANDS = 20


@dataclass(frozen=True)
class Leak:
    column: int
    of: Literal["treatment", "outcome", "event", "band", "formula"]
    strength: float
    """The share of the disagreement between neighbours that sorting by the covariate removes."""
    total: bool
    """It fixes the level, or copies, bands or helps to compute the outcome, in every row. Or it tells whether there
    was an event, and the user has not vouched for it by name."""


def leaks(study: Study, encoding: Encoding | None = None) -> list[Leak]:
    """The suspects, strongest first."""
    named = {normalize(name) for name in encoding.options.features} if encoding else set()
    vouched = [normalize(name) in named for name in encoding.names] if encoding else [True] * study.x.shape[1]
    found = [*_treatment_leaks(study), *_outcome_leaks(study, vouched)]
    if not any(leak.total for leak in found):
        found += [Leak(column, "formula", 1.0, True) for column in formula_columns(study, encoding)]
    return sorted(found, key=lambda leak: (not leak.total, -leak.strength))


def refuse_leaks(study: Study, encoding: Encoding, chosen_earlier: bool = False) -> list[Notice]:
    """Refuse a covariate that fixes the treatment or copies the outcome. Warn of one that comes close.

    Covariates that were `chosen_earlier`, for a model, cannot be vouched for now.
    """
    found = leaks(study, encoding)
    if total := [leak for leak in found if leak.total and not (chosen_earlier and leak.of == "event")]:
        raise DataError(f"{leak_finding(encoding, total)} No effect can be estimated. {leak_remedy(encoding, total)}")
    return [Notice("leak", f"{leak_finding(encoding, found)} {leak_remedy(encoding, found)}")] if found else []


def leak_finding(encoding: Encoding, found: Sequence[Leak]) -> str:
    if parts := [quoted(encoding.names[leak.column]) for leak in found if leak.of == "formula"]:
        return f"The outcome is computed from {listed(parts, 10)}, so adjusting for them removes any effect."
    verbs = {
        ("treatment", True): "fixes the treatment in every row",
        ("treatment", False): "predicts a level of the treatment almost perfectly",
        ("outcome", True): "copies the outcome",
        ("band", True): "is the outcome cut into ranges",
        ("outcome", False): "predicts the outcome almost perfectly",
    } | {("event", total): "all but gives away the outcome" for total in (False, True)}
    return listed((f"{quoted(encoding.names[leak.column])} {verbs[leak.of, leak.total]}" for leak in found), 5) + "."


def leak_remedy(encoding: Encoding, found: Sequence[Leak]) -> str:
    flag = "--exclude " + _as_typed(",".join(dict.fromkeys(encoding.names[leak.column] for leak in found)))
    if found[0].of == "formula":
        return f"Leave out those that were recorded after treatment. To leave out all of them: {flag}."
    unit = _as_typed(encoding.names[found[0].column])
    assigned = (
        f" If it names groups that were assigned whole, give --cluster {unit}."
        " If it decided the treatment, no rows are comparable."
    ) * (found[0].of == "treatment")
    vouch = " If it came before, name it in -x." * (found[0].of == "event" and found[0].total)
    others = "Other later columns cannot be detected, so it is safest to list only earlier ones in -x."
    return f"If it was recorded after treatment, leave it out: {flag}.{assigned}{vouch} {others}"


def _as_typed(value: str) -> str:
    """Always in quotes, so that it is safe in a shell and becomes a keyword's value in Python."""
    return f"'{value}'" if shlex.quote(value) == value else shlex.quote(value)


def _treatment_leaks(study: Study) -> list[Leak]:
    random = np.random.default_rng(0)
    members = (np.flatnonzero(study.level == level) for level in range(study.n_levels))
    rows = random.permutation(np.concatenate([each[sample_rows(len(each), ROWS_PER_LEVEL, 0)] for each in members]))
    if study.cluster is not None:
        # Rows of one cluster share covariates and often a level, which is no leak.
        rows = rows[np.sort(np.unique(study.cluster[rows], return_index=True)[1])]
    counts = np.bincount(study.level[rows], minlength=study.n_levels)
    expected = 2 * counts * (1 - counts / len(rows))
    found = []
    for column, values in enumerate(study.x[rows].T):
        level = study.level[rows][np.argsort(values, kind="stable")]
        changes = np.flatnonzero(level[1:] != level[:-1])
        seen = np.bincount(np.append(level[changes], level[changes + 1]), minlength=study.n_levels)
        strength = float(np.max(1 - seen / expected.clip(1), initial=0, where=expected >= MIN_EXPECTED))
        total = _fixes_level(study, column, rows, beyond_chance=strength > 0.5)
        if total or strength >= SUSPECT:
            found.append(Leak(column, "treatment", 1.0 if total else strength, total))
    return found


def _fixes_level(study: Study, column: int, sample: Ints, beyond_chance: bool) -> bool:
    for rows in (sample, slice(None)):
        values, level = _sorted_by(study.x[rows, column], study.level[rows])
        tied, changed = values[1:] == values[:-1], level[1:] != level[:-1]
        # Categories have no order, so they must repeat. A number may cut each level into two stretches.
        repeats, few_stretches = tied.mean() >= 0.5, changed.sum() < 2 * study.n_levels
        simple = repeats if study.categories[column] else few_stretches and (repeats or beyond_chance)
        if (tied & changed).any() or not simple:
            return False
    return True


def _outcome_leaks(study: Study, vouched: Sequence[bool]) -> list[Leak]:
    rows = np.random.default_rng(0).permutation(sample_rows(len(study), OUTCOME_ROWS, seed=0))
    y = study.y[rows]
    values, rank, counts = np.unique(y, return_inverse=True, return_counts=True)
    # Ranks tame outliers. A covariate may also tell only whether the outcome has its usual value, such as zero.
    views = np.array([(np.cumsum(counts) - counts / 2)[rank], y == values[counts.argmax()]])
    expected = 2 * len(y) * views.var(axis=1)
    varied = 2 * int(np.count_nonzero(study.y != values[counts.argmax()])) >= MIN_EXPECTED
    found = []
    for column, covariate in enumerate(study.x[rows].T):
        seen = (np.diff(views[:, np.argsort(covariate, kind="stable")]) ** 2).sum(axis=1)
        strengths = np.where(expected >= MIN_EXPECTED, 1 - seen / expected.clip(1), 0)
        # A rare outcome may hardly occur in the sample, so try every column whose sample does not rule it out.
        total = varied and _copies(covariate, y) and _copies(study.x[:, column], study.y)
        # Totals of many people have so little noise that any strong covariate may part them.
        if (
            not total
            and study.count is None
            and all(_bands(x, own) for x, own in ((covariate, y), (study.x[:, column], study.y)))
        ):
            found.append(Leak(column, "band", 1.0, True))
        # A record of the event, such as its date, has one value or none in all the other rows.
        elif not total and strengths[1] >= SUSPECT and _commonest_rows(covariate) > SUSPECT * counts.max():
            found.append(Leak(column, "event", float(strengths[1]), not vouched[column]))
        elif total or (strengths >= (SUSPECT_OF_RANKS, SUSPECT)).any():
            found.append(Leak(column, "outcome", 1.0 if total else float(strengths.max()), total))
    return found


def _commonest_rows(covariate: Floats) -> int:
    return int(np.unique(covariate, return_counts=True)[1].max())


def _copies(covariate: Floats, y: Floats) -> bool:
    """Whether the outcome only rises, or only falls, with the covariate, and equal covariates have equal outcomes."""
    present = ~np.isnan(covariate)
    if present.mean() < 0.5:
        return False
    values, y = _sorted_by(covariate[present], y[present])
    steps, tied = np.diff(y), values[1:] == values[:-1]
    # float32 merges close values, so a tie may hide a small step.
    if (steps[tied] ** 2).sum() > 1e-6 * y.var():
        return False
    return bool((steps[~tied] >= 0).all() or (steps[~tied] <= 0).all())


def _bands(covariate: Floats, y: Floats) -> bool:
    """Whether each of its few values has a stretch of the outcome to itself, and those meet as cuts of one scale do."""
    present = ~np.isnan(covariate)
    values, counts = np.unique(covariate[present], return_counts=True)
    if not 2 <= len(values) <= MOST_BANDS or counts.sum() - counts.max() < MIN_EXPECTED:
        return False
    y, band = _sorted_by(y[present], covariate[present])
    cuts, distinct = np.flatnonzero(np.diff(band)), np.unique(y)
    if len(cuts) >= len(values) or (y[cuts] == y[cuts + 1]).any() or len(distinct) <= len(values):
        return False
    # A covariate with a huge effect parts the outcomes too, but leaves hardly any near the boundary.
    at = np.searchsorted(distinct, y[cuts])
    around = y[np.minimum(cuts + 3, len(y) - 1)] - y[np.maximum(cuts - 2, 0)]
    tight = (around < y.std() / 5) | (distinct[at + 1] - distinct[at] <= np.median(np.diff(distinct)))
    return bool(tight.mean() >= 0.5)


def _sorted_by(values: Floats, other: np.ndarray) -> tuple[Floats, np.ndarray]:
    order = np.argsort(values)
    return np.nan_to_num(values[order], nan=np.inf), other[order]
