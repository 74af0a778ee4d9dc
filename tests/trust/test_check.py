import numpy as np
import pandas as pd
import pytest
from running import run, succeed


def remarks(*args):
    ran = run("check", *args, "--json")
    found = {each["name"]: each for each in ran.json["checks"] if each["status"] != "pass"}
    assert all(each["remedy"] for each in found.values())
    assert ran.code == (4 if any(each["status"] == "fail" for each in found.values()) else 0)
    return found


def test_a_sound_study_passes_unless_the_user_is_stricter(shop, saved):
    assert remarks(saved(shop.past), "-x", "all") == {}
    ran = run("check", saved(shop.past), "-x", "all", "--require", "effective_rows>=1000")
    assert ran.code == 4 and "effective_rows" in ran.stderr


@pytest.mark.parametrize(
    ("name", "status", "spoil"),
    [
        ("rows", "fail", lambda t: t[(t.treatment != "ad") | (t.index < 50)]),
        ("missing-outcomes", "fail", lambda t: t.assign(outcome=t.outcome.mask((t.treatment == "ad") & (t.score > 1)))),
        ("gaps", "warn", lambda t: t.assign(score=t.score.mask(t.index % 3 > 0))),
        ("duplicates", "warn", lambda t: pd.concat([t, t[:600]])),
        ("leaks", "fail", lambda t: t.assign(billed=t.outcome * 3)),
    ],
)
def test_each_fault_of_a_study_is_named(shop, saved, name, status, spoil):
    assert remarks(saved(spoil(shop.past)), "-x", "all")[name]["status"] == status


def test_rows_that_repeat_by_chance_are_no_duplicates(shop, saved):
    coarse = shop.past.assign(outcome=shop.past.outcome > 5, age=shop.past.age // 10)
    assert "duplicates" not in remarks(saved(coarse), "-x", "age,region")


def test_poor_overlap_fails_and_says_where(lopsided, saved):
    overlap = remarks(saved(lopsided), "-x", "all")["overlap"]
    assert overlap["status"] == "fail" and "'call'" in overlap["finding"] and "age > 5" in overlap["finding"]


def test_a_stated_propensity_is_put_to_the_test(shop, saved):
    table = saved(shop.past)
    assert remarks(table, "-x", "score", "--propensity", "control=0.35,ad=0.35,call=0.3") == {}
    assert (
        remarks(table, "-x", "score", "--propensity", "control=0.5,ad=0.25,call=0.25")["assignment"]["status"] == "fail"
    )
    assert "--propensity" in remarks(table, "-x", "all", "--propensity", "randomized")["balance"]["remedy"]


@pytest.mark.parametrize("rows", [1, 30, 1200])
def test_fresh_rows_pass(shop, saved, rows):
    assert remarks(saved(shop.new[["score", "age", "region"]][:rows]), "-m", shop.model) == {}


@pytest.mark.parametrize(
    ("name", "says", "spoil"),
    [
        ("rows", "0 rows", lambda t: t[:0]),
        ("columns", "'age', 'score'", lambda t: t.drop(columns=["age", "score"])),
        ("types", "young", lambda t: t.assign(age=np.where(t.age < 45, "young", "old"))),
        ("categories", "'region'", lambda t: t.assign(region=t.region.replace("east", "west"))),
        ("drift", "'score'", lambda t: t.assign(score=t.score + 0.8)),
        ("support", "100.0%", lambda t: t.assign(age=t.age * 12)),
    ],
)
def test_each_fault_of_a_batch_fails(shop, saved, name, says, spoil):
    found = remarks(saved(spoil(shop.new)), "-m", shop.model)[name]
    assert found["status"] == "fail" and says in found["finding"]


@pytest.mark.parametrize("leak", [lambda t: t.treatment.str.upper(), lambda t: t.outcome * 100])
def test_fit_refuses_a_total_leak_by_name(shop, saved, tmp_path, leak):
    ran = run("fit", saved(shop.past.assign(later=leak(shop.past))), "-x", "all", "-o", tmp_path / "model.pkl")
    assert ran.code == 3 and "--exclude 'later'" in ran.stderr and not (tmp_path / "model.pkl").exists()


def test_fit_says_where_it_extrapolates_and_trim_leaves_those_rows_out(shop, lopsided, saved, tmp_path):
    assert shop.summary["warnings"] == [] and shop.summary["heterogeneity_found"]
    flags = ("fit", saved(lopsided), "-x", "all", "--learner", "t", "-o", tmp_path / "model.pkl", "--json")
    whole, trimmed = succeed(*flags).json, succeed(*flags, "--trim").json
    assert [each["code"] for each in whole["warnings"]] == ["poor-overlap", "other-estimand"]
    guessed, measured = whole["levels"][1], trimmed["levels"][1]
    assert guessed["bias_bound"] > guessed["se"] and not measured.get("bias_bound")
    assert guessed["upper"] - guessed["lower"] > 1.5 * (measured["upper"] - measured["lower"])
    assert trimmed["trimmed_rows"] == pytest.approx((lopsided.age > 55).sum(), rel=0.15)
    assert "age > 5" in trimmed["warnings"][0]["message"]
    ad = trimmed["levels"][0]
    assert ad["lower"] < lopsided.true_cate_ad[lopsided.age <= 55].mean() < ad["upper"]

    # The model was known to extrapolate for such rows, so more of them are no reason to stop a nightly job.
    assert remarks(saved(shop.new), "-m", tmp_path / "model.pkl")["support"]["status"] == "warn"
    rows = saved(pd.DataFrame({"age": [30, 65, 30], "region": "east", "score": [0, 0, 50]}))
    lines = succeed("predict", rows, "-m", tmp_path / "model.pkl", "--support").stdout.splitlines()
    assert [line.rpartition(",")[2] for line in lines] == ["supported", "true", "false", "false"]


def test_quiet_still_prints_the_checks_that_warn(shop, saved):
    table = saved(shop.past.assign(score=shop.past.score.mask(shop.past.index % 3 > 0)))
    assert "'score' has the most missing" in succeed("check", table, "-x", "all", "-q").stderr


def test_one_report_that_cannot_be_written_fails_the_others(shop, saved, tmp_path):
    flags = ("check", saved(shop.past), "-x", "all", "--report", tmp_path / "checks.xml")
    succeed(*flags)
    assert run(*flags, "--report", tmp_path / "absent" / "checks.html").code == 2
    assert 'failures="1"' in (tmp_path / "checks.xml").read_text()
