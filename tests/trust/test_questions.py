"""What can be asked of a study, through the commands."""

import numpy as np
import pandas as pd
import pytest
from running import run, succeed
from scipy.special import expit

import causalcli
from causalcli.errors import CausalError

QUICK = {"learner": "s", "base": "linear", "folds": 2}


def study(seed=0, rows=2000):
    """`hidden` and `a` confound, `z` predicts only the treatment, and the effect is 1 + a + b."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["a", "b", "z", "noise", "hidden"])
    table["treatment"] = 1 * (rng.random(rows) < expit(0.7 * table.a + 1.2 * table.z + 0.5 * table.hidden))
    table["outcome"] = 8 + table.a + table.hidden + table.treatment * (1 + table.a + table.b) + rng.normal(size=rows)
    return table.assign(earlier=table.hidden + rng.normal(size=rows), side=np.where(table.b > 0, "up", "down"))


TABLE = study()


def test_fit_and_evaluate_answer_alike_and_show_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)
    asked = (
        "--pairs",
        "--by",
        "side,noise",
        "--projection",
        "a,b",
        "--benchmark",
        "a",
        "--negative-control",
        "earlier",
    )
    shown = succeed("fit", "t.csv", "-x", "a:noise", "--learner", "s", "-o", "m.pkl", "--report", "f.json", *asked)
    fitted, judged = causalcli.load("m.pkl").summary, succeed("evaluate", "t.csv", "-m", "m.pkl", "--json", *asked).json
    for key in ("mean", "ratio", "att", "overlap_effect", "unadjusted", "benchmark", "negative_control", "e_value"):
        assert fitted["levels"][0][key] == pytest.approx(judged["levels"][0][key])
    assert [each["p_value"] < 0.01 for each in fitted["groupings"]] == [True, False]
    assert (judged["by"], judged["groups"]) == ("side", judged["groupings"][0]["groups"])
    assert [each["coefficient"]["value"] for each in fitted["levels"][0]["projection"][1:]] == pytest.approx(
        [1, 1], abs=0.3
    )
    assert not fitted["negative_control_passed"] and "which it cannot have had" in shown.stderr
    assert (
        "hidden confounder as strong as a" in shown.stdout
        and "hidden confounder as strong as a" in succeed("inspect", "m.pkl").stdout
    )


@pytest.mark.filterwarnings("ignore")
def test_a_benchmark_as_strong_as_the_hidden_confounder_bounds_the_truth():
    table = study(rows=8000).eval("outcome = outcome - treatment * (a + b)")
    (level,) = causalcli.fit(table, features="a", benchmark="a", **QUICK).summary["levels"]
    assert level["benchmark"]["low"] < 1 < level["lower"]


def test_the_negative_control_passes_once_the_confounder_is_adjusted_for():
    assert causalcli.fit(TABLE, features="a:earlier", negative_control="earlier", **QUICK).summary[
        "negative_control_passed"
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("barred", "estimand"), [("treatment == 1", "att"), ("treatment == 0", "overlap")])
def test_an_average_with_support_leads(barred, estimand):
    table = TABLE.query(f"not ({barred} and b > 0.3)")
    summary = causalcli.fit(table, features="a:hidden", learner="s", by="side").summary
    assert summary["estimand"] == estimand and "other-estimand" in [each["code"] for each in summary["warnings"]]
    assert "leading" in summary["levels"][0]
    assert causalcli.fit(table, features="a:hidden", estimand="ate", **QUICK).summary["estimand"] == "ate"


def test_counts_give_what_their_people_give():
    cells = TABLE.round(0)[["a", "hidden", "treatment", "side"]].assign(outcome=1 * (TABLE.outcome > 8.5))
    flags = {"features": "a,hidden", "cluster": "none", "projection": "a", **QUICK}
    people = causalcli.fit(cells, **flags).summary["levels"][0]
    counted = causalcli.fit(cells.value_counts().reset_index(), count="count", **flags).summary["levels"][0]
    for key in ("mean", "ratio", "att", "overlap_effect", "unadjusted"):
        assert counted[key]["value"] == pytest.approx(people[key]["value"], abs=people[key]["se"] / 3)
        assert counted[key]["se"] == pytest.approx(people[key]["se"], rel=0.1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("learner", ["auto", "dr", "t", "linear"])
def test_modifiers_are_all_that_predict_needs(learner, tmp_path):
    model = causalcli.fit(TABLE, features="b,hidden", modifiers="a", learner=learner)
    model.save(tmp_path / "m.pkl")
    new = pd.DataFrame({"a": [-1.0, 0.0, 1.0]})
    found = causalcli.load(tmp_path / "m.pkl").predict(new, outcomes=True, support=True, intervals=learner == "auto")
    assert found.cate_1.tolist() == pytest.approx([1, 1, 1] if learner == "linear" else [0, 1, 2], abs=0.6)
    assert found.outcome_0.tolist() == pytest.approx([7, 8, 9], abs=0.7) and found.supported.all()
    assert causalcli.check(TABLE[["a"]], model)["failed"] == 0


def test_check_names_each_role_and_selection_acts_on_it():
    roles = {
        each["name"]: (each["role"], each["needless"])
        for each in causalcli.check(TABLE, features="a:hidden")["covariates"]
    }
    assert roles == {
        "a": ("both", False),
        "b": ("outcome", False),
        "z": ("treatment", True),
        "noise": ("neither", False),
        "hidden": ("both", False),
    }
    model = causalcli.fit(TABLE, features="a:hidden", select_confounders=True, **QUICK)
    by_hand = causalcli.fit(TABLE, features="a,b,noise,hidden", **QUICK)
    assert model.summary["levels"] == by_hand.summary["levels"] and list(model.summary["left_out"]) == ["z"]
    assert causalcli.evaluate(study(1).drop(columns="z"), model)["heterogeneity_found"]


@pytest.mark.parametrize("link", ["0.15 * z", "z * noise", "z * z / 3", "z * (treatment - 0.5)"])
def test_a_covariate_with_any_link_to_the_outcome_is_kept(link):
    covariates = causalcli.check(TABLE.eval(f"outcome = outcome + {link}"), features="a:hidden")["covariates"]
    assert covariates[2]["role"] == "both"


def test_several_treatment_columns_make_a_level_of_each_combination():
    rng = np.random.default_rng(0)
    table = TABLE[["a"]].assign(email=rng.choice(["no", "Yes"], 2000), size=rng.choice([0, 5, 10], 2000))
    table["outcome"] = table.a + 100 * (table.email == "Yes") + table["size"] + rng.normal(size=2000)
    table.loc[:9, "size"] = None
    model = causalcli.fit(table, treatment=["email", "size"], features="all", **QUICK)
    effects = {each["level"]: round(each["ate"]) for each in model.summary["levels"]}
    assert effects == {"email": 100, "size=5": 5, "size=10": 10, "email+size=5": 105, "email+size=10": 110}
    assert causalcli.evaluate(table[::-1], model)["rows"] == 1990
    other = causalcli.fit(table, treatment="email,size", control="yes,10", features="all", **QUICK)
    assert round(other.predict(table[:1])["cate_email=no+size=0"][0]) == -110


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"estimand": "cate"}, "`estimand` is one of"),
        ({"pairs": True, "no_summary": True}, "pairs=True shapes the summary"),
        ({"by": "outcome"}, "`by` needs a column that the treatment cannot"),
        ({"negative_control": "treatment"}, "`negative_control` needs"),
        ({"benchmark": "earlier"}, "'earlier' is not one"),
        ({"projection": "a,twice"}, "'twice' follows from"),
        ({"modifiers": "outcome"}, "out of `modifiers`"),
        ({"modifiers": "same"}, "no covariate .constant"),
        ({"benchmark": "noise", "features": "noise", "propensity": "randomized"}, "`benchmark` .* `propensity`"),
        ({"select_confounders": True, "features": "noise", "propensity": "randomized"}, "select_confounders=True"),
        ({"treatment": "treatment,side", "control": "0"}, "a value for each"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused_by_name(flags, message):
    with pytest.raises(CausalError, match=message):
        causalcli.fit(TABLE.assign(twice=2 * TABLE.a, same=1), **{"features": "a,b", **flags})


def test_questions_need_a_study(tmp_path):
    TABLE[["a"]].assign(cate_1=1, true_cate_1=1).to_csv(tmp_path / "t.csv", index=False)
    assert "--pairs needs a treatment" in run("evaluate", tmp_path / "t.csv", "--pairs").stderr
