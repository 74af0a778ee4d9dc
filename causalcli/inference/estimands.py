"""Which average is reported. Each is a few lines over a design's score."""

from causalcli.arrays import Ints
from causalcli.designs.design import Design, effect_of
from causalcli.inference.estimate import UNKNOWN, Estimate, estimate

# Within a group, a level needs this many rows before its effect is stated.
FEWEST_ROWS = 5


def average_effect(design: Design, level: int) -> Estimate:
    return estimate(design.score(effect_of(level)), design.study)


def average_effects(design: Design) -> list[Estimate]:
    """Of each level but the control."""
    return [average_effect(design, level) for level in range(1, design.study.n_levels)]


def group_effects(design: Design, rows: Ints, levels: list[int] | None = None) -> list[Estimate]:
    """Average effects in a group; unknown where it holds too few rows of the level or of the control."""
    levels = levels or list(range(1, design.study.n_levels))
    if not len(rows):
        return [UNKNOWN] * len(levels)
    group = design.take(rows)
    enough = group.study.tally(group.study.observed) >= FEWEST_ROWS
    return [average_effect(group, level) if enough[level] and enough[0] else UNKNOWN for level in levels]
