"""The main job through the command line."""

import io

import pandas as pd
import pytest
from running import run, succeed
from studies import mixed_frame

import causalcli
from causalcli.errors import UsageError
from causalcli.nuisance.task import Task

FRAME = mixed_frame()


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("table.csv", index=False)
    return "table.csv"


def test_the_commands_and_the_api_agree(table):
    document = succeed("fit", table, "-x", "all", "--learner", "dr", "-o", "m.pkl", "--json").json
    model = causalcli.fit(FRAME, features="all", learner="dr")
    assert document == model.summary
    assert (document["schema_version"], document["control"], document["rows"]) == (1, "control", 400)
    written = pd.read_csv(io.StringIO(succeed("predict", table, "-m", "m.pkl").stdout))
    pd.testing.assert_frame_equal(written, FRAME.join(model.predict(FRAME)))


def test_predictions_are_out_of_fold_and_keep_rows_without_an_outcome(table):
    FRAME.assign(outcome=FRAME["outcome"].mask(FRAME.index == 3)).to_csv(table, index=False)
    succeed("fit", table, "-x", "all", "--learner", "t", "-o", "m.pkl", "--predictions", "held.csv")
    succeed("predict", table, "-m", "m.pkl", "-o", "own.csv")
    held, own = pd.read_csv("held.csv"), pd.read_csv("own.csv")
    assert list(held.columns) == list(own.columns)
    assert held["cate_phone"].notna().all() and (held["cate_phone"] != own["cate_phone"]).all()
    assert held["cate_phone"].corr(own["cate_phone"]) > 0.8


@pytest.mark.parametrize("learner", [["dr"], ["t", "--base", "xgboost"], ["forest-embedding"]], ids=str)
def test_tuning_stores_what_it_chose(table, learner):
    folds = [] if learner == ["forest-embedding"] else ["--folds", "2"]
    succeed("fit", table, "-x", "all", "--learner", *learner, *folds, "--tune", "--trials", "2", "-o", "m.pkl")
    tuned = succeed("inspect", "m.pkl", "--json").json["summary"]["tuned"]
    expected = {"dr": {"outcome": 1, "effect": 2}, "t": {"outcome": 3}, "forest-embedding": {"embedding": 1}}
    assert {stage: len(models) for stage, models in tuned.items()} == expected[learner[0]]


def test_no_summary_fits_no_propensity(table, monkeypatch):
    monkeypatch.delattr(Task, "propensity")
    level = succeed("fit", table, "-x", "all", "--learner", "t", "--no-summary", "-o", "m.pkl", "--json").json[
        "levels"
    ][0]
    assert level == {"level": "email", "rows": (FRAME["treatment"] == "email").sum()}


def test_a_param_reaches_the_base():
    stump = causalcli.fit(FRAME, features="all", learner="dr", folds=1, param={"n_estimators": 1, "num_leaves": 2})
    assert stump.predict(FRAME).nunique().tolist() == [2, 2]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--learner q", "no learner named 'q'"),
        ("--learner t --base q", "no base named 'q'"),
        ("--base xgboost", "auto cannot use --base"),
        ("--learner t --outcome-model s", "t cannot use --outcome-model"),
        ("--learner knn --tune", "knn cannot use --tune"),
        ("--learner t --trials 5", "--tune"),
        ("--learner t --param depth=3", "no --param 'depth'"),
        ("--learner t --param learning_rate=fast", "needs a number"),
        ("--folds 1", "--folds must be from 2"),
    ],
)
def test_a_flag_that_would_be_ignored_is_refused(table, flags, message, tmp_path):
    ran = run("fit", table, "-x", "all", "-o", "m.pkl", *flags.split())
    assert (ran.code, message in " ".join(ran.stderr.split())) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == [table]


@pytest.mark.parametrize(
    ("change", "output", "message"),
    [
        (lambda frame: frame.drop(columns="outcome"), "m.pkl", "'outcome'"),
        (lambda frame: frame.assign(treatment="email"), "m.pkl", "'email'"),
        (lambda frame: frame.assign(treatment=frame["treatment"].mask(frame.index < 3, "fax")), "m.pkl", "'fax' has 3"),
        (
            lambda frame: frame.assign(outcome=frame["outcome"].astype(str).mask(frame.index == 5, "lots")),
            "m.pkl",
            "'lots'",
        ),
        (lambda frame: frame, "no/such/m.pkl", "no/such"),
    ],
)
def test_bad_input_is_refused_before_any_fitting(table, change, output, message, tmp_path, monkeypatch):
    monkeypatch.delattr(Task, "folds")
    change(FRAME).to_csv(table, index=False)
    ran = run("fit", table, "-x", "all", "-o", output)
    assert (ran.code in (2, 3), message in " ".join(ran.stderr.split())) == (True, True)
    assert [path.name for path in tmp_path.iterdir()] == [table]


def test_a_learner_without_intervals_names_auto(table):
    succeed("fit", table, "-x", "all", "--learner", "linear", "--no-summary", "-o", "m.pkl")
    ran = run("predict", table, "-m", "m.pkl", "--intervals")
    assert (ran.code, ran.stdout, "--learner auto" in ran.stderr) == (2, "", True)


def test_effect_columns_in_the_input_are_replaced_with_a_note(table):
    succeed("fit", table, "-x", "all", "--learner", "linear", "--no-summary", "-o", "m.pkl")
    succeed("predict", table, "-m", "m.pkl", "-o", "once.csv")
    again = succeed("predict", "once.csv", "-m", "m.pkl")
    assert again.stdout == succeed("predict", table, "-m", "m.pkl").stdout
    assert "cate_email" in again.stderr


def test_the_api_refuses_an_unknown_option():
    with pytest.raises(UsageError, match="'feature'"):
        causalcli.fit(FRAME, feature="all")
