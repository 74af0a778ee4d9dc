"""How real `simulate --from` looks on three public tables, beside two imitations that must fail.

python benchmarks/realism.py FOLDER    (holding pension_401k.csv, nsw.csv and hillstrom.csv)
"""

import argparse
from pathlib import Path

import numpy as np

from causalcli import workers
from causalcli.options import ReadOptions, StudyOptions
from causalcli.simulation.lookalike.realism import held_out_realism, realism
from causalcli.study.loading import read_study
from causalcli.workflows.imitate import GENERATORS

STUDIES = {
    "pension_401k": StudyOptions(
        "e401", "net_tfa", ("age", "inc", "fsize", "educ", "db", "marr", "twoearn", "pira", "hown")
    ),
    "nsw": StudyOptions("treat", "re78", ("age:re75",)),
    "hillstrom": StudyOptions("segment", "spend", ("recency:channel",), control="No E-Mail"),
}
POOR_IMITATIONS = {
    "pension_401k": ("shuffled outcomes", lambda y, seed: np.random.default_rng(seed).permutation(y)),
    "hillstrom": ("all zeros", lambda y, seed: np.zeros_like(y)),
}


def print_row(table, method, runs):
    """The AUC's range over the seeds. The other figures are the worst of any level and seed."""
    levels = [level for run in runs for level in run.levels]
    print(
        f"| {table} | {method} | {min(run.auc for run in runs):.3f} to {max(run.auc for run in runs):.3f}"
        f" | {max(abs(each.drawn_mean - each.real_mean) / each.se for each in levels):.2f}"
        f" | {100 * max(abs(each.drawn_point_share - each.real_point_share) for each in levels):.2f}"
        f" | {max(each.ks for each in levels):.3f}"
        f" | {sum(not run.shortfalls() for run in runs)} of {len(runs)} |",
        flush=True,
    )


def measure(folder, seeds):
    print("| table | drawn by | AUC | mean, in SEs | zeros, in points | KS | seeds that pass |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    for table, options in STUDIES.items():
        inputs = read_study(folder / f"{table}.csv", ReadOptions(), options)
        study, labels = inputs.study, inputs.encoding.labels
        for name, learn in GENERATORS.items():
            print_row(table, f"`{name}`", [held_out_realism(learn, study, labels, seed) for seed in seeds])
        if table in POOR_IMITATIONS:
            name, spoil = POOR_IMITATIONS[table]
            runs = [realism(study, labels, [(study.level, spoil(study.y, seed))], seed) for seed in seeds]
            print_row(table, name, runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    with workers.budget(arguments.jobs):
        measure(arguments.folder, range(arguments.seeds))
