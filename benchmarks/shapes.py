"""Write cases with known effects on real covariates, in the layout that accuracy.py reads.

    python benchmarks/shapes.py DATA CASES --set design
    python benchmarks/shapes.py DATA CASES --set held-out

Each draw has new random functions of its world's kinds. The design set was in view while `auto` was built, and the
held-out set was not. DATA holds these public tables, with these columns; docs/accuracy.md credits them.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

COVARIATES = {
    "births": ("cattaneo.csv", "mmarried mhisp foreign alcohol deadkids mage medu fage fedu nprenatal monthslb order"),
    "customers": ("hillstrom.csv", "recency history mens womens zip_code newbie channel"),
    "households": ("pension_401k.csv", "age inc fsize educ db marr twoearn pira hown"),
    "patients": ("actg175.csv", "age wtkg hemo homo drugs karnof oprior z30 preanti race gender symptom cd40 cd80"),
    "smokers": ("nhefs.csv", "sex race age education smokeintensity smokeyrs exercise active wt71 ht"),
    "workers": ("nsw_cps.csv.gz", "age educ black hisp marr nodegree re74 re75"),
}
TEST_ROWS = 1000


def standard(values):
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)


def direction(x, rng, columns=None):
    chosen = rng.permutation(x.shape[1])[:columns]
    return standard(x[:, chosen] @ rng.normal(size=len(chosen)))


def curve(u, rng):
    shift = rng.uniform(-0.7, 0.7)
    curves = [np.tanh(2 * (u - shift)), np.sin(1.5 * u + shift), np.abs(u - shift), np.logaddexp(0, 3 * (u - shift))]
    return standard(curves[rng.integers(len(curves))])


def rule(x, rng, depth):
    met = np.ones(len(x), bool)
    for column in rng.permutation(x.shape[1])[:depth]:
        above = x[:, column] > np.quantile(x[:, column], rng.uniform(0.2, 0.8))
        met &= above if rng.random() < 0.5 and above.any() else ~above
    return met


def sparse(x, rng):
    first, second = x[:, rng.permutation(x.shape[1])[:2]].T
    return curve(first, rng) + 0.6 * second + 1.5 * rule(x, rng, 2)


def lines(x, rng):
    return direction(x, rng)


def curves(x, rng):
    return sum(rng.normal() * curve(column, rng) for column in x.T)


def ridges(x, rng):
    return curve(direction(x, rng), rng) + 0.6 * curve(direction(x, rng), rng)


def saddle(x, rng):
    u, v = direction(x, rng), direction(x, rng)
    return np.tanh(u) * v + 0.5 * curve(u, rng)


def rules(x, rng):
    return sum(rng.normal() * rule(x, rng, rng.integers(1, 4)) for _ in range(60))


def waves(x, rng):
    """A draw from a Gaussian process whose columns matter unequally."""
    scales = rng.exponential(size=x.shape[1])
    frequencies = rng.normal(size=(x.shape[1], 200)) * (1.2 * scales / np.linalg.norm(scales))[:, None]
    return np.cos(x @ frequencies + rng.uniform(0, 2 * np.pi, 200)) @ rng.normal(size=200)


def network(x, rng):
    hidden = np.maximum(np.column_stack([direction(x, rng) for _ in range(4)]) + rng.normal(0, 0.5, 4), 0)
    return np.tanh(hidden @ rng.normal(size=(4, 3))) @ rng.normal(size=3)


@dataclass(frozen=True)
class World:
    covariates: str
    """A key of COVARIATES; or "normal N"; or "items N", which measure three traits that the functions then take."""
    rows: int
    baseline: Callable
    effect: Callable
    spread: float = 0.5
    """The effect's standard deviation, where the baseline's is 1."""
    levels: int = 2
    confounding: float = 0.5
    """The standard deviation of the log odds of treatment. From 2 up, the baseline bends along them too."""
    noise: float = 1.0
    outcome: str = "normal"


SETS = {
    "design": {
        "ridges": World("normal 15", 4000, ridges, ridges, 0.6),
        "saddle": World("births", 3500, ridges, saddle, 0.6, levels=3),
        "traits": World("items 30", 2500, curves, ridges),
        "waves": World("households", 5000, waves, waves),
        "rules": World("births", 3500, rules, rules, 0.6),
        "sparse": World("patients", 1100, sparse, sparse, 0.8),
        "overlap": World("births", 3500, sparse, sparse, confounding=4, noise=0.4),
        "overlap-dense": World("households", 5000, curves, lines, confounding=3, noise=0.6),
        "faint": World("households", 8000, curves, lines, 0.15, confounding=0, outcome="binary"),
        "few-rows": World("patients", 250, curves, lines, 0.2, levels=3, confounding=0),
        "few-rows-flat": World("births", 350, lines, curves, 0.08),
        "tails": World("workers", 6000, curves, curves, 0.3, outcome="skewed"),
    },
    "held-out": {
        "network": World("normal 25", 6000, network, network, 0.6),
        "ridges": World("workers", 8000, waves, ridges, levels=4),
        "traits": World("items 48", 3000, saddle, curves, levels=3),
        "curves": World("births", 3000, curves, curves),
        "rules": World("customers", 15_000, rules, rules),
        "sparse": World("normal 40", 2500, sparse, sparse, levels=3),
        "overlap": World("workers", 6000, rules, sparse, confounding=5, noise=0.5),
        "overlap-levels": World("normal 10", 4000, lines, sparse, levels=3, confounding=3, noise=0.5),
        "faint": World("customers", 25_000, rules, curves, 0.12, levels=3, confounding=0, outcome="binary"),
        "few-rows": World("smokers", 300, waves, waves, 0.25),
        "few-rows-strong": World("births", 400, ridges, sparse, 0.8, confounding=0),
        "tails": World("households", 7000, network, lines, 0.3, outcome="student"),
    },
}


def covariates(name, rows, rng, data):
    """The table, and the standardised numbers that the truth is a function of."""
    kind, _, count = name.partition(" ")
    if count:
        x = drivers = rng.normal(size=(rows, int(count)))
        if kind == "items":
            trait = np.eye(3)[np.arange(int(count)) % 3]
            x = np.rint(rng.normal(size=(rows, 3)) @ trait.T + x + 3).clip(1, 5)
            drivers = x @ trait
        return pd.DataFrame(x).add_prefix("x"), standard(drivers)
    file, columns = COVARIATES[name]
    table = pd.read_csv(data / file)[columns.split()].sample(rows, random_state=rng).reset_index(drop=True)
    return table, standard(pd.get_dummies(table, drop_first=True).to_numpy(float)).clip(-3, 3)


def draw(world, seed, data=None):
    rng = np.random.default_rng(seed)
    table, x = covariates(world.covariates, world.rows + TEST_ROWS, rng, data)
    baseline, dose = standard(world.baseline(x, rng)), np.linspace(0, 1, world.levels)
    preference = standard(direction(x, rng, 4) + (0.5 * baseline if world.confounding < 2 else 0))
    if world.confounding >= 2:
        baseline = standard(baseline + 1.5 * curve(preference, rng))
    shared = standard(world.effect(x, rng))
    own = [standard(shared + 0.5 * standard(world.effect(x, rng))) if k else shared for k in range(world.levels - 1)]
    effects = np.column_stack([0 * shared, *own]) * world.spread * np.sqrt(dose) + rng.normal(0.3, 0.2) * dose
    means = baseline[:, None] + effects
    means = expit(0.6 * means - 1.5) if world.outcome == "binary" else means

    chances = softmax(world.confounding * preference[:, None] * dose, axis=1)
    level = (rng.random((len(x), 1)) > chances.cumsum(axis=1)).sum(axis=1).clip(max=world.levels - 1)
    mean, size = means[np.arange(len(x)), level], world.noise * np.exp(0.3 * baseline)
    table["treatment"] = level
    table["outcome"] = {
        "normal": mean + world.noise * rng.normal(size=len(x)),
        "binary": 1 * (rng.random(len(x)) < mean),
        "skewed": mean + size * (rng.lognormal(size=len(x)) - np.exp(0.5)),
        "student": mean + size * rng.standard_t(2.5, len(x)),
    }[world.outcome]
    for k in range(1, world.levels):
        table[f"true_cate_{k}"] = means[:, k] - means[:, 0]
    return table.assign(split=np.where(table.index < world.rows, "train", "test"))


def main():
    tables = "\n".join(f"    {file}: {columns}" for file, columns in COVARIATES.values())
    parser = argparse.ArgumentParser(
        description=f"{__doc__}\n{tables}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", type=Path, help="the folder to write")
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()
    for name, world in SETS[args.set].items():
        (args.cases / name).mkdir(parents=True, exist_ok=True)
        # Small tables are quick, and their errors swing the most.
        for seed in range(args.draws * (4 if world.rows < 1000 else 1)):
            table = draw(world, [seed, *f"{args.set} {name}".encode()], args.data)
            table.to_parquet(args.cases / name / f"{seed}.parquet", index=False)


if __name__ == "__main__":
    main()
