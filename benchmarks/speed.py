"""causalcli and its peers as whole processes, in turn, on the same files: read, fit, and predict 20,000 new rows.

    python benchmarks/speed.py FOLDER --peer-python PEER_PYTHON

causalcli's figure is its `fit` process plus its `predict` process. `run_peer.py --help` says how to install the
peers. `--against` names another causalcli program, such as an earlier release, whose `auto` then runs too. With several
`--seeds`, each has its own table, and the figures are medians, but for the error, which is a mean.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from timing import CAUSALCLI, PEER_RUNNER, RunError, simulated, timed

SHAPES = {  # rows, covariates, levels
    "400": (400, 20, 5),
    "10k": (10_000, 20, 5),
    "100k": (100_000, 20, 5),
    "1m": (1_000_000, 20, 5),
    "wide": (5_000, 500, 2),
    "13-levels": (10_000, 20, 13),
}
# The peers' S, T and X learners estimate no average effects, so for equal work ours skip them too.
OURS = {"auto": [], "dr": [], "r": [], "s": ["--no-summary"], "t": ["--no-summary"], "x-kunzel": ["--no-summary"]}
PEERS = [
    *(f"econml-{name}" for name in ("s", "t", "x", "dr", "forest")),
    *(f"{library}-{name}" for library in ("causalml", "metalearners") for name in ("s", "t", "x", "dr", "r")),
    "stochtree",
]
NEW_ROWS = 20_000


def run(name, train, new, args):
    model, effects = args.folder / "model.pkl", args.folder / "effects.parquet"
    if name in (*OURS, "against"):
        program, flags = (CAUSALCLI, ["--learner", name, *OURS[name]]) if name in OURS else ([args.against], [])
        cost = timed(*program, "fit", train, "-x", "all", *flags, "-o", model, limit=args.limit)
        cost += timed(*program, "predict", new, "-m", model, "--keep", "treatment", "-o", effects)
    else:
        cost = timed(args.peer_python, PEER_RUNNER, name, train, new, effects, limit=args.limit)
    return cost.seconds, cost.cpu_seconds, cost.megabytes, mpehe(effects, new)


def mpehe(effects, new):
    names = [name for name in pq.read_schema(effects).names if name.startswith("cate_")]
    predicted, truth = pq.ParquetFile(effects).read(names), pq.ParquetFile(new).read([f"true_{name}" for name in names])
    errors = [np.subtract(a.to_pylist(), b.to_pylist()) for a, b in zip(predicted.columns, truth.columns, strict=True)]
    return np.sqrt(np.mean(np.square(errors), axis=1)).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where to keep the simulated tables")
    parser.add_argument("--peer-python", help="without it, only causalcli runs")
    parser.add_argument("--shapes", default=",".join(SHAPES))
    parser.add_argument("--only", help="comma-separated learners and peers")
    parser.add_argument("--limit", type=int, default=600, help="seconds allowed to each run")
    parser.add_argument("--against", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    args = parser.parse_args()
    names = args.only.split(",") if args.only else [*OURS, *(PEERS if args.peer_python else [])]
    names += ["against"] * bool(args.against)

    print("| table | method | seconds | CPU seconds | peak MB | mPEHE |\n| --- | --- | --- | --- | --- | --- |")
    for shape in args.shapes.split(","):
        rows, covariates, levels = SHAPES[shape]
        runs = {name: [] for name in names}
        for seed in args.seeds:
            train = simulated(args.folder, rows, covariates, levels, seed)
            new = simulated(args.folder, NEW_ROWS, covariates, levels, seed + 1000)
            for name in list(runs):
                try:
                    runs[name].append(run(name, train, new, args))
                except RunError as failure:
                    print(f"| {shape} | {name} | {str(failure).splitlines()[-1]} | | | |", flush=True)
                    del runs[name]
        for name, each in runs.items():
            seconds, cpu, megabytes, _ = np.median(each, axis=0)
            error = np.mean(each, axis=0)[-1]
            print(f"| {shape} | {name} | {seconds:.2f} | {cpu:.1f} | {megabytes:.0f} | {error:.4f} |", flush=True)


if __name__ == "__main__":
    main()
