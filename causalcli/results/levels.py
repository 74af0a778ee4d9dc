"""What `fit` and `evaluate` both report of each level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalcli import workers
from causalcli.diagnostics.sensitivity import Bounds, e_values, robustness
from causalcli.inference.calibration import Verdict
from causalcli.inference.estimands import ESTIMANDS, Comparison, Means, unadjusted_differences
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
    design = population.design
    unadjusted = [] if design.study.scale else unadjusted_differences(design.study)
    never_negative = np.nanmin(design.study.y) >= 0

    def result(level: int) -> LevelResult:
        among, overlap = {name: Comparison(design, level, name) for name in ESTIMANDS}, population.overlaps[level]
        effect, means, leading = among["ate"].effect, among["ate"].means(), among[population.estimand]
        leading_means = None if population.estimand == "ate" else leading.means()
        ratio = (leading_means or means).ratio
        e_value, of_interval = e_values(ratio) if never_negative and ratio and ratio.value > 0 else (None, None)
        found = LevelResult(
            labels[level],
            overlap.rows,
            **replace(effect, bias_bound=effect.bias_bound or 0.0).figures("ate"),
            mean=means.mean,
            ratio=means.ratio,
            missing_outcomes=overlap.missing_outcomes,
            p_value=verdict.p_values[level - 1],
            effective_rows=overlap.effective_rows,
            unsupported_share=overlap.unsupported_share,
            leading=leading_means,
            e_value=e_value,
            e_value_of_interval=of_interval,
        )
        if design.study.scale:  # Hardly any row was given exactly this dose.
            return found
        erased_by, of_interval = robustness(leading)
        return replace(
            found,
            unadjusted=unadjusted[level - 1],
            att=among["att"].effect,
            overlap_effect=among["overlap"].effect,
            robustness=erased_by,
            robustness_of_interval=of_interval,
        )

    return workers.share(result, range(1, len(labels)))
