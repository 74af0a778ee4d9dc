"""Score causalcli and its peers against true effects, on held-out rows.

    python benchmarks/accuracy.py --scenarios confounded campaign --peer-python peers/bin/python
    python benchmarks/accuracy.py --folder cases --peer-python peers/bin/python --peers econml-x stochtree

A folder holds CASE/DRAW.parquet, each with covariates, `treatment`, `outcome`, `true_cate_<level>`, and a `split` that
is "test" on the held-out rows. peers.py says how to install the peers; without --peer-python, causalcli runs alone.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from peers import PEERS
from timing import PEER_RUNNER, timed

import causalcli
from causalcli.api import CausalWarning

TEST_ROWS = 2000
RATIO_FLOOR = 0.1
"""So that no one case can carry the summary."""


def draws(args):
    """Each draw's case, training rows and held-out rows."""
    for case in sorted(path for path in args.folder.iterdir() if path.is_dir()) if args.folder else []:
        for path in sorted(case.glob("*.parquet"))[: args.draws]:
            table = pd.read_parquet(path)
            held_out = table.pop("split") == "test"
            yield case.name, table[~held_out], table[held_out]
    for name in args.scenarios:
        for seed in range(args.draws or 3):
            yield name, causalcli.simulate(name, args.rows, 2 * seed), causalcli.simulate(name, TEST_ROWS, 2 * seed + 1)


def peer_effects(python, peer, train, new, control):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.parquet") for name in ("train", "new", "effects")]
        train.to_parquet(paths[0], index=False)
        new.to_parquet(paths[1], index=False)
        timed(python, PEER_RUNNER, peer, *paths, "--control", control)
        return pd.read_parquet(paths[2])


def score(args, train, test):
    columns = [name.removeprefix("true_") for name in test if name.startswith("true_cate_")]
    truth = test[[f"true_{name}" for name in columns]].to_numpy(float)
    (control,) = set(train["treatment"].astype(str)) - {name.removeprefix("cate_") for name in columns}
    train = train[[name for name in train if not name.startswith("true_")]]
    new = test[train.columns.drop(["treatment", "outcome"])]

    def mpehe(effects):
        return np.sqrt(((effects[columns].to_numpy(float) - truth) ** 2).mean(axis=0)).mean()

    model = causalcli.fit(train, features="all", control=control, learner=args.learner, no_summary=True)
    effects = model.predict(new, intervals=args.learner == "auto")
    result = {"causalcli": mpehe(effects)}
    if args.learner == "auto":
        lower, upper = (effects[[name + end for name in columns]].to_numpy(float) for end in ("_lower", "_upper"))
        result |= {"coverage": ((lower <= truth) & (truth <= upper)).mean(), "half-width": (upper - lower).mean() / 2}
    return result | {peer: mpehe(peer_effects(args.peer_python, peer, train, new, control)) for peer in args.peers}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--scenarios", nargs="+", default=[], help="from `causalcli simulate --list`")
    parser.add_argument("--rows", type=int, default=4000, help="training rows of a scenario")
    parser.add_argument("--draws", type=int, help="of each case; default: all in a folder, 3 of a scenario")
    parser.add_argument("--learner", default="auto")
    parser.add_argument("--peer-python", type=Path)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=["econml-x", "econml-lineardml", "grf", "dbarts"])
    args = parser.parse_args()
    if not args.folder and not args.scenarios:
        parser.error("give --folder or --scenarios")
    if not args.peer_python:
        args.peers = []

    warnings.simplefilter("ignore", CausalWarning)
    scores = pd.DataFrame({"case": case, **score(args, train, test)} for case, train, test in draws(args))
    table = scores.groupby("case", sort=False).mean()
    if args.peers:
        table["ratio"] = table["causalcli"] / table[args.peers].min(axis=1)
    print(table.to_string(float_format="%.3g"))
    if args.peers:
        summary = np.exp(np.log(table["ratio"].clip(lower=RATIO_FLOOR)).mean())
        print(f"mPEHE is {summary:.3f} of the best peer's, as a geometric mean over cases")


if __name__ == "__main__":
    main()
