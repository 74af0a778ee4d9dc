"""A shallow tree of segments: who responds, or where some rows lie."""

from dataclasses import dataclass

import numpy as np
lazy from sklearn.tree import DecisionTreeRegressor

from causalcli.arrays import Bools, Floats, Ints
from causalcli.designs.design import Design
from causalcli.explain.features import TREE_CELLS, Feature, fit_on_features
from causalcli.inference.estimands import group_effects
from causalcli.inference.estimate import Estimate
from causalcli.study.data import Study

SEGMENTS = 4
SMALLEST_SEGMENT = 0.15


@dataclass(frozen=True)
class Condition:
    feature: Feature
    threshold: float
    above: bool
    with_missing: bool
    """Whether rows that lack this number meet the condition."""

    def holds(self, x: Floats) -> Bools:
        return (self.feature.of(x) > self.threshold) == self.above


Rule = tuple[Condition, ...]


@dataclass(frozen=True)
class Segment:
    rule: Rule
    rows: Ints
    effects: list[Estimate]


def segments(design: Design, guide: Floats, seed: int) -> list[Segment]:
    """Half of the rows choose segments that differ in `guide`; the other half estimate their effects."""
    study, unit = design.study, design.study.unit
    choosing = (np.random.default_rng([seed, *b"segments"]).permutation(unit.max() + 1) % 2 == 0)[unit]
    if choosing.all() or not choosing.any():
        return []
    found = []
    for rule, _ in _rules(study.take(np.flatnonzero(choosing)), guide[choosing], SEGMENTS, SMALLEST_SEGMENT):
        inside = np.all([condition.holds(study.x) for condition in rule], axis=0)
        effects = group_effects(design, np.flatnonzero(inside & ~choosing))
        found.append(Segment(rule, np.flatnonzero(inside), effects))
    return found


def whereabouts(study: Study, marked: Bools) -> list[Rule]:
    """A few rules under which most rows are marked."""
    leaves = _rules(study, marked.astype(float), leaves=3, smallest=0.01, merge_above=0.5)
    return [rule for rule, share in leaves if share > 0.5]


def _rules(
    study: Study, target: Floats, leaves: int, smallest: float, merge_above: float = np.inf
) -> list[tuple[Rule, float]]:
    """The leaves of a regression tree, each with its mean of the first target; none if it finds no split."""
    model = DecisionTreeRegressor(max_leaf_nodes=leaves, min_weight_fraction_leaf=smallest, random_state=0)
    features = fit_on_features(model, study.x, study.categories, study.weight, target, TREE_CELLS)
    tree = model.tree_

    def walk(node: int, rule: Rule) -> list[tuple[Rule, float]]:
        whole = [(rule, float(tree.value[node].flat[0]))]
        if tree.children_left[node] < 0:
            return whole
        feature, threshold = features[tree.feature[node]], float(tree.threshold[node])
        has_missing = feature == Feature(feature.column) and Feature(feature.column, missing=True) in features
        parts = []
        for above, child in ((False, tree.children_left[node]), (True, tree.children_right[node])):
            not_implied = (each for each in rule if (each.feature, each.above) != (feature, above))
            parts += walk(
                child, (*not_implied, Condition(feature, threshold, above, has_missing and (threshold < 0) == above))
            )
        return whole if all(mean > merge_above for _, mean in parts) else parts

    return [leaf for leaf in walk(0, ()) if leaf[0]]
