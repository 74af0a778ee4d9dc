"""Read a suite of cases with known effects, and score estimates against them."""

import argparse
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

LAYOUT = """\
FOLDER holds CASE/DRAW.parquet, with DRAW a number. Each has covariates, `treatment`, `outcome`, a `true_cate_<level>`
for each level or dose but the control, and a `split` that is "test" on the rows to score. Doses, instruments and
censored times need a flags.json beside FOLDER, with each case's flags for causalcli:

    {"prices": {"fit": "--dose --control=20", "predict": "--at=16,25"},
     "offer": {"fit": "--instrument offered --control 0"},
     "churn": {"fit": "--event event --horizon 12 --control 0"}}
"""


@dataclass(frozen=True)
class Draw:
    train: pd.DataFrame
    new: pd.DataFrame
    """The covariates of the test rows."""
    truth: pd.DataFrame
    """Their true effects, in columns named as `predict` names its estimates."""
    fit_flags: dict
    predict_flags: dict

    @classmethod
    def of(cls, table, fit_flags=None, predict_flags=None):
        truth = table.filter(regex="^true_cate_").rename(columns=lambda name: name.removeprefix("true_"))
        visible = table[[name for name in table if name != "split" and not name.startswith("true_")]]
        fit_flags = fit_flags or {"control": control_of(table)}
        roles = ["treatment", "outcome", *(fit_flags[role] for role in ("instrument", "event") if role in fit_flags)]
        test = table["split"] == "test"
        return cls(visible[~test], visible[test].drop(columns=roles), truth[test], fit_flags, predict_flags or {})

    def mpehe(self, effects):
        errors = effects[self.truth.columns].to_numpy(float) - self.truth.to_numpy(float)
        return np.sqrt(np.mean(errors**2, axis=0)).mean()

    def score(self, effects):
        """The error of `predict --intervals`, the share of true effects inside its intervals, and their half-width."""
        truth = self.truth.to_numpy(float)
        lower, upper = (effects[self.truth.columns + end].to_numpy(float) for end in ("_lower", "_upper"))
        covered = (lower <= truth) & (truth <= upper)
        return {"mpehe": self.mpehe(effects), "coverage": covered.mean(), "half_width": np.mean(upper - lower) / 2}


def control_of(table):
    (control,) = {level for level in table["treatment"].astype(str) if f"true_cate_{level}" not in table}
    return control


def case_names(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_dir())


def draw_numbers(folder, case):
    return sorted(int(path.stem) for path in (folder / case).glob("*.parquet"))


def read_draw(folder, case, number):
    listing = folder.resolve().with_name("flags.json")
    flags = json.loads(listing.read_text())[case] if listing.exists() else {}
    table = pd.read_parquet(folder / case / f"{number}.parquet")
    return Draw.of(table, keywords(flags.get("fit", "")), keywords(flags.get("predict", "")))


def keywords(flags):
    parser = argparse.ArgumentParser("flags.json", argument_default=argparse.SUPPRESS)
    parser.add_argument("--dose", action="store_true")
    parser.add_argument("--horizon", type=float)
    parser.add_argument("--at", type=lambda doses: [float(dose) for dose in doses.split(",")])
    for name in ("--control", "--instrument", "--event"):
        parser.add_argument(name)
    return vars(parser.parse_args(flags.split()))
