"""Effects that must be zero: of a placebo treatment, and on an outcome that the treatment cannot have changed."""

from dataclasses import replace

import numpy as np

from causalcli.designs import design_of
from causalcli.designs.design import Design
from causalcli.errors import DataError
from causalcli.inference.calibration import FALSE_POSITIVE_RATE
from causalcli.inference.estimands import FEWEST_ROWS, average_effects
from causalcli.inference.estimate import Estimate
from causalcli.notices import Notice
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions
from causalcli.study.counts import as_people
from causalcli.study.data import Study
from causalcli.study.loading import Inputs
from causalcli.study.structure.associations import within_share
from causalcli.study.structure.dependence import ONE_LEVEL
from causalcli.study.units import outcomes_in
from causalcli.tables.names import quoted


def placebo_effects(design: Design, seed: int) -> tuple[list[Estimate], list[Notice]]:
    """The effects of levels drawn from the fitted propensities, which have none. What those miss, this cannot see."""
    study = design.study
    random = np.random.default_rng([seed, *b"placebo"])  # Not the stream that may have simulated the data.
    unit = study.unit if within_share(study.unit, study.level) <= ONE_LEVEL else np.arange(len(study))
    luck = random.random(unit.max() + 1)[unit]
    level = (luck[:, None] >= design.propensity[:, :-1].cumsum(axis=1)).sum(axis=1)
    if np.bincount(level, minlength=study.n_levels).min() < FEWEST_ROWS:
        level = random.permutation(study.level)
    # All of a row's people get one level, so their count is now only a weight.
    placebo = replace(study, level=level.astype(study.level.dtype), count=None, part=None)
    effects = average_effects(design_of(Task(placebo, LearnOptions(seed=seed))))
    message = (
        "A placebo treatment shows an effect, which happens by chance in one run of twenty. If another --seed"
        " shows it too, the adjustment fails to remove the measured confounding, and the effects are biased."
    )
    return effects, [Notice("placebo-effect", message)] if any_effect(effects) else []


def any_effect(effects: list[Estimate]) -> bool:
    return min(each.p_two_sided for each in effects) * len(effects) < FALSE_POSITIVE_RATE


def negative_control_study(inputs: Inputs, name: str) -> Study:
    """The study with that column as its outcome. If it is a covariate too, it is not adjusted for here."""
    encoding, records = inputs.encoding, inputs.records
    y = outcomes_in(inputs.columns[name])[np.unique(inputs.rows)]
    known = records.tally(~np.isnan(y))
    if known.min() < FEWEST_ROWS or np.nanmin(y) == np.nanmax(y):
        raise DataError(
            f"--negative-control {quoted(name)} must vary, and have {FEWEST_ROWS} values at every level."
            " Name another column."
        )
    own = [column for column, each in enumerate(encoding.names) if inputs.table.find(each) == name]
    study = replace(records.blind_to(own).with_outcome(y), uptake=records.uptake)
    return study if study.count is None else as_people(study, search=encoding.options.cluster is None)[0]
