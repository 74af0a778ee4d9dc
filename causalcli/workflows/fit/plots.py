"""What only the HTML report of a fit needs."""

from contextlib import suppress
from dataclasses import replace

from causalcli.arrays import Floats, Ints
from causalcli.decisions.value import Valuer
from causalcli.designs.design import Design
from causalcli.errors import DataError
from causalcli.explain.importance import drivers
from causalcli.inference.ranking import rankings
from causalcli.model.model import Model
from causalcli.options import ObjectiveOptions
from causalcli.results.plans import objective_of, offers_and_effects, sketch_of
from causalcli.results.plot_data import (
    Against,
    PlotData,
    effects_plot_data,
    shown_rows,
    with_design,
    with_rows,
)
from causalcli.results.population import Population
from causalcli.study.effect_columns import true_effects
from causalcli.study.loading import Inputs


def plot_data_of(
    inputs: Inputs,
    model: Model,
    design: Design,
    population: Population,
    effects: Floats,
    folds: Ints,
    against: Against | None,
) -> PlotData:
    study, encoding, truth = inputs.study, inputs.encoding, None
    against = against or drivers(encoding, study.x, study.weight, effects)[1]
    with suppress(DataError):  # The truth only adds a line to a plot, so it is passed over if it does not fit.
        truth = true_effects(inputs)
    ranked = rankings(population.design, effects[population.rows], folds[population.rows])[0]
    data = with_design(effects_plot_data(effects, truth, against), design, encoding, ranked)
    if model.scale:
        return with_rows(data, model.scale, model.curves(study.x[shown_rows(study.x)]))
    return _with_plan(data, inputs, design, effects, model.direction)


def _with_plan(data: PlotData, inputs: Inputs, design: Design, effects: Floats, direction: int | None) -> PlotData:
    design, effects = offers_and_effects(design, effects)
    objective, encoding = objective_of(ObjectiveOptions(), inputs, direction), inputs.encoding
    choice = objective.recommend(effects)[0]
    plan = Valuer(design, objective, encoding.assigned, design.study.people).value(choice, encoding.options.outcome)
    return replace(data, plan=plan, sketch=sketch_of(inputs, choice))
