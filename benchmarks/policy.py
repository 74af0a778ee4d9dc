"""Policy trees and reasons, against the truth and the clock.

python benchmarks/policy.py trees [--world planted,flat] [--draws 200]
python benchmarks/policy.py speed
"""

import sqlite3
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from draws import covers, run
from scipy.special import softmax
from timing import CAUSALCLI, timed

import causalcli
from causalcli import workers
from causalcli.decisions.trees.bins import Binning
from causalcli.decisions.trees.learning import TreeLearner
from causalcli.study.covariates import Covariate


def study(world, rows, seed):
    """Three confounded levels. A tree of two questions is best in `planted`; in `flat` two levels are alike for all."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcd"))
    table["region"] = random.choice(list("pqrstu"), rows)
    a, b, near = table["a"], table["b"], table["region"].isin(["p", "s"])
    effects = np.column_stack(
        [0 * a, np.where(a > 0.3, -1, np.where(near, 1, -1)), np.where((a > 0.3) & (b > -0.4), 1, -1)]
    )
    effects = effects if world == "planted" else 0 * effects + [0, 0.3, 0.3]
    level = (random.random((rows, 1)) > softmax(np.outer(b, [0, 0.4, -0.3]), axis=1).cumsum(axis=1)).sum(axis=1)
    means = (b + np.sin(table["c"])).to_numpy()[:, None] + effects
    return table.assign(treatment=level, outcome=means[np.arange(rows), level] + random.normal(size=rows)), means


def trees(args, world, seed):
    result = causalcli.policy(study(world, args.rows, seed)[0], features="all", learner=args.learner, jobs=1)
    new, means = study(world, 100_000, 0)
    with sqlite3.connect(":memory:") as database:
        new.to_sql("t", database)
        choice = [int(row[0]) for row in database.execute(f"SELECT {result['sql']} FROM t")]
    value, control = means[np.arange(len(new)), choice].mean(), means[:, 0].mean()
    yield "the value's interval covers", covers(result["policy"], value)
    yield "that of the gain covers", covers(result["policy"]["over_control"], value - control)
    yield "a tree is preferred", result["tree_preferred"]
    yield "share of the best gain", (value - control) / (means.max(axis=1).mean() - control)


def speed(args):
    for rows in (100_000, 200_000, 400_000):
        random = np.random.default_rng(0)
        x = random.normal(size=(rows, 50))
        rewards = random.normal(size=(rows, 3)) + x[:, :3] * (x[:, 3:4] > 0)
        start = time.perf_counter()
        with workers.budget():
            bins = [Binning.of(Covariate("x", "number"), column) for column in x.T]
            codes = np.array([own.codes(column) for own, column in zip(bins, x.T, strict=True)])
            TreeLearner(bins, codes, rewards, []).learn(depth=2)
        print(f"the tree, {rows:,} rows of 50 covariates and 3 levels: {time.perf_counter() - start:.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        model, table, out = (Path(folder, name) for name in ("model.pkl", "new.parquet", "out.parquet"))
        causalcli.fit(causalcli.simulate("confounded", 10_000), features="all").save(model)
        for rows in (100_000, 400_000):
            causalcli.simulate("confounded", rows, 1).to_parquet(table)
            cost = timed(*CAUSALCLI, "predict", table, "-m", model, "--recommend", "--explain", "3", "-o", out)
            print(f"--explain 3, {rows:,} rows of 20 covariates: {cost.seconds:.1f} s")


def main():
    run(__doc__, {"trees": (trees, "planted,flat")}, {"speed": speed}, rows=4000)


if __name__ == "__main__":
    main()
