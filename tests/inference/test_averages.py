import numpy as np
import pytest
from scipy import stats
from worlds import study_of, world

from causalcli.designs.unconfounded import Unconfounded
from causalcli.diagnostics.sensitivity import robustness
from causalcli.inference.accuracy import accuracy
from causalcli.inference.estimands import Comparison, average_effects, group_effects
from causalcli.inference.estimate import average
from causalcli.inference.losses import dr_loss, r_constant, r_loss


def covers(estimate, truth):
    return estimate.lower <= truth <= estimate.upper


def test_plain_rows_give_students_interval():
    values = np.array([1.0, 2.0, 4.0, 5.0, 0.5, 5.5])
    estimate = average(values, np.ones(6))
    assert estimate.se == pytest.approx(stats.sem(values))
    assert (estimate.lower, estimate.upper) == pytest.approx(stats.t.interval(0.95, 5, 3, stats.sem(values)))


def test_copies_of_a_row_in_one_cluster_add_nothing():
    values, weight = np.random.default_rng(0).random((2, 40))
    copied = average(np.repeat(values, 3), np.repeat(weight, 3), np.repeat(np.arange(40), 3))
    assert vars(copied) == pytest.approx(vars(average(values, weight)))
    assert copied.value == pytest.approx(np.average(values, weights=weight))


def test_a_few_unequal_clusters_are_still_covered():
    rng = np.random.default_rng(1)
    cluster = np.repeat(np.arange(8), [5, 10, 10, 20, 20, 30, 40, 60])
    draws = (rng.normal(size=8)[cluster] + rng.normal(size=len(cluster)) for _ in range(1000))
    assert 0.92 <= np.mean([covers(average(each, np.ones(len(each)), cluster), 0) for each in draws]) <= 0.98


def test_one_cluster_gives_no_interval():
    estimate = average(np.arange(9.0), np.ones(9), np.zeros(9, int))
    assert estimate.value == pytest.approx(4) and np.isnan(estimate.se) and estimate.p_above_zero == 1


def test_accuracy_is_weighted_and_per_level():
    scored = accuracy(np.array([[1.0, 2], [-1, 2]]), np.zeros((2, 2)), np.array([3.0, 1]))
    assert (scored.pehe, scored.ate_error, scored.mpehe) == ((1, 2), (0.5, 2), 1.5)


def test_both_losses_prefer_the_truth_by_the_variance_that_it_explains():
    design, truth = world(0, rows=40_000)
    assert r_loss(design, truth).mean() == pytest.approx(1, abs=0.03)
    assert r_constant(design) == pytest.approx([1, 2], abs=0.06)
    gain = dr_loss(design, np.array([1, 2])) - dr_loss(design, truth)
    assert gain.mean() == pytest.approx(1, abs=0.06)


def test_each_level_has_an_interval_of_its_own_that_covers():
    effects = [average_effects(world(seed, rows=500)[0]) for seed in range(300)]
    for level, truth in enumerate([1, 2]):
        assert 0.92 <= np.mean([covers(each[level], truth) for each in effects]) <= 0.98
    assert effects[0][0].se != pytest.approx(effects[0][1].se, rel=0.01)


@pytest.mark.parametrize("believed", [0.0001, 0.04])
def test_an_extrapolated_effect_gets_a_wide_interval(believed):
    """Half the rows are never treated, and there the outcome model is wrong. The propensity model may be, too."""
    rng = np.random.default_rng(2)
    x = rng.normal(size=4000)
    level = ((x > 0) & (rng.random(4000) < 0.5)).astype(int)
    chance = np.where(x > 0, 0.5, believed)
    study = study_of(x[:, None], level, level + rng.normal(size=4000))
    means = np.column_stack([np.zeros(4000), np.where(x > 0, 1, 1.7)])
    design = Unconfounded.of(study, means, np.column_stack([1 - chance, chance]))
    assert not covers(average(design.signal(1).values, study.weight), 1)
    assert covers(Comparison(design, 1).effect, 1)
    assert (design.unsupported[:, 1] == (x <= 0)).all()
    assert group_effects(design, np.flatnonzero(x > 0))[0].se < 0.06
    assert np.isnan(group_effects(design, np.flatnonzero(x <= 0))[0].value)


def test_a_level_that_is_rare_for_everybody_is_supported():
    rng = np.random.default_rng(3)
    level = (rng.random(20_000) < 0.005).astype(int)
    chance = rng.uniform(0.004, 0.006, 20_000)
    study = study_of(np.zeros((20_000, 1)), level, rng.normal(size=20_000))
    assert not Unconfounded.of(study, np.zeros((20_000, 2)), np.column_stack([1 - chance, chance])).unsupported.any()


def test_robustness_is_the_strength_of_a_confounder_that_made_the_whole_effect():
    rng = np.random.default_rng(4)
    hidden = rng.choice([-1, 1], 200_000)
    level = (rng.random(200_000) < 0.5 + 0.2 * hidden).astype(int)
    # It explains 0.16 of the inverse weights' variance, and 0.16 of the outcome's residual. There is no effect.
    y = hidden * np.sqrt(0.16 / 0.84) + np.sqrt(0.84) * rng.normal(size=200_000)
    means = np.tile([y[level == 0].mean(), y[level == 1].mean()], (200_000, 1))
    design = Unconfounded.of(study_of(np.zeros((200_000, 1)), level, y), means, np.full((200_000, 2), 0.5))
    erases, reaches = robustness(Comparison(design, 1))
    assert 0.155 < erases < 0.18 and 0.14 < reaches < erases
