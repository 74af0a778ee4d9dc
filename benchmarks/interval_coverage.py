"""How often `auto`'s 95% intervals cover the rows' true effects, over repeated draws of the worlds in shapes.py.

    python benchmarks/interval_coverage.py DATA network sparse --set held-out --draws 100

The width is the mean half-width over the mean error, which is 2 for an exact interval around a normal error.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from cases import Draw
from draws import gathered
from shapes import SETS, draw

import causalcli

FIRST_SEED = 1000
"""Past those of the cases that shapes.py writes."""


def measure(world, data, seed):
    drawn = Draw.of(draw(world, seed, data))
    model = causalcli.fit(drawn.train, features="all", no_summary=True, jobs=1)
    return drawn.score(model.predict(drawn.new, intervals=True, jobs=1)).items()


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
        covered, width = np.array(values["coverage"]), np.mean(values["half_width"]) / np.mean(values["mpehe"])
        rates = covered.mean(), covered.std() / len(covered) ** 0.5, np.quantile(covered, 0.1)
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} | {width:.1f} |", flush=True)


if __name__ == "__main__":
    main()
