import io

import numpy as np
import pandas as pd
import pytest
from running import run, succeed

from causalcli.tables import table as tables

COSTS = {"control": 0, "ad": 0.5, "call": 0.25}


@pytest.fixture
def recommended(shop, saved):
    def recommend(*flags):
        ran = succeed("predict", saved(shop.new), "-m", shop.model, "--recommend", *flags)
        return pd.read_csv(io.StringIO(ran.stdout)).assign(cate_control=0.0)

    return recommend


@pytest.mark.parametrize(("flags", "worth"), [([], 1), (["--minimize"], -1), (["--outcome-value", 0.3], 0.3)])
def test_each_row_gets_its_best_level_net_of_cost(recommended, flags, worth):
    rows = recommended("--cost", "ad=0.5,call=0.25", *flags)
    gains = pd.DataFrame({level: worth * rows[f"cate_{level}"] - cost for level, cost in COSTS.items()})
    assert (rows.recommended == gains.idxmax(axis=1)).all()
    assert rows.expected_gain.to_numpy() == pytest.approx(gains.max(axis=1).to_numpy())


def test_one_budget_covers_all_the_batches(recommended, monkeypatch):
    flags = ("--cost", "ad=0.5,call=0.25", "--budget", 50)
    whole = recommended(*flags)
    monkeypatch.setattr(tables, "_BATCH_ROWS", 100)
    pd.testing.assert_frame_equal(recommended(*flags), whole)
    assert whole.recommended.map(COSTS).sum() == 50


def test_without_costs_a_budget_counts_rows(recommended):
    rows = recommended("--budget", 100)
    best = np.sort(rows[["cate_ad", "cate_call"]].max(axis=1))[-100:]
    assert (rows.recommended != "control").sum() == 100 and rows.expected_gain.sum() == pytest.approx(best.sum())


def test_costs_in_other_units_are_pointed_out(shop, saved):
    ran = succeed("predict", saved(shop.new), "-m", shop.model, "--recommend", "--cost", "ad=99,call=99", "-q")
    assert "--outcome-value" in ran.stderr


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--budget 5", "--recommend"),
        ("--recommend --cost mail=1", "'ad', 'call'"),
        ("--recommend --cost control=1", "beyond it"),
        ("--recommend --budget -1", "0 or more"),
        ("--recommend --budget nan", "0 or more"),
        ("--recommend --outcome-value 0", "--minimize"),
    ],
)
def test_bad_goals_are_refused(shop, saved, flags, says):
    ran = run("predict", saved(shop.new[:3]), "-m", shop.model, *flags.split())
    assert (ran.code, ran.stdout) == (2, "") and says in ran.stderr
