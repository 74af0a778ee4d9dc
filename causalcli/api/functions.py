"""A function for each command."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy import pandas as pd

from causalcli import workers
from causalcli.api.keywords import public
from causalcli.api.messages import warn_of
from causalcli.api.model import CateModel, inner
from causalcli.model.model import load_model
from causalcli.options import (
    Bases,
    EvaluateOptions,
    FitOptions,
    Jobs,
    Learners,
    LearnOptions,
    ObjectiveOptions,
    PolicyOptions,
    ReadOptions,
    Reports,
    RowCount,
    ScenarioOptions,
    Scheduler,
    Scoring,
    Seed,
    SimulationSeed,
    StudyOptions,
)
from causalcli.report import brief
from causalcli.report import check as check_report
from causalcli.report import compare as compare_report
from causalcli.report import evaluate as evaluate_report
from causalcli.report import fit as fit_report
from causalcli.report import policy as policy_report
from causalcli.report.document import Document, document_of
from causalcli.report.files import check_reports, wants_plots, write_report
from causalcli.report.page import Page
from causalcli.tables.sources import Source
from causalcli.workflows import check as checking
from causalcli.workflows import compare as comparing
from causalcli.workflows import evaluate as evaluating
from causalcli.workflows import fit as fitting
from causalcli.workflows import policy as choosing
from causalcli.workflows import simulate as simulating


@public
def fit(
    table: Source,
    *,
    study: StudyOptions,
    options: FitOptions,
    learn: LearnOptions,
    read: ReadOptions,
    report: Reports = (),
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> CateModel:
    """Estimate average and per-row effects from a DataFrame, a pyarrow Table or a file, and return the model.

    >>> model = fit(frame, treatment="offer", outcome="spend", features=["age", "region"])
    """
    check_reports(report, [table])
    with workers.budget(jobs, scheduler):
        fitted = fitting.fit(table, read, study, learn, options, plots=wants_plots(report, options.against))
    summary = fitted.model.summary
    _finish(fitted.summary, report, brief.title(summary), fit_report.page(summary, fitted.plot_data))
    return CateModel(fitted.model)


def load(path: str | os.PathLike[str]) -> CateModel:
    """Open a model file that `CateModel.save` or the command line wrote. Loading runs no code from the file."""
    return CateModel(load_model(Path(path)))


@public
def evaluate(
    table: Source,
    model: CateModel | None = None,
    *,
    study: StudyOptions,
    options: EvaluateOptions,
    objective: ObjectiveOptions,
    read: ReadOptions,
    report: Reports = (),
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Document:
    """Score a model on a table, and value its recommendations. Without a model, score the `cate_<level>` columns.

    Returns the dict that `causalcli evaluate --json` prints.
    """
    check_reports(report, [table])
    with workers.budget(jobs, scheduler):
        plots = wants_plots(report, options.against)
        result = evaluating.evaluate(table, inner(model), options, study, read, objective, plots)
    return _finish(result, report, evaluate_report.title(result), evaluate_report.page(result))


@public
def policy(
    table: Source,
    model: CateModel | None = None,
    *,
    study: StudyOptions,
    options: PolicyOptions,
    objective: ObjectiveOptions,
    learn: LearnOptions,
    read: ReadOptions,
    report: Reports = (),
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Document:
    """Learn a short rule for whom to treat, and estimate its gain. A model supplies the columns and the design.

    Returns the dict that `causalcli policy --json` prints: the rule is its `sql`, and the gains are its `policy`.
    """
    check_reports(report, [table])
    with workers.budget(jobs, scheduler):
        result = choosing.policy(table, inner(model), read, study, learn, objective, options)
    return _finish(result, report, policy_report.title(result), policy_report.page(result))


@public
def check(
    table: Source,
    model: CateModel | None = None,
    *,
    study: StudyOptions,
    read: ReadOptions,
    report: Reports = (),
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Document:
    """Check a study's overlap, balance and leaks. With a model, check new rows for drift from its training data.

    Returns the dict that `causalcli check --json` prints. A failed check raises nothing: read `failed`.
    """
    check_reports(report, [table])
    with workers.budget(jobs, scheduler):
        result = checking.check(table, inner(model), study, read, seed)
    return _finish(result, report, check_report.TITLE, check_report.page(result))


@public
def compare(
    tables: Source | list[Source],
    *,
    study: StudyOptions,
    learn: LearnOptions,
    learner: Learners = (),
    base: Bases = (),
    scoring: Scoring,
    read: ReadOptions,
    report: Reports = (),
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Document:
    """Rank learners on a table, or on a list of replications.

    Returns the dict that `causalcli compare --json` prints. A failed learner raises nothing: read `failures`.
    """
    sources = tables if isinstance(tables, list) else [tables]
    check_reports(report, sources)
    with workers.budget(jobs, scheduler):
        result = comparing.compare(sources, read, study, learner, base, learn, scoring)
    return _finish(result, report, compare_report.TITLE, compare_report.page(result))


@public
def simulate(
    scenario: str, rows: RowCount = None, seed: SimulationSeed = 0, *, options: ScenarioOptions
) -> pd.DataFrame:
    """Draw rows with known effects, which are in the columns `true_cate_<level>`.

    >>> frame = simulate("confounded", rows=2000, levels=3)
    """
    return simulating.simulate(scenario, seed=seed, **replace(options, rows=rows).given)


def _finish(result: Any, reports: Sequence[Path], title: str, page: Page) -> Document:
    document = document_of(result)
    for path in reports:
        write_report(path, title, page, document)
    warn_of(result.notices, depth=2)
    return document
