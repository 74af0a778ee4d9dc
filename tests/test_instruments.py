"""An offer that not everybody takes up."""

import numpy as np
import pytest
from running import run, succeed

import causalcli
from causalcli.errors import CausalError

pytestmark = pytest.mark.filterwarnings("ignore::causalcli.api.CausalWarning")
TABLE, NEW = (causalcli.simulate("offer", 3000, seed) for seed in (0, 1))
FLAGS = {"features": "x*", "instrument": "offered"}
QUICK = FLAGS | {"learner": "rlin", "folds": 2}


@pytest.fixture(scope="module")
def model():
    return causalcli.fit(TABLE, by="x3", projection="x3", **FLAGS)


def error(fitted):
    return np.sqrt(np.mean((fitted.predict(NEW).cate_1 - NEW.true_cate_1) ** 2))


def test_it_finds_the_effect_that_comparing_takers_misses(model):
    (level,), (naive,) = (
        model.summary["levels"],
        causalcli.fit(TABLE, features="x*", learner="linear").summary["levels"],
    )
    assert level["late"]["lower"] < 1 < level["late"]["upper"] < naive["lower"] and "ate" not in level
    assert level["late"]["value"] == pytest.approx(level["offer_effect"]["value"] / level["first_stage"]["value"])
    assert level["projection"][1]["coefficient"]["value"] == pytest.approx(0.5, abs=0.25)
    assert model.summary["heterogeneity_found"] and model.summary["groupings"][0]["p_value"] < 0.1


def test_rows_get_their_own_effects_with_intervals(model):
    found = model.predict(NEW, intervals=True)
    assert error(model) < 0.3 and NEW.true_cate_1.between(found.cate_1_lower, found.cate_1_upper).mean() > 0.8


@pytest.mark.parametrize("learner", ["dr", "r", "rlin"])
def test_the_meta_learners_beat_a_constant(learner):
    assert error(causalcli.fit(TABLE, learner=learner, no_summary=True, **FLAGS)) < 0.95 * NEW.true_cate_1.std()


def test_a_bias_that_varies_does_not_pass_for_an_effect():
    rng = np.random.default_rng(0)
    keen = rng.normal(size=3000)
    table = TABLE.assign(treatment=1 * (TABLE.offered * (keen > 0)))
    table["outcome"] = table.treatment + 2 * keen * (table.x1 > 0) + rng.normal(size=3000) / 2
    fitted = causalcli.fit(table, **FLAGS)
    assert fitted.predict(NEW).cate_1.std() < 0.25 and not fitted.summary["heterogeneity_found"]


def test_the_offer_goes_to_those_who_would_take_it_and_gain(model, tmp_path):
    model.save(tmp_path / "m.pkl")
    plan = causalcli.load(tmp_path / "m.pkl").predict(NEW, recommend=True, cost={1: 0.5})
    gain = NEW.true_cate_1 * 0.8 / (1 + np.exp(-0.5 - NEW.x2)) - 0.5
    assert (gain * (plan.recommended == "1")).sum() > 0.8 * gain.clip(lower=0).sum()
    value = causalcli.evaluate(NEW, model, cost={1: 0.5})["policy"]["over_control"]
    assert value["value"] == pytest.approx((gain * (plan.recommended == "1")).mean(), abs=3 * value["se"])


def test_labels_and_the_direction_of_the_offer_do_not_matter():
    plain = causalcli.fit(TABLE, **QUICK).summary["levels"][0]["late"]
    for offered in (1 - TABLE.offered, TABLE.offered.map({0: "B", 1: "A"})):
        table = TABLE.assign(offered=offered, treatment=TABLE.treatment.map({0: "no", 1: "yes"}))
        fitted = causalcli.fit(table, **QUICK)
        assert fitted.summary["levels"][0]["late"] == pytest.approx(plain, abs=0.03)
        assert np.corrcoef(fitted.predict(NEW).cate_yes, NEW.true_cate_1)[0, 1] > 0.6


def test_a_weak_offer_has_a_lopsided_interval_and_a_useless_one_is_refused():
    rng = np.random.default_rng(0)
    noise = rng.integers(2, size=3000)
    summary = causalcli.fit(TABLE.assign(offered=TABLE.offered.where(rng.random(3000) < 0.06, noise)), **QUICK).summary
    late = summary["levels"][0]["late"]
    assert late["upper"] - late["lower"] > 4.5 * late["se"] and summary["warnings"][0]["code"] == "weak-offer"
    with pytest.raises(CausalError, match="does not measurably move"):
        causalcli.fit(TABLE.assign(offered=noise), **QUICK)
    checked = causalcli.check(TABLE.assign(offered=noise), **FLAGS)
    assert [each["name"] for each in checked["checks"] if each["status"] == "fail"] == ["strength"]
    assert "untestable" in [each["code"] for each in checked["notes"]]


def test_rows_that_the_offer_cannot_move_are_unsupported_and_a_reversal_is_refused():
    low = TABLE.x1 < -0.5
    fitted = causalcli.fit(TABLE.assign(treatment=TABLE.treatment * ~low), **QUICK)
    supported = fitted.predict(NEW, support=True).supported
    assert supported[NEW.x1 < -0.6].mean() < 0.3 and supported[NEW.x1 > -0.4].mean() > 0.9
    with pytest.raises(CausalError, match=r"the other way.*x1 <= -0\.[45]"):
        causalcli.fit(TABLE.assign(offered=TABLE.offered ^ low), **QUICK)


def test_outcomes_that_takers_lack_do_not_bias_it():
    table = causalcli.simulate("offer", 12_000, 2)
    lost = (table.treatment == 1) & (np.random.default_rng(0).random(12_000) < 0.6)
    whole, part = (
        causalcli.fit(each, **QUICK).summary["levels"][0]["late"]
        for each in (table, table.assign(outcome=table.outcome.mask(lost)))
    )
    assert part["value"] == pytest.approx(whole["value"], abs=0.12)


def test_the_commands_take_an_instrument(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE[:1200].assign(w=1 + TABLE.x5.abs(), home=np.arange(1200) // 3).to_csv("t.csv", index=False)
    flags = ("-x", "x*", "--instrument", "offered", "--weight", "w", "--cluster", "home")
    shown = succeed(
        "fit", "t.csv", *flags, "--learner", "dr", "-o", "m.pkl", "--predictions", "p.csv", "--report", "f.html"
    )
    assert "about the compliers" in shown.stdout
    assert succeed("evaluate", "t.csv", "-m", "m.pkl", "--by", "x1", "--report", "e.html", "--json").json["in_sample"]
    assert "late" in succeed("evaluate", "p.csv", *flags, "--json").json["levels"][0]
    assert (
        len(succeed("compare", "t.csv", *flags, "--learner", "r,rlin", "--json").json["data_sets"][0]["ranking"]) == 2
    )
    assert "not their --outcomes" in run("predict", "t.csv", "-m", "m.pkl", "--outcomes").stderr


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({"offered": np.arange(3000) % 3}, {}, "needs two values, and has 3"),
        ({"treatment": np.arange(3000) % 3}, {}, "one treatment of two levels"),
        ({}, {"instrument": "treatment"}, "two roles"),
        ({}, {"learner": "t"}, "learner='t' cannot use an instrument"),
        ({}, {"estimand": "att"}, "`estimand` cannot apply"),
        ({}, {"features": "x1,offered"}, "cannot be a covariate"),
        ({"event": 1}, {"event": "event", "horizon": 1}, "both `instrument` and `event`"),
    ],
)
def test_what_cannot_apply_is_refused(change, flags, message):
    with pytest.raises(CausalError, match=message):
        causalcli.fit(TABLE.assign(**change), **QUICK | flags)
