import io

import numpy as np
import pandas as pd
import pytest
from running import run, succeed

TRUTH = ["true_cate_ad", "true_cate_call"]
SCORES = pd.DataFrame({"cate_1": [1.0, 3], "cate_2": [0.0, 0], "true_cate_2": [2.0, 2], "true_cate_1": [0.0, 4]})


def codes(document):
    return {each["code"] for each in document["warnings"] + document["notes"]}


def near(figures, truth, key="value"):
    return abs(figures[key] - truth) < 3 * figures["se"]


@pytest.fixture(scope="module")
def judged(shop, tmp_path_factory):
    table = tmp_path_factory.mktemp("judged") / "new.csv"
    shop.new.assign(old=shop.new.age >= 45).to_csv(table, index=False)
    return succeed("evaluate", table, "-m", shop.model, "--by", "old", "--placebo", "--json").json


def test_columns_are_scored_against_the_truth_by_name(saved):
    document = succeed("evaluate", saved(SCORES.assign(cate_1_lower=0, cate_1_upper=9)), "--json").json
    assert [(each["level"], each["pehe"], each["ate_error"]) for each in document["levels"]] == [
        ("1", 1, 0),
        ("2", 2, 2),
    ]
    assert document["mpehe"] == 1.5


def test_truth_can_be_named_and_weighted(saved):
    table = saved(SCORES.assign(a=[1.0, 1], b=0.0, w=[3, 1]))
    for truth in ("a,b", "2=b,1=a"):
        assert succeed("evaluate", table, "--truth", truth, "--weight", "w", "--json").json["mpehe"] == 0.5


@pytest.mark.parametrize(("limit", "code"), [("mpehe<=1.5", 0), ("pehe<=1.5", 4), ("qini.lower>0", 2)])
def test_requirements_decide_the_exit_code(saved, limit, code):
    assert run("evaluate", saved(SCORES), "--require", limit).code == code


@pytest.mark.parametrize(
    ("table", "flags", "says"),
    [
        (SCORES.drop(columns="true_cate_2"), [], "one column for each"),
        (SCORES.assign(cate_1=[1, None]), [], "is no effect"),
        (SCORES[["true_cate_1"]], [], "-m"),
        (SCORES[:0], [], "no rows"),
        (SCORES, ["--placebo"], "only the truth"),
        (SCORES, ["--against", "cate_1"], "--report"),
        (SCORES[["cate_1"]].assign(treatment=[0, 1], outcome=[1, 2], age=[3, 4]), [], "-x"),
    ],
)
def test_what_cannot_be_scored_is_refused(saved, table, flags, says):
    ran = run("evaluate", saved(table), *flags)
    assert ran.code in (2, 3) and says in ran.stderr


def test_a_models_error_is_that_of_its_predictions(shop, saved, judged):
    predicted = pd.read_csv(io.StringIO(succeed("predict", saved(shop.new), "-m", shop.model).stdout))
    errors = predicted[["cate_ad", "cate_call"]].to_numpy() - shop.new[TRUTH].to_numpy()
    expected = np.sqrt((errors**2).mean(axis=0)).mean()
    bare = saved(shop.new.drop(columns=["treatment", "outcome"]))
    assert succeed("evaluate", bare, "-m", shop.model, "--json").json["mpehe"] == pytest.approx(expected)
    assert judged["mpehe"] == pytest.approx(expected)


def test_heterogeneity_is_found_where_it_is(judged):
    ad, call = judged["levels"]
    assert not judged["in_sample"] and judged["heterogeneity_found"] and judged["placebo_passed"]
    assert ad["p_value"] < 0.001 and call["p_value"] > 0.05
    assert near(ad["slope"], 1) and near(ad["qini"], 0.25) and near(call["qini"], 0)
    assert near(ad, 1, "ate") and near(call, 1, "ate")
    assert judged["drivers"][0]["covariate"] == "age"
    assert judged["segments"][0]["group"].startswith("age <= ")


def test_groups_and_the_policy_match_the_truth(judged):
    young, old = (group["levels"][0] for group in judged["groups"])
    assert near(young, 2, "ate") and near(old, 0, "ate")
    assert near(judged["policy"], 4.5 + 1.5) and near(judged["policy"]["over_best_level"], 0.5)


def test_rows_without_an_outcome_shift_nothing(shop, saved):
    table = shop.new.assign(outcome=shop.new.outcome.mask(shop.new.index % 7 == 0))
    document = succeed("evaluate", saved(table), "-m", shop.model, "--by", "age", "--json").json
    effects = [group["levels"][0] for group in document["groups"]]
    assert document["rows"] == len(table) and len(effects) == 5
    assert near(effects[0], 2, "ate") and near(effects[-1], 0, "ate") and near(document["levels"][0]["slope"], 1)


def test_the_training_table_is_not_passed_off_as_held_out(shop, saved, tmp_path):
    noise = shop.past[:600].assign(outcome=np.random.default_rng(0).normal(size=600)).drop(columns=TRUTH)
    model = tmp_path / "noise.pkl"
    fitted = succeed("fit", saved(noise), "-x", "all", "--learner", "knn", "-o", model, "--json").json
    shuffled = saved(noise.sample(frac=0.9, random_state=0), "again.parquet")
    document = succeed("evaluate", shuffled, "-m", model, "--json").json
    assert document["in_sample"] and "in-sample" in codes(document)
    assert not document["heterogeneity_found"] and not fitted["heterogeneity_found"]
    # The same effects give themselves away where their source is hidden.
    succeed("predict", shuffled, "-m", model, "-o", tmp_path / "flattered.csv")
    document = succeed("evaluate", tmp_path / "flattered.csv", "-x", "all", "--json").json
    assert "heterogeneity_found" not in document and "fitted-on-these-rows" in codes(document)


def test_a_confounder_used_as_a_score_earns_no_qini(shop, saved):
    table = shop.new.assign(cate_ad=0.5, cate_call=shop.new.age).drop(columns=TRUTH)
    ad, call = succeed("evaluate", saved(table), "-x", "all", "--json").json["levels"]
    assert ad["qini"]["value"] == ad["autoc"]["value"] == 0
    assert near(call["qini"], 0)


def test_flags_that_a_model_fixes_are_refused(shop, saved):
    ran = run("evaluate", saved(shop.new), "-m", shop.model, "-x", "age")
    assert ran.code == 2 and "--features" in ran.stderr
    assert run("evaluate", saved(shop.new), "-m", shop.model, "--by", "outcome").code == 2
