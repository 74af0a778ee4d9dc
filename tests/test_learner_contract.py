"""What every learner, and every base, must do."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from studies import mixed_frame

import causalcli
from causalcli.learners import LEARNERS
from causalcli.regressors import BASES, DEFAULT_BASE

pytestmark = pytest.mark.filterwarnings("ignore::causalcli.api.CausalWarning")

FRAME = mixed_frame()
NEW = mixed_frame(60, seed=5).drop(columns=["treatment", "outcome"])
SETUPS = [(name, None) for name in LEARNERS] + [(n, base) for base in BASES if base != DEFAULT_BASE for n in ("s", "r")]
every_setup = pytest.mark.parametrize("setup", SETUPS, ids=lambda setup: "-".join(filter(None, setup)))


def fit(setup, frame=FRAME, **flags):
    learner, base = setup
    quick = {"folds": 2} if "folds" in LEARNERS[learner].uses else {}
    flags = {"features": "all", "jobs": 1, "no_summary": True, **quick, **flags}
    return causalcli.fit(frame, learner=learner, base=base, **flags)


@cache
def reference(setup):
    model = fit(setup)
    return model, model.predict(NEW)


def assert_nearly(actual, expected):
    """Rounding may move a split of a tree, which moves a few rows a little."""
    assert np.abs(np.asarray(actual) - np.asarray(expected)).mean() < 0.03


@every_setup
def test_a_saved_model_predicts_the_same_whatever_the_batch_or_column_order(setup, tmp_path):
    model, expected = reference(setup)
    assert list(expected.columns) == ["cate_email", "cate_phone"]
    assert expected["cate_phone"].mean() > expected["cate_email"].mean() > 0
    model.save(tmp_path / "model.pkl")
    loaded = causalcli.load(tmp_path / "model.pkl")
    pd.testing.assert_frame_equal(loaded.predict(NEW[NEW.columns[::-1]]), expected, check_exact=True)
    pieces = pd.concat(loaded.predict(NEW.iloc[rows]) for rows in (slice(0, 1), slice(1, 8), slice(8, None)))
    pd.testing.assert_frame_equal(pieces, expected, rtol=1e-9)
    assert loaded.predict(NEW.iloc[:0]).shape == (0, 2)


@every_setup
def test_neither_threads_nor_the_names_of_levels_change_the_answer(setup):
    renamed = FRAME.assign(treatment=FRAME["treatment"].map({"control": "zero", "email": "a", "phone": "b"}))
    actual = fit(setup, renamed, control="zero", jobs=3).predict(NEW)
    np.testing.assert_array_equal(actual[["cate_a", "cate_b"]], reference(setup)[1])


@every_setup
def test_effects_scale_with_the_outcome_and_ignore_offsets(setup):
    moved = FRAME.assign(outcome=FRAME["outcome"] * 1e6 + 1e9, age=FRAME["age"] + 1.7e9)
    actual = fit(setup, moved).predict(NEW.assign(age=NEW["age"] + 1.7e9)) / 1e6
    if setup[0] == "auto":  # whether an outcome is positive decides whether a log link is tried
        actual, expected = actual.mean(), reference(setup)[1].mean()
        np.testing.assert_allclose(actual, expected, atol=0.15)
    else:
        assert_nearly(actual, reference(setup)[1])


@every_setup
def test_a_yes_or_no_outcome_gives_differences_of_probabilities(setup):
    effects = fit(setup, mixed_frame(binary=True)).predict(NEW)["cate_phone"]
    assert effects.between(-1, 1).all()
    assert 0.15 < effects.mean() < 0.75


@every_setup
def test_weights_decide_whose_effect_is_estimated(setup):
    frame = mixed_frame(800)
    heavy = np.random.default_rng(0).random(len(frame)) < 0.5
    frame["outcome"] += 20 * (frame["treatment"] == "email") * np.where(heavy, 1, -1)
    frame["weight"] = np.where(heavy, 50e-9, 1e-9)
    assert fit(setup, frame, weight="weight").predict(NEW)["cate_email"].mean() > 12


@every_setup
@pytest.mark.parametrize("binary", [False, True])
def test_outcomes_follow_the_table_and_differ_by_the_effects(setup, binary):
    frame = mixed_frame(binary=binary)
    rows = fit(setup, frame, no_summary=setup[0] not in ("m", "iptw")).predict(frame, outcomes=True)
    np.testing.assert_allclose(rows["outcome_phone"] - rows["outcome_control"], rows["cate_phone"], atol=1e-9)
    control = frame["treatment"] == "control"
    assert rows["outcome_control"][control].mean() == pytest.approx(frame["outcome"][control].mean(), abs=0.3)
    assert not binary or rows.filter(like="outcome_").stack().between(0, 1).all()
