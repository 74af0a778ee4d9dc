"""Run a function of peers.R."""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd


def in_r(function, x, level, y, new, **more):
    """Each of `more` reaches the function as an argument of that name, with a value for each training row."""
    tables = {"x": x, "new": new, "columns": {"level": level, "y": y, **more}}
    with tempfile.TemporaryDirectory() as folder:
        for name, values in tables.items():
            pd.DataFrame(values).to_csv(Path(folder, f"{name}.csv"), index=False)
        subprocess.run(["Rscript", Path(__file__).with_name("peers.R"), function, folder], check=True)
        return pd.read_csv(Path(folder, "effects.csv")).to_numpy()
