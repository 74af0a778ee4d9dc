import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import run, succeed

from causalcli.simulation import scenario
from causalcli.simulation.catalogue import SCENARIOS, knobs_of
from causalcli.simulation.fractures import HEAT, modelled_fractures
from causalcli.workflows.simulate import simulate

SAMPLE_DATA = Path(__file__).parent.parent / "sample_data"
LEVELLED = [name for name in SCENARIOS if name not in ("pricing", "offer", "churn")]


def truth(frame):
    return frame.filter(like="true_cate_")


def own_effect(frame):
    return sum(column * (frame.treatment.astype(str) == name[10:]) for name, column in truth(frame).items())


@pytest.mark.parametrize("name", LEVELLED)
def test_truth_is_the_effect_in_the_outcome(name):
    """Without its effects, the same draw differs by the true effect of each row's level, and in nothing else."""
    full, null = (simulate(name, 20_000, seed=1, effect_scale=scale) for scale in (1, 0))
    assert not truth(null).to_numpy().any() and truth(full).to_numpy().any()
    gain = full.outcome - null.outcome - own_effect(full)
    if name == "campaign":
        assert gain.groupby(full.treatment).mean().abs().max() < 0.02
    else:
        assert gain.abs().max() < 1e-12


@pytest.mark.parametrize("name", [name for name in LEVELLED if "confounding" in knobs_of(SCENARIOS[name])])
def test_confounding_biases_a_difference_in_means_until_it_is_turned_off(name):
    def worst_bias(confounding):
        frame = simulate(name, 40_000, confounding=confounding)
        outcomes = (frame.outcome - own_effect(frame.assign(**truth(frame).mean()))).groupby(frame.treatment)
        means, errors = outcomes.mean(), outcomes.sem()
        return ((means - means.iloc[0]).abs() / np.hypot(errors, errors.iloc[0])).max()

    assert worst_bias(0) < 3.5 < worst_bias(1)


@pytest.mark.parametrize(("design", "share", "effect"), [("a", 0.52, 0.5), ("b", 0.5, 0.806), ("c", 0.5, 1.0)])
def test_nie_wager_designs(design, share, effect):
    frame = simulate(f"nie-wager-{design}", 50_000)
    assert (frame.treatment.mean(), frame.true_cate_1.mean()) == pytest.approx((share, effect), abs=0.015)


def test_wells_of_any_length_lie_on_the_curve_of_their_true_effects():
    full, null = (simulate("egs", 500, dose=True, effect_scale=scale) for scale in (1, 0))
    assert full.treatment.nunique() > 400
    assert np.allclose(full.outcome - null.outcome, full.true_cate_4000 * np.log2(full.treatment / 2000))


def test_dose_designs_follow_their_formulas():
    linear, hazard = simulate("linear", 5000, noise=0), simulate("hazard", 100, noise=0, levels=3)
    assert np.allclose(linear.outcome, (1 + linear.treatment / 9) * linear.x1)
    assert (linear.treatment == (linear.x1 * 10).astype(int)).mean() == pytest.approx(0.55, abs=0.02)
    norm, dose = np.linalg.norm(hazard.filter(regex="^x"), axis=1), hazard.treatment / 2
    assert np.allclose(hazard.outcome, dose + norm * np.exp(-dose * norm))


@pytest.mark.parametrize("covariates", [1, 30])
def test_confounded_keeps_its_average_effects(covariates):
    varied, flat = (simulate("confounded", 50_000, levels=5, covariates=covariates, heterogeneity=h) for h in (1, 0))
    assert np.allclose(truth(flat), [0.25, 0.5, 0.75, 1])
    assert np.allclose(truth(varied).mean(), [0.25, 0.5, 0.75, 1], atol=0.01) and truth(varied).std().min() > 0.1
    assert varied.shape[1] == covariates + 6


def test_geothermal_wells():
    wells = simulate("egs", 40_000)
    assert wells.shape[1] == 11 + 2 + 12
    # The log of heat has a standard deviation of 1.50 over the authors' grid.
    assert np.allclose(truth(wells), np.log(np.arange(3, 15) / 2) / 1.5, rtol=0.005)
    short = wells.Fracture_length_ft.eq(100).groupby(wells.treatment).mean()
    assert (short[2000], short[14000]) == pytest.approx((0.55, 0.1), abs=0.03)
    for raw in (False, True):
        outcome = simulate("egs", 40_000, confounding=0, raw=raw).outcome
        assert (outcome.mean(), outcome.std()) == pytest.approx((0, 1), abs=0.04)


def test_fracture_table_is_read_as_its_authors_save_it(tmp_path):
    table = pd.DataFrame(modelled_fractures()).iloc[::97].copy()
    table[HEAT] = np.where(table.Pore_pressure == 5000, np.nan, table.Fracture_perm_md + 0.5)
    table.to_csv(tmp_path / "fractures.csv", sep=";", decimal=",", index=False)
    ran = succeed("simulate", "egs", "--raw", "--rows", 300, "--fracture-table", tmp_path / "fractures.csv")
    wells = pd.read_csv(io.StringIO(ran.stdout))
    heat = (wells.Fracture_perm_md + 0.5) * wells.treatment / wells.Spacing_ft * wells.Spacing_efficiency
    assert heat.corr(wells.outcome) == pytest.approx(1) and wells.Pore_pressure.min() == 7000


def test_campaign_chances_stay_possible():
    frame = simulate("campaign", 2000, effect_scale=20)
    assert truth(frame).abs().to_numpy().max() <= 1 and set(frame.outcome) == {0, 1}
    assert frame.income.isna().any()


def test_command_writes_in_batches_what_the_function_returns(tmp_path, monkeypatch):
    monkeypatch.setattr(scenario, "CELLS_PER_BATCH", 1000)
    files = tmp_path / "a.parquet", tmp_path / "b.csv"
    ran = succeed("simulate", "campaign", "--rows", 500, "--seed", 3, "-o", files[0], "--holdout", files[1], "--json")
    first, holdout = pd.read_parquet(files[0]), pd.read_csv(files[1])
    pd.testing.assert_frame_equal(first, simulate("campaign", 500, seed=3))
    assert [*first.customer_id, *holdout.customer_id] == [*range(1, 1001)]
    assert not first.income.equals(holdout.income) and not first.drop(columns="customer_id").duplicated().any()
    call = first.true_cate_call
    expected = {
        "level": "call",
        "rows": sum(first.treatment == "call"),
        "ate": call.mean(),
        "cate_sd": call.std(ddof=0),
    }
    assert ran.json["levels"][0] == pytest.approx(expected)


def test_replications_are_numbered_and_differ(tmp_path):
    succeed("simulate", "linear", "--rows", 5, "--replications", 10, "-o", tmp_path / "v1.2.csv.gz")
    assert (tmp_path / "v1.2-01.csv.gz").exists()
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 10


def test_list_names_every_scenario():
    assert [each["name"] for each in succeed("simulate", "--list", "--json").json["scenarios"]] == [*SCENARIOS]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("", "--list"),
        ("eggs", "egs"),
        ("campaign --noise 2", "--noise"),
        ("nie-wager-b --confounding 2", "--confounding"),
        ("nie-wager-a --covariates 3", "--covariates"),
        ("linear --raw", "--raw"),
        ("linear --generator neural", "--generator"),
        ("linear --levels 1", "--levels"),
        ("linear --noise nan", "--noise"),
        ("linear --rows 0", "--rows"),
        ("linear -x all", "--from"),
        ("linear --json", "-o"),
        ("linear --replications 2", "-o"),
        ("linear -o a.csv --holdout a.csv", "two outputs"),
        ("--from a.csv -x all --rows 5", "--rows"),
        ("--from a.csv -x all --holdout b.csv", "--holdout"),
        ("--from a.csv -x all --generator gan", "boosted"),
    ],
)
def test_wrong_flags_are_refused(tmp_path, monkeypatch, flags, said):
    monkeypatch.chdir(tmp_path)
    ran = run("simulate", *flags.split())
    assert (ran.code, ran.stdout) == (2, "") and said in ran.stderr
    assert not [*tmp_path.iterdir()]


def test_sample_data_is_what_its_readme_makes():
    made = simulate("campaign", 8000, seed=1)
    kept = pd.read_csv(SAMPLE_DATA / "campaign.csv")
    pd.testing.assert_frame_equal(kept, made.drop(columns=truth(made).columns), check_dtype=False)
