"""`policy`: the search, the rule as SQL, and its value."""

import itertools
import json
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import run, succeed

import causalcli
from causalcli.decisions.trees.search import Search
from causalcli.decisions.trees.tree import assign

pytestmark = pytest.mark.filterwarnings("ignore::causalcli.api.CausalWarning")
QUICK = {"features": "all", "learner": "linear", "propensity": "randomized"}


def brute_force(codes, sizes, ordered, rewards, depth):
    best = rewards.sum(axis=0).max()
    for column, (size, by_order) in enumerate(zip(sizes, ordered, strict=True) if depth else ()):
        for left in itertools.product([False, True], repeat=size):
            if not by_order or list(left[:-1]) == sorted(left[:-1], reverse=True):
                rows = np.array(left)[codes[column]]
                halves = (
                    brute_force(codes[:, each], sizes, ordered, rewards[each], depth - 1) for each in (rows, ~rows)
                )
                best = max(best, sum(halves))
    return best


@settings(max_examples=60, derandomize=True, deadline=None)
@given(seed=st.integers(0, 9999), rows=st.integers(2, 60), levels=st.integers(2, 4), depth=st.integers(1, 2))
def test_the_search_equals_brute_force(seed, rows, levels, depth):
    rng = np.random.default_rng(seed)
    sizes, ordered = rng.integers(2, 6, 3).tolist(), (rng.random(3) < 0.6).tolist()
    codes, rewards = np.array([rng.integers(size, size=rows) for size in sizes]), rng.normal(size=(rows, levels))
    tree = Search(codes, sizes, ordered).best(rewards, depth)
    assert rewards[np.arange(rows), assign(tree, codes)].sum() == pytest.approx(
        brute_force(codes, sizes, ordered, rewards, depth)
    )


def study(effect, rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "score": rng.normal(size=rows),
            "region": rng.choice(list("abcdefghijkl"), rows),
        }
    )
    table["treatment"] = rng.integers(2, size=rows)
    return table.assign(outcome=table.treatment * effect(table) + rng.normal(0, 0.5, rows))


def in_sqlite(table, sql):
    with sqlite3.connect(":memory:") as database:
        table.to_sql("t", database, index=False)
        return np.array([row[0] for row in database.execute(f"SELECT {sql} FROM t")])


def test_it_finds_a_rule_that_no_single_question_shows_with_round_thresholds():
    table = study(lambda t: np.where((t.age > 40) ^ (t.score > 0.5), 1, -1))
    result = causalcli.policy(table, **QUICK)
    assert result["tree_preferred"] and '"age" <= 40' in result["sql"] and '"score" <= 0.5' in result["sql"]
    assert ((in_sqlite(table, result["sql"]) == "1") == ((table.age > 40) ^ (table.score > 0.5))).all()
    assert result["policy"]["over_control"]["value"] == pytest.approx(0.56, abs=0.08)


def test_deeper_trees_and_sets_of_many_categories():
    def wanted(t):
        return t.region.isin(list("acfhk")) ^ ((t.age > 50) & (t.score > 0))

    table = study(lambda t: np.where(wanted(t), 1, -1))
    assert ((in_sqlite(table, causalcli.policy(table, depth=3, **QUICK)["sql"]) == "1") == wanted(table)).mean() > 0.97


def test_without_heterogeneity_the_rule_is_one_level():
    result = causalcli.policy(study(lambda t: 0.2), **QUICK)
    assert not result["tree_preferred"] and set(in_sqlite(study(lambda t: 0), result["sql"])) == {"1"}
    assert causalcli.policy(study(lambda t: 0.2), minimize=True, **QUICK)["rule"]["level"] == "0"


@pytest.mark.parametrize(
    ("flags", "most"),
    [({"budget": "20%"}, 800), ({"capacity": {1: 500}}, 500), ({"cost": {1: 0.1}, "budget": 60}, 600)],
)
@pytest.mark.parametrize("effect", [lambda t: 2 + t.score, lambda t: 1])
def test_a_rule_keeps_its_limits_and_makes_the_most_of_them(flags, most, effect):
    table = study(effect)
    treated = in_sqlite(table, causalcli.policy(table, **QUICK, **flags)["sql"]) == "1"
    gains = np.broadcast_to(effect(table), 4000)
    assert treated.sum() <= most and gains[treated].sum() > 0.9 * np.sort(gains)[-most:].sum()


def test_under_a_limit_a_tree_must_beat_a_random_share():
    result = causalcli.policy(study(lambda t: 1), budget="25%", **QUICK)
    assert not result["tree_preferred"] and result["policy"]["best_level_share"] == 0.25
    assert result["policy"]["over_control"]["value"] == pytest.approx(0.25, abs=0.05)


def test_a_level_is_not_given_where_it_was_never_tried():
    table = study(lambda t: 1 + t.score).assign(treatment=lambda t: t.treatment * (t.score < 0.7))
    table["outcome"] = table.outcome.where(table.score < 0.7, 0)
    result = causalcli.policy(table, features="all", learner="s", base="linear")
    assert (in_sqlite(table, result["sql"])[table.score > 0.8] == "0").all()


def test_columns_that_a_database_may_load_as_text_are_named():
    table = study(lambda t: t.age - 50.5).assign(age=lambda t: t.age.map("{:04}".format))
    assert "sql-types" in [each["code"] for each in causalcli.policy(table, **QUICK)["warnings"]]


AWKWARD = {
    'it\'s "x"; DROP TABLE t; --': lambda rng, good: np.where(
        good, rng.choice(["O'Hara", "a,b", "ü\\"], 900), rng.choice(["x') OR 1=1 --", "O'hara's", None], 900)
    ),
    "select": lambda rng, good: np.where(
        good & (rng.random(900) < 0.3), np.nan, good * 1e6 + rng.integers(5, size=900) / 10
    ),
    "joined on": lambda rng, good: (
        pd.Series(pd.Timestamp("2024-03-01") + pd.to_timedelta((2 * good - 1) * rng.integers(1, 90, 900), "D"))
        .dt.strftime("%Y-%m-%d")
        .mask(rng.random(900) < 0.1)
    ),
    "member": lambda rng, good: pd.Series(np.where(good, "Yes", "no")).mask(rng.random(900) < 0.1),
    "ok": lambda rng, good: good,
    "bit": lambda rng, good: np.where(rng.random(900) < 0.1, np.nan, good),
    "only gaps": lambda rng, good: np.where(good, np.nan, rng.normal(size=900)),
    "spelt": lambda rng, good: np.where(
        good, rng.choice(["east", "east ", "East"], 900, p=[0.96, 0.02, 0.02]), rng.choice(["west", "north"], 900)
    ),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_the_sql_assigns_every_row_as_the_command_does(name, tmp_path):
    rng = np.random.default_rng(0)
    good, given = rng.random(900) < 0.5, rng.random(900) < 0.5
    table = pd.DataFrame({name: AWKWARD[name](rng, good), "treatment": np.where(given, "it's on", "none")})
    table["outcome"] = given * (2 * good - 1) + rng.normal(0, 0.3, 900)
    table.to_csv(tmp_path / "t.csv", index=False)
    files = ("-o", tmp_path / "r.sql", "--predictions", tmp_path / "p.parquet")
    succeed("policy", tmp_path / "t.csv", "-x", "all", "--learner", "linear", *files)
    sql, ours = (tmp_path / "r.sql").read_text(), pd.read_parquet(tmp_path / "p.parquet").recommended
    assert ((ours == "it's on") == good).mean() > 0.9
    assert (in_sqlite(table, sql) == ours).all()
    assert (duckdb.execute(f"SELECT {sql} AS a FROM read_csv(?)", [str(tmp_path / "t.csv")]).df().a == ours).all()


def test_the_command_takes_a_model_and_writes_json_and_reports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study(lambda t: t.score, 1000).assign(fee=0.2).to_csv("t.csv", index=False)
    succeed("fit", "t.csv", "-x", "age:region", "--learner", "linear", "--minimize", "-o", "m.pkl")
    shown = succeed(
        "policy", "t.csv", "-m", "m.pkl", "--cost", "1=fee", "-o", "r.json", "--report", "r.html", "--report", "r.md"
    )
    rule = json.loads((tmp_path / "r.json").read_text())
    assert (
        "score" in (rule["question"]["column"], rule["yes"].get("question", {}).get("column"))
        and "total, in money" in shown.stdout
    )
    assert "What that earns" in (tmp_path / "r.html").read_text() and "CASE" in (tmp_path / "r.md").read_text()
    assert "either those options or -m" in run("policy", "t.csv", "-m", "m.pkl", "-x", "age").stderr
    assert "--bins" in run("policy", "t.csv", "-t", "score", "-x", "age").stderr
    assert ".sql or .json" in run("policy", "t.csv", "-x", "age", "-o", "r.txt").stderr


def test_a_model_fixes_the_covariates():
    table = study(lambda t: t.score, 1000)
    model = causalcli.fit(table.assign(note=1.0), exclude="note", **QUICK)
    later = table.assign(spent=table.outcome + np.random.default_rng(0).normal(size=len(table)))
    assert causalcli.policy(later, model) == causalcli.policy(table, **QUICK)
    with pytest.raises(causalcli.DataError, match="no column 'age'"):
        causalcli.policy(table.drop(columns="age"), model)
