from dataclasses import replace

import numpy as np
import pytest
from worlds import world

from causalcli.designs.design import pseudo_outcomes
from causalcli.explain.importance import drivers
from causalcli.explain.segments import segments, whereabouts
from causalcli.inference.calibration import holm, loss_gains, verdict
from causalcli.inference.ranking import rankings
from causalcli.study.covariates import Covariate
from causalcli.study.encoding import Encoding


def test_holm_corrects_for_the_number_of_levels():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_the_slope_shows_overstated_and_reversed_differences():
    design, truth = world(0, rows=10_000)
    judged = verdict(design, truth * [2, -1])
    assert [slope.value for slope in judged.slopes] == pytest.approx([0.5, -1], abs=0.08)
    assert judged.found == [True, False]


def test_a_score_tied_to_a_confounder_finds_nothing_at_the_stated_rate():
    found, significant = [], []
    for seed in range(200):
        design, _ = world(seed, rows=400, heterogeneity=0)
        effects = design.study.x[:, [0, 0]]
        found.append(any(verdict(design, effects).found))
        qini = rankings(design, effects)[2]
        significant.append(qini.lower > 0 or qini.upper < 0)
    assert 0 < np.mean(found) <= 0.05
    assert np.mean(significant) <= 0.08


def test_cross_fitted_noise_is_not_taken_for_heterogeneity():
    found = []
    for seed in range(300):
        design, _ = world(seed, rows=300, heterogeneity=0)
        fold, x = np.arange(300) % 5, np.random.default_rng(seed + 1000).normal(size=(300, 40))
        scores = pseudo_outcomes(design) - [1, 2]
        effects = np.zeros((300, 2))
        for each in range(5):
            effects[fold == each] = x[fold == each] @ x[fold != each].T @ scores[fold != each]
        found.append(any(verdict(design, effects, fold).found))
    assert np.mean(found) <= 0.08


def test_a_constant_score_gives_exactly_zero():
    design, _ = world(1)
    constant = np.full((2000, 2), 0.3, np.float32)
    each, autoc, qini = rankings(design, constant)
    assert (autoc.value, qini.value, each[0].qini.value, len(each[0].quintiles)) == (0, 0, 0, 1)
    assert verdict(design, constant).p_values == [1, 1]


def test_tied_scores_do_not_depend_on_the_order_of_rows():
    design, truth = world(2)
    order = np.argsort(design.signal(1).values)
    first, again = rankings(design, truth.round()), rankings(design.take(order), truth.round()[order])
    assert vars(first[1]) == pytest.approx(vars(again[1]))
    assert first[0][0].curve == pytest.approx(again[0][0].curve)


def test_autoc_and_qini_equal_a_plain_loop_over_the_targeting_curve():
    design, truth = world(3)
    ranked = design.signal(1).values[np.argsort(-truth[:, 0])]
    toc = np.array([ranked[:count].mean() - ranked.mean() for count in range(1, 2001)])
    ranking = rankings(design, truth)[0][0]
    assert ranking.autoc.value == pytest.approx(toc.mean(), rel=0.01)
    assert ranking.qini.value == pytest.approx((toc * np.arange(1, 2001) / 2000).mean(), rel=0.001)
    assert [group.rows for group in ranking.quintiles] == [400] * 5
    assert all(abs(group.effect.value - group.predicted) < 3 * group.effect.se for group in ranking.quintiles)


def test_a_weight_of_two_counts_as_two_rows():
    design, truth = world(4, rows=600)
    times = np.where(truth[:, 0] > 1, 2, 1)
    rows = np.repeat(np.arange(600), times)
    weighted = replace(design, study=replace(design.study, weight=times / times.mean()))
    for measure in (lambda *each: rankings(*each)[1], lambda *each: loss_gains(*each)[1]):
        assert measure(weighted, truth).value == pytest.approx(measure(design.take(rows), truth[rows]).value)


def test_the_loss_gain_is_the_variance_explained_and_negative_for_noise():
    design, truth = world(5, rows=20_000)
    effects = np.column_stack([truth[:, 0], 2 + design.study.x[:, 2]])
    each, _ = loss_gains(design, effects)
    assert [each[0].value, each[1].value] == pytest.approx([1, -1], abs=0.2)


def test_drivers_and_segments_find_the_covariate_that_matters():
    design, truth = world(6)
    encoding = Encoding(tuple(Covariate(name, "number") for name in "abc"), None, {})
    (driver,), _ = drivers(encoding, design.study.x, design.study.weight, truth * 1e-9)
    assert driver.covariate == "b" and driver.share > 0.99
    found = segments(design, truth, seed=0)
    assert {condition.feature.column for segment in found for condition in segment.rule} == {1}
    assert sum(len(segment.rows) for segment in found) == 2000
    assert found[0].effects[0].upper < 1 < found[-1].effects[0].lower


def test_segments_chosen_on_noise_are_not_flattered():
    misses = []
    for seed in range(40):
        design, _ = world(seed, rows=600, heterogeneity=0)
        found = segments(design, design.signal(1).values[:, None], seed)
        misses += [each.effects[0].lower > 1 or each.effects[0].upper < 1 for each in found]
    assert np.mean(misses) < 0.09


def test_rules_that_differ_in_nothing_that_matters_are_merged():
    study = world(7)[0].study
    marked = (study.x[:, 0] < -1) & ((study.x[:, 1] > 0) | (np.arange(2000) % 3 > 0))
    ((condition,),) = whereabouts(study, marked)
    assert (condition.feature.column, condition.above, round(condition.threshold)) == (0, False, -1)
