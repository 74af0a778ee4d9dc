"""Table 1 of Acharki et al. (2022), with our defaults and with settings like the paper's.

    python benchmarks/geothermal.py FOLDER

FOLDER holds draws of the log-scale geothermal study, such as `causalcli simulate egs -o FOLDER/1.parquet` writes.
As in the paper, the training rows are scored. Rows whose `split` column says test are left out.
"""

import argparse
from pathlib import Path

import pandas as pd

import causalcli

PAPER = {  # XGBoost, random forest
    "t": (0.167, 0.154),
    "regt": (0.153, 0.153),
    "s": (0.101, 0.216),
    "m": (1.05, 0.907),
    "dr": (0.100, 0.162),
    "x": (0.095, 0.175),
    "rlin": (0.336, 0.338),
}
LIKE_THE_PAPER = {
    "xgboost": {
        "outcome_model": "s",
        "param": {"n_estimators": 100, "learning_rate": 0.3, "max_depth": 6, "min_child_weight": 1, "reg_lambda": 1},
    },
    "random-forest": {
        "outcome_model": "regt",
        "param": {"n_estimators": 40, "max_features": 0.5, "min_samples_leaf": 1},
    },
}


def mpehes(tables, base, **flags):
    result = causalcli.compare(tables, features="all", learner=list(PAPER), base=base, in_sample=True, **flags)
    return {each["learner"]: each["mpehe"]["value"] for each in result["data_sets"][0]["ranking"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    tables = [pd.read_parquet(path) for path in sorted(parser.parse_args().folder.glob("*.parquet"))]
    tables = [table.query("split != 'test'").drop(columns="split") if "split" in table else table for table in tables]
    columns = {}
    for index, (base, flags) in enumerate(LIKE_THE_PAPER.items()):
        columns[base, "paper"] = {learner: figures[index] for learner, figures in PAPER.items()}
        columns[base, "its settings"] = mpehes(tables, base, folds=1, **flags)
        columns[base, "our defaults"] = mpehes(tables, base)
    print(pd.DataFrame(columns).to_string(float_format="%.3f"))


if __name__ == "__main__":
    main()
