"""The recommendations that `evaluate` puts a value on."""

from dataclasses import dataclass, replace

from causalcli.errors import UsageError
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.options import ObjectiveOptions
from causalcli.policy.objective import Objective, direction_notices, objective_for, stated_direction
from causalcli.study.loading import Inputs


@dataclass(frozen=True)
class Aims:
    choosing: Objective
    """In the units of the predicted effects."""
    valuing: Objective
    """In the units of the outcome that is measured."""
    notices: list[Notice]


def aims_for(options: ObjectiveOptions, inputs: Inputs, model: Model | None, other_outcome: bool) -> Aims:
    if options.budget is not None and inputs.study.count is not None:
        raise UsageError("--budget is shared out among rows, and with --count a row is many people. Give one of them.")
    outcome, levels = inputs.encoding.options.outcome, inputs.encoding.levels
    objective = objective_for(options, levels, model.direction if model else None)
    if not model or not other_outcome:
        asked = options != ObjectiveOptions()  # Otherwise the page's own words for the direction are enough.
        return Aims(objective, objective, direction_notices(objective, outcome, inputs.study.binary and asked))
    # Costs have one unit, so they are set against one of the two outcomes only.
    own, sign = model.encoding.options.outcome, stated_direction(options) or 1
    choosing = replace(objective, worth=(model.direction or sign) * options.outcome_value)
    message = f"Levels are chosen {choosing.purpose(own)}, and valued on {outcome}."
    if options.outcome_value != 1:
        valuing = replace(objective, worth=sign, pays=False)
        message += f" --outcome-value sets the costs against {own}, so the gains are before costs."
    else:
        choosing, valuing = replace(choosing, pays=False), replace(objective, worth=sign)
        message += f" Costs are in the units of {outcome}: they lessen the gains, not the choice." * bool(options.cost)
    return Aims(choosing, valuing, [Notice("other-outcome", message, "note")])
