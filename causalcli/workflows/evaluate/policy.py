"""The recommendations that `evaluate` puts a value on."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalcli.decisions.doses import DoseObjective, dose_policy_value
from causalcli.decisions.objective import Objective, direction_notices, stated_direction
from causalcli.decisions.value import Valuer
from causalcli.designs.dose import DoseResponse
from causalcli.designs.instrumented import Instrumented
from causalcli.errors import UsageError
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.options import ObjectiveOptions
from causalcli.results.plans import objective_of, offers_and_effects, refuse_limits_on_counts
from causalcli.results.population import Population
from causalcli.study.doses.knots import doses_in
from causalcli.study.loading import Inputs
from causalcli.tables.column import Column
from causalcli.workflows.evaluate.held_out import HeldOut
from causalcli.workflows.evaluate.reading import Predicted
from causalcli.workflows.evaluate.result import Plans


@dataclass(frozen=True)
class LevelAims:
    inputs: Inputs
    choosing: Objective
    """In the units of the predicted effects."""
    valuing: Objective
    """In the units of the outcome that is measured."""
    notices: list[Notice]

    def value(self, scored: Predicted, held: HeldOut, population: Population, rule: Column | None) -> Plans:
        """All the table's rows share any limits."""
        inputs, outcome = self.inputs, self.inputs.encoding.options.outcome
        rows, own = inputs.rows[population.rows], offers_and_effects(held.design, held.effects)[1]
        effects = scored.effects * (held.design.compliance.mean() if isinstance(held.design, Instrumented) else 1.0)
        effects[inputs.rows] = own
        design = population.design.offer if isinstance(population.design, Instrumented) else population.design
        people = len(effects) if inputs.study.count is None else inputs.study.people
        valuer, plans = Valuer(design, self.valuing.take(rows), inputs.encoding.assigned, people), Plans()
        every = self.choosing.recommend(effects)[0]
        choice = every[rows]
        if scored.has_predictions:
            curve = valuer.curve(effects[rows]) if self.choosing is self.valuing else None
            plans = Plans(policy=valuer.value(choice, outcome), gain_curve=curve, choice=every[inputs.rows])
        if rule is None:
            return plans
        given = inputs.encoding.levels.codes_of_labels(rule)
        rule.refuse_any(given < 0, "names no level. --policy needs one in every row.")
        if not all(each.allows(given) for each in self.valuing.take(inputs.rows).limits(len(given))):
            message = "The levels of --policy break the limits that the model and the best single level keep."
            self.notices.append(Notice("policy-over-limit", message))
        over = valuer.over(choice, given[population.rows]) if scored.has_predictions else None
        return replace(plans, given_policy=valuer.value(given[population.rows], outcome), over_given_policy=over)


@dataclass(frozen=True)
class DoseAims:
    inputs: Inputs
    model: Model
    objective: DoseObjective
    notices: list[Notice]

    def value(self, scored: Predicted, held: HeldOut, population: Population, rule: Column | None) -> Plans:
        inputs, design = self.inputs, population.design
        assert scored.x is not None and isinstance(design, DoseResponse)
        curves = self.model.curves(scored.x)
        if held.refitted is not None:
            effects = inputs.study.dosing[0].effects_at(held.refitted, self.objective.scale.knots)
            curves[inputs.rows] = curves[inputs.rows, :1] + effects
        dose = self.objective.recommend(np.hstack([curves, self.model.propensity(scored.x)]))
        purpose = self.objective.purpose(inputs.encoding.options.outcome)
        people = len(dose) if inputs.study.count is None else inputs.study.people
        value = partial(dose_policy_value, design, objective=self.objective, rows=people, purpose=purpose)
        plans = Plans(policy=value(dose[inputs.rows[population.rows]]))
        if rule is None:
            return plans
        given, scale = doses_in(rule), inputs.study.dosing[0]
        rule.refuse_any(np.isnan(given), "is no dose. --policy needs one in every row.")
        rule.refuse_any(scale.beyond(given), scale.beyond_words)
        return replace(plans, given_policy=value(given[population.rows]))


Aims = LevelAims | DoseAims


def aims_for(options: ObjectiveOptions, inputs: Inputs, model: Model | None, other_outcome: bool) -> Aims | None:
    """None where a dose's curves, on this outcome, are not at hand."""
    outcome, levels = inputs.encoding.options.outcome, inputs.encoding.levels
    asked = options != ObjectiveOptions()

    def notices(objective: Objective | DoseObjective) -> list[Notice]:
        """Unless recommendations were asked about, the page's own words for the direction are enough."""
        return direction_notices(objective.purpose(outcome), inputs.study.binary and asked and not objective.directed)

    if model and model.scale and not other_outcome:
        refuse_limits_on_counts(options, inputs)
        dosing = DoseObjective.of(options, model.scale, model.direction, model.binary)
        return DoseAims(inputs, model, dosing, notices(dosing))
    if levels.scale:
        if asked:
            raise UsageError(
                "Recommended doses are valued with -m, on the model's own outcome. Leave their options out."
            )
        return None
    objective = objective_of(options, inputs, model.direction if model else None)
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
