"""Folds, and the promise that no row is predicted by a fit that saw it."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import confounded_study

from causalcli.learners import LEARNERS
from causalcli.learners.held_out import held_out_design, held_out_effects
from causalcli.nuisance import crossfit
from causalcli.nuisance.folds import assign_folds
from causalcli.nuisance.task import Task
from causalcli.nuisance.tuning import tune
from causalcli.options import LearnOptions
from causalcli.predictors.combine import Constant
from causalcli.regressors import BASES, base_named
from causalcli.regressors.contract import Base, Split

STUDY, TRUTH = confounded_study(300)


@dataclass
class Spy:
    """Predicts 1 for a row that it was fitted on, and 0 for any other."""

    seen: np.ndarray
    outputs: int

    def predict(self, x):
        return np.tile(np.isin(x[:, :1], self.seen), self.outputs).astype(float)


@pytest.mark.parametrize("form", ["s", "t"])
@pytest.mark.parametrize("folds", [1, 3])
def test_no_row_is_predicted_by_a_fit_that_saw_it(form, folds, monkeypatch):
    def fit(sample, splits, params, seed):
        return [Spy(sample.x[split.train, 0], 3 if sample.levels else 1) for split in splits]

    monkeypatch.setattr(crossfit, "base_named", lambda name: Base(fit, {}, {}))
    task = Task(STUDY, LearnOptions(form, folds=folds))
    assert task.outcomes(form).values.any(axis=1).tolist() == [folds == 1] * len(STUDY)
    assert not held_out_design(task, LEARNERS[form].learn(task)).means.any()


def moved_by_one_outcome(study, options, row, by):
    def effects(y):
        task = Task(replace(study, y=y), options)
        return held_out_effects(task, LEARNERS[options.learner].learn(task))

    return np.abs(effects(study.y + by * (np.arange(len(study)) == row)) - effects(study.y))


@pytest.mark.parametrize(("name", "folds"), [*((name, None) for name in LEARNERS if name != "auto"), ("t", 1)])
def test_a_rows_outcome_has_no_say_in_its_out_of_fold_effect(name, folds):
    moved = moved_by_one_outcome(STUDY, LearnOptions(name, folds=folds), row=8, by=6)
    assert moved[8].max() < 1e-6 and moved.max() > 0.01


def test_in_auto_it_has_no_more_say_there_than_in_other_rows_effects():
    """The folds share their choice of terms and settings, which one outcome can tip."""
    study, _ = confounded_study(1000, slope=0.5)
    moved = moved_by_one_outcome(study, LearnOptions(), row=7, by=4)
    assert moved[7].max() < 0.1 and moved[7].max() < moved.max() / 2


def test_the_propensity_of_a_random_level_is_not_fitted_to_noise():
    random = np.random.default_rng(11)
    study = replace(STUDY, x=random.normal(size=(300, 60)).astype(np.float32), categories=(0,) * 60)
    values = Task(study).propensity.values
    assert np.abs(values - np.bincount(study.level) / 300).mean() < 0.03


@pytest.mark.parametrize("rows", [4000, 120_000], ids=["all rows", "thinned"])
def test_the_propensity_is_learnt(rows):
    study, truth = confounded_study(rows)
    assert np.abs(Task(study).propensity.values - truth.propensity).mean() < 0.025


@settings(max_examples=40, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), count=st.integers(2, 10), size=st.integers(1, 25))
def test_folds_keep_clusters_whole_and_levels_even(seed, count, size):
    plain = assign_folds(STUDY, count, seed)
    for level in range(3):
        assert np.ptp(np.bincount(plain[STUDY.level == level], minlength=count)) <= 1
    cluster = np.arange(len(STUDY)) // size
    folds = assign_folds(replace(STUDY, cluster=cluster), count, seed)
    assert len(set(zip(cluster, folds, strict=True))) == cluster.max() + 1
    assert set(folds) == set(range(count))


def test_tuning_finds_the_best_setting_and_drops_the_rest_early():
    fits = []

    def fit(sample, splits, params, seed):
        fits.extend(splits)
        return [Constant(np.array([params.get("guess", 99.0)]))] * len(splits)

    task = Task(replace(STUDY, y=np.full(300, 3.0)))
    splits = [Split(np.arange(200), np.arange(200, 300))] * 5
    base = Base(fit, {}, {"guess": range(10), "fixed": range(10)})
    assert tune(base, task.sample(task.outcome_target()), splits, {"fixed": -1}, 60, 0) == {"guess": 3, "fixed": -1}
    assert 60 < len(fits) < 60 * 5 / 2


@pytest.mark.parametrize("name", BASES)
def test_every_draw_of_a_grid_is_a_setting_that_the_base_admits(name):
    base = base_named(name)
    assert all(base.settings[key].admits(value) for key, values in base.grid.items() for value in values)
