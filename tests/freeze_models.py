"""Write the sample models that tests/models/ lacks for the current format. A sample that exists is never touched.

python tests/freeze_models.py
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import causalcli
from causalcli.learners import LEARNERS
from causalcli.model.file import FORMAT

FOLDER = Path(__file__).parent / "models" / f"format-{FORMAT}"
NUMBERS = ["age", "income", "tenure"]
COVARIATES = [*NUMBERS, "region"]
NO_INTERVALS = {"outcomes": True, "support": True}
ESTIMATES = NO_INTERVALS | {"intervals": True}


def covariates(rows, seed=0):
    """Every column that any sample reads."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)).round(3), columns=NUMBERS)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(3000, size=rows), unit="D")
    return table.assign(
        region=random.choice(["north", "south", "east", "west"], rows, p=[0.4, 0.3, 0.2, 0.1]),
        savings=random.lognormal(sigma=1.5, size=rows).round(2),
        visits=np.where(random.random(rows) < 0.3, np.nan, random.poisson(4, rows)),
        member=random.choice(["yes", "no"], rows),
        born=days.strftime("%d/%m/%Y"),
    )


def rows_to_predict():
    """The last four hold values that training never showed."""
    table = covariates(12, seed=1)
    table.loc[8, "region"] = "overseas"
    table.loc[9, "age"] = np.nan
    table.loc[10, "income"] = 40.0
    table.loc[11, ["age", "region"]] = np.nan, "overseas"
    return table


def study(rows, assign, outcome):
    """`assign` gives each row's treatment, and `outcome` its mean outcome."""
    table, random = covariates(rows), np.random.default_rng(2)
    table["treatment"] = assign(table, random)
    return table.assign(outcome=outcome(table) + 0.3 * random.normal(size=rows))


def coin(table, random):
    return 1 * (table.age + random.logistic(size=len(table)) > 0)


def linear(table):
    return table.age + table.treatment * (1 + table.income)


def two_levels(rows=120):
    return study(rows, coin, linear)


def three_levels():
    """A 0/1 outcome, and a covariate of every kind."""
    table = study(300, lambda table, random: random.integers(3, size=len(table)), linear)
    table.loc[:1, "region"] = "islands"
    table.loc[2, "visits"] = -99
    labels = np.array(["control", "email", "phone"])
    return table.assign(treatment=labels[table.treatment], outcome=1 * (table.outcome > 1))


def waves():
    """The outcome bends along a sum of covariates, which suits the `ridges` of `auto`."""
    return study(400, coin, lambda table: (2 + table.treatment) * np.sin(table[NUMBERS].sum(axis=1)))


def poor_overlap():
    """The baseline bends where everybody is treated."""
    return study(
        600,
        lambda table, random: 1 * (4 * table.age + random.logistic(size=len(table)) > 0),
        lambda table: 2 * (table.age - 0.6).clip(0) * table.income + table.treatment * (1 + table.tenure),
    )


def spending():
    table = two_levels(300)
    return table.assign(outcome=np.exp(table.outcome / 2))


def doses():
    """A quarter of the doses are zero."""
    return study(
        200,
        lambda table, random: (random.random(len(table)) > 0.25) * random.uniform(1, 5, len(table)).round(2),
        lambda table: table.age + np.sqrt(table.treatment) * (1 + table.income),
    )


def offers():
    offered = np.arange(400) % 2
    table = study(400, lambda table, random: offered * (table.age + random.normal(size=400) > -0.5), linear)
    return table.assign(offered=offered)


def times():
    table, random = two_levels(200), np.random.default_rng(3)
    event, censoring = random.exponential(np.exp(table.outcome / 2)), random.exponential(5, 200)
    return table.assign(outcome=np.minimum(event, censoring), event=1 * (event <= censoring))


def stores():
    """Each store has its own chance of treatment and its own baseline."""
    store = np.arange(400) % 40
    table = study(400, lambda _, random: 1 * (random.random(400) < 0.1 + store / 50), lambda t: linear(t) + store / 5)
    return table.assign(store=[f"store {number}" for number in store])


def store_sales():
    """Each store's size scales its outcomes."""
    table = stores()
    return table.assign(outcome=np.exp(table.outcome / 2))


def two_treatments():
    table = two_levels(200)
    return table.assign(reminder=np.arange(200) % 2)


ALL_KINDS = [*COVARIATES, "savings", "visits", "member", "born"]
FEW_TREES = {"param": {"n_estimators": 3}}
SAMPLES = {  # the table, the options of `fit`, and those of `predict`
    "levels": (
        three_levels,
        {"features": ALL_KINDS, "missing": "-99", "exact_levels": True, "minimize": True},
        ESTIMATES | {"recommend": True},
    ),
    "ridges": (waves, {"features": NUMBERS}, ESTIMATES),
    "log-link": (spending, {}, ESTIMATES),
    "poor-overlap": (poor_overlap, {"features": NUMBERS}, ESTIMATES),
    "dose": (doses, {"dose": True, "maximize": True}, ESTIMATES | {"recommend": True, "slope": True}),
    "instrument": (offers, {"instrument": "offered"}, {"intervals": True, "support": True}),
    "censored": (times, {"event": "event", "horizon": 2}, ESTIMATES),
    "fixed-effects": (stores, {"features": [*COVARIATES, "store"], "learner": "dr", **FEW_TREES}, NO_INTERVALS),
    "scaled": (store_sales, {"features": [*COVARIATES, "store"], "learner": "dr", **FEW_TREES}, NO_INTERVALS),
    "modifiers": (two_levels, {"modifiers": "income", "learner": "dr", **FEW_TREES}, NO_INTERVALS),
    "rlin": (two_levels, {"learner": "rlin"}, NO_INTERVALS),
    "bins": (doses, {"bins": 3, "learner": "s", "base": "random-forest", **FEW_TREES}, NO_INTERVALS),
    "two-treatments": (
        two_treatments,
        {"treatment": "treatment,reminder", "learner": "t", "base": "xgboost", **FEW_TREES},
        NO_INTERVALS,
    ),
    "x-kunzel": (two_levels, {"learner": "x-kunzel"}, NO_INTERVALS),
    "knn": (two_levels, {"learner": "knn"}, NO_INTERVALS),
    "forest-embedding": (two_levels, {"learner": "forest-embedding", **FEW_TREES}, NO_INTERVALS),
}


def freeze(name, model, asked):
    model.save(FOLDER / f"{name}.pkl")
    model.predict(FOLDER / "rows.csv", **asked).round(7).to_csv(FOLDER / f"{name}.csv", index=False)


def main():
    FOLDER.mkdir(exist_ok=True)
    if not (FOLDER / "rows.csv").exists():
        rows_to_predict().to_csv(FOLDER / "rows.csv", index=False)
    for name, (table, options, asked) in SAMPLES.items():
        if not (FOLDER / f"{name}.pkl").exists():
            folds = 2 if "folds" in LEARNERS[options.get("learner", "auto")].uses else None  # for a small file
            freeze(name, causalcli.fit(table(), **{"features": COVARIATES, "folds": folds, **options}), asked)
    # Some shapes are made only by older releases, and reach this format when such a model is saved again.
    if not (FOLDER / "from-format-1.pkl").exists():
        freeze(
            "from-format-1",
            causalcli.load(FOLDER.with_name("format-1") / "auto.pkl"),
            {"intervals": True, "support": True},
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
