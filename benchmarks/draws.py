"""Repeated draws, on a process for each CPU, and the rates that they give."""

import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np


def covers(estimate, truth):
    return estimate["lower"] <= truth <= estimate["upper"]


def gathered(measure, seeds, processes=None):
    """`measure(seed)` yields (name, value) pairs. Each name gets all of its values."""
    values = defaultdict(list)
    with ProcessPoolExecutor(processes, initializer=warnings.simplefilter, initargs=["ignore"]) as pool:
        for pairs in pool.map(_listed, [measure] * len(seeds), seeds):
            for name, value in pairs:
                values[name].append(value)
    return values


def show_means(values):
    for name, own in values.items():
        print(
            f"{name:32} {np.mean(own):.1%}" if isinstance(own[0], bool | np.bool_) else f"{name:32} {np.mean(own):.4g}"
        )


def _listed(measure, seed):
    return list(measure(seed))
