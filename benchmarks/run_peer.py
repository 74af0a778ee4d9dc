"""Run one peer as a user would: read a table, fit, and write the effects for new rows. speed.py times this.

PEER_PYTHON benchmarks/run_peer.py econml-x train.parquet new.parquet effects.parquet
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
import peers


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=peers.HELP, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peer")
    parser.add_argument("train", type=Path, help="a Parquet file of covariates, `treatment` and `outcome`")
    parser.add_argument("new", type=Path, help="a Parquet file with the same covariates")
    parser.add_argument("effects", type=Path, help="the Parquet file to write")
    parser.add_argument("--control", default="0")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    train, new = pd.read_parquet(args.train), pd.read_parquet(args.new)
    peers.effects(args.peer, train, new, control=args.control).to_parquet(args.effects)


if __name__ == "__main__":
    main()
