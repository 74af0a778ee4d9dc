"""`causalcli check`: whether a table can support a causal answer, or can be scored by a model."""

from dataclasses import asdict, dataclass, field

import numpy as np

from causalcli.designs import design_of
from causalcli.designs.design import unsupported_share
from causalcli.designs.dose import DoseResponse
from causalcli.designs.instrumented import Instrumented
from causalcli.diagnostics.balance import Imbalance
from causalcli.diagnostics.confounders import covariate_roles
from causalcli.diagnostics.offers import UNTESTABLE, offer_strength
from causalcli.diagnostics.overlap import Overlap, overlap
from causalcli.errors import UsageError
from causalcli.inference.estimate import Estimate
from causalcli.model.model import Model
from causalcli.notices import Notice, stage
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions, ReadOptions, StudyOptions
from causalcli.results.plot_data import DesignPlotData, design_plot_data
from causalcli.results.selection import with_selected_confounders
from causalcli.study.batches import open_for
from causalcli.study.doses.support import fixed_share
from causalcli.study.loading import read_study
from causalcli.study.structure.copies import duplicate_shares
from causalcli.tables.sources import Source
from causalcli.workflows.check.batch import Survey, batch_checks
from causalcli.workflows.check.status import Check, tallied
from causalcli.workflows.check.study import Facts, study_checks


@dataclass(frozen=True)
class LevelOverlap(Overlap):
    level: str


@dataclass(frozen=True)
class CovariateFigures:
    name: str
    gap_share: float
    """Of the rows, with a missing value."""
    drift: float | None = None
    unseen_share: float | None = None
    role: str | None = None
    overlap_cost: float | None = None
    needless: bool | None = None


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
    first_stage: Estimate | None = None
    fixed_share: float | None = None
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
            "With -m, check compares the table with the model's training data, and takes no options for the study."
            " Leave out either those or -m."
        )
    return _check_batch(source, model, read)


def _check_study(source: Source, options: StudyOptions, read: ReadOptions, seed: int) -> CheckResult:
    inputs = with_selected_confounders(read_study(source, read, options))
    study, encoding = inputs.study, inputs.encoding
    design = design_of(Task(study, LearnOptions(seed=seed)), means=np.zeros((len(study), study.n_levels)))
    with stage("Checking"):
        plot_data, overlaps = design_plot_data(design, encoding), overlap(design)
        missing = np.average(np.isnan(study.x), axis=0, weights=study.count)
        facts = Facts(
            inputs,
            design,
            overlaps,
            plot_data.balance,
            missing,
            duplicate_shares(inputs.records.complete()),
            covariate_roles(study, seed),
            fixed_share(study, design.strata.propensity) if isinstance(design, DoseResponse) else None,
        )
        checks = study_checks(facts)
    control, *levels = (
        LevelOverlap(**asdict(each), level=label) for label, each in zip(encoding.assigned, overlaps, strict=True)
    )
    return CheckResult(
        rows=study.people,
        control=control.level,
        **tallied(checks),
        unsupported_share=unsupported_share(design),
        covariates=[
            CovariateFigures(name, share, **vars(role))
            for name, share, role in zip(encoding.names, missing.tolist(), facts.roles, strict=True)
        ],
        first_stage=offer_strength(design)[0] if isinstance(design, Instrumented) else None,
        notices=inputs.notices + [Notice("untestable", UNTESTABLE, "note")] * (study.uptake is not None),
        control_level=control,
        levels=levels,
        duplicate_share=facts.duplicates[0],
        imbalance=max((each.after for each in plot_data.balance), default=0.0),
        fixed_share=facts.fixed_share,
        balance=plot_data.balance,
        design=plot_data,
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
