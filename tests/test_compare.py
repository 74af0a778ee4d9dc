import numpy as np
import pandas as pd
import pytest
from running import run, succeed
from studies import confounded_study

import causalcli
from causalcli.errors import DataError, UsageError
from causalcli.learners import knn
from causalcli.nuisance.crossfit import Recipe
from causalcli.options import LearnOptions
from causalcli.workflows.compare.grid import grid


def frame(seed=0, rows=800, truth=True):
    study, known = confounded_study(rows, seed, slope=0.7)
    table = pd.DataFrame(study.x, columns=["a", "b", "c"]).assign(treatment=study.level, outcome=study.y)
    return table.assign(true_cate_1=known.effects[:, 0], true_cate_2=known.effects[:, 1]) if truth else table


def ranking(table, **flags):
    return causalcli.compare(table, features="a,b,c", jobs=1, **flags)["data_sets"][0]["ranking"]


def test_replications_are_grouped_and_ranked_with_intervals(tmp_path):
    paths = [tmp_path / name for name in ("wells-1.csv", "wells-2.csv", "wells-10.csv", "shops.csv")]
    for seed, path in enumerate(paths):
        frame(seed, 400).to_csv(path, index=False)
    flags = ["-x", "all", "--learner", "iptw,t", "--base", "linear", "-o", tmp_path / "runs.csv", "--json"]
    wells, shops = succeed("compare", *paths, *flags).json["data_sets"]
    assert (wells["tables"], wells["scored_rows"], shops["tables"]) == (3, 1200, 1)
    best, worst = wells["ranking"]
    assert (best["learner"], best["base"], worst["tied_with_best"]) == ("t", "linear", False)
    runs = pd.read_csv(tmp_path / "runs.csv")
    own = runs[runs["table"].str.contains("wells-") & (runs["learner"] == "t")]["mpehe"]
    assert best["mpehe"]["value"] == pytest.approx(own.mean())
    assert best["mpehe"]["se"] == pytest.approx(own.sem())


def test_without_truth_the_losses_find_the_better_learner_and_the_ties():
    best, second, last = ranking(frame(rows=2000, truth=False), learner="linear,x,dr", base="linear")
    assert (last["learner"], last["tied_with_best"], second["tied_with_best"]) == ("linear", False, True)
    assert best["r_loss"]["upper"] < 0 and best["dr_loss"]["upper"] < 0
    assert "mpehe" not in best


def test_no_fit_sees_a_scored_row_and_nuisances_are_fitted_once(monkeypatch):
    fits, fit = [], Recipe.fit
    monkeypatch.setattr(Recipe, "fit", lambda *args: fits.append(args[1]) or fit(*args))
    ranking(frame().assign(side=["train"] * 500 + ["test"] * 300), learner="s,dr,x,rlin", split="side")
    assert {len(sample.y) for sample in fits} == {500}
    assert [sample.kind for sample in fits].count("outcome") == 1


def test_scoring_unit_effects_in_sample_flatters_and_is_marked():
    table = frame(truth=False).query("treatment < 2")
    flags = {"learner": "t", "base": "extra-trees", "param": {"min_samples_leaf": 1}, "folds": 1, "truth": "true_ite"}
    table["outcome"] = np.random.default_rng(0).normal(size=len(table))
    table["true_ite"] = np.where(table["treatment"] == 1, 1, -1) * table["outcome"]
    inside = causalcli.compare(table, features="all", in_sample=True, **flags)
    assert inside["in_sample"] and inside["warnings"][0]["code"] == "in-sample"
    assert inside["data_sets"][0]["ranking"][0]["mpehe"]["value"] < 0.7 * ranking(table, **flags)[0]["mpehe"]["value"]


def test_one_failure_loses_no_other_result(tmp_path, monkeypatch):
    monkeypatch.setattr(knn, "learn", lambda task: 1 / 0)
    frame().to_csv(tmp_path / "t.csv", index=False)
    ran = run("compare", tmp_path / "t.csv", "-x", "all", "--learner", "knn,linear", "-o", tmp_path / "runs.csv")
    assert ran.code == 1
    assert "knn failed: ZeroDivisionError" in ran.stdout and "linear ranks first" in ran.stdout
    assert pd.read_csv(tmp_path / "runs.csv")["mpehe"].isna().tolist() == [True, False]


def test_options_go_to_the_learners_that_can_use_them():
    runs = grid(["dr", "knn"], ["xgboost", "linear"], LearnOptions(param={"gamma": 1}, tune=True))
    assert [(each.learner, each.base, dict(each.param), each.tune) for each in runs] == [
        ("dr", "xgboost", {"gamma": 1}, False),
        ("dr", "xgboost", {"gamma": 1}, True),
        ("dr", "linear", {}, False),
        ("dr", "linear", {}, True),
        ("knn", None, {}, False),
    ]
    with pytest.raises(UsageError, match="--param gamma"):
        grid(["dr"], ["linear"], LearnOptions(param={"gamma": 1}))
    with pytest.raises(UsageError, match="--base"):
        grid(["knn"], ["linear"], LearnOptions())


@pytest.mark.parametrize(
    ("sides", "message"), [(["train", "tset"], "'tset'"), (["train", "train"], "both"), (["train", "test"], "cluster")]
)
def test_a_split_that_cannot_be_trusted_is_refused(sides, message):
    table = frame().assign(side=sides * 400, household=np.arange(800) // 2)
    with pytest.raises(DataError, match=message):
        ranking(table, learner="linear", split="side", cluster="household")
