"""Whether every kind of row had a real chance of every level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Bools, effective_rows, sample_rows, weighted_mean
from causalcli.designs.design import Design
from causalcli.designs.support import NEAR_ZERO
from causalcli.explain.segments import whereabouts
from causalcli.explain.wording import rule_words
from causalcli.study.data import Study
from causalcli.study.encoding import Encoding
from causalcli.tables.names import counted, listed, quoted

SAMPLE = 20_000
POOR_OVERLAP = 0.02
"""The share of a table's rows that may be unsupported at a level before that is pointed out."""
NO_SUPPORT = 0.1
"""Likewise, before an average over those rows is extrapolation."""
THIN_WEIGHTS = 0.2
"""The effective share of a level's rows under which its weights are pointed out."""


@dataclass(frozen=True)
class Overlap:
    """Of one level."""

    rows: int
    missing_outcomes: int
    effective_rows: float
    propensity_low: float
    propensity_median: float
    propensity_high: float
    """Low and high are the 1st and 99th percentiles."""
    near_zero_share: float
    unsupported_share: float


def overlap(design: Design) -> list[Overlap]:
    """For every level, the control first."""
    study, propensity = design.study, design.propensity
    sample = propensity[sample_rows(len(study), SAMPLE, seed=0)]
    low, median, high = np.quantile(sample, [0.01, 0.5, 0.99], axis=0).tolist()
    weight, rows, missing = study.weight * design.inverse, study.tally().tolist(), study.tally(~study.observed).tolist()
    return [
        Overlap(
            rows=rows[level],
            missing_outcomes=missing[level],
            effective_rows=effective_rows(weight * (study.level == level), study.count),
            propensity_low=low[level],
            propensity_median=median[level],
            propensity_high=high[level],
            near_zero_share=weighted_mean(propensity[:, level] < NEAR_ZERO, study.weight),
            unsupported_share=weighted_mean(design.unsupported[:, level], study.weight),
        )
        for level in range(study.n_levels)
    ]


def unsupported_finding(study: Study, encoding: Encoding, unsupported: Bools, overlaps: Sequence[Overlap]) -> str:
    """Which levels are almost never given to which rows; empty if none."""
    poor = [level for level, each in enumerate(overlaps) if each.unsupported_share >= POOR_OVERLAP]
    poor.sort(key=lambda level: -overlaps[level].unsupported_share)
    given = "given to" if study.observed.all() else "seen with an outcome in"
    noun = "A dose near" if study.scale else "Level" if study.uptake is None else "The instrument's value"
    labels = encoding.assigned
    sentences = [
        f"{noun} {quoted(labels[level])} is almost never {given} {overlaps[level].unsupported_share:.0%} of"
        f" rows{mostly_where(study, encoding, unsupported[:, level])}; its {counted(overlaps[level].rows)} have an"
        f" effective sample size of {overlaps[level].effective_rows:,.0f}."
        for level in poor[:2]
    ]
    others = [f"{quoted(labels[level])} ({overlaps[level].unsupported_share:.0%})" for level in poor[2:]]
    return " ".join(sentences + ([f"The same holds for {listed(others, 50)}."] if others else []))


def thin_finding(encoding: Encoding, overlaps: Sequence[Overlap]) -> str:
    thin = [
        f"{quoted(label)} ({counted(each.rows)}, effective sample size {each.effective_rows:,.0f})"
        for label, each in zip(encoding.assigned, overlaps, strict=True)
        if each.effective_rows < THIN_WEIGHTS * (each.rows - each.missing_outcomes)
    ]
    return f"A few rows carry most of the weight in {listed(thin)}." if thin else ""


def mostly_where(study: Study, encoding: Encoding, marked: Bools) -> str:
    leaves = whereabouts(study, marked)
    return ", mostly where " + ", or ".join(rule_words(encoding, rule) for rule in leaves) if leaves else ""
