import numpy as np
import pandas as pd
import pytest
from running import run, succeed

from causalcli.options import ReadOptions, StudyOptions
from causalcli.simulation.lookalike import neural, realism
from causalcli.simulation.lookalike.bins import bin_outcomes
from causalcli.simulation.lookalike.generator import Knobs, imitate
from causalcli.study.loading import read_study
from causalcli.workflows.imitate import GENERATORS
from causalcli.workflows.simulate import simulate

LABELS = ["0", "1", "2"]


def study_of(frame):
    return read_study(frame, ReadOptions(), StudyOptions(features=("all",))).study


@pytest.fixture(scope="module")
def table():
    return simulate("confounded", 3000, covariates=4, confounding=1.5)


@pytest.fixture(scope="module")
def earnings(table):
    """Zero for a third of the rows, and skewed for the rest."""
    return study_of(table.assign(outcome=(100 * table.outcome.clip(0.5) ** 2 - 25).round()))


@pytest.fixture(scope="module")
def lookalike(earnings):
    return imitate(neural.learn, earnings, earnings, 0)


def draw(lookalike, seed=0, **knobs):
    return lookalike.draw(np.random.default_rng(seed), Knobs(**knobs))


def effects(replication):
    return replication.means[:, 1:] - replication.means[:, :1]


def test_bins_at_the_real_frequencies_give_back_the_real_mean(earnings):
    bins = bin_outcomes(earnings.y)
    chances = bins.chances(np.log((bins.answers > 0).sum(axis=0) / (bins.answers < 0).sum(axis=0)))
    assert np.allclose(chances, bins.sizes / len(earnings))
    assert chances @ bins.means == pytest.approx(earnings.y.mean())
    assert bins.sizes[bins.means == 0] == (earnings.y == 0).sum()


def test_network_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    inputs, level, answers = rng.normal(size=(30, 4)), rng.integers(3, size=30), rng.integers(-1, 2, (30, 5))
    network = neural.Network(4, level, 3, answers, rng)
    for layer in network.layers:
        layer += rng.normal(0, 0.1, layer.shape)
    before, gradients = network.loss(inputs, level, answers)
    for layer, gradient in zip(network.layers, gradients, strict=True):
        kept = layer.copy()
        layer += 1e-5 * np.sign(gradient)
        change = network.loss(inputs, level, answers)[0] - before
        assert change == pytest.approx((gradient * (layer - kept)).sum(), rel=0.02)
        layer[:] = kept


@pytest.mark.parametrize("generator", GENERATORS)
def test_generator_learns_the_effects_behind_a_confounded_table(table, generator):
    study = study_of(table)
    learned = effects(draw(imitate(GENERATORS[generator], study, study, 0)))
    naive = table.groupby("treatment").outcome.mean()
    assert naive[2] - naive[0] > 1.8
    assert learned.mean(axis=0) == pytest.approx([0.5, 1], abs=0.25)


def test_true_effects_are_the_mean_of_the_unit_effects(lookalike):
    draws = [draw(lookalike, seed) for seed in range(100)]
    potential = np.array([each.potential for each in draws])
    scores = (potential.mean(axis=0) - draws[0].means).mean(axis=0) / (potential.std() / np.sqrt(100 * 3000))
    assert np.abs(scores).max() < 3
    assert np.corrcoef(potential.mean(axis=0).ravel(), draws[0].means.ravel())[0, 1] > 0.98


def test_knobs_move_the_effects_and_leave_the_noise(lookalike):
    plain, small, flat = draw(lookalike), draw(lookalike, effect_scale=0.01), draw(lookalike, heterogeneity=0)
    assert np.allclose(effects(small), 0.01 * effects(plain))
    assert np.allclose(effects(flat), effects(plain).mean(axis=0))
    assert np.allclose(small.potential - small.means, plain.potential - plain.means)


def test_confounding_ties_the_level_to_the_covariates(earnings, lookalike):
    ties = [np.corrcoef(draw(lookalike, confounding=c).level, earnings.x[:, 0])[0, 1] for c in (0, 1, 3)]
    assert abs(ties[0]) < 0.05 and ties[1] == pytest.approx(
        np.corrcoef(earnings.level, earnings.x[:, 0])[0, 1], abs=0.07
    )
    assert ties[2] > ties[1] + 0.1


def test_yes_or_no_outcomes_stay_so_under_any_knob():
    study = study_of(simulate("campaign", 1000))
    drawn = draw(imitate(neural.learn, study, study, 0), effect_scale=10)
    assert set(drawn.potential.ravel()) == {0, 1} and 0 <= drawn.means.min() < drawn.means.max() <= 1


def test_realism_passes_the_generator_and_fails_poor_imitations(earnings, monkeypatch):
    monkeypatch.setattr(realism, "CLASSIFIED_ROWS", 1)
    assert not realism.held_out_realism(neural.learn, earnings, LABELS, 0).shortfalls()

    def judged(y):
        return realism.realism(earnings, LABELS, [(earnings.level, y)], 0)

    assert judged(np.random.default_rng(0).permutation(earnings.y)).auc > 0.6
    zeros = judged(np.zeros(len(earnings)))
    assert [each.ks for each in zeros.levels] == [1, 1, 1] and len(zeros.shortfalls()) == 10


def test_realism_draws_each_row_from_a_generator_that_never_saw_it(earnings, monkeypatch):
    overlaps = []

    def spy(learn, teacher, subject, seed):
        overlaps.append(len(set(map(bytes, teacher.x)) & set(map(bytes, subject.x))))
        return imitate(learn, teacher, subject, seed)

    monkeypatch.setattr(realism, "imitate", spy)
    monkeypatch.setattr(realism, "CLASSIFIED_ROWS", 1)
    realism.held_out_realism(neural.learn, earnings.take(np.arange(200)), LABELS, 0)
    assert overlaps == [0] * realism.FOLDS


def test_command_keeps_the_covariates_and_adds_the_truth(tmp_path, monkeypatch):
    monkeypatch.setattr(realism, "CLASSIFIED_ROWS", 1)
    real = simulate("campaign", 600).rename(columns={"treatment": "offer", "outcome": "bought"})
    real = real.assign(age=real.age / 8, offer=real.offer.where(real.offer == "control", "any"), later=real.bought)
    real.to_csv(tmp_path / "real.csv", sep=";", decimal=",", index=False)
    flags = ["simulate", "--from", tmp_path / "real.csv", "-t", "offer", "-y", "bought", "-x", "age:channel"]
    ran = succeed(*flags, "--replications", 2, "-o", tmp_path / "like.csv", "--require", "realism.auc<0.6", "-q")
    assert "real covariates" in ran.stderr
    first, second = (pd.read_csv(tmp_path / f"like-{number}.csv") for number in (1, 2))
    pd.testing.assert_frame_equal(first.loc[:, :"channel"], real.loc[:, "age":"channel"])
    assert [*first.columns[5:]] == ["treatment", "outcome", "true_cate_any", "true_ite"]
    assert first.true_cate_any.equals(second.true_cate_any) and not first.treatment.equals(second.treatment)
    assert succeed(*flags, "--no-realism").stdout == (tmp_path / "like-1.csv").read_text()
    assert run(*flags, "-o", tmp_path / "real.csv").code == 2


def test_covariate_with_the_name_of_an_output_is_refused(tmp_path, table):
    table.to_csv(tmp_path / "real.csv", index=False)
    ran = run("simulate", "--from", tmp_path / "real.csv", "-y", "x1", "-x", "all")
    assert ran.code == 2 and "outcome" in ran.stderr
