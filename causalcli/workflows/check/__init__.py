"""`causalcli check`: whether a table can support a causal answer, or can be scored by a model."""

from dataclasses import asdict, dataclass, field

import numpy as np

from causalcli.designs.support import support_cutoffs
from causalcli.diagnostics.balance import Imbalance
from causalcli.diagnostics.fingerprint import duplicate_share
from causalcli.diagnostics.overlap import Overlap, overlap
from causalcli.errors import UsageError
from causalcli.model.model import Model
from causalcli.notices import Notice, stage
from causalcli.nuisance.propensity import inverse_propensity
from causalcli.options import LearnOptions, ReadOptions, StudyOptions
from causalcli.results.plot_data import DesignPlotData, design_plot_data
from causalcli.study.batches import open_for
from causalcli.study.loading import read_study
from causalcli.tables.sources import Source
from causalcli.workflows.check.batch import Survey, batch_checks
from causalcli.workflows.check.status import Check, tallied
from causalcli.workflows.check.study import Facts, study_checks


@dataclass(frozen=True)
class LevelOverlap(Overlap):
    level: str
    missing_outcomes: int


@dataclass(frozen=True)
class CovariateFigures:
    name: str
    gap_share: float
    drift: float | None = None
    unseen_share: float | None = None


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    rows: int
    control: str
    checks: list[Check]
    failed: int
    warned: int
    unsupported_share: float | None
    covariates: list[CovariateFigures]
    notices: list[Notice]
    # Without a model:
    control_level: LevelOverlap | None = None
    levels: list[LevelOverlap] | None = None
    duplicate_share: float | None = None
    imbalance: float | None = None
    balance: list[Imbalance] | None = None
    design: DesignPlotData | None = field(default=None, metadata={"json": False})
    # With one:
    drift: float | None = None
    unseen_share: float | None = None


def check(source: Source, model: Model | None, options: StudyOptions, read: ReadOptions, seed: int = 0) -> CheckResult:
    if model is None:
        return _check_study(source, options, read, seed)
    if options != StudyOptions():
        raise UsageError(
            "With -m, check compares the table with the model's training data, and takes no flags for the study."
            " Leave out either those flags or -m."
        )
    return _check_batch(source, model, read)


def _check_study(source: Source, options: StudyOptions, read: ReadOptions, seed: int) -> CheckResult:
    from causalcli.nuisance.task import Task

    inputs = read_study(source, read, options)
    study, encoding = inputs.study, inputs.encoding
    propensity = Task(study, LearnOptions(seed=seed)).propensity.values
    with stage("Checking"):
        inverse, cutoffs = inverse_propensity(study, propensity), support_cutoffs(study, propensity)
        design = design_plot_data(study, encoding, propensity, inverse)
        overlaps, missing = overlap(study, propensity, inverse, cutoffs), np.isnan(study.x).mean(axis=0)
        facts = Facts(inputs, overlaps, propensity < cutoffs, design.balance, missing, duplicate_share(study))
        checks = study_checks(facts)
    control, *levels = (
        LevelOverlap(**asdict(each), level=label, missing_outcomes=inputs.dropped.no_outcome[label])
        for label, each in zip(encoding.labels, overlaps, strict=True)
    )
    return CheckResult(
        rows=len(study),
        control=control.level,
        **tallied(checks),
        unsupported_share=float(np.average(facts.unsupported.any(axis=1), weights=study.weight)),
        covariates=list(map(CovariateFigures, encoding.names, missing.tolist())),
        notices=inputs.notices,
        control_level=control,
        levels=levels,
        duplicate_share=facts.duplicates,
        imbalance=max((each.after for each in design.balance), default=0.0),
        balance=design.balance,
        design=design,
    )


def _check_batch(source: Source, model: Model, read: ReadOptions) -> CheckResult:
    encoding = model.encoding
    table = open_for(encoding, source, read)
    with stage(f"Reading {table.name}"):
        survey = Survey.of(table, model)
    drifts = survey.drifts()
    covariates = [
        CovariateFigures(
            name=each.name,
            gap_share=float(survey.bins[each.name][-1] - survey.unseen[each.name]) / survey.rows,
            drift=drifts[each.name].index,
            unseen_share=survey.unseen[each.name] / survey.rows,
        )
        for each in encoding.covariates
        if each.name in drifts
    ]
    notices = table.notices
    if model.training.support is None:
        notices.append(Notice("no-support", "Support is not checked: the model was fitted with --no-summary."))
    return CheckResult(
        rows=survey.rows,
        control=encoding.labels[0],
        **tallied(batch_checks(survey)),
        unsupported_share=survey.unsupported_share,
        covariates=covariates,
        notices=notices,
        drift=max((each.index for each in drifts.values()), default=None),
        unseen_share=max((each.unseen_share or 0.0 for each in covariates), default=None),
    )
