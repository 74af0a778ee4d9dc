"""Repeated draws, on a process for each CPU, and the command line of the scripts that report their rates."""

import argparse
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np


def covers(estimate, truth):
    return estimate["lower"] <= truth <= estimate["upper"]


def gathered(measure, seeds):
    """`measure(seed)` yields (name, value) pairs. Each name gets all of its values."""
    values = defaultdict(list)
    with ProcessPoolExecutor(initializer=warnings.simplefilter, initargs=["ignore"]) as pool:
        for pairs in pool.map(_listed, [measure] * len(seeds), seeds):
            for name, value in pairs:
                values[name].append(value)
    return values


def show_means(values):
    for name, own in values.items():
        print(
            f"{name:32} {np.mean(own):.1%}" if isinstance(own[0], bool | np.bool_) else f"{name:32} {np.mean(own):.4g}"
        )


def run(description, repeated, once, rows, **flags):
    """Run the measure that the command line names.

    `repeated` maps a name to a `measure(args, world, seed)` and its default worlds, and `once` to a `measure(args)`.
    Each of `flags` adds a flag, with those settings.
    """
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=[*repeated, *once])
    parser.add_argument("--world", help="comma-separated")
    parser.add_argument("--learner", default="auto")
    parser.add_argument("--draws", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--rows", type=int, default=rows, help="of a draw; default: %(default)s")
    for name, settings in flags.items():
        parser.add_argument(f"--{name}", **settings)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.measure in once:
        once[args.measure](args)
        return
    measure, worlds = repeated[args.measure]
    for world in (args.world or worlds).split(","):
        print(world, flush=True)
        show_means(gathered(partial(measure, args, world), range(1, args.draws + 1)))


def _listed(measure, seed):
    return list(measure(seed))
