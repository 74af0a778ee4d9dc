"""Fit the response surface behind `simulate egs`, and measure the one that ships.

    python benchmarks/egs_surface.py FILE

FILE is Single_Fracture_Simulation_Cases_16200.csv, the simulations of Acharki et al., with `;` and decimal commas.
"""

import argparse

import numpy as np
import pandas as pd

from causalcli.simulation.fractures import COEFFICIENTS, HEAT, surface_terms


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", metavar="FILE")
    fractures = pd.read_csv(parser.parse_args().file, sep=";", decimal=",").dropna()
    terms, log_heat = surface_terms(fractures), np.log(fractures[HEAT].to_numpy())
    print("least-squares coefficients:", np.linalg.lstsq(terms, log_heat)[0].round(4).tolist())
    errors = terms @ COEFFICIENTS - log_heat
    print(
        f"shipped surface, log heat of {len(errors):,} fractures: R2 {1 - np.mean(errors**2) / log_heat.var():.4f}, "
        f"RMSE {np.sqrt(np.mean(errors**2)):.3f}, largest error {np.abs(errors).max():.3f}"
    )


if __name__ == "__main__":
    main()
