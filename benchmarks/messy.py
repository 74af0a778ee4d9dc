"""Fit the tables of messy_worlds.py again and again, and count the confident wrong answers.

missed  share of draws in which the average effect's 95% interval misses the truth
found   share in which heterogeneity is found; starred where there is some
width   the interval's median half-width, over 1.96 times the estimates' real error
rows    the error of the rows' effects, over that of giving everybody the average
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from messy_worlds import WORLDS

import causalcli


def one_draw(name, seed, **options):
    world = WORLDS[name]
    table = world.draw(np.random.default_rng(seed))
    truth = table.pop("effect").to_numpy()
    with warnings.catch_warnings(action="ignore"):
        model = causalcli.fit(table, features="all", jobs=1, **world.flags, **options)
        effects = model.predict(table)["cate_1"].to_numpy()
    level, average = model.summary["levels"][0], truth.mean() if world.average is None else world.average
    return {
        "error": level["ate"] - average,
        "se": level["se"],
        "half_width": (level["upper"] - level["lower"]) / 2,
        "missed": not level["lower"] <= average <= level["upper"],
        "found": model.summary["heterogeneity_found"],
        "model": np.mean((effects - truth) ** 2),
        "constant": np.mean((level["ate"] - truth) ** 2),
    }


def row_of(name, draws):
    width = draws.half_width.median() / (1.96 * np.sqrt(np.mean(draws.error**2)))
    rows, star = np.sqrt(draws.model.mean() / draws.constant.mean()), "*" * WORLDS[name].varies
    return f"| {name} | {draws.missed.mean():.0%} | {draws.found.mean():.0%}{star} | {width:.2f} | {rows:.2f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("worlds", nargs="*", default=WORLDS)
    parser.add_argument("--learner", default="auto")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    seeds, misses, false = range(args.first_seed, args.first_seed + args.draws), [], []
    print("| world | missed | found | width | rows |\n| --- | --- | --- | --- | --- |")
    with ProcessPoolExecutor() as pool:
        for name in args.worlds:
            draws = pd.DataFrame(pool.map(partial(one_draw, name, learner=args.learner), seeds))
            print(row_of(name, draws), flush=True)
            misses.extend(draws.missed)
            false.extend([] if WORLDS[name].varies else draws.found)
    print(f"Missed in {np.mean(misses):.1%} of draws; false heterogeneity in {np.mean(false or [0]):.1%}.")
