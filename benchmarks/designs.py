"""Instruments and censored times, against the truth and against the analyses that ignore them.

    python benchmarks/designs.py offer [--world strong,weak,messy] [--draws 200]
    python benchmarks/designs.py churn [--world plain,none,messy] [--draws 200]
    python benchmarks/designs.py speed --rscript Rscript   # needs R with grf

`messy` has clusters and weights. In `none` no level has an effect.
"""

import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from draws import covers, run
from timing import CAUSALCLI, timed

import causalcli
from causalcli.errors import DataError

GRF = """\
library(grf); a <- commandArgs(TRUE); d <- read.csv(a[1]); new <- read.csv(a[2])
x <- function(t) model.matrix(~ . - 1, t[, !grepl("^(true_|treatment|outcome|offered|event)", names(t))])
f <- if ("offered" %in% names(d)) {
  instrumental_forest(x(d), d$outcome, d$treatment, d$offered)
} else {
  causal_survival_forest(x(d), d$outcome, as.numeric(d$treatment != "control"), d$event, horizon = 12)
}
invisible(average_treatment_effect(f))
cat(sqrt(mean((predict(f, x(new))$predictions - new[[grep("^true_", names(new))[1]]])^2)))
"""


def messy(table, random, spoil):
    """Four rows to a cluster, which shares a shock; and weights that do not follow the effects."""
    home = np.arange(len(table)) // 4
    table = table.assign(home=home, weight=random.uniform(0.5, 2, len(table)))
    return table.assign(outcome=spoil(table["outcome"], random.normal(size=len(table))[home]))


def offer(args, world, seed):
    """Who complies has nothing to do with the effect, which is 1 on average."""
    table, random = causalcli.simulate("offer", args.rows, seed), np.random.default_rng(seed)
    flags = {"features": "x*", "learner": args.learner, "jobs": 1}
    if world == "weak":  # Few hear of the offer that they are listed for.
        table["offered"] = table["offered"].where(random.random(args.rows) < 0.12, random.integers(2, size=args.rows))
    if world == "messy":
        table, flags = messy(table, random, np.add), flags | {"cluster": "home", "weight": "weight"}
    try:
        summary = causalcli.fit(table, instrument="offered", **flags).summary
        yield "covers, where answered", covers(summary["levels"][0]["late"], 1)
    except DataError:
        summary = None
    yield "refused as unbounded", summary is None
    yield "covers", summary is None or covers(summary["levels"][0]["late"], 1)
    yield "as treated covers", covers(causalcli.fit(table, **flags | {"learner": "linear"}).summary["levels"][0], 1)


@cache
def churn_truths():
    table = causalcli.simulate("churn", 1_000_000, 0)
    return table.filter(like="true_").mean().tolist()


def churn(args, world, seed):
    table = causalcli.simulate("churn", args.rows, seed, effect_scale=1 * (world == "plain"))
    flags = {"features": "tenure:plan", "learner": args.learner, "jobs": 1}
    if world == "messy":
        table = messy(table, np.random.default_rng(seed), lambda times, shock: times)
        flags |= {"cluster": "home", "weight": "weight"}
    summary = causalcli.fit(table, event="event", horizon=12, **flags).summary
    naive = causalcli.fit(
        table.assign(outcome=table["outcome"].clip(upper=12)), **flags | {"learner": "linear"}
    ).summary
    truths = churn_truths() if world == "plain" else [0, 0]
    for level, plain, truth in zip(summary["levels"], naive["levels"], truths, strict=True):
        yield from [("mean time covers", covers(level, truth)), ("times as seen cover", covers(plain, truth))]
        if not truth:
            yield "survival difference covers", covers(level["survival_difference"], 0)
    yield "heterogeneity found", summary["heterogeneity_found"]


def speed(args):
    """Each reads a file, fits, estimates the average and predicts 2,000 rows. grf compares two levels, so both do."""
    for name, flags in (("offer", ["--instrument", "offered"]), ("churn", ["--event", "event", "--horizon", "12"])):
        with tempfile.TemporaryDirectory() as folder:
            past, new, model, out = (Path(folder, each) for each in ("past.csv", "new.csv", "model.pkl", "out.parquet"))
            table = causalcli.simulate(name, 40_000, 1).query("treatment != 'discount'")
            table = table.drop(columns="true_cate_discount", errors="ignore")
            table[:20_000].to_csv(past, index=False)
            table[-2000:].to_csv(new, index=False)
            start = time.perf_counter()
            for command in (["fit", past, "-x", "all", *flags, "-o", model], ["predict", new, "-m", model, "-o", out]):
                timed(*CAUSALCLI, *command)
            middle = time.perf_counter()
            theirs = subprocess.run([args.rscript, "-e", GRF, past, new], capture_output=True, text=True, check=True)
            own, peer = middle - start, time.perf_counter() - middle
            error = causalcli.evaluate(out, truth_only=True)["mpehe"]
        print(f"{name}: {own:.1f} s with an error of {error:.3f}; grf {peer:.1f} s with {float(theirs.stdout):.3f}")


def main():
    repeated = {"offer": (offer, "strong"), "churn": (churn, "plain")}
    run(__doc__, repeated, {"speed": speed}, rows=2000, rscript={"default": "Rscript", "help": "for speed"})


if __name__ == "__main__":
    main()
