"""Score causalcli against true effects on held-out rows, and print a table of docs/accuracy.md.

    python benchmarks/accuracy.py FOLDER benchmarks/peer_scores/hard.csv

The peers do not run. Their errors come from the file, which score_peers.py writes, and causalcli is scored on the
same draws. A peer competes in a case only if it has a score for each of those draws.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cases import LAYOUT, read_draw

import causalcli
from causalcli.api import CausalWarning

RATIO_FLOOR = 0.1
"""So that no one case can carry the geometric mean."""
NOISY_TRUTH = ["lalonde-cps", "lalonde-psid", "twins"]
"""Their true effects are means of samples, so a correct interval need not cover them."""


def own_score(draw, learner, jobs):
    model = causalcli.fit(draw.train, features="all", learner=learner, no_summary=True, jobs=jobs, **draw.fit_flags)
    effects = model.predict(draw.new, intervals=learner == "auto", jobs=jobs, **draw.predict_flags)
    return draw.score(effects) if learner == "auto" else {"mpehe": draw.mpehe(effects)}


def compared(case, scores, args):
    by_draw = scores.pivot(index="draw", columns="peer", values="mpehe")
    for peer in by_draw.columns[by_draw.isna().any()]:
        print(f"{case}: {peer} lacks some draws, and is left out.", file=sys.stderr)
    draws = [read_draw(args.folder, case, number) for number in by_draw.index]
    own = pd.DataFrame(own_score(draw, args.learner, args.jobs) for draw in draws).mean()
    first, peers = draws[0], by_draw.mean(skipna=False)
    levels = "dose" if first.fit_flags.get("dose") else first.truth.shape[1] + 1
    intervals = "coverage" in own and case not in NOISY_TRUTH
    return {
        "case": case,
        "rows × covariates, levels": f"{len(first.train):,} × {first.new.shape[1]}, {levels}",  # noqa: RUF001
        "error": own["mpehe"],
        "best peer": peers.min(),
        "which": peers.idxmin(),
        "ratio": own["mpehe"] / peers.min(),
        "coverage": own["coverage"] if intervals else np.nan,
        "width": own["half_width"] / own["mpehe"] if intervals else np.nan,
    }


def error_text(error):
    return f"{error:,.0f}" if error >= 100 else f"{error:#.3g}" if error >= 0.001 else f"{error:.5f}"


def ratio_text(ratio):
    return f"{ratio:.2f}" if ratio >= 0.01 else "< 0.01"


def print_table(table):
    formats = {"error": error_text, "best peer": error_text, "ratio": ratio_text}
    formats |= {"coverage": "{:.0%}".format, "width": "{:.1f}".format}
    cells = table.assign(**{name: table[name].map(text, na_action="ignore") for name, text in formats.items()})
    for row in [cells.columns, ["---"] * cells.shape[1], *cells.astype(object).fillna("").to_numpy()]:
        print(f"| {' | '.join(row)} |")


def print_summary(table):
    ratios, coverage = table["ratio"], table["coverage"].dropna()
    mean = np.exp(np.log(ratios.clip(lower=RATIO_FLOOR)).mean())
    print(f"\nRatio: geometric mean {mean:.2f}, range {ratio_text(ratios.min())} to {ratio_text(ratios.max())}.")
    if len(coverage):
        print(f"Coverage: mean {coverage.mean():.0%}, range {coverage.min():.0%} to {coverage.max():.0%}.")


def main():
    parser = argparse.ArgumentParser(
        description=f"{__doc__}\n{LAYOUT}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("scores", type=Path, help="the CSV file of the peers' errors")
    parser.add_argument("--cases", nargs="+", help="default: all in that file")
    parser.add_argument("--learner", default="auto")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    warnings.simplefilter("ignore", CausalWarning)
    scores = dict(list(pd.read_csv(args.scores).groupby("case")))
    if unscored := set(args.cases or ()) - set(scores):
        parser.error(f"{args.scores} lacks {', '.join(sorted(unscored))}. Run score_peers.py first.")
    table = pd.DataFrame(compared(case, scores[case], args) for case in args.cases or scores).sort_values("ratio")
    print_table(table)
    print_summary(table)


if __name__ == "__main__":
    main()
