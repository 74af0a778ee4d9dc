"""The time of each study design and of each question, through the command line and through Python.

    python benchmarks/features.py FOLDER --rows 2000 50000

Each figure is one run: a whole process for the command line, and for Python one call, on a DataFrame, after imports.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from timing import CAUSALCLI, timed

import causalcli

SEED = 11
COSTS = {"cost": {"call": 4, "coupon": 2}, "outcome_value": 40}
RUNS = [  # A command, its table and its options. The others use the model of the table's first `fit`.
    ("fit", "campaign", {"maximize": True}),
    ("fit", "campaign", {"estimand": "att", "pairs": True, "by": "region,age", "projection": "age,income"}),
    ("fit", "campaign", {"benchmark": "age"}),
    ("fit", "campaign", {"negative_control": "placebo"}),
    ("fit", "campaign", {"modifiers": "age,region"}),
    ("fit", "campaign", {"select_confounders": True}),
    ("fit", "campaign", {"count": "people"}),
    ("fit", "campaign", {"treatment": "treatment,reminded"}),
    ("predict", "campaign", {"intervals": True, "outcomes": True}),
    ("predict", "campaign", {"recommend": True, "explain": 3}),
    ("predict", "campaign", {"recommend": True, "budget": "50%", "capacity": {"call": 200}, **COSTS}),
    ("evaluate", "campaign", {"policy": "treatment", **COSTS}),
    ("policy", "campaign", COSTS),
    ("policy", "campaign", {"depth": 3, **COSTS}),
    ("check", "campaign", {}),
    ("fit", "pricing", {"dose": True}),
    ("predict", "pricing", {"slope": True, "at": "9,11", "intervals": True}),
    ("predict", "pricing", {"recommend": True, "price": True, "unit_cost": 5}),
    ("evaluate", "pricing", {"price": True, "unit_cost": 5}),
    ("fit", "offer", {"instrument": "offered"}),
    ("evaluate", "offer", {}),
    ("fit", "churn", {"event": "event", "horizon": 12}),
    ("evaluate", "churn", {}),
]


def table_of(scenario, rows, seed):
    table, rng = causalcli.simulate(scenario, rows, seed), np.random.default_rng(seed)
    table = table.drop(columns=[name for name in table if name.startswith("true_")])
    return table.assign(
        placebo=rng.normal(size=rows), people=rng.integers(1, 5, rows), reminded=rng.integers(2, size=rows)
    )


def flags_of(options):
    for name, value in options.items():
        yield "--" + name.replace("_", "-")
        if value is not True:
            yield ",".join(f"{k}={v}" for k, v in value.items()) if isinstance(value, dict) else value


def python_call(command, model):
    return model.predict if command == "predict" else partial(getattr(causalcli, command), model=model)


def seconds(folder, rows):
    """For each of RUNS, through the command line and through Python."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, (command, scenario, options) in enumerate(RUNS):
        on_model = command not in ("fit", "check")
        table, path = table_of(scenario, rows, SEED + on_model), folder / "table.csv"
        table.to_csv(path, index=False)
        model = folder / f"{[run[1] for run in RUNS].index(scenario) if on_model else number}.pkl"
        options = options if on_model else {"features": "all", **options}
        files = {"fit": ["-o", model], "predict": ["-o", folder / "out.csv"]}.get(command, [])
        process = timed(*CAUSALCLI, command, path, *flags_of(options), *files, *["-m", model] * on_model)
        call = python_call(command, causalcli.load(model)) if on_model else getattr(causalcli, command)
        start = time.perf_counter()
        call(table, **options)
        yield process.seconds, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the tables and models")
    parser.add_argument("--rows", type=int, nargs="+", default=[2000, 50_000])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    causalcli.fit(table_of("campaign", 500, 0), features="all")
    by_size = [seconds(args.folder / str(rows), rows) for rows in args.rows]
    for (command, scenario, options), *times in zip(RUNS, *by_size, strict=True):
        cells = [f"{process:.1f}, {call:.1f}" for process, call in times]
        print(
            f"| {scenario} | `{' '.join(map(str, [command, *flags_of(options)]))}` | {' | '.join(cells)} |", flush=True
        )


if __name__ == "__main__":
    main()
