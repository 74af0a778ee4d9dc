"""The recommendations that `evaluate` puts a value on."""

from dataclasses import dataclass, replace

import numpy as np

from causalcli.designs.dose import DoseResponse
from causalcli.designs.instrumented import Instrumented
from causalcli.errors import UsageError
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.options import ObjectiveOptions
from causalcli.policy.doses import DoseObjective, dose_policy_value
from causalcli.policy.objective import Objective, direction_notices, objective_for, stated_direction
from causalcli.policy.value import PolicyValue, policy_value
from causalcli.results.population import Population
from causalcli.study.loading import Inputs
from causalcli.workflows.evaluate.held_out import HeldOut
from causalcli.workflows.evaluate.reading import Predicted


@dataclass(frozen=True)
class LevelAims:
    inputs: Inputs
    choosing: Objective
    """In the units of the predicted effects."""
    valuing: Objective
    """In the units of the outcome that is measured."""
    notices: list[Notice]

    def value(self, scored: Predicted, held: HeldOut, population: Population) -> PolicyValue:
        """All the table's rows share any budget."""
        inputs, effects = self.inputs, scored.effects.copy()
        effects[inputs.rows] = held.effects
        design = population.design
        if isinstance(held.design, Instrumented) and isinstance(design, Instrumented):  # What is chosen is the offer.
            compliance = np.full(len(effects), held.design.compliance.mean())
            compliance[inputs.rows] = held.design.compliance
            effects *= compliance[:, None]
            design = design.offer
        choice = self.choosing.recommend(effects)[0][inputs.rows[population.rows]]
        purpose = self.valuing.purpose(inputs.encoding.options.outcome)
        return policy_value(design, choice, self.valuing, inputs.encoding.assigned, len(effects), purpose)


@dataclass(frozen=True)
class DoseAims:
    inputs: Inputs
    model: Model
    objective: DoseObjective
    notices: list[Notice]

    def value(self, scored: Predicted, held: HeldOut, population: Population) -> PolicyValue:
        inputs, design = self.inputs, population.design
        assert scored.x is not None and isinstance(design, DoseResponse)
        curves = self.model.curves(scored.x)
        if held.refitted is not None:
            effects = inputs.study.dosing[0].effects_at(held.refitted, self.objective.scale.knots)
            curves[inputs.rows] = curves[inputs.rows, :1] + effects
        dose = self.objective.recommend(np.hstack([curves, self.model.propensity(scored.x)]))
        purpose = self.objective.purpose(inputs.encoding.options.outcome)
        return dose_policy_value(design, dose[inputs.rows[population.rows]], self.objective, len(dose), purpose)


Aims = LevelAims | DoseAims


def aims_for(options: ObjectiveOptions, inputs: Inputs, model: Model | None, other_outcome: bool) -> Aims | None:
    """None where a dose's curves, on this outcome, are not at hand."""
    if options.budget is not None and inputs.study.count is not None:
        raise UsageError("--budget is shared out among rows, and with --count a row is many people. Give one of them.")
    outcome, levels = inputs.encoding.options.outcome, inputs.encoding.levels
    asked = options != ObjectiveOptions()

    def notices(objective: Objective | DoseObjective) -> list[Notice]:
        """Unless recommendations were asked about, the page's own words for the direction are enough."""
        return direction_notices(objective.purpose(outcome), inputs.study.binary and asked and not objective.directed)

    if model and model.scale and not other_outcome:
        dosing = DoseObjective.of(options, model.scale, model.direction, model.binary)
        return DoseAims(inputs, model, dosing, notices(dosing))
    if levels.scale:
        if asked:
            raise UsageError("Recommended doses are valued with -m, on the model's own outcome. Leave their flags out.")
        return None
    objective = objective_for(options, levels, model.direction if model else None)
    if not model or not other_outcome:
        return LevelAims(inputs, objective, objective, notices(objective))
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
    return LevelAims(inputs, choosing, valuing, [Notice("other-outcome", message, "note")])
