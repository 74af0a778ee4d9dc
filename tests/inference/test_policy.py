import itertools

import numpy as np
import pytest
from scipy.optimize import linprog
from worlds import world

from causalcli.decisions.allocation import allocate, gain_of, spent
from causalcli.decisions.objective import Objective, Quota
from causalcli.decisions.value import Valuer


def knapsack(seed, rows, levels):
    rng = np.random.default_rng(seed)
    costs = np.append(0, rng.uniform(0.1, 3, levels - 1))
    return rng.normal(0.5, 1, (rows, levels - 1)), costs, rng.uniform(0.1, 0.6) * rows * costs.mean()


@pytest.mark.parametrize("seed", range(8))
def test_the_budget_holds_and_the_gain_is_near_a_linear_programs(seed):
    gains, costs, budget = knapsack(seed, 600, 2 + seed)
    limits = np.vstack([np.kron(np.eye(600), np.ones(len(costs) - 1)), np.tile(costs[1:], 600)])
    bound = -linprog(-gains.ravel(), limits, [*[1] * 600, budget]).fun
    choice = allocate(gains, costs, budget)
    assert costs[choice].sum() <= budget
    assert gain_of(choice, gains).sum() >= 0.99 * bound


@pytest.mark.parametrize("seed", range(8))
def test_tiny_cases_are_solved_exactly(seed):
    gains, costs, budget = knapsack(seed, 6, 3)
    plans = [np.array(plan) for plan in itertools.product(range(3), repeat=6)]
    best = max(gain_of(plan, gains).sum() for plan in plans if spent(plan, costs) <= budget)
    assert gain_of(allocate(gains, costs, budget), gains).sum() == pytest.approx(best)


@pytest.mark.parametrize(("budget", "treated"), [(0, 0), (0.05, 0), (0.3, 3), (100, 1000), (1e9, 5000)])
def test_tied_rows_use_up_the_budget_and_no_more(budget, treated):
    assert allocate(np.ones((5000, 1)), np.array([0, 0.1]), budget).sum() == treated


def test_a_free_level_needs_no_budget():
    assert allocate(np.array([[1.0, 5], [-1, 5]]), np.array([0, 0, 1.0]), 0).tolist() == [1, 0]


def test_costs_and_direction_change_the_choice():
    effects = np.array([[1.0, 1.5], [-1, -2], [0.1, 0]])
    assert Objective(1, np.zeros(3)).recommend(effects)[0].tolist() == [2, 0, 1]
    assert Objective(1, np.zeros(3), budget=Quota(1, False)).recommend(effects)[0].tolist() == [2, 0, 0]
    choice, gain = Objective(1, np.array([0, 0.2, 1])).recommend(effects)
    assert (choice.tolist(), gain.tolist()) == ([1, 0, 0], [0.8, 0, 0])
    choice, gain = Objective(-10, np.array([0, 0.2, 1])).recommend(effects)
    assert (choice.tolist(), gain.tolist()) == ([0, 2, 0], [0, 19, 0])


@pytest.mark.parametrize("objective", [Objective(1, np.zeros(3)), Objective(-2, np.array([0, 0.5, 0.1]))])
def test_policy_values_match_the_truth(objective):
    design, truth = world(0, rows=20_000)
    choice, gain = objective.recommend(truth)
    value = Valuer(design, objective, "012", 20_000).value(choice, "")
    net = objective.worth * np.column_stack([np.zeros(20_000), truth]) - objective.costs
    assert int(value.best_level) == net.mean(axis=0).argmax()
    for estimate, true in [
        (value, design.means[np.arange(20_000), choice].mean()),
        (value.over_control, gain.mean()),
        (value.over_best_level, gain.mean() - net.mean(axis=0).max()),
        (value.over_given, gain.mean() - net[np.arange(20_000), design.study.level].mean()),
    ]:
        assert abs(estimate.value - true) < 3 * estimate.se < 0.12


def test_recommending_the_best_level_to_all_gains_exactly_nothing_over_it():
    gain = (
        Valuer(world(1)[0], Objective(0.3, np.array([0, 0.1, 0.1])), "012", 2000)
        .value(np.full(2000, 2), "")
        .over_best_level
    )
    assert (gain.value, gain.lower, gain.upper) == (0, 0, 0)
