"""The other averages, their differences and their sensitivity, on nuisances that are known exactly."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import study_of, world

from causalcli.designs.design import Score
from causalcli.designs.unconfounded import Unconfounded
from causalcli.diagnostics.sensitivity import bounds, e_values, robustness
from causalcli.inference.differences import differ_p_value, pairs, projection
from causalcli.inference.estimands import Comparison, group_effects, unadjusted_differences
from causalcli.inference.estimate import Estimate, estimate, ratio_of
from causalcli.study.data import Study
from causalcli.tables.spellings import natural_order


def tilted(seed, rows=2000):
    """The first level's effect is 1 + x, and x also raises its chance."""
    design, _ = world(seed, rows, heterogeneity=0)
    study, extra = design.study, design.study.x[:, 0] * (design.study.level == 1)
    means = design.means + 5 + study.x[:, :1] * [0, 1, 0]
    return Unconfounded.of(replace(study, y=study.y + 5 + extra), means, design.propensity)


def test_the_averages_follow_their_formulas():
    design = tilted(0)
    level, y, (e0, e1, _), (m0, m1, _) = design.study.level, design.study.y, design.propensity.T, design.means.T
    att = ((y - m0) * ((level == 1) - (level == 0) * e1 / e0)).sum() / (level == 1).sum()
    p = e1 / (e0 + e1)
    left = ((level == 1) - p) * (level < 2)
    assert Comparison(design, 1, "att").effect.value == pytest.approx(att)
    assert Comparison(design, 1, "overlap").effect.value == pytest.approx(
        left @ (y - p * m1 - (1 - p) * m0) / (left @ left)
    )
    assert Comparison(design, 1, "att").means().mean.value == pytest.approx(y[level == 1].mean())
    assert unadjusted_differences(design.study)[0].value == pytest.approx(y[level == 1].mean() - y[level == 0].mean())


def test_their_intervals_cover():
    large = tilted(0, 400_000)
    effect, (e0, e1, _) = large.means[:, 1] - large.means[:, 0], large.propensity.T
    truths = [np.average(effect, weights=e1), np.average(effect, weights=e0 * e1 / (e0 + e1)), 6, 6 / 5, 1, 1]
    covered = []
    for seed in range(1, 201):
        design = tilted(seed, 800)
        means, terms = Comparison(design, 1).means(), np.column_stack([np.ones(800), design.study.x[:, 0]])
        found = [Comparison(design, 1, name).effect for name in ("att", "overlap")]
        found += [means.mean, means.ratio, *projection(Comparison(design, 1), terms)]
        covered.append([each.lower <= truth <= each.upper for each, truth in zip(found, truths, strict=True)])
    assert np.min(np.mean(covered, axis=0)) > 0.9 and 0.93 < np.mean(covered) < 0.97


@settings(max_examples=200, derandomize=True, deadline=None)
@given(top=st.floats(-5, 5), bottom=st.floats(2.1, 9), sign=st.sampled_from([-1, 1]), link=st.floats(-0.95, 0.95))
def test_a_ratio_has_fiellers_interval(top, bottom, sign, link):
    ratio = ratio_of(Estimate.around(top, 0.5), Estimate.around(sign * bottom, 1.0), link)
    assert ratio.lower < ratio.value == pytest.approx(top / bottom * sign) and ratio.value < ratio.upper
    for end in (ratio.lower, ratio.upper):
        assert abs(top - end * sign * bottom) / np.sqrt(0.25 + end**2 - link * end) == pytest.approx(1.96, abs=1e-3)


def test_there_is_no_ratio_to_a_mean_that_may_be_zero():
    assert ratio_of(Estimate.around(3, 1), Estimate.around(1, 1), 0) is None


def test_a_level_without_events_has_a_ratio_that_reaches_above_zero():
    level = np.arange(2000) % 2
    y = (level == 0) & (np.arange(2000) < 80)
    study = study_of(np.zeros((2000, 1)), level, y, binary=True)
    ratio = Comparison(Unconfounded.of(study, np.full((2000, 2), 0.02), np.full((2000, 2), 0.5)), 1).means().ratio
    assert ratio.value == pytest.approx(0) and 0.05 < ratio.upper < 0.3


@pytest.mark.parametrize("comparable", [1, 4])
def test_the_ratio_covers_when_few_rows_could_have_had_either_level(comparable):
    def covers(seed):
        random, level = np.random.default_rng(seed), np.arange(600) % 2
        chance = np.where(level, 1 - 1e-4, 1e-4)
        chance[:comparable] = 0.5
        study = study_of(np.zeros((600, 1)), level, 30 + 6 * level + random.normal(size=600))
        means = np.tile(random.normal([30, 36], 0.5), (600, 1))
        ratio = Comparison(Unconfounded.of(study, means, np.c_[1 - chance, chance]), 1, "overlap").means().ratio
        return ratio.lower <= 36 / 30 <= ratio.upper

    assert np.mean([covers(seed) for seed in range(400)]) > 0.92


def test_pairs_are_corrected_for_their_number():
    design = world(0)[0]
    found, alone = pairs(design, "abc", "ate"), Comparison(design, 2, against=1).effect
    assert [(each.level, each.against) for each in found] == [("b", "a"), ("c", "a"), ("c", "b")]
    assert (found[2].effect.upper - alone.value) / (alone.upper - alone.value) == pytest.approx(2.388 / 1.96, abs=0.01)


@pytest.mark.parametrize("clustered", [False, True])
def test_groups_are_found_to_differ_only_where_they_do(clustered):
    def p_value(seed, column):
        design = world(seed, 900)[0]
        if clustered:  # A cluster's own effect reaches every group, and cancels between them.
            cluster = np.arange(900) % 45
            y = design.study.y + (design.study.level == 1) * np.random.default_rng(seed).normal(size=45)[cluster]
            design = replace(design, study=replace(design.study, y=y, cluster=cluster))
        group = np.digitize(design.study.x[:, column], [-0.5, 0.5])
        rows = [np.flatnonzero(group == each) for each in range(3)]
        return differ_p_value(Comparison(design, 1), rows, [group_effects(design, own)[0] for own in rows])

    assert 0.01 < np.mean([p_value(seed, 2) < 0.05 for seed in range(200)]) < 0.085
    assert p_value(0, 1) < 0.001


@pytest.mark.parametrize("estimand", ["ate", "att", "overlap"])
def test_a_confounder_as_strong_as_the_robustness_moves_the_bound_to_zero(estimand):
    comparison = Comparison(tilted(0), 1, estimand)
    share = robustness(comparison)[0]
    found = bounds(comparison, share, share)
    assert found.low == pytest.approx(0, abs=1e-9) and found.lower < 0 < found.high < found.upper


def test_e_values_are_those_of_vanderweele_and_dings_example():
    assert e_values(Estimate(3.9, 1, 1.8, 8.7)) == pytest.approx((7.26, 3.0), abs=0.01)
    assert e_values(Estimate(0.5, 1, 0.2, 1.1)) == pytest.approx((2 + 2**0.5, 1))


@pytest.mark.parametrize(
    "labels",
    [
        ["1-5", "6-10", "11 or more"],
        ["none", "<18", "18-24", "25 to 64", "65+", "over 100"],
        ["under $1,000", "$1,000-$1,999", "$2,000-$9,999", "$10,000 or more"],
        ["arm 2", "arm 10", "placebo"],
        ["low", "medium", "high"],
        ["-5", "0.25", "0.5", "10"],
    ],
)
def test_ordered_labels_keep_their_order(labels):
    assert sorted(sorted(labels), key=lambda label: natural_order(label, ".")) == labels


def test_a_row_that_carries_a_ratio_does_not_hide_its_own_error():
    random = np.random.default_rng(0)
    study = Study(np.zeros((200, 1)), (0,), np.arange(200) % 2, 2, None, np.zeros(200), False, np.ones(200))
    denominator = np.r_[200.0, np.ones(199)] / 2
    draws = [estimate(Score(denominator * random.normal(size=200), denominator), study) for _ in range(400)]
    assert np.mean([each.se**2 for each in draws]) > 0.4 * np.var([each.value for each in draws])
