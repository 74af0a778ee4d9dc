"""Times that are cut short."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import succeed

import causalcli
from causalcli.designs.censored import with_pseudo_outcomes
from causalcli.errors import CausalError
from causalcli.study.data import Study

pytestmark = pytest.mark.filterwarnings("ignore::causalcli.api.CausalWarning")
TABLE, NEW = (causalcli.simulate("churn", 3000, seed) for seed in (0, 1))
FLAGS = {"features": "tenure:plan", "event": "event", "horizon": 12}
QUICK = FLAGS | {"learner": "s", "base": "linear", "folds": 2}


def kaplan_meier(times, event, horizon):
    """The restricted mean time, and the survival at the horizon."""
    survival, area, last = 1.0, 0.0, 0.0
    for time in np.unique(times[event & (times <= horizon)]):
        area, last = area + survival * (time - last), time
        survival *= 1 - (event & (times == time)).sum() / (times >= time).sum()
    return area + survival * (horizon - last), survival


@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), whole=st.booleans(), censoring=st.sampled_from([8, 20, 1e9]))
def test_in_one_stratum_the_pseudo_outcomes_average_to_kaplan_and_meier(seed, whole, censoring):
    rng = np.random.default_rng(seed)
    ends, leaves = (
        np.ceil(each) if whole else each for each in (rng.exponential(6, 200), rng.exponential(censoring, 200))
    )
    times, event, level = np.minimum(ends, leaves), ends <= leaves, np.arange(200) % 2
    x = rng.normal(size=(200, 1)).astype(np.float32)
    study = Study(
        x, (0,), level, 2, None, times.clip(max=5), False, np.ones(200), horizon=5, event=event & (times <= 5)
    )
    found = with_pseudo_outcomes(study, 0)[0]
    for rows in (level == 0, level == 1):
        expected = kaplan_meier(times[rows], event[rows], 5)
        assert (found.y[rows].mean(), found.survival[rows, -1].mean()) == pytest.approx(expected, abs=1e-3)


def test_effects_on_the_restricted_mean_time(tmp_path):
    causalcli.fit(TABLE, **FLAGS).save(tmp_path / "m.pkl")
    model = causalcli.load(tmp_path / "m.pkl")
    found = model.predict(NEW, outcomes=True)
    for level in model.summary["levels"]:
        truth = NEW[f"true_cate_{level['level']}"]
        assert (
            level["ate"] == pytest.approx(truth.mean(), abs=3 * level["se"])
            and level["survival_difference"]["lower"] > 0
        )
        assert np.sqrt(np.mean((found[f"cate_{level['level']}"] - truth) ** 2)) < 0.9 * truth.std()
    assert found.filter(like="outcome_").stack().between(0, 12).all()


def test_differences_in_follow_up_are_no_effect():
    table = causalcli.simulate("churn", 8000, effect_scale=0)
    naive = causalcli.fit(table.assign(outcome=table.outcome.clip(upper=12)), features="tenure:plan", learner="linear")
    assert naive.summary["levels"][1]["upper"] < 0
    for level in causalcli.fit(table, **QUICK).summary["levels"]:
        assert abs(level["ate"]) < 2.5 * level["se"] and abs(level["survival_difference"]["value"]) < 0.04


def test_a_count_of_identical_people_is_no_independent_evidence():
    table = TABLE[:1000].assign(k=np.arange(1000) % 4 + 1)
    counted, weighted = (
        causalcli.fit(table, **QUICK | {"base": None, flag: "k"}).summary["levels"][0] for flag in ("count", "weight")
    )
    assert (counted["ate"], counted["se"]) == pytest.approx((weighted["ate"], weighted["se"]), abs=0.15)


def test_a_horizon_out_of_reach_is_refused_with_one_that_works():
    with pytest.raises(CausalError, match=r"cannot support horizon=60.*Give horizon=") as refusal:
        causalcli.fit(TABLE, **QUICK | {"horizon": 60})
    horizon = float(str(refusal.value).split()[-3].removeprefix("horizon="))
    assert 12 < horizon <= 24 and causalcli.fit(TABLE, **QUICK | {"horizon": horizon}).summary["horizon"] == horizon


def test_the_commands_take_censored_times(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = TABLE[:1200].assign(
        w=1 + TABLE.complaints, home=np.arange(1200) // 3, event=TABLE.event.map({0: "no", 1: "yes"})
    )
    table.assign(outcome=table.outcome.mask(table.index < 20)).to_csv("t.csv", index=False)
    flags = ("-x", "all", "--event", "event", "--horizon", 12, "--weight", "w", "--cluster", "home")
    shown = succeed("fit", "t.csv", *flags, "--learner", "dr", "--folds", 2, "-o", "m.pkl", "--report", "f.html")
    assert "chance of no event by 12" in shown.stdout and "Adjusted survival" in (tmp_path / "f.html").read_text()
    assert succeed("evaluate", "t.csv", "-m", "m.pkl", "--json").json["in_sample"]
    assert "follow-up" in succeed("check", "t.csv", *flags).stdout
    assert succeed("compare", "t.csv", *flags, "--learner", "t,linear", "--json").json["failures"] == 0


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({"outcome": TABLE.outcome.mask(TABLE.index == 4, -1)}, {}, "row 5.*negative time"),
        ({"event": TABLE.event + 1}, {}, "'2' is not 0 or 1"),
        ({"event": TABLE.event.mask(TABLE.index == 4)}, {}, "an empty cell is not 0 or 1"),
        ({"outcome": TABLE.outcome.where(TABLE.event == 1)}, {}, "A censored row needs one too"),
        ({"event": 0}, {}, "No row has the event"),
        ({}, {"horizon": None}, "`event` needs a `horizon`.*supports horizon="),
        ({}, {"event": None}, "`horizon` .* needs `event`"),
    ],
)
def test_what_cannot_apply_is_refused(change, flags, message):
    with pytest.raises(CausalError, match=message):
        causalcli.fit(TABLE.assign(**change), **QUICK | flags)
