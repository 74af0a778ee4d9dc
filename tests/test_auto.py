"""The default learner finds effects of each shape that its candidates stand for, and says how sure it is."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from studies import confounded_study

from causalcli.inference.estimands import average_effects
from causalcli.learners import auto
from causalcli.learners.auto.lineup import fit_candidates
from causalcli.learners.held_out import held_out_design
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions
from causalcli.serialize import deserialize, serialize
from causalcli.study.data import Study


def learn(study):
    task = Task(study, LearnOptions(folds=3))
    return auto.learn(task), task


def world(means_of, rows=1500, columns=4, observe=lambda random, mean: random.normal(mean, 0.5)):
    """A confounded study with two levels, and new rows with their true effects."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows + 500, columns)).astype(np.float32)
    means = np.column_stack(means_of(*x.T[:4].astype(float)))
    level = (random.random(rows) < expit(x[:rows, 0])).astype(int)
    y = observe(random, means[np.arange(rows), level]).astype(float)
    study = Study(x[:rows], (0,) * columns, level, 2, None, y, set(y) == {0, 1}, np.ones(rows))
    return study, x[rows:], means[rows:, 1:] - means[rows:, :1]


def error(fit, x, truth):
    return np.sqrt(np.mean((fit.response.effects.predict(x) - truth) ** 2))


def weight_of(fit, *names):
    return sum(each.weight for each in fit.blend if each.name.startswith(names))


def test_a_rule_among_idle_covariates_is_found_and_its_intervals_cover():
    study, x, truth = world(lambda a, b, c, d: (a + b * d, a + b * d + (b > 0) * (c < 0.5)), columns=30)
    fit, _ = learn(study)
    assert error(fit, x, truth) < 0.3 * truth.std()
    assert weight_of(fit, "terms") > 0.7
    assert sum(each.weight for each in fit.blend) == pytest.approx(1)
    half_width = deserialize(serialize(fit.response.half_width)).predict(x)
    assert np.mean(np.abs(fit.response.effects.predict(x) - truth) < half_width) > 0.9
    assert half_width.mean() < 0.5 * truth.std()


def test_a_smooth_effect_across_covariates_is_found():
    study, x, truth = world(lambda a, b, c, d: (a, a + 2 * np.sin(a + b + c)))
    fit, _ = learn(study)
    assert np.median(np.abs(fit.response.effects.predict(x) - truth)) < 0.1 * truth.std()
    assert error(fit, x, truth) < 0.4 * truth.std(), "most of it is in the tails, where the wave goes on"
    assert weight_of(fit, "ridges", "terms on ridges") > 0.5


def test_an_effect_along_a_sum_of_many_covariates_is_found_and_its_intervals_cover():
    study, x, _ = world(lambda a, b, c, d: (a, a), rows=2500, columns=14)
    effect, truth = (np.abs(rows.sum(axis=1, keepdims=True)) / 3 for rows in (study.x, x))
    fit, _ = learn(replace(study, y=study.y + study.level * effect[:, 0]))
    response = deserialize(serialize(fit.response))
    assert error(fit, x, truth) < 0.3 * truth.std()
    assert np.mean(np.abs(response.effects.predict(x) - truth) < response.half_width.predict(x)) > 0.9
    np.testing.assert_array_equal(response.effects.predict(x)[:7], response.effects.predict(x[:7]))


def test_the_baselines_shape_does_not_pass_for_an_effect_where_everybody_is_treated():
    random = np.random.default_rng(0)
    x = random.normal(size=(2500, 6)).astype(np.float32)
    need = x[:, :4].sum(axis=1) / 2
    level = (random.random(2500) < expit(6 * need)).astype(int)
    baseline, truth = 2 * np.tanh(2 * need) + np.sin(3 * need.clip(0.5)), 0.5 + 0.5 * (x[:, 5:] > 0)
    means = baseline + level * truth[:, 0]
    fit, _ = learn(Study(x, (0,) * 6, level, 2, None, random.normal(means, 0.3), False, np.ones(2500)))
    response = deserialize(serialize(fit.response))
    assert weight_of(fit, "overlap") > 0.3
    assert error(fit, x, truth) < 0.3, "the terms alone are off by over 2"
    assert np.std(response.means.predict(x)[np.arange(2500), level] - means) < 0.2


def selected(random, rows):
    """Nearly everybody with a high first covariate is treated, and nearly nobody else."""
    x = random.normal(size=(rows, 3)).astype(np.float32)
    return x, 1 * (x[:, 0] + random.normal(size=rows) / 4 > 0)


def test_an_effect_that_really_grows_where_everybody_is_treated_stays_inside_its_intervals():
    random = np.random.default_rng(0)
    x, level = selected(random, 2000)
    y, truth = np.exp(x[:, 0] + level + random.normal(size=2000)), np.exp(x[:, :1] + 0.5) * (np.e - 1)
    fit, _ = learn(Study(x, (0,) * 3, level, 2, None, y, False, np.ones(2000)))
    covered = np.abs(fit.response.effects.predict(x) - truth) < fit.response.half_width.predict(x)
    assert covered[x[:, 0] > 1].mean() > 0.9
    assert error(fit, x, truth) < 0.6 * truth.std()


@pytest.mark.parametrize("exceptions", [0, 1])
def test_too_few_comparable_rows_get_no_candidate_of_their_own(exceptions):
    random = np.random.default_rng(0)
    x = random.integers(2, size=(400, 2)).astype(np.float32)
    level = x.prod(axis=1).astype(int) ^ (np.arange(400) < exceptions)
    fit, _ = learn(Study(x, (0, 0), level, 2, None, random.normal(5.0 * level), False, np.ones(400)))
    assert "overlap" not in [each.name for each in fit.blend]
    assert np.isfinite(fit.response.half_width.predict(x)).all()


def test_a_small_table_can_have_two_folds():
    study, x, truth = world(lambda a, b, c, d: (a, a + 1), rows=150)
    assert error(auto.learn(Task(study, LearnOptions(folds=2))), x, truth) < 0.3


def test_an_effect_far_beyond_the_usual_ones_gets_a_wide_interval():
    study, _, _ = world(
        lambda a, b, c, d: (np.exp(a), 2 * np.exp(a)), observe=lambda random, mean: random.poisson(mean)
    )
    response, far = learn(study)[0].response, np.float32([[4, 0, 0, 0]])
    assert (
        response.half_width.predict(far)
        > 0.9 * (response.effects.predict(far) - response.effects.predict(study.x).max())
        > 0
    )


def test_an_effect_that_multiplies_a_count_is_found():
    def means(a, b, c, d):
        return np.exp(0.5 + 0.5 * a + 0.4 * b), np.exp(1 + 0.5 * a + 0.4 * b)

    study, x, truth = world(means, observe=lambda random, mean: random.poisson(mean))
    assert error(learn(study)[0], x, truth) < 0.35 * truth.std()


def test_risk_differences_stay_in_range_and_follow_the_risk():
    def means(a, b, c, d):
        return expit(2 * b - 1 + a), expit(2 * b + 1 + a)

    study, x, truth = world(means, observe=lambda random, mean: random.random(len(mean)) < mean)
    fit, _ = learn(study)
    assert error(fit, x, truth) < 0.5 * truth.std()
    assert 0 <= fit.means.values.min() < fit.means.values.max() <= 1


def test_a_constant_effect_gets_nearly_constant_estimates():
    study, x, truth = world(lambda a, b, c, d: (np.abs(a) + a + b * c, np.abs(a) + a + b * c + 1))
    fit, _ = learn(study)
    assert error(fit, x, truth) < 0.08
    assert np.diff(fit.held_out.values).std() < 0.08


def test_an_effect_that_follows_one_of_many_categories_is_found():
    study, _, _ = world(lambda a, b, c, d: (a, a), rows=2000)
    random = np.random.default_rng(1)
    code, effect = random.integers(60, size=2000), random.normal(size=60)
    x = np.column_stack([study.x, code]).astype(np.float32)
    fit, _ = learn(replace(study, x=x, categories=(0, 0, 0, 0, 60), y=study.y + study.level * effect[code]))
    assert error(fit, x, effect[code, None]) < 0.35 * effect.std()


def test_a_very_skewed_covariate_and_outliers_in_the_outcome_do_not_hide_an_effect():
    study, x, truth = world(
        lambda a, b, c, d: (a, a + b), observe=lambda random, mean: mean + random.standard_t(2, len(mean)) / 2
    )
    centre, spread = np.exp(3 * study.x).mean(axis=0), np.exp(3 * study.x).std(axis=0)
    fit, _ = learn(replace(study, x=(np.exp(3 * study.x) - centre) / spread))
    assert error(fit, (np.exp(3 * x) - centre) / spread, truth) < 0.2 * truth.std()


def test_a_sample_of_all_the_events_and_a_few_others_buys_no_rule():
    random = np.random.default_rng(0)
    x, level = random.normal(size=(60_000, 4)).astype(np.float32), random.integers(2, size=60_000)
    y = 1.0 * (random.random(60_000) < 0.02 + 0.01 * level)
    kept = (y == 1) | (random.random(60_000) < 1 / 30)
    weight = np.where(y[kept] == 1, 1, 30)
    task = Task(Study(x[kept], (0,) * 4, level[kept], 2, None, y[kept], True, weight / weight.mean()))
    centre, scale = np.mean(y), np.std(y)
    found = fit_candidates(task, centre, scale)[1][0]
    assert found.name == "terms" and np.diff(found.out_of_fold).std() * scale < 0.01


def test_repeating_rows_within_clusters_does_not_narrow_the_intervals():
    study, _ = confounded_study(300, slope=0.5)
    rows = np.repeat(np.arange(300), 6)
    once, repeated = learn(study)[0], learn(replace(study.take(rows), cluster=rows))[0]
    assert repeated.response.half_width.predict(study.x).mean() > 0.7 * once.response.half_width.predict(study.x).mean()


@pytest.mark.parametrize("outcome", [lambda study: 3.0 * study.level, lambda study: 1.0 * (np.arange(len(study)) == 7)])
def test_an_outcome_without_noise_or_with_one_event_gives_finite_effects(outcome):
    study, _ = confounded_study(120)
    y = outcome(study)
    fit, _ = learn(replace(study, x=study.x[:, :1], categories=(0,), y=y, binary=y.max() == 1))
    plain = [y[study.level == level].mean() - y[study.level == 0].mean() for level in (1, 2)]
    np.testing.assert_allclose(fit.response.effects.predict(study.x[:, :1]).mean(axis=0), plain, atol=0.05)
    assert np.isfinite(fit.response.half_width.predict(study.x[:, :1])).all()


def test_intervals_of_the_average_effect_cover_the_truth_and_a_naive_one_does_not():
    """A quick version of benchmarks/interval_coverage.py."""
    covered, naive = [], []
    for seed in range(6):
        study, _ = confounded_study(400, seed)
        fit, task = learn(study)
        estimates = average_effects(held_out_design(task, fit))
        for level, truth, estimate in zip((1, 2), (1, 3), estimates, strict=True):
            difference = study.y[study.level == level].mean() - study.y[study.level == 0].mean()
            covered.append(estimate.lower < truth < estimate.upper)
            naive.append(abs(difference - truth) < estimate.upper - estimate.value)
    assert np.mean(covered) > 0.8
    assert np.mean(naive) < 0.4
