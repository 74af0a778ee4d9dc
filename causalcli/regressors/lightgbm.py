"""LightGBM as a base learner."""

import re
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import lightgbm
import numpy as np

from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.predictors.combine import side_by_side
from causalcli.predictors.predictor import Predictor
from causalcli.predictors.rules import RuleSum, rules_from_trees
from causalcli.predictors.trees import join_trees
from causalcli.regressors import boosting
from causalcli.regressors.contract import AMOUNT, COUNT, SHARE, Base, Params, Range, TrainingSet

COMMON = {"verbose": -1, "num_threads": 1, "deterministic": True, "force_col_wise": True}
BINNING = {"feature_pre_filter": False, "min_data_in_leaf": 1}
BINNING_ROWS = 20_000
IS_CATEGORICAL, DEFAULT_LEFT, HAS_MISSING = 1, 2, 8  # bits of a split's decision_type


_thread = threading.local()


def _hush_this_thread() -> None:
    """LightGBM keeps its verbosity per thread, and a new one writes to standard output until it is given params."""
    if not hasattr(_thread, "hushed"):
        _thread.hushed = lightgbm.Dataset(np.zeros((1, 1)), params=COMMON).construct()


class _Grower:
    def __init__(
        self, sample: TrainingSet, train: Ints, watched: Ints, origin: Floats, params: Params, seed: int
    ) -> None:
        defaults = boosting.defaults_for(sample, len(train))
        objective = {"binary": "binary", "propensity": "multiclass"}.get(sample.kind, "regression")
        settings = {
            **COMMON,
            "objective": objective,
            "num_class": len(origin),
            "boost_from_average": False,
            "num_leaves": defaults.leaves,
            "min_child_samples": defaults.leaf_rows,
            "learning_rate": defaults.learning_rate,
            "reg_lambda": defaults.penalty,
            "min_data_per_group": max(defaults.leaf_rows, 10),
            "subsample_freq": int("subsample" in params),
            "seed": seed,
            **params,
        }
        binned = sample.memo.get("lightgbm", partial(_binned, sample))
        self.booster = lightgbm.Booster(settings, _subset(binned, sample, train, origin))
        if len(watched):
            self.booster.add_valid(_subset(binned, sample, watched, origin), "watched")

    def grow(self) -> None:
        _hush_this_thread()
        self.booster.update()

    def loss(self) -> float:
        return self.booster.eval_valid()[0][2]

    def scores(self, rounds: int, scale: float, shift: Floats) -> Predictor:
        text = self.booster.model_to_string(rounds).partition("end of trees")[0] if rounds else ""
        trees = [dict(re.findall(r"^(\w+)=(.*)$", tree, re.MULTILINE)) for tree in text.split("\nTree=")[1:]]
        sums = [_rules(trees[output :: len(shift)], scale, start) for output, start in enumerate(shift)]
        return side_by_side(sums) if len(sums) > 1 else sums[0]


def _binned(sample: TrainingSet) -> lightgbm.Dataset:
    rows = sample_rows(len(sample.x), BINNING_ROWS, seed=0)
    if sample.levels:  # a level that the bins never met could not be split on
        own = (np.flatnonzero(sample.levels.codes == code)[:20] for code in range(sample.levels.count))
        rows = np.union1d(rows, np.concatenate(list(own)))
    dataset = partial(
        lightgbm.Dataset,
        categorical_feature=[column for column, count in enumerate(sample.categories) if count],
        params={**COMMON, **BINNING, "max_bin": boosting.bins_for(sample)},
    )
    bins = dataset(sample.x[rows])
    return (bins if len(rows) == len(sample.x) else dataset(sample.x, reference=bins)).construct()


def _subset(binned: Any, sample: TrainingSet, rows: Ints, origin: Floats) -> lightgbm.Dataset:
    part = binned.subset(rows).construct()
    # These count only when set after construct().
    part.set_label(sample.y[rows]).set_weight(sample.weight[rows]).set_init_score(np.repeat(origin, len(rows)))
    part.used_indices = None  # a Python list of every row number, needed no longer
    return part


def _rules(trees: Sequence[dict[str, str]], scale: float, shift: float) -> RuleSum:
    """From the trees' fields in LightGBM's text format, where a negative child ~i is leaf i."""

    def field(name: str, kind: type) -> Any:
        return np.array(" ".join(tree.get(name, "") for tree in trees).split(), kind)

    splits = field("num_leaves", int) - 1
    sizes = 2 * splits + 1
    inner = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes) < np.repeat(splits, sizes)

    def per_node(values: Any, where: Any = inner) -> Any:
        nodes = np.full(len(inner), -1, values.dtype)
        nodes[where] = values
        return nodes

    def children(name: str) -> Ints:
        child = field(name, int)
        return per_node(np.where(child < 0, ~child + np.repeat(splits, splits), child))

    decision, threshold = field("decision_type", int), field("threshold", float)
    categorical = decision & IS_CATEGORICAL > 0
    # Where training saw no missing value, LightGBM reads one as zero: the column's mean.
    missing_left = np.where(decision & HAS_MISSING, decision & DEFAULT_LEFT > 0, threshold >= 0) & ~categorical
    joined = join_trees(
        sizes.tolist(),
        children("left_child"),
        children("right_child"),
        per_node(field("split_feature", int)),
        per_node(threshold),
        per_node(missing_left),
        per_node(field("leaf_value", float), ~inner),
    )
    owners = np.repeat(np.arange(len(trees)), splits)
    nodes = np.flatnonzero(inner)
    among = {int(nodes[i]): _left_codes(trees[int(owners[i])], int(threshold[i])) for i in np.flatnonzero(categorical)}
    return rules_from_trees(joined, among, scale, shift)


def _left_codes(tree: dict[str, str], index: int) -> tuple[int, ...]:
    start, stop = map(int, tree["cat_boundaries"].split()[index : index + 2])
    words = np.array(tree["cat_threshold"].split()[start:stop], "<u4")
    return tuple(np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")).tolist())


BASE = Base(
    partial(boosting.boost, _Grower),
    settings={
        "n_estimators": COUNT,
        "learning_rate": Range(1e-6, 1),
        "num_leaves": Range(2, 4096, whole=True),
        "max_depth": COUNT,
        "min_child_samples": COUNT,
        "min_child_weight": AMOUNT,
        "min_split_gain": AMOUNT,
        "reg_alpha": AMOUNT,
        "reg_lambda": AMOUNT,
        "subsample": SHARE,
        "colsample_bytree": SHARE,
    },
    grid={
        "n_estimators": range(10, 300),
        "learning_rate": boosting.LEARNING_RATES,
        "num_leaves": [4, 8, 16, 32, 64],
        "min_child_samples": [5, 10, 20, 50, 100],
        "min_split_gain": [0, 0.25, 0.5, 1.0],
        "reg_lambda": boosting.PENALTIES,
        "subsample": boosting.ROW_SHARES,
        "colsample_bytree": boosting.COLUMN_SHARES,
    },
    stops_early=True,
)


def shapley_copy(x: Floats, categories: tuple[int, ...], y: Floats) -> Any:
    """Trees that copy a function without noise. `predict(x, pred_contrib=True)` gives their Shapley values."""
    coded = [column for column, count in enumerate(categories) if count]
    settings = {**COMMON, "num_leaves": 8, "learning_rate": 0.2, "min_data_per_group": 10, "cat_smooth": 1, "cat_l2": 1}
    return lightgbm.train(settings, lightgbm.Dataset(x, y, categorical_feature=coded, params=COMMON), 120)
