"""How the time and memory of each command grow. Every figure is a whole process, on the `confounded` scenario.

python benchmarks/scale.py FOLDER commands    # every command, flag, baseline and base, small and large
python benchmarks/scale.py FOLDER fit         # rows, levels and covariates
python benchmarks/scale.py FOLDER predict     # 100 to 10,000,000 rows
python benchmarks/scale.py FOLDER sharing     # one compare against ten fits
python benchmarks/scale.py FOLDER api         # the same work through Python
"""

import argparse
import subprocess
import sys
from pathlib import Path

from timing import CAUSALCLI, RunError, simulated, timed

SEED = 7
META_LEARNERS = ["s", "t", "regt", "m", "dr", "x", "r", "rlin", "ra", "x-kunzel"]
FIT = "fit {table} -x all -o {out}.pkl"
COMMANDS = [
    "fit {table} -x all -o {model} --report {out}.html",
    "predict {new} -m {model} -o {out}.parquet --intervals",
    "predict {new} -m {model} -o {out}.parquet --recommend --cost 1=1,2=1,3=2,4=2 --outcome-value 3 --budget 900",
    "evaluate {new} -m {model}",
    "check {table} -x all",
    "check {new} -m {model}",
    "compare {table} -x all --learner t,dr,x",
    "simulate confounded --rows {rows} -o {out}.parquet",
    "simulate --from {table} -x all -o {out}.parquet --no-realism",
    FIT + " --learner dr --tune",
    *(f"{FIT} --learner dr --base {base}" for base in ("xgboost", "random-forest", "extra-trees", "linear")),
    *(f"{FIT} --learner {name}" for name in ("linear", "iptw", "psm", "knn", "forest-embedding")),
]
THROUGH_PYTHON = """
import sys, time, timeit, pandas, causalcli
table = pandas.read_parquet(sys.argv[1])
start = time.perf_counter()
model = causalcli.fit(table, features="all", learner=sys.argv[2])
fitted = time.perf_counter()
model.predict(table)
predicted = time.perf_counter()
record = table.iloc[0].to_dict()
one = timeit.timeit(lambda: model.predict_one(record), number=100) / 100
print(f"{fitted - start:.1f} s | {predicted - fitted:.2f} s | {1000 * one:.1f} ms", end="")
"""


def cell(*args):
    try:
        cost = timed(*CAUSALCLI, *args, limit=900)
    except RunError as failure:
        return str(failure).splitlines()[-1]
    return f"{cost.seconds:.{1 if cost.seconds > 2 else 2}f} s, {cost.megabytes:.0f} MB"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def commands(folder, sizes=(3_000, 60_000)):
    row("command", *(f"{rows:,} rows" for rows in sizes))
    for command in COMMANDS:
        cells = []
        for rows in sizes:
            table, new = (simulated(folder, rows, 12, 5, seed, "csv") for seed in (SEED, SEED + 1))
            names = {"table": table, "new": new, "rows": rows, "out": folder / "out", "model": folder / f"{rows}.pkl"}
            cells.append(cell(*(word.format(**names) for word in command.split())))
        row(command, *cells)


def fit(folder):
    row("rows x covariates x levels", "auto", "dr")
    shapes = [(10**power, 20, 5) for power in (4, 5, 6, 7)] + [(10**4, 20, 2), (10**4, 20, 20), (10**4, 200, 5)]
    for shape in sorted(shapes):
        args = ["fit", simulated(folder, *shape, SEED), "-x", "all", "-o", folder / "out.pkl", "--learner"]
        row("{:,} x {} x {}".format(*shape), cell(*args, "auto"), cell(*args, "dr"))


def predict(folder):
    model = folder / "predict.pkl"
    timed(*CAUSALCLI, "fit", simulated(folder, 10_000, seed=SEED), "-x", "all", "-o", model)
    row("rows", "Parquet", "CSV")
    for rows in (100, 1_000_000, 10_000_000):
        tables = {suffix: simulated(folder, rows, seed=SEED, suffix=suffix) for suffix in ("parquet", "csv")}
        row(f"{rows:,}", *(cell("predict", tables[end], "-m", model, "-o", folder / f"out.{end}") for end in tables))


def sharing(folder):
    study = [simulated(folder, 10_000, seed=SEED), "-x", "all", "--learner"]
    fits = sum(timed(*CAUSALCLI, "fit", *study, name, "-o", folder / "out.pkl").seconds for name in META_LEARNERS)
    together = timed(*CAUSALCLI, "compare", *study, ",".join(META_LEARNERS)).seconds
    print(f"Ten fits take {fits:.1f} s, and one compare {together:.1f} s: {together / fits:.2f} of their time.")


def api(folder):
    row("rows", "learner", "fit", "predict", "predict_one")
    for rows in (10_000, 100_000):
        for learner in ("auto", "dr"):
            command = [sys.executable, "-c", THROUGH_PYTHON, simulated(folder, rows, seed=SEED), learner]
            row(f"{rows:,}", learner, subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def main():
    parts = {part.__name__: part for part in (commands, fit, predict, sharing, api)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where to keep the simulated tables")
    parser.add_argument("part", choices=parts)
    args = parser.parse_args()
    parts[args.part](args.folder)


if __name__ == "__main__":
    main()
