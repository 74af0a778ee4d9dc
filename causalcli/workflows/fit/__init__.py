"""`fit`: from a table to a model, with the average effects."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from causalcli.arrays import Floats
from causalcli.decisions.objective import stated_direction
from causalcli.errors import UsageError
from causalcli.inference.calibration import verdict
from causalcli.learners import check_options, learner_named
from causalcli.learners.held_out import (
    as_reported,
    compliance_of,
    cross_fitted,
    held_out_design,
    held_out_effects,
    response_of,
)
from causalcli.model.model import Model
from causalcli.nuisance.task import Task
from causalcli.options import FitOptions, LearnOptions, ReadOptions, StudyOptions
from causalcli.plain import plain
from causalcli.results.answers import Inquiry, columns_asked, grouped
from causalcli.results.groups import Groupable, members_of
from causalcli.results.plot_data import (
    PlotData,
    as_covariate,
)
from causalcli.results.population import population_of
from causalcli.results.selection import with_selected_confounders
from causalcli.results.vetting import refuse_weak_offer, vetted
from causalcli.study.effect_columns import TRUE, columns_by_level
from causalcli.study.level_columns import level_columns
from causalcli.study.loading import Inputs, open_study, read_study
from causalcli.tables.sources import Source
from causalcli.tables.writers import table_writer, with_columns
from causalcli.workflows.fit.plots import plot_data_of
from causalcli.workflows.fit.summary import Summary, summary_of, with_estimates
from causalcli.workflows.fit.training import training_of, versions


@dataclass(frozen=True)
class FitResult:
    model: Model
    summary: Summary
    inputs: Inputs = field(repr=False)
    out_of_fold: Floats | None = field(repr=False)
    plot_data: PlotData | None = field(default=None, repr=False)

    def write_predictions(self, path: Path) -> None:
        """Every row of the table. One that the fit left out gets the model's own prediction."""
        assert self.out_of_fold is not None
        rows, start, encoding = self.inputs.rows, 0, self.model.encoding
        with table_writer(path) as write:
            for kept, x in self.model.batches(self.inputs.table, keep=None):
                first, last = np.searchsorted(rows, [start, start + len(x)])
                effects = self.model.effects(x)
                effects[rows[first:last] - start] = self.out_of_fold[first:last]
                write(with_columns(kept, level_columns("cate_{}", encoding.labels[1:], effects)))
                start += len(x)


def fit(
    source: Source,
    read: ReadOptions,
    study: StudyOptions,
    learn: LearnOptions,
    options: FitOptions,
    out_of_fold: bool = False,
    plots: bool = False,
) -> FitResult:
    check_options(learn)
    summarise, against, direction = not options.no_summary, options.against, stated_direction(options)
    if options.asked and not summarise:
        raise UsageError(f"{options.asked[0]} shapes the summary, and --no-summary skips it. Give one or the other.")
    table = open_study(source, read, study)
    also = [*columns_asked(table, options), *(columns_by_level(table, TRUE).values() if plots else ())]
    inputs = with_selected_confounders(vetted(read_study(table, read, study, also)))
    inquiry = Inquiry.of(inputs, options, learn.seed)
    members = {name: members_of(inputs.column(name)) for name in table.select(options.by, "--by")}
    axis = as_covariate(inputs.column(against)) if against else None

    task, encoding, learner = Task(inputs.study, learn), inputs.encoding, learner_named(learn.learner)
    learner.check_design(task.study, learn)
    refuse_weak_offer(cross_fitted(task), encoding)
    learnt = learner.learn(task)
    summary = summary_of(inputs, task, learnt)
    held_out = as_reported(task.study, held_out_effects(task, learnt)) if out_of_fold or summarise else None
    design = held_out_design(task, learnt) if summarise else None
    response, compliance = response_of(task, learnt), None if task.study.uptake is None else compliance_of(task)
    training, binary = training_of(inputs, cross_fitted(task), design, response), task.study.binary
    model = Model(encoding, response, binary, asdict(learn), {}, versions(), training, direction, compliance)
    del learnt  # It holds each candidate's values for every row.
    plot_data = None
    if design and held_out is not None:
        population = population_of(design, encoding, options)
        calibration = verdict(population.design, held_out[population.rows], task.folds[population.rows])
        summary = with_estimates(summary, inquiry, population, calibration, model.reported)
        places = np.arange(len(held_out))[population.rows]
        rows = Groupable(encoding.labels[1:], held_out, task.study.weight, None, population, places)
        summary = replace(summary, **grouped([rows.grouping(*each) for each in members.items()]))
        plot_data = plot_data_of(inputs, model, design, population, held_out, task.folds, axis) if plots else None
    return FitResult(replace(model, summary=plain(summary)), summary, inputs, held_out, plot_data)
