"""Effects that have not seen their own rows, and the design that they are measured by."""

from dataclasses import dataclass

from causalcli.arrays import Floats, Ints
from causalcli.designs import design_of
from causalcli.designs.design import Design
from causalcli.diagnostics.overfitting import differ_by_fold, saw_own_outcomes
from causalcli.learners import learner_named
from causalcli.learners.held_out import as_reported, held_out_design, held_out_effects
from causalcli.model.model import Model
from causalcli.notices import Notice
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions
from causalcli.study.data import Study


@dataclass(frozen=True)
class HeldOut:
    design: Design
    effects: Floats
    """For the study's rows."""
    notices: list[Notice]
    fold: Ints | None = None
    """Given if the effects may have been cross-fitted on these rows."""
    cross_fitted: bool = False
    """Whether they surely were."""
    overfitted: bool = False
    refitted: Floats | None = None
    """If they come from fitting again, the same at a dose's knots."""


def held_out(task: Task, trained_on: Study, effects: Floats, model: Model | None, seen: bool) -> HeldOut:
    """`trained_on` has the model's own outcome. If the model has `seen` these rows, its learner is fitted again."""
    study = task.study
    if model and seen:
        own = Task(trained_on, LearnOptions(**model.options))
        learnt = learner_named(own.options.learner).learn(own)
        design = held_out_design(own, learnt) if trained_on is study else design_of(task)
        message = "The measures that need no truth use out-of-fold effects, from the same learner fitted again."
        refitted, note = held_out_effects(own, learnt), Notice("out-of-fold", message, "note")
        return HeldOut(design, as_reported(trained_on, refitted), [note], own.folds, True, refitted=refitted)
    design = design_of(task)
    if model:
        return HeldOut(design, effects, [])
    if saw_own_outcomes(design, task, effects):
        message = (
            "The cate_ columns follow each row's own outcome in a way that the covariates cannot explain, so they were"
            " most likely fitted on these rows. There is no verdict, and the other measures flatter them. Predict new"
            " rows, or use fit --predictions. If they use columns that -x lacks, add those."
        )
        return HeldOut(design, effects, [Notice("fitted-on-these-rows", message)], task.folds, overfitted=True)
    message = "The cate_ columns are taken to be held out. Effects fitted on these rows would be flattered."
    note = Notice("taken-as-held-out", message, "note")
    return HeldOut(design, effects, [note], task.folds, differ_by_fold(effects, task.folds))
