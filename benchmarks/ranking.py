"""Without seeing the truth, does `compare` pick a good learner?

    python benchmarks/ranking.py FOLDER

FOLDER holds cases with levels, laid out as `accuracy.py --help` says. The first draw of each is used.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from cases import case_names, control_of, draw_numbers

import causalcli

META_LEARNERS = ["s", "t", "regt", "m", "dr", "x", "r", "rlin", "ra", "x-kunzel"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    folder, rows = parser.parse_args().folder, {}
    for case in case_names(folder):
        table = pd.read_parquet(folder / case / f"{draw_numbers(folder, case)[0]}.parquet")
        # A user has only the training rows, so `compare` holds some of those out.
        visible = table[table["split"] != "test"].drop(columns="split")
        result = causalcli.compare(visible, features="all", control=control_of(table), learner=META_LEARNERS)
        ranking = result["data_sets"][0]["ranking"]
        # Without the truth, the ranking is by this loss, which never reads it.
        first = min(ranking, key=lambda each: each["r_loss"]["value"])
        errors = [each["mpehe"]["value"] for each in ranking]
        rows[case] = [first["learner"], first["mpehe"]["value"], np.median(errors), min(errors)]
        print(case, *rows[case], file=sys.stderr)
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["first", "its mPEHE", "median", "best"])
    print(table.to_string(float_format="%.4g"))
    print(f"Below the median in {(table['its mPEHE'] < table['median']).sum()} of {len(table)} cases.")


if __name__ == "__main__":
    main()
