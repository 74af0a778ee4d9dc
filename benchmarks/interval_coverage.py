"""How often `auto`'s 95% intervals cover the rows' true effects, over repeated draws of the worlds in shapes.py.

    python benchmarks/interval_coverage.py DATA network sparse --set held-out --draws 100

The width is the mean half-width over the mean error, which is 2 for an exact interval around a normal error.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from draws import gathered
from shapes import SETS, draw

import causalcli

FIRST_SEED = 1000
"""Past those of the cases that shapes.py writes."""


def measure(world, data, seed):
    table = draw(world, seed, data)
    held_out = table.pop("split") == "test"
    names = [name.removeprefix("true_") for name in table if name.startswith("true_")]
    truth = np.column_stack([table.pop(f"true_{name}")[held_out] for name in names])
    model = causalcli.fit(table[~held_out], features="all", no_summary=True, jobs=1)
    predicted = model.predict(table[held_out], intervals=True, jobs=1)
    effects, lower, upper = (predicted[[name + end for name in names]].to_numpy() for end in ("", "_lower", "_upper"))
    yield "covered", np.mean((lower <= truth) & (truth <= upper))
    yield "half-width", np.mean(upper - lower) / 2
    yield "error", np.sqrt(np.mean((effects - truth) ** 2, axis=0)).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="as for shapes.py")
    parser.add_argument("worlds", nargs="*", help="default: all of the set")
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--draws", type=int, default=100)
    args = parser.parse_args()
    print("| world | covered | its standard error | worst draw in ten | width |\n| --- | --- | --- | --- | --- |")
    for name in args.worlds or SETS[args.set]:
        values = gathered(partial(measure, SETS[args.set][name], args.data), range(FIRST_SEED, FIRST_SEED + args.draws))
        covered, width = np.array(values["covered"]), np.mean(values["half-width"]) / np.mean(values["error"])
        rates = covered.mean(), covered.std() / len(covered) ** 0.5, np.quantile(covered, 0.1)
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} | {width:.1f} |", flush=True)


if __name__ == "__main__":
    main()
