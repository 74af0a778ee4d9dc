"""A treatment that is an amount."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import run, succeed

import causalcli
from causalcli.errors import CausalError
from causalcli.simulation.pricing import demand
from causalcli.study.doses.knots import STRATUM_ROWS, learn_scale
from causalcli.study.doses.support import choices, usual
from causalcli.tables.column_cache import ColumnCache
from causalcli.tables.sources import open_table

pytestmark = pytest.mark.filterwarnings("ignore::causalcli.api.CausalWarning")
QUICK = {"features": "a,b", "dose": True, "learner": "rlin", "folds": 2}


def curve(table, dose):
    return table.a + (2 + table.b) * dose - dose**2 / 4


def study(seed=0, rows=1500):
    """The best dose is 4 + 2b, and `a` confounds."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.uniform(-1, 1, rows)})
    table["treatment"] = (4 + 0.7 * table.a + rng.normal(0, 1.6, rows)).round(2)
    return table.assign(outcome=curve(table, table.treatment) + rng.normal(0, 0.5, rows))


TABLE, NEW = study(), study(1, 300).query("0 < treatment < 9")


@pytest.fixture(scope="module")
def model():
    return causalcli.fit(TABLE, features="a,b", control=4, at=[2, 3, 6])


def scale_of(doses, control=None):
    return learn_scale(ColumnCache(open_table(pd.DataFrame({"d": doses})), ["d"]).column("d"), control, ())


DOSES = {
    "normal": lambda rng, rows: rng.normal(5, 2, rows),
    "skewed": lambda rng, rows: rng.lognormal(0, 1.5, rows),
    "heap": lambda rng, rows: rng.gamma(2, 5, rows).round(1) * (rng.random(rows) < 0.6),
    "inner heap": lambda rng, rows: rng.normal(size=rows) * (rng.random(rows) < 0.7),
    "whole": lambda rng, rows: rng.poisson(6, rows),
    "few": lambda rng, rows: rng.choice([5, 10, 40], rows),
    "apart": lambda rng, rows: rng.random(rows) + 10 * (rng.random(rows) < 0.5),
    "capped": lambda rng, rows: np.minimum(rng.normal(100, 20, rows), 100),
    "stray": lambda rng, rows: np.append(rng.random(rows) + 1, 9999),
}


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.sampled_from(list(DOSES)), st.integers(60, 3000), st.integers(0, 99), st.sampled_from([1e-4, 1.0, 1e6]))
def test_a_scale_suits_any_doses(kind, rows, seed, unit):
    doses = unit * DOSES[kind](np.random.default_rng(seed), rows)
    scale = scale_of(doses)
    assert scale.exposure(scale.knots) == pytest.approx(np.eye(len(scale.knots)), abs=1e-6)
    assert scale.exposure(doses).sum(axis=1) == pytest.approx(1, abs=1e-6)
    assert np.bincount(scale.strata(doses), minlength=len(scale.knots)).min() >= STRATUM_ROWS
    assert scale.at[0] == scale.knots[0] and not scale.beyond(np.array(scale.at)).any()
    assert scale.beyond(doses).sum() <= 10
    offered = choices(scale)
    offered = offered[usual(scale, scale.shares[None], offered)[0]]
    assert doses.min() <= offered.min() and offered.max() <= doses.max()
    assert np.isfinite(scale.shapes(3)).all()


def test_the_gradient_is_the_slope_of_the_exposure():
    scale, doses = scale_of(TABLE.treatment), np.linspace(1, 7, 9)
    assert scale.gradient(doses) == pytest.approx(
        (scale.exposure(doses + 1e-6) - scale.exposure(doses)) / 1e-6, abs=1e-4
    )


def test_no_dose_is_offered_from_a_stretch_that_nobody_got():
    offered = choices(scale_of(DOSES["apart"](np.random.default_rng(0), 2000)))
    assert not ((offered > 1.1) & (offered < 9.9)).any()


def test_fit_gives_the_average_curve_and_slope(model):
    summary = model.summary
    assert [each["code"] for each in summary["notes"]] == ["dose"] and summary["heterogeneity_found"]
    for level in summary["levels"]:
        assert level["ate"] == pytest.approx(
            (curve(TABLE, float(level["level"])) - curve(TABLE, 4)).mean(), abs=3 * level["se"]
        )
        assert level["se"] < 0.1 and "att" not in level
    slope = summary["average_slope"]
    assert slope["value"] == pytest.approx((2 + TABLE.b - TABLE.treatment / 2).mean(), abs=3 * slope["se"])


def test_predict_reads_each_curve_anywhere(model, tmp_path):
    model.save(tmp_path / "m.pkl")
    found = causalcli.load(tmp_path / "m.pkl").predict(NEW, at=[2.5, 4, 5.5], slope=True, outcomes=True, intervals=True)
    truth = curve(NEW, 5.5) - curve(NEW, 4)
    assert list(found)[:2] == ["cate_2.5", "cate_5.5"] and np.std(found["cate_5.5"] - truth) < 0.1
    assert np.abs(found["cate_5.5"] - truth).mean() < (found["cate_5.5_upper"] - found["cate_5.5_lower"]).mean() < 0.3
    assert (found["outcome_5.5"] - found["outcome_4"]).to_numpy() == pytest.approx(found["cate_5.5"].to_numpy())
    assert np.median(np.abs(found.slope - (2 + NEW.b - NEW.treatment / 2))) < 0.1
    assert np.median(np.abs(model.predict(NEW[["a", "b"]], slope=True).slope - NEW.b)) < 0.1


@pytest.mark.parametrize(
    ("learner", "base"), [("s", None), ("s", "linear"), ("s", "xgboost"), ("r", None), ("rlin", None), ("dr", None)]
)
def test_the_meta_learners_find_the_curves(learner, base):
    fitted = causalcli.fit(TABLE, features="a,b", control=3, at=6, learner=learner, base=base, folds=2, no_summary=True)
    found, truth = fitted.predict(NEW, recommend=True), curve(NEW, 6) - curve(NEW, 3)
    assert np.sqrt(np.mean((found.cate_6 - truth) ** 2)) < 0.5 * truth.std()


def test_recommended_doses_peak_and_a_budget_lowers_them(model):
    free, dear = (model.predict(NEW, recommend=True, unit_cost=cost, support=True) for cost in (0, 0.5))
    assert (
        np.median(np.abs(free.recommended - 4 - 2 * NEW.b)) < 0.25
        and free.recommended.between(free.dose_low, free.dose_high).all()
    )
    held = model.predict(NEW, recommend=True, budget=dear.recommended.sum())
    assert held.recommended.to_numpy() == pytest.approx(dear.recommended.to_numpy(), abs=0.11)
    assert 0.999 < held.recommended.sum() / dear.recommended.sum() <= 1 + 1e-9
    with pytest.raises(CausalError, match="and `budget` is 1"):
        model.predict(NEW, recommend=True, budget=1)


def test_no_dose_is_recommended_that_such_rows_never_got():
    rng = np.random.default_rng(0)
    table = TABLE.assign(a=rng.integers(2, size=1500), treatment=rng.uniform(10, 20, 1500))
    table = table.eval("treatment = treatment + 10 * a").assign(outcome=lambda t: t.treatment + rng.normal(size=1500))
    for flags, ends in (({}, [20, 30]), ({"minimize": True}, [10, 20])):
        plan = causalcli.fit(table, **QUICK).predict(table, recommend=True, **flags).recommended
        assert plan.between(10 + 10 * table.a - 0.2, 20 + 10 * table.a + 0.2).all()
        assert plan.groupby(table.a).median().tolist() == pytest.approx(ends, abs=1.5)


def test_prices_earn_nearly_the_best_profit():
    fitted, new = (
        causalcli.fit(causalcli.simulate("pricing", 2000), features="all"),
        causalcli.simulate("pricing", 1500, 1),
    )
    plan = fitted.predict(new, recommend=True, price=True, unit_cost=4, support=True)
    tried = np.linspace(plan.dose_low, plan.dose_high, 100).T
    earned, best = ((each - 4) * demand(new, each) for each in (plan[["recommended"]].to_numpy(), tried))
    assert earned.sum() > 0.97 * best.max(axis=1).sum()
    result = causalcli.evaluate(new, fitted, price=True, unit_cost=4)
    gain = result["policy"]["over_control"]
    assert gain["value"] == pytest.approx(earned.mean() - 6 * demand(new, 10.0).mean(), abs=3 * gain["se"])
    assert [each["level"] for each in result["levels"]] == ["8", "9", "11", "12"] and result["mpehe"] < 1.5


def test_a_heap_at_zero_may_jump():
    table = TABLE.assign(treatment=TABLE.treatment.clip(0.1) * (np.arange(1500) % 3 > 0))
    table["outcome"] = table.a + 2 * (table.treatment > 0) + np.random.default_rng(0).normal(0, 0.5, 1500)
    summary = causalcli.fit(table, **QUICK).summary
    assert summary["control"] == "0" and [each["ate"] for each in summary["levels"]] == pytest.approx([2] * 5, abs=0.25)
    assert summary["average_slope"]["value"] == pytest.approx(0, abs=0.08)


def test_a_list_price_and_a_slip_leave_the_slope_alone():
    rng = np.random.default_rng(0)
    price = np.where(rng.random(1500) < 0.85, 9.99, rng.uniform(6, 14, 1500).round(2))
    table = TABLE.assign(treatment=price, outcome=TABLE.a - 3 * price + rng.normal(size=1500))
    table.loc[3, "treatment"] = 9999
    fitted = causalcli.fit(table, **QUICK)
    assert fitted.summary["average_slope"]["value"] == pytest.approx(-3, abs=0.6)
    assert fitted.summary["warnings"][0]["code"] == "stray-doses"
    assert np.flatnonzero(fitted.predict(table, slope=True).slope.isna()).tolist() == [3]


def test_a_dose_that_nobody_got_is_unsupported():
    rng = np.random.default_rng(0)
    dose = rng.uniform(20, 40, 600) * (rng.random(600) < 0.6)
    table = TABLE[:600].assign(treatment=dose, outcome=dose / 10 + rng.normal(0, 0.5, 600))
    fitted = causalcli.fit(table, features="a,b", at=[5, 30])
    found = fitted.predict(NEW, at=5, intervals=True, support=True)
    assert not found.supported.any() and (found.cate_5_lower < 0).all() and (found.cate_5_upper > 1.9).all()
    assert [bool(each["bias_bound"]) for each in fitted.summary["levels"]] == [True, False]


def test_sites_clusters_weights_and_missing_outcomes_are_allowed_for():
    rng = np.random.default_rng(0)
    site, lean = np.arange(1500) % 150, rng.normal(size=150)
    table = TABLE.assign(
        site=[f"s{each}" for each in site], treatment=TABLE.treatment + lean[site], w=rng.uniform(1, 2, 1500)
    )
    table["outcome"] = (table.treatment + 2 * lean[site] + rng.normal(size=1500)).where(rng.random(1500) < 0.9)
    summary = causalcli.fit(table, weight="w", control=4, at=6, **QUICK | {"features": "a,b,site"}).summary
    assert summary["fixed_effects"] == ["site"]
    assert (summary["average_slope"]["value"], summary["levels"][0]["ate"] / 2) == pytest.approx((1, 1), abs=0.15)


def test_check_fails_where_the_covariates_nearly_fix_the_dose():
    def status(table):
        return {each["name"]: each["status"] for each in causalcli.check(table, features="a,b")["checks"]}[
            "dose-variation"
        ]

    assert status(TABLE) == "pass" and status(TABLE.eval("treatment = a + b + treatment / 20")) == "fail"


def test_the_commands_take_a_dose(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    succeed("simulate", "egs", "--dose", "--rows", 900, "--levels", 4, "--noise", 0.1, "-o", "t.csv")
    flags = ("-x", "all", "--control", 2000, "--folds", 2)
    succeed(
        "fit",
        "t.csv",
        *flags,
        "--learner",
        "s",
        "-o",
        "m.pkl",
        "--predictions",
        "p.csv",
        "--report",
        "f.html",
        "--pairs",
    )
    assert (tmp_path / "f.html").read_text().count("<figure") >= 4
    assert succeed("evaluate", "t.csv", "-m", "m.pkl", "--report", "e.html", "--json").json["in_sample"]
    pd.read_csv("p.csv").filter(regex="^(?!true)").to_csv("p.csv", index=False)
    assert "average_slope" in succeed("evaluate", "p.csv", *flags[:4], "--json").json
    assert "--control" in run("evaluate", "p.csv", "-x", "all").stderr
    ranking = succeed("compare", "t.csv", "-x", "all", "--control", 6000, "--learner", "s,rlin", "--json").json[
        "data_sets"
    ][0]["ranking"]
    assert all(each["mpehe"]["value"] < 0.3 for each in ranking)
    assert succeed("check", "t.csv", "-m", "m.pkl").stdout and succeed("inspect", "m.pkl").stdout


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({"treatment": 3}, {}, "is the same in every row"),
        (
            {"treatment": TABLE.treatment.astype(str).mask(TABLE.index == 7, "high")},
            {},
            "row 8.* 'high' is not a number",
        ),
        (
            {"treatment": TABLE.treatment.astype(str).mask(TABLE.index == 7, "none")},
            {},
            "a dose of 0 or a missing",
        ),
        ({}, {"at": 40}, "at=40 is over 5% beyond"),
        ({}, {"control": -30}, "control=-30 is over 5% beyond"),
        ({}, {"at": "high"}, "`at` takes doses"),
        ({}, {"learner": "x"}, "learner='x' cannot use a dose"),
        ({}, {"outcome_model": "t"}, "outcome_model='t'"),
        ({}, {"bins": 3}, "`bins` cuts"),
        ({}, {"estimand": "att"}, "estimand='att' compares levels"),
        ({}, {"benchmark": "a"}, "`benchmark` compares levels"),
    ],
)
def test_what_a_dose_cannot_do_is_refused(change, flags, message):
    with pytest.raises(CausalError, match=message):
        causalcli.fit(TABLE.assign(**change), **QUICK | flags)


def test_predict_refuses_what_does_not_apply(model):
    levels = causalcli.fit(TABLE, features="a,b", bins=2, learner="linear", no_summary=True)
    for fitted, table, flags, message in [
        (model, NEW, {"at": 30}, "at=30 is over 5% beyond"),
        (model, NEW, {"recommend": True, "cost": {"2": 1}}, "Give `unit_cost`"),
        (model, NEW, {"price": True}, "price=True needs recommend=True"),
        (levels, NEW, {"slope": True}, "slope=True is for a dose"),
        (levels, NEW, {"at": 3}, "`at` names doses"),
        (levels, NEW, {"recommend": True, "unit_cost": 1}, "are for a dose"),
    ]:
        with pytest.raises(CausalError, match=message):
            fitted.predict(table, **flags)
