"""Each formula against a slow, obvious twin, or against a world where the answer is known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression, LogisticRegression
from studies import confounded_study

from causalcli.arrays import contrasts
from causalcli.designs.design import pseudo_outcomes
from causalcli.designs.unconfounded import Unconfounded
from causalcli.learners import LEARNERS
from causalcli.nuisance.propensity import convex_weights, inverse_propensity
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions
from causalcli.predictors.combine import Constant
from causalcli.predictors.linear import fit_multinomial
from causalcli.predictors.matrix import design_matrix
from causalcli.predictors.neighbours import NEIGHBOURS

STUDY, TRUTH = confounded_study(300, slope=0.5)
KNOWN = replace(STUDY, known_propensity=TRUTH.propensity)


def learn(name, study, **options):
    return LEARNERS[name].learn(Task(study, LearnOptions(name, **options))).response.effects


def targets_of(name, monkeypatch):
    """What the learner regresses, given the true nuisances."""
    seen = []
    regress = Task.regress
    monkeypatch.setattr(Task, "outcomes", lambda *_: SimpleNamespace(values=TRUTH.means, model=Constant(np.zeros(3))))
    monkeypatch.setattr(Task, "regress", lambda *args: seen.extend(args[2]) or regress(*args))
    learn(name, KNOWN, base="linear")
    return seen


def pseudo_m(t, given, y, mu, r):
    y -= STUDY.y.mean()
    return (given == t) * y / r[t] - (given == 0) * y / r[0]


def pseudo_dr(t, given, y, mu, r):
    return (y - mu[given]) * ((given == t) / r[t] - (given == 0) / r[0]) + mu[t] - mu[0]


def pseudo_x(t, given, y, mu, r):
    return y - mu[0] if given == t else (mu[t] - y) + (mu[given] - mu[0])


@pytest.mark.parametrize(("name", "twin"), [("m", pseudo_m), ("dr", pseudo_dr), ("x", pseudo_x), ("ra", pseudo_x)])
def test_pseudo_outcomes(name, twin, monkeypatch):
    targets = targets_of(name, monkeypatch)
    assert len(targets) == 2
    for level, target in enumerate(targets, 1):
        rows = zip(STUDY.level, STUDY.y, TRUTH.means, TRUTH.propensity, strict=True)
        np.testing.assert_allclose(target.y, [twin(level, *row) for row in rows], atol=1e-5)
        assert set(STUDY.level[target.rows].ravel()) == ({0, level} if name == "ra" else {0, 1, 2})


def test_kunzel_fits_each_side_on_its_own_rows(monkeypatch):
    targets = targets_of("x-kunzel", monkeypatch)
    assert [set(STUDY.level[target.rows]) for target in targets] == [{0}, {0}, {1}, {2}]


def test_kunzel_gives_the_propensity_to_the_model_of_the_control_rows(monkeypatch):
    # Against means of zero, the control's rows impute an effect of 1 and the others an effect of 0.
    study = replace(STUDY, y=-1.0 * (STUDY.level == 0), known_propensity=np.tile([0.6, 0.3, 0.1], (len(STUDY), 1)))
    monkeypatch.setattr(
        Task, "outcomes", lambda *_: SimpleNamespace(values=np.zeros((len(STUDY), 3)), model=Constant(np.zeros(3)))
    )
    np.testing.assert_allclose(learn("x-kunzel", study).predict(STUDY.x[:1]), [[1 / 3, 1 / 7]])


def test_r_with_two_levels_is_least_squares_on_the_residuals(monkeypatch):
    study, truth = confounded_study(300, effects=(1.0,), slope=0.5)
    monkeypatch.setattr(Task, "outcomes", lambda *_: SimpleNamespace(values=truth.means))
    known = replace(study, known_propensity=truth.propensity)
    basis = np.column_stack([np.ones(300), study.x])
    surprise, residual = study.level - truth.propensity[:, 1], study.y - (truth.means * truth.propensity).sum(axis=1)
    expected = basis @ np.linalg.lstsq(basis * surprise[:, None], residual)[0]
    actual = learn("r", known, base="linear", param={"alpha": 0}, folds=1).predict(study.x)
    np.testing.assert_allclose(actual[:, 0], expected, atol=1e-5)


def test_regt_weights_each_level_to_the_whole_population():
    actual = learn("regt", KNOWN, base="linear", param={"alpha": 0}, folds=1).predict(STUDY.x)
    means = []
    for level in range(3):
        rows = STUDY.level == level
        model = LinearRegression().fit(STUDY.x[rows].astype(float), STUDY.y[rows], 1 / TRUTH.propensity[rows, level])
        means.append(model.predict(STUDY.x))
    np.testing.assert_allclose(actual, contrasts(np.column_stack(means)), atol=1e-5)


@pytest.mark.parametrize("name", ["r", "rlin"])
@pytest.mark.parametrize("effects", [(1.0, 3.0), tuple(range(1, 9))], ids=["3 levels", "9 levels"])
def test_r_learners_minimise_the_joint_loss(name, effects, monkeypatch):
    study, truth = confounded_study(4000, effects=effects, slope=0.5, noise=0)
    monkeypatch.setattr(Task, "outcomes", lambda *_: SimpleNamespace(values=truth.means))
    actual = learn(name, replace(study, known_propensity=truth.propensity), base="linear").predict(study.x)
    assert np.abs(actual - truth.effects).mean() < 0.015 * np.mean(effects)


@pytest.mark.parametrize("binary", [False, True])
def test_linear_is_one_unpenalised_regression(binary):
    study = replace(STUDY, y=(STUDY.y > 1).astype(float), binary=True) if binary else STUDY
    design = np.column_stack([study.x, np.eye(3)[study.level, 1:]])
    twin = LogisticRegression(alpha=1e-9, tol=1e-9, max_iter=1000) if binary else LinearRegression()
    twin.fit(design, study.y)
    at_level = [np.column_stack([study.x, np.tile(row[1:], (len(study), 1))]) for row in np.eye(3)]
    means = np.column_stack([twin.predict_proba(x)[:, 1] if binary else twin.predict(x) for x in at_level])
    np.testing.assert_allclose(learn("linear", study).predict(study.x), contrasts(means), atol=1e-4)


def test_iptw_is_a_difference_of_weighted_means():
    means = [np.average(STUDY.y, weights=(STUDY.level == t) / TRUTH.propensity[:, t]) for t in range(3)]
    np.testing.assert_allclose(learn("iptw", KNOWN).predict(STUDY.x[:1])[0], np.array(means[1:]) - means[0])


def test_knn_averages_the_ten_nearest_rows_of_each_level():
    new = confounded_study(20, seed=1)[0].x
    means = np.empty((len(new), 3))
    for row, point in enumerate(new):
        order = np.argsort(((STUDY.x - point) ** 2).sum(axis=1))
        means[row] = [STUDY.y[order][STUDY.level[order] == t][:NEIGHBOURS].mean() for t in range(3)]
    np.testing.assert_allclose(learn("knn", STUDY).predict(new), contrasts(means))


def test_matching_on_a_constant_propensity_uses_every_row_and_not_the_first_ten():
    randomised = replace(STUDY, known_propensity=np.tile([0.5, 0.3, 0.2], (len(STUDY), 1)))
    means = np.array([[STUDY.y[STUDY.level == t].mean() for t in range(3)]])
    np.testing.assert_allclose(learn("psm", randomised).predict(STUDY.x[:1]), contrasts(means))


def test_forest_embedding_matches_by_shared_leaves_among_the_rows_that_grew_no_tree():
    ((matcher, _),) = learn("forest-embedding", STUDY).terms
    assert sum(pool.counts.sum() for pool in matcher.pools) == len(STUDY) // 2
    pool = matcher.pools[0]
    for point, actual in zip(STUDY.x[:20], matcher.predict(STUDY.x[:20])[:, 0], strict=True):
        shared = np.repeat((pool.positions == matcher.forest.leaves(point[None])).sum(axis=1), pool.counts)
        tenth = np.sort(shared)[-NEIGHBOURS]
        tie_share = (NEIGHBOURS - (shared > tenth).sum()) / (shared == tenth).sum()
        weights = (shared > tenth) + (shared == tenth) * tie_share
        assert actual == pytest.approx(np.average(np.repeat(pool.outcomes, pool.counts), weights=weights))


@pytest.mark.parametrize(("right_means", "right_propensity"), [(True, False), (False, True), (False, False)])
def test_the_score_needs_only_one_nuisance_to_be_right(right_means, right_propensity):
    study, truth = confounded_study(40_000)
    means = truth.means if right_means else np.zeros_like(truth.means)
    shares = np.tile(np.bincount(study.level) / len(study), (len(study), 1))
    design = Unconfounded.of(study, means, truth.propensity if right_propensity else shares)
    error = np.abs(pseudo_outcomes(design).mean(axis=0) - [1, 3]).max()
    assert error < 0.1 if right_means or right_propensity else error > 0.5


def test_only_estimated_propensities_are_floored():
    tiny = np.full((len(STUDY), 3), 1e-6)
    assert inverse_propensity(STUDY, tiny).max() < 50
    assert inverse_propensity(replace(STUDY, known_propensity=tiny), tiny).min() == pytest.approx(1e6)


@pytest.mark.parametrize("seed", range(5))
def test_convex_weights_match_a_general_optimiser(seed):
    errors = np.random.default_rng(seed).normal([0, 0.5, 1, 3], 1, (30, 4))
    twin = minimize(
        lambda w: ((errors @ w) ** 2).mean(),
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(convex_weights(errors), twin.x, atol=1e-4)


def test_the_multinomial_fit_matches_scikit_learns():
    weight = np.random.default_rng(0).uniform(0.5, 1.5, len(STUDY))
    ours = fit_multinomial(design_matrix(STUDY.x, STUDY.categories), STUDY.x, np.eye(3)[STUDY.level], weight, 10.0)
    twin = LogisticRegression(alpha=10, tol=1e-8).fit(STUDY.x, STUDY.level, weight)
    np.testing.assert_allclose(ours.predict(STUDY.x), twin.predict_proba(STUDY.x), atol=2e-3)
