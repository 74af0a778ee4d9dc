"""Limits, costs per row, given policies, reasons and the first screen of a report."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import succeed
from scipy.optimize import LinearConstraint, milp

import causalcli
from causalcli.decisions import limits
from causalcli.decisions.limits import Limit, allocate_within
from causalcli.errors import CausalError

pytestmark = pytest.mark.filterwarnings("ignore::causalcli.api.CausalWarning")


def study(seed, rows=2000):
    """A call's effect is 1 + a, and a mail's is 1 in the north."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "a": rng.normal(size=rows),
            "noise": rng.normal(size=rows),
            "side": rng.choice(["north", "south", "east"], rows),
        }
    )
    table["treatment"] = rng.choice(["none", "call", "mail"], rows)
    effect = (table.treatment == "call") * (1 + table.a) + (table.treatment == "mail") * (table.side == "north")
    return table.assign(
        outcome=table.noise + effect + rng.normal(0, 0.5, rows), fee=rng.uniform(0, 2, rows), today="mail"
    )


TABLE, NEW = study(0), study(1)


@pytest.fixture(scope="module")
def model():
    return causalcli.fit(TABLE, features="a:side", learner="s", base="linear")


@settings(max_examples=20, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), cells=st.sampled_from([300, 10_000]), tied=st.booleans())
def test_several_limits_hold_and_leave_little_gain(seed, cells, tied):
    rng = np.random.default_rng(seed)
    gains = np.ones((600, 2)) * [1, 0.6] if tied else rng.normal(0.5, 1, (600, 2))
    each = [
        Limit(np.array([0, 1.0, 0]), rng.integers(20, 200)),
        Limit(np.c_[np.zeros(600), rng.random((600, 2))], rng.uniform(20, 99)),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "PROGRAM_CELLS", cells)
        choice = allocate_within(gains, each, 3)
    rules = [LinearConstraint(np.kron(np.eye(600), np.ones(2)), ub=1)]
    rules += [LinearConstraint(own.of_rows(600)[:, 1:].ravel(), ub=own.amount) for own in each]
    best = -milp(-gains.ravel(), constraints=rules).fun
    assert (
        all(own.allows(choice) for own in each)
        and np.c_[np.zeros(600), gains][np.arange(600), choice].sum() > 0.95 * best
    )


def test_capacities_shares_and_costs_per_row(model):
    plan = model.predict(NEW, recommend=True, capacity={"call": 100, "mail": "10%"}).recommended
    assert plan.value_counts()[["call", "mail"]].tolist() == [100, 200] and NEW.a[plan == "call"].min() > 1
    assert (model.predict(NEW, recommend=True, budget="25%", cost={"call": 0.1}).recommended != "none").sum() == 500
    plan = model.predict(NEW, recommend=True, cost={"call": "fee", "mail": 9})
    assert plan.expected_gain.to_numpy() == pytest.approx((plan.cate_call - NEW.fee).clip(lower=0).to_numpy())
    called = model.predict(NEW, recommend=True, cost={"call": "fee", "mail": 9}, budget=50).recommended == "call"
    assert 49 < NEW.fee[called].sum() <= 50
    for flags, message in [
        ({"cost": {"call": "feee"}}, "no column 'feee'"),
        ({"cost": {"call": "a"}}, "is no cost"),
        ({"budget": "120%"}, "100% at most"),
        ({"capacity": {"none": 3}}, "no `capacity`"),
    ]:
        with pytest.raises(CausalError, match=message):
            model.predict(NEW, recommend=True, **flags)


def test_a_given_policy_is_valued_with_or_without_a_model(model):
    result = causalcli.evaluate(NEW, model, policy="today", outcome_value=10)
    today, gain = result["given_policy"], result["over_given_policy"]
    assert (
        today["over_control"]["value"] == pytest.approx(10 / 3, abs=3 * today["over_control"]["se"])
        and today["in_money"]
    )
    assert today["totals"]["over_control"]["value"] == pytest.approx(2000 * today["over_control"]["value"])
    assert gain["value"] == pytest.approx(result["policy"]["over_control"]["value"] - today["over_control"]["value"])
    alone = causalcli.evaluate(NEW, features="a:side", policy="today", outcome_value=10)
    assert alone["given_policy"]["value"] == pytest.approx(today["value"], abs=0.01) and not {
        "policy",
        "verdict",
    } & set(alone)


def test_the_gain_curve_peaks_where_spending_stops_paying(model):
    curve = causalcli.evaluate(NEW, model, cost={"call": 1.5, "mail": 1.5})["gain_curve"]
    peak = max(curve["points"], key=lambda point: point["gain"]["value"])
    assert curve["points"][0]["gain"]["value"] == 0 > curve["points"][-1]["gain"]["upper"]
    assert peak["spent"] == pytest.approx(curve["stops_paying"], abs=320) == 1.5 * (NEW.a > 0.5).sum()


@pytest.mark.parametrize("learner", ["auto", "dr", "knn"])
def test_reasons_name_the_modifiers_and_add_up(learner):
    fitted = causalcli.fit(TABLE, features="a:side", learner=learner, no_summary=True)
    found = fitted.predict(NEW, recommend=True, explain=2)
    named = found.reason_1.str.split(" = ").str[0]
    assert (named == found.explained.map({"call": "a", "mail": "side"})).mean() > 0.75
    amounts = sum(found[f"reason_{place}"].str.split(": ").str[1].astype(float).fillna(0) for place in (1, 2))
    own = found.cate_call.where(found.explained == "call", found.cate_mail)
    averages = fitted.predict(TABLE).mean().rename(lambda name: name[5:])
    assert (amounts + found.other_reasons).to_numpy() == pytest.approx((own - found.explained.map(averages)).to_numpy())


def test_a_constant_effect_has_no_reasons_and_several_effects_need_a_choice(model):
    constant = causalcli.fit(TABLE.query("treatment != 'mail'"), features="a:side", learner="linear")
    assert constant.predict(NEW, explain=1).reason_1.isna().all()
    with pytest.raises(CausalError, match="Add recommend=True"):
        model.predict(NEW, explain=1)


def test_a_report_opens_with_the_decision(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def first_screen(table):
        table.to_csv("t.csv", index=False)
        succeed("evaluate", "t.csv", "-x", "a:side", "--report", "r.html")
        return re.sub("<[^>]+>", "", (tmp_path / "r.html").read_text().split("</dl>")[0].split("<main>")[1])

    effects = model.predict(NEW)
    shown = first_screen(NEW.join(effects))
    assert (
        "Choose row by row" in shown and "call raises outcome by" in shown and re.search(r"call: where.*a &gt; ", shown)
    )
    assert "worse than a constant" in first_screen(NEW.join(2 * effects.mean() - effects))
