"""The tables of "Evaluation of Causal Inference Models to Access Heterogeneous Treatment Effect", with `auto` added.

    python benchmarks/realcause.py FOLDER            # its Table 1
    python benchmarks/realcause.py FOLDER --small    # its second setting: effects at 1% and the same noise

FOLDER holds lalonde-cps/, lalonde-psid/ and twins/: numbered RealCause samples as Parquet, each with the covariates,
treatment, outcome, true_ite, true_cate_1 and split. As in the paper, PEHE is taken against the noisy unit effect.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import CAUSALCLI, timed

import causalcli

DATA_SETS = ["lalonde-cps", "lalonde-psid", "twins"]
UNTUNED = ["linear", "iptw", "knn", "psm", "forest-embedding", "auto"]
META = ["x-kunzel", "ra", "dr"]


def pehes(tables, trials, **scoring):
    flags = {"exclude": "split", "truth": "true_ite", **scoring}
    meta = {"learner": META, "base": "xgboost", "outcome_model": "t", "tune": True, "trials": trials}
    results = [causalcli.compare(tables, **flags, learner=UNTUNED), causalcli.compare(tables, **flags, **meta)]
    rankings = (each for result in results for each in result["data_sets"][0]["ranking"])
    return {each["learner"] + ", tuned" * each["tuned"]: each["mpehe"]["value"] for each in rankings}


def noise_floor(tables):
    """The PEHE of the true conditional effect."""
    return np.mean([np.sqrt(((table["true_ite"] - table["true_cate_1"]) ** 2).mean()) for table in tables])


def small_effects(path, samples):
    """Look-alikes of one sample."""
    with tempfile.TemporaryDirectory() as folder:
        knobs = ["--effect-scale", "0.01", "--replications", str(samples), "--no-realism", "-q"]
        timed(*CAUSALCLI, "simulate", "--from", path, "--exclude", "split", *knobs, "-o", Path(folder, "like.parquet"))
        split = pd.read_parquet(path)["split"]
        return [pd.read_parquet(each).assign(split=split) for each in sorted(Path(folder).iterdir())]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--samples", type=int, default=10)
    parser.add_argument("--trials", type=int, default=60)
    args = parser.parse_args()
    for name in DATA_SETS:
        paths = sorted((args.folder / name).glob("*.parquet"))[: args.samples]
        tables = small_effects(paths[0], args.samples) if args.small else [pd.read_parquet(path) for path in paths]
        held_out = [table[table["split"] == "test"] for table in tables]
        columns = {"held out": {**pehes(tables, args.trials, split="split"), "noise floor": noise_floor(held_out)}}
        if not args.small:
            columns["in-sample"] = {**pehes(tables, args.trials, in_sample=True), "noise floor": noise_floor(tables)}
        print(name, pd.DataFrame(columns).sort_values("held out").to_string(float_format="%.5g"), sep="\n", flush=True)


if __name__ == "__main__":
    main()
