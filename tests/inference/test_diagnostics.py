from dataclasses import replace

import numpy as np
import pytest
from worlds import study_of, world

from causalcli.diagnostics.balance import balance
from causalcli.diagnostics.drift import bin_counts, drift, outside, profile_of
from causalcli.diagnostics.fingerprint import fingerprint, seen_share
from causalcli.diagnostics.leaks import leaks
from causalcli.diagnostics.overlap import overlap
from causalcli.study.hashing import row_hashes
from causalcli.study.structure.copies import duplicate_shares

RNG = np.random.default_rng(0)
ROWS = 4000
NOISE = RNG.normal(size=(3, ROWS))
LEVEL = RNG.integers(3, size=ROWS)
Y = np.maximum(NOISE[0], 0)


def leaks_of(column, categories=0, level=LEVEL, y=Y, **more):
    study = study_of(np.column_stack([NOISE[2], column]), level, y, (0, categories), **more)
    return [(leak.column, leak.of, leak.total) for leak in leaks(study)]


@pytest.mark.parametrize(
    ("column", "categories", "of", "total"),
    [
        (LEVEL * 2.5, 0, "treatment", True),
        (LEVEL + NOISE[1] / 100, 0, "treatment", True),
        (LEVEL + 3 * RNG.integers(30, size=ROWS), 90, "treatment", True),
        (np.where(LEVEL == 1, np.nan, NOISE[1]), 0, "treatment", False),
        (np.where(np.arange(ROWS) % 100, LEVEL, 1), 0, "treatment", False),
        (Y, 0, "outcome", True),
        (-np.log1p(Y), 0, "outcome", True),
        (Y > 0, 0, "band", True),
        (Y + NOISE[1] / 1000, 0, "outcome", False),
    ],
)
def test_leaks_are_found(column, categories, of, total):
    assert leaks_of(column, categories) == [(1, of, total)]


def test_strong_confounders_and_covariates_of_a_cluster_are_no_leaks():
    assert leaks_of(LEVEL + NOISE[1] / 2) == leaks_of(Y + NOISE[1] / 3) == []
    cluster = np.arange(ROWS) // 40
    assert leaks_of(NOISE[1][cluster], level=LEVEL[cluster], cluster=cluster) == []


def test_a_copy_of_the_treatment_is_found_among_few_clusters():
    cluster = np.arange(ROWS) // 400
    assert leaks_of(cluster % 2, level=cluster % 2, cluster=cluster) == [(1, "treatment", True)]


def test_weighting_restores_balance_at_a_cost_in_rows():
    design, _ = world(0, rows=10_000)
    confounder = next(
        each for each in balance(design.study, design.inverse, lambda feature: feature.column) if each.covariate == 0
    )
    assert confounder.before > 0.4 and confounder.after < 0.1 and confounder.beyond_chance == 0
    assert balance(design.study, np.ones(10_000), lambda feature: feature.column)[0].beyond_chance > 0.3
    level = overlap(design)[2]
    weights = 1 / design.propensity[design.study.level == 2, 2]
    assert level.effective_rows == pytest.approx(weights.sum() ** 2 / (weights**2).sum(), rel=1e-3)


@pytest.mark.parametrize("rows", [1, 20, 300, 4000])
def test_no_drift_is_found_in_fresh_rows_of_any_number(rows):
    (trained,) = profile_of(NOISE[:1].T, (0,)).histograms
    fresh = np.random.default_rng(rows).normal(size=(200, rows))
    assert max(drift(trained.counts, bin_counts(each, trained.edges)).beyond_chance for each in fresh) < 0.1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (NOISE[0], NOISE[1] + 0.7),
        (NOISE[0], np.where(NOISE[2] > 0.5, np.nan, NOISE[1])),
        (NOISE[0] > 1.8, NOISE[1] > 0.5),
        (NOISE[0] > -1.8, NOISE[1] > -0.5),
    ],
)
def test_drift_is_found(before, after):
    (trained,) = profile_of(before[:, None].astype(float), (0,)).histograms
    assert drift(trained.counts, bin_counts(after.astype(float), trained.edges)).beyond_chance > 0.25


def test_rows_outside_the_training_data():
    profile = profile_of(np.array([[0, 0], [10, np.nan], [5, 1]]), (0, 0))
    assert outside(profile, np.array([[10.5, np.nan], [12, 0], [np.nan, 0]])).tolist() == [False, True, True]


@pytest.mark.parametrize("digits", [6, 0])
def test_training_rows_are_known_in_any_order_in_part_and_among_others(digits):
    """With no decimals, one fresh row in twenty equals a training row by chance."""
    rng = np.random.default_rng(1)
    both = study_of(rng.normal(size=(20_000, 7)).round(digits), rng.integers(2, size=20_000), rng.random(20_000) < 0.5)
    trained = fingerprint(both.take(np.arange(10_000)))
    assert seen_share(trained, both.take(rng.permutation(10_000))) == 1
    assert seen_share(trained, both.take(np.arange(3000))) > 0.7
    assert seen_share(trained, both) == pytest.approx(0.5, abs=0.15)
    assert seen_share(trained, both.take(np.arange(10_000, 20_000))) == 0


def test_the_fingerprint_hardly_helps_to_guess_one_rows_outcome():
    study = study_of(NOISE.T, LEVEL, NOISE[0] > NOISE[1])
    sketch = fingerprint(study).sketch

    def match(hashes):
        return sketch[hashes % np.uint64(len(sketch))] * np.where(hashes >> np.uint64(63), -1, 1)

    right, wrong = match(row_hashes(study)), match(row_hashes(replace(study, y=1 - study.y)))
    assert 0.5 < np.mean(right > wrong) + np.mean(right == wrong) / 2 < 0.63


def test_row_hashes_never_change_because_model_files_hold_them():
    study = study_of([[0.5, np.nan], [0.5, -np.nan], [np.nan, 0.5]], np.array([1, 1, 1]), [0.0, -0.0, 0.0])
    assert row_hashes(study)[0] == 10587561313093042734
    assert duplicate_shares(study)[0] == pytest.approx(1 / 3)
