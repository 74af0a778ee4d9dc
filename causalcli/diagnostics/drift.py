"""How new rows differ from the training rows, covariate by covariate."""

import math
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Bools, Floats, Ints, sample_rows
from causalcli.serialize import stored
from causalcli.study.encoding import Encoding

CELLS = 1_000_000
DECILES = np.arange(1, 10) / 10
COMMONEST_CATEGORIES = 20
# A fresh row often lies just beyond the training range. It is outside once beyond by this part of the range.
MARGIN = 0.1


@stored("histogram")
@dataclass(frozen=True)
class Histogram:
    """Of one encoded covariate."""

    edges: Floats
    counts: Ints
    """One more bin than edges, then the missing values."""


@stored("profile")
@dataclass(frozen=True)
class Profile:
    histograms: tuple[Histogram, ...]
    low: Floats
    high: Floats
    """Per covariate, the range that counts as seen."""
    has_missing: Bools
    """Per covariate, whether any row had a missing value."""


@dataclass(frozen=True)
class Drift:
    index: float
    """The population stability index."""
    beyond_chance: float
    """The same, less what two samples of these sizes from one population would rarely exceed."""


def profile_of(x: Floats, categories: tuple[int, ...]) -> Profile:
    sample = np.asfortranarray(x[sample_rows(len(x), max(CELLS // x.shape[1], 2000), seed=0)])
    histograms = []
    for values, count in zip(sample.T, categories, strict=True):
        edges = np.arange(min(count - 1, COMMONEST_CATEGORIES)) + 0.5 if count else _decile_edges(values)
        histograms.append(Histogram(edges, bin_counts(values, edges)))
    low, high = np.fmin.reduce(x), np.fmax.reduce(x)
    margin = MARGIN * (high - low)
    # Rounded outwards to a quarter of a standard deviation, so that no row's own value is kept.
    low, high = np.floor(4 * (low - margin)) / 4, np.ceil(4 * (high + margin)) / 4
    return Profile(tuple(histograms), low, high, np.isnan(x.min(axis=0)))


def made_up_rows(profile: Profile, encoding: Encoding) -> Floats:
    """Each covariate is drawn on its own from its histogram. One that `predict` does not read stays at zero."""
    count = int(np.clip(CELLS // len(encoding.names), 4000, 20_000))
    random, x = np.random.default_rng(0), np.zeros((count, len(encoding.names)), np.float32)
    for column, (covariate, histogram) in enumerate(zip(encoding.covariates, profile.histograms, strict=True)):
        if covariate.name in encoding.needed:
            bins, within = (
                random.choice(len(histogram.counts), count, p=histogram.counts / histogram.counts.sum()),
                random.random(count),
            )
            last = len(histogram.edges)
            values: np.ndarray
            if covariate.categories:
                values = np.where(bins < last, bins, last + (within * (covariate.categories - last)).astype(int))
            elif covariate.kind in ("flag", "category"):
                values = (bins.clip(max=1) - covariate.centre) / covariate.scale
            else:  # The outer bins thin out toward the ends of the range.
                ends = np.r_[profile.low[column], histogram.edges, profile.high[column], 0]
                within = np.where(bins == 0, 1 - within**4, np.where(bins == last, within**4, within))
                values = ends[bins] + within * (ends[bins + 1] - ends[bins])
            x[:, column] = np.where(bins > last, np.nan, values)
    return x


def outside(profile: Profile, x: Floats) -> Bools:
    """Rows with a value far beyond the training range, or a missing value where training had none."""
    return np.logical_or.reduce((x < profile.low) | (x > profile.high) | (np.isnan(x) & ~profile.has_missing), axis=1)


def distance_outside(profile: Profile, x: Floats) -> Floats:
    """By how many standard deviations a row's farthest value lies beyond the training range."""
    beyond = np.maximum(profile.low - x, x - profile.high)
    return np.max(beyond, axis=1, initial=0, where=np.isfinite(beyond))


def bin_counts(values: Floats, edges: Floats) -> Ints:
    bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return np.bincount(bins, minlength=len(edges) + 2)


def drift(trained: Ints, new: Ints) -> Drift:
    """From the two tables' counts in the same bins."""
    used = (trained + new) > 0
    trained, new = trained[used], new[used]
    # A few made-up rows, spread like both tables together, keep an empty bin from counting as infinite.
    pooled = (trained / trained.sum() + new / new.sum()) / 2
    before, now = ((counts + pooled * len(pooled)) / (counts.sum() + len(pooled)) for counts in (trained, new))
    index = float((now - before) @ np.log(now / before))
    # Without drift the index is about chi-squared times this; allow it five standard deviations.
    unit, freedom = float(1 / trained.sum() + 1 / new.sum()), len(pooled) - 1
    return Drift(index, max(index - unit * (freedom + 5 * math.sqrt(2 * freedom)), 0.0))


def _decile_edges(values: Floats) -> Floats:
    """Halfway between values, so that rounding moves no tied rows across, and around any value that is common."""
    present = np.sort(values[~np.isnan(values)]).astype(np.float64)
    distinct = np.unique(present)
    if len(distinct) < 2:
        return np.zeros(0)
    at, hits = np.unique(np.searchsorted(distinct, present[(DECILES * len(present)).astype(int)]), return_counts=True)
    after = np.union1d(at, at[hits > 1] - 1).clip(0, len(distinct) - 2)
    low, high = distinct[after], distinct[after + 1]
    # Only roughly halfway: beside a known value, such as 0, the exact middle would give one row's value away.
    step = 2 ** np.floor(np.log2((high - low) / 2))
    return np.unique(np.round((low + high) / 2 / step) * step)
