"""The averages that `fit` reports, against the truth and against DoubleML.

python benchmarks/averages.py coverage [--world plain,binary,messy] [--learner auto] [--draws 200]
python benchmarks/averages.py selection [--world instruments,weak,faint]
python benchmarks/averages.py modifiers
python benchmarks/averages.py doubleml           # needs doubleml beside causalcli
python benchmarks/averages.py acic --folder DIR

DIR holds the data of Dorie et al. 2019: x.parquet has the covariates, and draws.parquet has a `setting`, `treatment`,
`outcome` and `true_cate_1` for each of its rows in each setting.
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from draws import covers, run
from scipy.special import expit, softmax

import causalcli

COLUMNS = list("abcde")


def three_levels(world, rows, seed):
    """A table, and each row's chances and mean outcomes. `messy` has clusters, weights and missing outcomes."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 5))
    a, b, c, d, _ = x.T
    chances = softmax(np.column_stack([0 * a, 0.6 * a - 0.3 * b, 0.5 * b + 0.4 * (c > 0) - 0.5]), axis=1)
    means = (3 + a + np.sin(b) + 0.5 * c)[:, None] + np.column_stack([0 * a, 1 + 0.8 * a, 0.5 + (b > 0)])
    means = expit(means / 2 - 3) if world == "binary" else means
    level = (random.random(rows)[:, None] > chances.cumsum(axis=1)).sum(axis=1)
    own = means[np.arange(rows), level]
    table = pd.DataFrame(x, columns=COLUMNS).assign(treatment=level, side=np.where(a > 0, "high", "low"))
    table["outcome"] = 1.0 * (random.random(rows) < own) if world == "binary" else own + random.normal(size=rows)
    table["luck"], table["earlier"] = random.choice(list("pqrs"), rows), a + d + random.normal(size=rows)
    table["weight"] = np.exp(0.4 * a) if world == "messy" else 1.0
    if world == "messy":
        table["home"] = np.arange(rows) // 4
        table["outcome"] += random.normal(size=rows)[table["home"]]
    return table, chances, means, random.random(rows) < (expit(b + level / 2 - 2) if world == "messy" else 0)


@cache
def truths(world):
    table, chances, means, lost = three_levels(world, 2_000_000, 0)
    mean = partial(np.average, weights=table["weight"])
    seen = table[~lost].groupby("treatment").apply(lambda own: np.average(own["outcome"], weights=own["weight"]))
    terms = np.column_stack([np.ones(len(table)), table["a"], table["b"]]) * np.sqrt(table[["weight"]].to_numpy())
    found = {"control_mean": mean(means[:, 0]), "means": [mean(each) for each in means.T]}
    for level in (1, 2):
        effect, both = means[:, level] - means[:, 0], 1 / (1 / chances[:, level] + 1 / chances[:, 0])
        found[level] = {
            "mean": mean(means[:, level]),
            "ratio": mean(means[:, level]) / mean(means[:, 0]),
            "unadjusted": seen[level] - seen[0],
            "att": mean(effect * chances[:, level]) / mean(chances[:, level]),
            "overlap_effect": mean(effect * both) / mean(both),
            "negative_control": 0,
        }
        found[level, "projection"] = np.linalg.lstsq(terms, effect * np.sqrt(table["weight"]))[0]
    return found


def coverage(args, world, seed):
    table, _, _, lost = three_levels(world, args.rows, seed)
    table.loc[lost, "outcome"] = np.nan
    flags = {"weight": "weight", "cluster": "home"} if world == "messy" else {}
    asked = {"pairs": True, "by": ["luck", "side"], "projection": ["a", "b"], "negative_control": "earlier"}
    summary = causalcli.fit(table, features=COLUMNS, learner=args.learner, jobs=1, **flags, **asked).summary
    truth = truths(world)
    yield "control_mean", covers(summary["control_mean"], truth["control_mean"])
    for code, level in enumerate(summary["levels"], 1):
        yield from ((f"{name} of {code}", covers(level[name], value)) for name, value in truth[code].items())
        terms = zip(level["projection"], truth[code, "projection"], strict=True)
        yield from ((f"projection, {each['term']}", covers(each["coefficient"], value)) for each, value in terms)
    gaps = (truth["means"][int(pair["level"])] - truth["means"][int(pair["against"])] for pair in summary["pairs"])
    yield "all pairs at once", all(map(covers, (pair["effect"] for pair in summary["pairs"]), gaps, strict=True))
    yield "alike groups pass as alike", summary["groupings"][0]["p_value"] >= 0.05


def selection(args, world, seed):
    """Two confounders, with five covariates that predict only the treatment, forty weak ones, or five faint ones."""
    random = np.random.default_rng(seed)
    count, on_level, on_outcome = {"instruments": (5, 1, 0), "weak": (40, 0.15, 0.05), "faint": (5, 1, 0.03)}[world]
    x, z = random.normal(size=(args.rows, 2)), random.normal(size=(args.rows, count))
    level = random.random(args.rows) < expit(0.5 * x.sum(axis=1) + on_level * z.sum(axis=1))
    y = x[:, 0] + np.sin(x[:, 1]) + on_outcome * z.sum(axis=1) + level + random.normal(size=args.rows)
    table = pd.DataFrame(z).add_prefix("z").assign(a=x[:, 0], b=x[:, 1], treatment=1 * level, outcome=y)
    runs = {"default": {"features": "all"}, "selected": {"features": "all", "select_confounders": True}}
    runs |= {"by hand": {"features": ["a", "b"]}} if world == "instruments" else {}
    for name, flags in runs.items():
        (effect,) = causalcli.fit(table, learner=args.learner, jobs=1, **flags).summary["levels"]
        yield from [(f"{name}: covers", covers(effect, 1)), (f"{name}: width", effect["upper"] - effect["lower"])]


def modifiers(args, world, seed):
    """Effects vary with a and b. They are asked for along a, and along e, where they are flat."""
    table = three_levels(world, args.rows, seed)[0]
    fit = partial(causalcli.fit, table, features=COLUMNS, learner=args.learner, jobs=1)
    new = pd.DataFrame({"a": np.random.default_rng(seed).normal(size=500)})
    effects = fit(modifiers="a").predict(new, intervals=args.learner == "auto")
    for name, truth in (("cate_1", 1 + 0.8 * new["a"]), ("cate_2", 1)):
        yield f"error of {name}", np.sqrt(np.mean((effects[name] - truth) ** 2))
        if args.learner == "auto":
            yield (
                f"rows of {name} covered",
                ((effects[f"{name}_lower"] <= truth) & (truth <= effects[f"{name}_upper"])).mean(),
            )
    yield "false heterogeneity", fit(modifiers="e").summary["heterogeneity_found"]


def doubleml(args):
    from doubleml import DoubleMLData, DoubleMLIRM
    from doubleml.utils import DMLDummyClassifier, DMLDummyRegressor

    from causalcli.designs import design_of
    from causalcli.diagnostics.sensitivity import bounds, robustness
    from causalcli.inference.estimands import Comparison
    from causalcli.nuisance.task import Task
    from causalcli.options import ReadOptions, StudyOptions
    from causalcli.study.loading import read_study

    table = three_levels("plain", 6000, 0)[0].query("treatment < 2")[[*COLUMNS, "treatment", "outcome"]]
    design = design_of(Task(read_study(table, ReadOptions(), StudyOptions(features=("all",))).study))
    given = {"ml_g0": design.means[:, :1], "ml_g1": design.means[:, 1:], "ml_m": design.propensity[:, 1:]}
    for estimand, score in (("ate", "ATE"), ("att", "ATTE")):
        peer = DoubleMLIRM(
            DoubleMLData(table, "outcome", "treatment"), DMLDummyRegressor(), DMLDummyClassifier(), score=score
        )
        peer.fit(external_predictions={"treatment": given}).sensitivity_analysis(cf_y=0.05, cf_d=0.03, level=0.975)
        own, theirs = Comparison(design, 1, estimand), peer.sensitivity_params
        found = bounds(own, 0.05, 0.03)
        ours = [own.effect.value, own.effect.se, found.low, found.high, found.lower, found.upper, robustness(own)[0]]
        ends = [theirs[kind][end] for kind in ("theta", "ci") for end in ("lower", "upper")]
        figures = {"causalcli": ours, "DoubleML": np.ravel([peer.coef, peer.se, *ends, theirs["rv"]])}
        print(
            pd.DataFrame(figures, [estimand, "se", "low", "high", "lower", "upper", "robustness"]).T.to_string(),
            end="\n\n",
        )


def acic(args):
    x, found = pd.read_parquet(args.folder / "x.parquet"), []
    for _, draw in pd.read_parquet(args.folder / "draws.parquet").groupby("setting"):
        table = x.assign(treatment=draw["treatment"].to_numpy(), outcome=draw["outcome"].to_numpy())
        att = causalcli.fit(table, features="all", learner=args.learner).summary["levels"][0]["att"]
        truth, unit = draw.query("treatment == 1")["true_cate_1"].mean(), draw["outcome"].std()
        found.append(((att["value"] - truth) / unit, covers(att, truth), (att["upper"] - att["lower"]) / unit))
    errors, covered, lengths = np.array(found).T
    print(f"RMSE {np.sqrt(np.mean(errors**2)):.4f}, median length {np.median(lengths):.3f}")
    print(f"covered {covered.sum():.0f} of {len(found)}")


def main():
    repeated = {
        "coverage": (coverage, "plain"),
        "selection": (selection, "instruments,weak"),
        "modifiers": (modifiers, "plain"),
    }
    run(__doc__, repeated, {"doubleml": doubleml, "acic": acic}, rows=2000, folder={"type": Path, "help": "for acic"})


if __name__ == "__main__":
    main()
