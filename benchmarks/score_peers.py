"""Score peers on a suite of cases, and append their errors to the file that accuracy.py reads.

    PEER_PYTHON benchmarks/score_peers.py FOLDER benchmarks/peer_scores/hard.csv --peers econml-x-tuned dbarts

A case, draw and peer that the file already has are skipped, so a run can be stopped and resumed. If a case or a peer
changes, delete its rows.
"""

import argparse
import time
import warnings
from pathlib import Path

import pandas as pd
import peers
from cases import LAYOUT, case_names, draw_numbers, read_draw

COLUMNS = ["case", "draw", "peer", "mpehe"]


def main():
    parser = argparse.ArgumentParser(
        description=f"{__doc__}\n{LAYOUT}", epilog=peers.HELP, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("scores", type=Path, help="the CSV file to append to")
    parser.add_argument("--peers", nargs="+", required=True)
    parser.add_argument("--cases", nargs="+", help="default: all")
    parser.add_argument("--draws", type=int, help="score only the first so many of each case")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if not args.scores.exists():
        pd.DataFrame(columns=COLUMNS).to_csv(args.scores, index=False)
    done = pd.read_csv(args.scores, index_col=COLUMNS[:3]).index
    for case in args.cases or case_names(args.folder):
        for number in draw_numbers(args.folder, case)[: args.draws]:
            draw = read_draw(args.folder, case, number)
            for peer in args.peers:
                if (case, number, peer) in done:
                    continue
                start = time.perf_counter()
                error = draw.mpehe(peers.effects(peer, draw.train, draw.new, **draw.fit_flags, **draw.predict_flags))
                row = pd.DataFrame([[case, number, peer, error]])
                row.to_csv(args.scores, mode="a", header=False, index=False, float_format="%.6g")
                print(f"{case} {number} {peer}: {error:.4g} in {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
