"""What `fit` and `evaluate` both report of each level."""

from collections.abc import Sequence
from dataclasses import dataclass

from causalcli.inference.calibration import Verdict
from causalcli.inference.estimands import average_effects
from causalcli.results.population import Population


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
    missing_outcomes: int | None = None
    p_value: float | None = None
    """For heterogeneity, corrected for the number of levels."""
    effective_rows: float | None = None
    unsupported_share: float | None = None


def level_results(population: Population, labels: Sequence[str], verdict: Verdict) -> list[LevelResult]:
    """For each level but the control."""
    each = zip(labels[1:], average_effects(population.design), population.overlaps[1:], verdict.p_values, strict=True)
    return [
        LevelResult(
            label,
            overlap.rows,
            **effect.figures("ate") | {"bias_bound": effect.bias_bound or 0.0},
            missing_outcomes=overlap.missing_outcomes,
            p_value=p_value,
            effective_rows=overlap.effective_rows,
            unsupported_share=overlap.unsupported_share,
        )
        for label, effect, overlap, p_value in each
    ]
