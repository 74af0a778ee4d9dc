"""Run one peer as a user would: read a table, fit, and write the effects for new rows.

    PEER_PYTHON benchmarks/peers.py econml-x train.parquet new.parquet effects.parquet --control 0

The peers live in an environment of their own:

    python -m venv peers && peers/bin/pip install econml causalml stochtree lightgbm pyarrow

metalearners fails on current scikit-learn, so it needs a second one:

    python -m venv peers2 && peers2/bin/pip install metalearners polars 'scikit-learn<1.6' lightgbm pyarrow

grf and dbarts need Rscript on the PATH:

    micromamba create -n peers -c conda-forge r-grf r-dbarts

Each gets one-hot categories, median-filled gaps, LightGBM where it takes a base, and otherwise its defaults.
"""

import argparse
import pickle
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd


def regressor():
    from lightgbm import LGBMRegressor

    return LGBMRegressor(verbose=-1, random_state=0)


def classifier():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1, random_state=0)


def fit_econml(name, x, level, y):
    if name == "dr":
        from econml.dr import DRLearner

        model = DRLearner(model_propensity=classifier(), model_regression=regressor(), model_final=regressor())
    elif name in ("forest", "lineardml"):
        from econml.dml import CausalForestDML, LinearDML

        kind = CausalForestDML if name == "forest" else LinearDML
        model = kind(model_y=regressor(), model_t=classifier(), discrete_treatment=True, random_state=0)
    else:
        from econml.metalearners import SLearner, TLearner, XLearner

        kind = {"s": SLearner, "t": TLearner, "x": XLearner}[name]
        model = kind(overall_model=regressor()) if name == "s" else kind(models=regressor())
    model.fit(y, level, X=x)
    return model


def fit_causalml(name, x, level, y):
    from causalml.inference import meta

    kind = getattr(meta, f"Base{name.upper()}Regressor")
    model = kind(learner=regressor(), control_name=0)
    model.fit(X=x, treatment=level, y=y)
    return model


def fit_metalearners(name, x, level, y):
    import metalearners
    from lightgbm import LGBMClassifier, LGBMRegressor

    quiet = {"verbose": -1}
    settings = {"nuisance_model_factory": LGBMRegressor, "nuisance_model_params": quiet}
    if name not in ("s", "t"):
        settings |= {
            "treatment_model_factory": LGBMRegressor,
            "treatment_model_params": quiet,
            "propensity_model_factory": LGBMClassifier,
            "propensity_model_params": quiet,
        }
    kind = getattr(metalearners, f"{name.upper()}Learner")
    # Its default of ten folds would make it five times slower than EconML, which uses two.
    model = kind(is_classification=False, n_variants=int(level.max()) + 1, n_folds=2, random_state=0, **settings)
    return model.fit(x, y, level)


def with_level(x, level, n_levels):
    """As a number and as indicators, which is what our S-learner gets."""
    return np.column_stack([x, level, np.eye(n_levels)[level]])


def fit_stochtree(name, x, level, y):
    from stochtree import BARTModel, BCFModel

    seeded = {"general_params": {"random_seed": 0}}
    if level.max() == 1:
        model = BCFModel()
        model.sample(X_train=x, Z_train=level.astype(float), y_train=y, **seeded)
    else:
        model = BARTModel()
        model.sample(X_train=with_level(x, level, level.max() + 1), y_train=y, **seeded)
    return model


def fit_in_r(name, x, level, y):
    """R fits when it is asked to predict."""
    return np.column_stack([level, y, x])


def effects_from_r(peer, train, x):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.csv") for name in ("train", "new", "effects")]
        for values, path in zip((train, x), paths, strict=False):
            pd.DataFrame(values).to_csv(path, index=False)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), peer, *paths], check=True)
        return pd.read_csv(paths[2]).to_numpy()


def effects_of(library, model, x, n_levels):
    if library in IN_R:
        return effects_from_r(library, model, x)
    if library == "econml":
        return model.const_marginal_effect(x).reshape(len(x), -1)
    if library == "causalml":
        return model.predict(x)
    if library == "metalearners":
        return model.predict(x, is_oos=True)[:, :, 0]
    if n_levels == 2:
        return model.predict(x, np.ones(len(x)), type="mean", terms="cate").reshape(-1, 1)
    at_level = (with_level(x, np.full(len(x), code), n_levels) for code in range(n_levels))
    means = np.column_stack([model.predict(each, type="mean", terms="y_hat") for each in at_level])
    return means[:, 1:] - means[:, :1]


FITTERS = {"econml": fit_econml, "causalml": fit_causalml, "metalearners": fit_metalearners, "stochtree": fit_stochtree}
IN_R = ["grf", "dbarts"]
FITTERS |= dict.fromkeys(IN_R, fit_in_r)
PEERS = [
    *(f"econml-{name}" for name in ("s", "t", "x", "dr", "forest", "lineardml")),
    *(f"{library}-{name}" for library in ("causalml", "metalearners") for name in ("s", "t", "x", "dr", "r")),
    "stochtree",
    *IN_R,
]


def read(path):
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)


def fit(peer, table, control):
    labels = sorted(table["treatment"].unique(), key=lambda label: (str(label) != control, label))
    level = pd.Categorical(table["treatment"], labels).codes.astype(int)
    columns = [name for name in table if name not in ("treatment", "outcome") and not name.startswith("true_")]
    x = pd.get_dummies(table[columns], dtype=float)
    medians = x.median()
    library, _, name = peer.partition("-")
    model = FITTERS[library](name, x.fillna(medians).to_numpy(float), level, table["outcome"].to_numpy(float))
    return library, model, labels, columns, medians


def predict(fitted, table):
    library, model, labels, columns, medians = fitted
    x = pd.get_dummies(table[columns], dtype=float).reindex(columns=medians.index, fill_value=0).fillna(medians)
    effects = effects_of(library, model, x.to_numpy(float), len(labels))
    return pd.DataFrame(effects, columns=[f"cate_{label}" for label in labels[1:]])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("train", type=Path, help="covariates, treatment and outcome; or a .pkl that --save wrote")
    parser.add_argument("new", type=Path)
    parser.add_argument("effects", type=Path, help="the Parquet file to write")
    parser.add_argument("--control", default="0")
    parser.add_argument("--save", type=Path, help="also pickle the fitted model")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.train.suffix == ".pkl":
        fitted = pickle.loads(args.train.read_bytes())
    else:
        fitted = fit(args.peer, read(args.train), args.control)
    if args.save:
        args.save.write_bytes(pickle.dumps(fitted))
    predict(fitted, read(args.new)).to_parquet(args.effects)


if __name__ == "__main__":
    main()
