"""On confounded, noisy data with unequal levels, the estimates are right where the naive ones are not."""

import numpy as np
import pandas as pd
import pytest
from studies import confounded_study

import causalcli
from causalcli.learners import LEARNERS
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions

TOLERANCE = 0.4
NO_EFFECT = Task(confounded_study(3000, effects=(0.0, 0.0))[0])
VARIED, TRUTH = confounded_study(3000, seed=1, slope=0.5)
VARIED = Task(VARIED)
CONSTANT_OR_BLIND = {"linear", "iptw", "psm"}


def effects(name, task):
    return LEARNERS[name].learn(task.using(LearnOptions(name))).response.effects.predict(task.study.x[:500])


def frame_of(study):
    return pd.DataFrame(study.x, columns=["a", "b", "c"]).assign(treatment=study.level, outcome=study.y)


def test_a_difference_in_means_finds_an_effect_where_there_is_none():
    study = NO_EFFECT.study
    assert study.y[study.level == 2].mean() - study.y[study.level == 0].mean() > 2.5 * TOLERANCE


@pytest.mark.parametrize("name", LEARNERS)
def test_no_effect_is_found_where_there_is_none(name):
    assert np.abs(effects(name, NO_EFFECT).mean(axis=0)).max() < TOLERANCE


@pytest.mark.parametrize("name", sorted(set(LEARNERS) - CONSTANT_OR_BLIND))
def test_varying_effects_are_found(name):
    truth = TRUTH.effects[:500, 1]
    assert np.sqrt(((effects(name, VARIED)[:, 1] - truth) ** 2).mean()) < 0.75 * truth.std()


def test_the_summary_gives_each_level_its_own_interval_around_the_truth():
    frame = frame_of(confounded_study(3000, seed=2)[0])
    first, second = causalcli.fit(frame, features="all", learner="dr").summary["levels"]
    assert first["lower"] < 1 < first["upper"] < 1.25
    assert second["lower"] < 3 < second["upper"] < 3.25
    assert first["se"] < second["se"]


def test_changing_the_control_changes_only_the_contrast():
    frame = frame_of(VARIED.study).head(600)
    usual, other = (causalcli.fit(frame, features="all", learner="t", control=c).predict(frame) for c in (0, 2))
    np.testing.assert_allclose(other["cate_0"], -usual["cate_2"], atol=1e-3)
    np.testing.assert_allclose(other["cate_1"], usual["cate_1"] - usual["cate_2"], atol=1e-3)


@pytest.mark.filterwarnings("ignore::causalcli.api.CausalWarning")
def test_copied_rows_add_no_certainty_when_they_are_a_cluster():
    frame = frame_of(VARIED.study).head(500).assign(household=range(500))
    flags = {"features": "a,b,c", "learner": "t", "base": "linear"}
    once = causalcli.fit(frame, **flags).summary["levels"][0]["se"]
    copied = causalcli.fit(pd.concat([frame] * 4), cluster="household", **flags).summary["levels"][0]["se"]
    assert copied == pytest.approx(once, rel=0.2)


@pytest.mark.parametrize("name", ["s", "x"])
def test_a_level_too_small_for_a_leaf_still_gets_its_effect(name):
    study = confounded_study(1000, effects=(4.0,))[0]
    rows = np.flatnonzero((study.level == 0) | (np.cumsum(study.level) <= 12))
    assert effects(name, Task(study.take(rows))).mean() > 2.5
