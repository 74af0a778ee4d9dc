"""Dose-response curves against the truth.

    python benchmarks/doses.py coverage [--world smooth,skewed,few,binary,messy] [--same] [--draws 200]
    python benchmarks/doses.py pricing
    python benchmarks/doses.py speed
    python benchmarks/doses.py ihdp --file FILE

With --same, the outcome is the same function of the dose for everybody. FILE is a Parquet file with the draw
of Nagalapatti et al. 2024: covariates x*, `treatment`, `outcome`, each row's `true_scale` of the curve, and a column
split* for each split, which is "test" on the rows to score.
"""

import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from draws import covers, run
from scipy.special import expit

import causalcli
from causalcli.simulation.pricing import demand

COLUMNS = list("abcde")
AT = {"skewed": (0, 0.5, 1, 2, 4), "few": (2, 1, 3, 4)}
"""The control first."""


def mean_outcome(world, same, table, dose):
    a, b, c = (table[name].to_numpy() for name in "abc")
    curve = {"skewed": 2 * dose / (1 + dose) + 0.3 * (dose > 0)}.get(world, 2 * np.sin(dose / 2) + 0.2 * dose)
    mean = a + np.sin(b) + 0.5 * c + curve * (1 if same else 1 + 0.4 * a + 0.3 * (c > 0))
    return expit(mean / 2 - 1.5) if world == "binary" else mean


def dosed(world, same, rows, seed):
    """`skewed` has a heap at zero, `few` only four doses, and `messy` clusters, weights and missing outcomes."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 5)), columns=COLUMNS)
    lean = 0.5 * table["a"] + 0.3 * np.abs(table["b"]) + random.normal(size=rows)
    dose = {
        "skewed": np.exp(0.8 * lean) * (random.random(rows) < expit(1 + table["c"] / 2)),
        "few": 1.0 + np.digitize(lean, [-0.5, 0.3, 1]),
    }.get(world, 2.3 + lean)
    mean = mean_outcome(world, same, table, dose)
    table = table.assign(treatment=dose, weight=np.exp(0.3 * table["a"]) if world == "messy" else 1.0)
    table["outcome"] = 1.0 * (random.random(rows) < mean) if world == "binary" else mean + random.normal(size=rows)
    if world == "messy":
        table["home"] = np.arange(rows) // 4
        table["outcome"] += random.normal(size=rows)[table["home"]]
        table.loc[random.random(rows) < expit(table["b"] + dose / 3 - 2.5), "outcome"] = np.nan
    return table


@cache
def truths(world, same):
    table = dosed(world, same, 2_000_000, 0)
    mean, dose, weight = partial(mean_outcome, world, same, table), table["treatment"].to_numpy(), table["weight"]
    curve = [np.average(mean(np.full(len(table), at)), weights=weight) for at in AT.get(world, (2, 1, 1.5, 3, 4))]
    return curve, np.average((mean(dose + 1e-5) - mean(dose)) / 1e-5, weights=weight * (dose != 0))


def coverage(args, world, seed):
    control, *at = AT.get(world, (2, 1, 1.5, 3, 4))
    flags = {"weight": "weight", "cluster": "home"} if world == "messy" else {}
    flags |= {"features": COLUMNS, "dose": True, "control": control, "at": at, "learner": args.learner, "jobs": 1}
    summary = causalcli.fit(dosed(world, args.same, args.rows, seed), **flags).summary
    (baseline, *curve), slope = truths(world, args.same)
    yield "mean", covers(summary["control_mean"], baseline)
    for level, truth in zip(summary["levels"], curve, strict=True):
        yield from [
            ("mean", covers(level["mean"], truth)),
            (f"effect at {level['level']}", covers(level, truth - baseline)),
        ]
    yield "slope", covers(summary["average_slope"], slope)
    yield "heterogeneity found", summary["heterogeneity_found"]


def pricing(args, world, seed):
    model = causalcli.fit(causalcli.simulate("pricing", 10_000, 2 * seed), features="all", dose=True, jobs=1)
    new = causalcli.simulate("pricing", 2000, 2 * seed + 1)
    for cost in (3, 5, 8):
        plan = model.predict(new, recommend=True, price=True, unit_cost=cost, support=True)
        prices = np.linspace(plan["dose_low"], plan["dose_high"], 400).T
        earned, best = ((each - cost) * demand(new, each) for each in (plan[["recommended"]].to_numpy(), prices))
        yield f"share of the best at a cost of {cost}", earned.sum() / best.max(axis=1).sum()


def speed(args):
    for rows in (1000, 200_000):
        table = dosed("smooth", False, rows, 1).drop(columns="weight")
        table = table.join(pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 15))).add_prefix("noise"))
        seconds = {"dose": [], "bins": []}
        for _ in range(3):
            for flag, value in (("dose", True), ("bins", 5)):
                start = time.perf_counter()
                causalcli.fit(table, features="all", **{flag: value})
                seconds[flag].append(time.perf_counter() - start)
        dose, bins = map(np.median, seconds.values())
        print(f"{rows:,} rows: {dose:.1f} s for the dose, {bins:.1f} s for five levels, {dose / bins:.2f} times")


def ihdp(args):
    table, doses, errors = pd.read_parquet(args.file), np.arange(0.01, 1, 1 / 64), []
    for split in table.filter(like="split"):
        test = table[split] == "test"
        model = causalcli.fit(table[~test], features="x*", dose=True, no_summary=True)
        means = model.predict(table[test], at=doses, outcomes=True).filter(like="outcome_").iloc[:, 1:]
        truth = np.outer(table["true_scale"][test], np.sin(3 * np.pi * doses) / (1.2 - doses))
        errors.append(np.sqrt(np.mean((means.to_numpy() - truth) ** 2)))
    print(f"root MISE {np.mean(errors):.3f}, from {min(errors):.3f} to {max(errors):.3f} over {len(errors)} splits")


def main():
    repeated = {"coverage": (coverage, "smooth"), "pricing": (pricing, "pricing")}
    flags = {"same": {"action": "store_true"}, "file": {"type": Path, "help": "for ihdp"}}
    run(__doc__, repeated, {"speed": speed, "ihdp": ihdp}, rows=1500, **flags)


if __name__ == "__main__":
    main()
