"""Measure the rates that docs/validation.md states, on simulated data.

python benchmarks/trust.py verdict --learner auto   how often fit finds heterogeneity, with none and with much
python benchmarks/trust.py held-out                 the same for evaluate, with its policy interval and placebo
python benchmarks/trust.py own-outcome              how far one outcome moves its own row's out-of-fold effect
python benchmarks/trust.py overlap                  coverage of the average effect as overlap gets worse
python benchmarks/trust.py budget                   the gain under a budget against a linear program's
python benchmarks/trust.py econml                   AUTOC and Qini against DRTester; needs econml
"""

import argparse
from collections import defaultdict

import numpy as np
from draws import show_means

from causalcli import workers
from causalcli.decisions.allocation import allocate, gain_of
from causalcli.designs.design import pseudo_outcomes
from causalcli.inference.ranking import rankings
from causalcli.learners import learner_named
from causalcli.learners.held_out import held_out_design, held_out_effects
from causalcli.nuisance.task import Task
from causalcli.options import EvaluateOptions, FitOptions, LearnOptions, ObjectiveOptions, ReadOptions, StudyOptions
from causalcli.study.loading import read_study
from causalcli.tables.sources import open_table
from causalcli.workflows.evaluate import evaluate
from causalcli.workflows.evaluate.reading import read_under
from causalcli.workflows.fit import fit
from causalcli.workflows.simulate import simulate

ALL = StudyOptions(features=("all",))
STRONG = 2.0


def draw(args, seed, **knobs):
    return simulate("confounded", **{"rows": args.rows, "seed": seed, "levels": 3, "covariates": 6, **knobs})


def fitted(args, table):
    return fit(table, ReadOptions(), ALL, LearnOptions(args.learner), FitOptions())


def rates(title, tallies):
    print(title, flush=True)
    show_means(tallies)


def covered(levels):
    return [level.lower <= int(level.level) / len(levels) <= level.upper for level in levels]


def verdict(args):
    for heterogeneity in args.heterogeneity:
        tallies = defaultdict(list)
        for seed in range(args.draws):
            summary = fitted(args, draw(args, seed, heterogeneity=heterogeneity)).summary
            tallies["found"].append(summary.heterogeneity_found)
            tallies["average effect covered"] += covered(summary.levels)
        rates(f"fit --learner {args.learner}, heterogeneity {heterogeneity:g}", tallies)


def held_out(args):
    """Each draw is a fresh table for one fixed model, which was fitted where effects do vary."""
    model = fitted(args, draw(args, 10**6, heterogeneity=STRONG)).model
    for heterogeneity in args.heterogeneity:
        value = true_policy_value(args, model, heterogeneity)
        tallies = defaultdict(list)
        for seed in range(args.draws):
            table = draw(args, seed, heterogeneity=heterogeneity)
            options = EvaluateOptions(placebo=heterogeneity > 0, seed=seed)
            result = evaluate(table, model, options, StudyOptions(), ReadOptions(), ObjectiveOptions())
            tallies["found"].append(result.heterogeneity_found)
            tallies["policy value covered"].append(result.policy.lower <= value <= result.policy.upper)
            if options.placebo:
                tallies["placebo failed"].append(not result.placebo_passed)
            else:
                tallies["Qini covers zero"] += [level.qini.lower <= 0 <= level.qini.upper for level in result.levels]
        rates(f"evaluate, heterogeneity {heterogeneity:g}", tallies)


def true_policy_value(args, model, heterogeneity):
    table = draw(args, 10**6 + 1, rows=500_000, noise=0.0, heterogeneity=heterogeneity)
    study = read_under(model.encoding, open_table(table), [], optional=False).inputs.study
    truth = table.filter(like="true_cate_").to_numpy()
    choice = allocate(model.effects(study.x), np.zeros(study.n_levels))
    return np.mean(study.y - gain_of(study.level, truth) + gain_of(choice, truth))


def own_outcome(args):
    def effects(table):
        return fit(table, ReadOptions(), ALL, LearnOptions(args.learner), FitOptions(), out_of_fold=True).out_of_fold

    own, others = [], []
    for seed in range(args.draws):
        table = draw(args, seed, levels=2, heterogeneity=STRONG)
        row = np.flatnonzero(table.treatment.astype(int))[0]
        moved = effects(table.assign(outcome=table.outcome + 3.0 * (table.index == row))) - effects(table)
        own.append(moved[row, 0] / 3)
        others.append(np.sqrt(np.mean(moved**2)) / 3)
    print(
        f"As a share of the move: own effect {np.mean(own):.2%} ({np.std(own) / len(own) ** 0.5:.2%}) on average,"
        f" {np.abs(own).max():.2%} at most; the root mean square over all rows {np.mean(others):.2%}"
    )


def overlap(args):
    for confounding in (3.0, 6.0, 10.0):
        tallies = defaultdict(list)
        for seed in range(args.draws):
            summary = fitted(args, draw(args, seed, confounding=confounding)).summary
            tallies["average effect covered"] += covered(summary.levels)
            tallies["warned"].append(any(notice.code.endswith("-overlap") for notice in summary.notices))
        rates(f"fit --learner {args.learner}, confounding {confounding:g}", tallies)


def budget(args):
    from scipy.optimize import linprog

    for rows in (30, 100, 300, 1000):
        ratios, exact, over = [], [], 0
        for seed in range(args.draws):
            rng = np.random.default_rng(seed)
            levels = int(rng.integers(2, 7))
            costs, gains = np.append(0, rng.uniform(0.1, 3, levels - 1)), rng.normal(0.5, 1, (rows, levels - 1))
            limit = rng.uniform(0.2, 0.7) * rows * costs.mean()
            choice = allocate(gains, costs, limit)
            over += costs[choice].sum() > limit
            uses = np.vstack([np.kron(np.eye(rows), np.ones(levels - 1)), np.tile(costs[1:], rows)])
            program = (-gains.ravel(), uses, [*[1] * rows, limit])
            ratios.append(gain_of(choice, gains).sum() / -linprog(*program).fun)
            if rows <= 100:
                exact.append(gain_of(choice, gains).sum() / -linprog(*program, integrality=1).fun)
        whole = f"; of the integer program's, least {min(exact):.2%}" if exact else ""
        print(
            f"{rows} rows: over budget {over} times; share of the linear program's gain,"
            f" mean {np.mean(ratios):.2%}, least {min(ratios):.2%}{whole}"
        )


def econml(args):
    from econml.validate import DRTester

    task = Task(read_study(draw(args, 0, heterogeneity=STRONG), ReadOptions(), ALL).study, LearnOptions(args.learner))
    learnt = learner_named(args.learner).learn(task)
    design, effects = held_out_design(task, learnt), held_out_effects(task, learnt)
    tester = DRTester(model_regression=None, model_propensity=None, cate=None)
    tester.treatments, tester.n_treat, tester.dr_val_ = np.arange(3), 2, pseudo_outcomes(design)
    tester.cate_preds_train_ = tester.cate_preds_val_ = effects
    grids = {"every percentile": np.linspace(0, 100, args.rows + 1), "5th to 95th": np.linspace(5, 95, 50)}
    ours = rankings(design, effects)[0]
    for name, metric in (("autoc", "toc"), ("qini", "qini")):
        print(name, "causalcli:", *(f"{getattr(each, name).value:.4f} ({getattr(each, name).se:.4f})" for each in ours))
        for title, grid in grids.items():
            with np.errstate(invalid="ignore"):
                theirs = tester.evaluate_uplift(percentiles=grid, metric=metric, n_bootstrap=2)
            figures = (f"{value:.4f} ({se:.4f})" for value, se in zip(theirs.params, theirs.errs, strict=True))
            print(name, f"DRTester, {title}:", *figures)


def main():
    runs = {run.__name__.replace("_", "-"): run for run in (verdict, held_out, own_outcome, overlap, budget, econml)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--learner", default="auto")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1500)
    parser.add_argument("--heterogeneity", type=float, nargs="+", default=[0.0, STRONG])
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    with workers.budget(args.jobs):
        runs[args.run](args)


if __name__ == "__main__":
    main()
