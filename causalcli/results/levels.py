"""What `fit` and `evaluate` both report of each level."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalcli import workers
from causalcli.designs.censored import survival_design
from causalcli.designs.instrumented import Instrumented
from causalcli.diagnostics.sensitivity import Bounds, e_values, robustness
from causalcli.inference.calibration import Verdict
from causalcli.inference.estimands import ESTIMANDS, KEYS, Comparison, Means, average_effects, unadjusted_differences
from causalcli.inference.estimate import Estimate
from causalcli.results.population import Population


@dataclass(frozen=True)
class Term:
    term: str
    coefficient: Estimate


@dataclass(frozen=True)
class LevelResult:
    """A figure is None where it was not estimated."""

    level: str
    rows: int | None = None
    ate: float | None = None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    bias_bound: float | None = None
    mean: Estimate | None = None
    ratio: Estimate | None = None
    unadjusted: Estimate | None = None
    att: Estimate | None = None
    overlap_effect: Estimate | None = None
    late: Estimate | None = None
    first_stage: Estimate | None = None
    offer_effect: Estimate | None = None
    survival_difference: Estimate | None = None
    missing_outcomes: int | None = None
    p_value: float | None = None
    """For heterogeneity, corrected for the number of levels."""
    effective_rows: float | None = None
    unsupported_share: float | None = None
    # These are about the leading estimand.
    leading: Means | None = None
    """Unless that is the average over everybody."""
    robustness: float | None = None
    robustness_of_interval: float | None = None
    e_value: float | None = None
    e_value_of_interval: float | None = None
    benchmark: Bounds | None = None
    negative_control: Estimate | None = None
    projection: list[Term] | None = None


def level_results(population: Population, labels: Sequence[str], verdict: Verdict) -> list[LevelResult]:
    """For each level but the control."""
    design, study = population.design, population.design.study
    plain = study.uptake is None and study.scale is None
    unadjusted = unadjusted_differences(study) if plain else []
    survival = average_effects(survival_design(design), population.estimand) if study.horizon else []

    def result(level: int) -> LevelResult:
        overlap = population.overlaps[level]
        figures = _of_compliers(design) if isinstance(design, Instrumented) else _of_means(population, level)
        if plain:  # A dose is given to hardly any row exactly, and an instrument says nothing of the others.
            figures |= {key: Comparison(design, level, name).effect for name, key in KEYS.items() if name in ESTIMANDS}
            erased_by = robustness(Comparison(design, level, population.estimand))
            figures |= {
                "unadjusted": unadjusted[level - 1],
                "robustness": erased_by[0],
                "robustness_of_interval": erased_by[1],
            }
        return LevelResult(
            labels[level],
            overlap.rows,
            survival_difference=survival[level - 1] if survival else None,
            missing_outcomes=overlap.missing_outcomes,
            p_value=verdict.p_values[level - 1],
            effective_rows=overlap.effective_rows,
            unsupported_share=overlap.unsupported_share,
            **figures,
        )

    return workers.share(result, range(1, len(labels)))


def _of_means(population: Population, level: int) -> dict[str, Any]:
    design, estimand = population.design, population.estimand
    everybody = Comparison(design, level)
    effect, means = everybody.effect, everybody.means()
    leading = None if estimand == "ate" else Comparison(design, level, estimand).means()
    figures = effect.figures("ate") | {"bias_bound": effect.bias_bound or 0.0}
    figures |= {"mean": means.mean, "ratio": means.ratio, "leading": leading}
    ratio = (leading or means).ratio
    if ratio and ratio.value > 0 and design.study.horizon is None and np.nanmin(design.study.y) >= 0:
        figures["e_value"], figures["e_value_of_interval"] = e_values(ratio)
    return figures


def _of_compliers(design: Instrumented) -> dict[str, Any]:
    designs = {"late": design, "first_stage": design.first_stage, "offer_effect": design.offer}
    return {name: Comparison(each, 1).effect for name, each in designs.items()}
