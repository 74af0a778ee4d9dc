"""The numerical parts of the default learner, each against a slow and obvious twin."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from causalcli.learners.auto.additive import additive
from causalcli.learners.auto.blend.candidates import Candidate
from causalcli.learners.auto.blend.stacking import HeldOutBlend, effect_errors, outcome_errors
from causalcli.learners.auto.hinge_basis import ABOVE, BELOW, FALL, LINE, RISE, Factor, Knots
from causalcli.learners.auto.noise import design_effect, huberized, noise_variance
from causalcli.learners.auto.ridges import ridges
from causalcli.learners.auto.sample import Sample, identity_link
from causalcli.learners.auto.sampler.gibbs import EMPTY, GibbsSampler, RegressorPool
from causalcli.learners.auto.sampler.histograms import Histograms, Residuals
from causalcli.learners.auto.sampler.prior import TermPrior
from causalcli.learners.auto.shrinkage import Moments, shrink


@pytest.fixture
def random():
    return np.random.default_rng(0)


def sample_of(x, y, level=None):
    rows = np.arange(len(y))
    level = rows // 5 % 2 if level is None else level
    return Sample(x.astype(np.float32), np.arange(x.shape[1]), level, 2, None, y, np.ones(len(y)), rows % 5, 5, 0)


def test_terms_are_products_of_lines_steps_and_hinges(random):
    x = random.normal(size=(50, 2)).astype(np.float32)
    terms = [
        (),
        (Factor(0, LINE),),
        (Factor(0, ABOVE, 0.2), Factor(1, FALL, 0.5)),
        (Factor(1, BELOW, 0), Factor(0, RISE, -1)),
    ]
    a, b = x.T
    expected = [np.ones(50), a, (a > 0.2) * np.maximum(0.5 - b, 0), (b < 0) * np.maximum(a + 1, 0)]
    basis = Knots(x, 0).basis(terms)
    np.testing.assert_allclose(basis.features(x), expected, atol=1e-6)
    assert np.abs(basis.features(x * 1e6)).max() < 10


def test_histograms_find_the_step_and_its_gain(random):
    x = random.normal(size=(2000, 3))
    y = (x[:, 1] > 0.5) + 0.1 * random.normal(size=2000)
    histograms = Histograms(sample_of(x, y), Knots(x.astype(np.float32), 0))
    left = Residuals(np.arange(2000), y, np.ones(2000))
    gain, factor = histograms.best(left, np.arange(3), [()], np.ones((1, 2)))
    assert gain.argmax() == 1
    step = factor(1, 0)
    assert step.kind == ABOVE
    assert step.knot == pytest.approx(0.5, abs=0.06)
    explained = np.corrcoef(x[:, 1] > step.knot, y)[0, 1] ** 2 * y.var() * len(y)
    assert gain[1, 0] == pytest.approx(explained / 2, rel=0.01)


def test_histograms_find_a_set_of_categories(random):
    x = np.column_stack([random.normal(size=2000), random.integers(40, size=2000)]).astype(np.float32)
    inside = x[:, 1] % 3 == 0
    y = inside + 0.3 * random.normal(size=2000)
    knots = Knots(x, 0)
    histograms = Histograms(replace(sample_of(x, y), categories=(0, 40)), knots)
    gain, factor = histograms.best(
        Residuals(np.arange(2000), 10 * y, np.full(2000, 10)), np.arange(2), [()], np.ones((1, 2))
    )
    assert gain.argmax() == 1
    sides = knots.basis([(factor(1, 0),), (factor(1, 0).turned(),)]).features(x)
    assert sorted((sides == inside).mean(axis=1)) == [0, 1]


def test_reining_calms_outliers_and_keeps_lopsided_means(random):
    level = np.arange(4000) % 2
    residuals = random.normal(size=4000) + 30.0 * level * (random.random(4000) < 0.02)
    calm = huberized(residuals, level)
    assert calm.var() < 0.25 * residuals.var()
    np.testing.assert_allclose(np.bincount(level, calm), np.bincount(level, residuals))


def test_the_sampler_visits_models_as_often_as_enumeration_says(random):
    x = np.column_stack([np.ones(30), random.normal(size=(30, 3)) + random.normal(size=(30, 1))])
    y = 0.4 * x[:, 1] + random.normal(size=30)
    log_odds, variance = np.array([-50.0, -1, 0, -0.5]), 0.5
    total, expected = 0.0, np.zeros(4)
    for model in product([None, 1, 2, 3], repeat=2):
        held = [0, *filter(None, model)]
        covariance = np.eye(30) + variance * x[:, held] @ x[:, held].T
        solved = np.linalg.solve(covariance, y)
        chance = np.exp(log_odds[held[1:]].sum() - (y @ solved + np.linalg.slogdet(covariance)[1]) / 2)
        total += chance
        expected += chance * np.bincount(held, variance * solved @ x[:, held], 4)

    pool = RegressorPool((x.T @ x)[None], (y @ x)[None], np.ones((1, 1)), 1e-9)
    sampler = GibbsSampler(pool, np.array([0, EMPTY, EMPTY]), np.full(3, variance))
    means = []
    for _ in range(2000):
        sampler.sweep(np.tile(log_odds, (3, 1)), np.array([variance]), np.ones(1), random)
        means.append(np.bincount(sampler.regressors(), sampler.coefficients()[sampler.held != EMPTY], 4))
    np.testing.assert_allclose(np.mean(means, axis=0), expected / total, atol=0.015)


def test_each_row_of_the_prior_is_the_prior_without_that_term(random):
    step, line, hinge = Factor(0, ABOVE, 0.2), Factor(1, LINE), Factor(2, RISE, -1)
    pool = [(), (step,), (line,), (step, line), (step.turned(), hinge), (step, line, hinge)]
    prior, held, loadings = TermPrior(pool, np.ones(3, bool), 2), np.array([1, 3, 3, 5]), np.array([0, 0, 1, 1])
    together = prior.chances(held, loadings)
    for left_out in range(len(held)):
        alone = prior.chances(np.delete(held, left_out), np.delete(loadings, left_out))
        for every, own in zip(together, alone, strict=True):
            np.testing.assert_allclose(every[left_out + 1], own[0])
    assert together[0][0, 5] > 2 * together[0][4, 5]


@pytest.mark.parametrize("size", [1, 0])
def test_projection_pursuit_finds_the_direction_of_an_effect_and_invents_none(random, size):
    x, direction = random.normal(size=(3000, 12)), random.normal(size=12)
    along, level = x @ direction / np.linalg.norm(direction), np.arange(3000) // 5 % 2
    effect = size * np.abs(along)
    sample = sample_of(x, (level - 0.5) * effect + 0.5 * random.normal(size=3000))
    found = ridges(sample, additive(sample, identity_link(2)).model)
    assert np.std(np.diff(found.model.predict(sample.x))[:, 0] - effect) < (0.12 if size else 0.04)
    matches = [abs(np.corrcoef(each, along)[0, 1]) for each in found.projection.predict(sample.x).T]
    assert max(matches) > 0.98 if size else not matches


def test_a_fit_is_due_its_least_squares_share(random):
    first, second = random.normal(size=(2, 4000))
    sample = sample_of(np.zeros((4000, 1)), 0.3 * first + 0.7 * second + random.normal(size=4000))
    share, error = sample.share_due(first, beside=second)
    assert share == pytest.approx(0.3, abs=3 * error)
    assert error == pytest.approx(8000**-0.5, rel=0.15)


def test_shrinkage_spares_a_strong_coefficient_and_silences_idle_ones(random):
    x = random.normal(size=(500, 41))
    table = np.column_stack([x, x[:, 1] + random.normal(size=500)])
    fit = shrink(Moments(table.T @ table, 500), np.arange(41), np.r_[0, np.ones(40, int)], 6)
    plain = np.linalg.lstsq(x, table[:, -1])[0]
    assert fit.mean[1] == pytest.approx(plain[1], abs=0.05)
    assert np.linalg.norm(fit.mean[2:]) < 0.4 * np.linalg.norm(plain[2:])
    assert fit.noise == pytest.approx(1, abs=0.15)


def test_the_noise_model_follows_the_spread(random):
    x = random.normal(size=(3000, 3))
    spread = np.exp(0.5 * x[:, 2])
    variance = noise_variance(sample_of(x, spread * random.normal(size=3000)), np.zeros(3000))
    assert np.abs(np.log(variance / spread**2)).mean() < 0.15


def test_copies_of_a_row_count_as_one_only_when_they_share_a_cluster(random):
    cluster = np.arange(2000) // 5
    residuals = random.normal(size=400)[cluster]
    sample = sample_of(np.zeros((2000, 1)), residuals)
    assert design_effect(sample, residuals, cluster) == pytest.approx(5)
    assert design_effect(sample, residuals, None) == pytest.approx(1)


def test_the_blend_judges_effects_apart_from_baselines(random):
    x = random.normal(size=(4000, 2))
    means = 2 * x[:, :1] + [-0.5, 0.5] * x[:, 1:]
    sample = sample_of(x, means[np.arange(4000), np.arange(4000) // 5 % 2] + random.normal(size=4000))
    guesses = {"baseline": 2 * x[:, :1] + [0, 0], "effect": means - x[:, :1]}
    candidates = [Candidate(name, (), guess, draws=None) for name, guess in guesses.items()]
    plain = outcome_errors(sample, candidates)
    causal = effect_errors(HeldOutBlend(sample, candidates, plain), np.full((4000, 2), 0.5), np.ones(4000, bool))
    assert plain.weights()[0] > 0.7
    assert causal.weights()[1] > 0.6


def test_a_fold_has_no_say_in_its_own_weights(random):
    guesses = random.normal(size=(2, 500, 2))
    candidates = [Candidate(str(i), (), guess, None) for i, guess in enumerate(guesses)]
    sample = sample_of(np.zeros((500, 1)), random.normal(size=500))
    own = sample.folds == 0
    swayed = sample_of(sample.x, np.where(own, 5 * sample.observed(guesses[0]), sample.y))
    before, after = (
        HeldOutBlend(each, candidates, outcome_errors(each, candidates)).values for each in (sample, swayed)
    )
    np.testing.assert_allclose(before[own], after[own], atol=1e-6)
    assert np.abs(before[~own] - after[~own]).mean() > 0.1
