"""Can this table support a causal answer?"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import chdtrc

from causalcli.arrays import Floats
from causalcli.designs.design import Design
from causalcli.designs.instrumented import Instrumented
from causalcli.diagnostics.assignment import contradiction, share_excesses, share_words
from causalcli.diagnostics.balance import Imbalance
from causalcli.diagnostics.confounders import Role
from causalcli.diagnostics.leaks import leak_finding, leak_remedy, leaks
from causalcli.diagnostics.offers import REVERSAL_REMEDY, WEAK, offer_strength, reversal
from causalcli.diagnostics.outliers import OUTLIER_REMEDY, outlier_finding
from causalcli.diagnostics.overlap import NO_SUPPORT, Overlap, thin_finding, unsupported_finding
from causalcli.study.loading import Inputs
from causalcli.study.propensity import is_randomized
from causalcli.study.structure.copies import EXCESS_COPIES, excess_copies
from causalcli.tables.names import counted, listed, quoted
from causalcli.workflows.check.status import Check, graded

# Each pair is where a check warns, and where it fails. docs/checks.md lists them.
LEVEL_ROWS = (100, 30)
FEW_EVENTS = 10
MISSING_OUTCOMES = 0.1
MISSING_OUTCOME_SPREAD = 0.05
P_VALUE = (0.01, 0.001)
MISSING_VALUES = 0.5
EXCESS_DUPLICATES = (EXCESS_COPIES, 0.2)
IMBALANCE = (0.1, 0.25)
FIXED_DOSE = (0.75, 0.9)
CENSORED = 0.7
NEEDLESS = 0.2
LEAK = 0.99


@dataclass(frozen=True)
class Facts:
    inputs: Inputs
    design: Design
    overlaps: list[Overlap]
    balance: list[Imbalance]
    missing: Floats
    """Each covariate's share of missing values."""
    duplicates: tuple[float, float]
    """The share of rows that repeat another, and the share that would by chance."""
    roles: list[Role]
    fixed_share: float | None
    """Of a dose's variation, by the covariates."""


def study_checks(facts: Facts) -> list[Check]:
    checks = (
        _rows,
        _events,
        _outliers,
        _missing_outcomes,
        _missing_values,
        _duplicates,
        _dose_variation,
        _strength,
        _direction,
        _follow_up,
        _overlap,
        _balance,
        _confounders,
        _leaks,
        _assignment,
    )
    return [result for check in checks if (result := check(facts))]


def _rows(facts: Facts) -> Check:
    rows, label = min(
        zip((each.rows - each.missing_outcomes for each in facts.overlaps), facts.inputs.encoding.assigned, strict=True)
    )
    dosed = facts.inputs.study.scale
    return graded(
        "rows",
        f"The fewest rows, {rows:,}, lie near the dose {label}."
        if dosed
        else f"The smallest level, {quoted(label)}, has {counted(rows)}.",
        f"Collect more rows, or {'give fewer doses to --at' if dosed else 'merge that level with another'}.",
        warn=rows < LEVEL_ROWS[0],
        fail=rows < LEVEL_ROWS[1],
    )


def _events(facts: Facts) -> Check | None:
    study = facts.design.study
    if not study.binary:
        return None
    tallies = np.array([study.tally(study.y == value) for value in (1, 0)])
    value, level = np.unravel_index(tallies.argmin(), tallies.shape)
    label, fewest = quoted(facts.inputs.encoding.assigned[level]), int(tallies.min())
    return graded(
        "events",
        f"The fewest: {label} has {counted(fewest)} with the outcome {1 - value}.",
        "The intervals allow for that, and will be wide. Collect more rows, or use a commoner outcome.",
        warn=fewest < FEW_EVENTS,
    )


def _outliers(facts: Facts) -> Check | None:
    finding = outlier_finding(facts.inputs)
    return graded("outliers", finding, OUTLIER_REMEDY, warn=True) if finding else None


def _missing_outcomes(facts: Facts) -> Check:
    labels = facts.inputs.encoding.assigned
    missing, rows = np.array([(each.missing_outcomes, each.rows) for each in facts.overlaps]).T
    overall, shares = missing.sum() / rows.sum(), missing / rows
    finding, p = "Every row has an outcome.", 1.0
    if overall:
        p = chdtrc(len(rows) - 1, rows @ (shares - overall) ** 2 / (overall * (1 - overall)))
        ends = (f"{shares[level]:.1%} of {quoted(labels[level])}" for level in (shares.argmin(), shares.argmax()))
        finding = f"Missing in {counted(missing.sum())}, from {' to '.join(ends)} (p = {p:.2g})."
    return graded(
        "missing-outcomes",
        finding,
        "The effects are biased if who drops out depends on more than the covariates and the level. Recover them.",
        warn=p < P_VALUE[0] or overall > MISSING_OUTCOMES,
        fail=p < P_VALUE[1] and np.ptp(shares) > MISSING_OUTCOME_SPREAD,
    )


def _missing_values(facts: Facts) -> Check:
    name = facts.inputs.encoding.names[facts.missing.argmax()]
    worst = f"{quoted(name)} has the most missing: {facts.missing.max():.1%} of rows."
    return graded(
        "gaps",
        worst if facts.missing.any() else "No covariate has missing values.",
        "A confounder is adjusted for only where it is known. Fill it in at the source.",
        warn=float(facts.missing.max()) > MISSING_VALUES,
    )


def _duplicates(facts: Facts) -> Check:
    study, (share, chance) = facts.inputs.study, facts.duplicates
    excess = excess_copies(share, chance) if study.count is None else 0.0
    return graded(
        "duplicates",
        f"{share:.1%} of rows repeat another; chance explains {min(chance, share):.1%}." if share else "None.",
        "Unless they are clustered, copies make intervals too narrow. Remove them, or name the unit with --cluster.",
        warn=excess > EXCESS_DUPLICATES[0] and not facts.inputs.structure.cluster_name,
        fail=excess > EXCESS_DUPLICATES[1] and study.cluster is None,
    )


def _dose_variation(facts: Facts) -> Check | None:
    if facts.fixed_share is None:
        return None
    return graded(
        "dose-variation",
        f"The covariates explain {facts.fixed_share:.0%} of the variation in the dose.",
        "Similar rows got nearly the same dose, so its effect cannot be told from theirs. Vary the dose in a test.",
        warn=facts.fixed_share > FIXED_DOSE[0],
        fail=facts.fixed_share > FIXED_DOSE[1],
    )


def _strength(facts: Facts) -> Check | None:
    if not isinstance(facts.design, Instrumented):
        return None
    moved, statistic = offer_strength(facts.design)
    return graded(
        "strength",
        f"The offer moves uptake by {moved.value:.3f} ({moved.lower:.3f} to {moved.upper:.3f}); F = {statistic:,.1f}.",
        "The interval for the compliers will be wide, or have no ends. Collect more rows, or make a stronger offer.",
        warn=statistic < WEAK,
        fail=not moved.excludes_zero,
    )


def _direction(facts: Facts) -> Check | None:
    if not isinstance(facts.design, Instrumented):
        return None
    finding = reversal(facts.design.first_stage, facts.inputs.encoding)
    return graded(
        "direction",
        finding or "No subgroup is moved the other way (no sign of defiers).",
        REVERSAL_REMEDY,
        warn=False,
        fail=bool(finding),
    )


def _follow_up(facts: Facts) -> Check | None:
    study, labels = facts.inputs.study, facts.inputs.encoding.labels
    if study.event is None or study.horizon is None:
        return None
    events, censored = study.tally(study.event), study.tally(~study.event & (study.y < study.horizon)) / study.tally()
    return graded(
        "follow-up",
        f"{quoted(labels[events.argmin()])} has the fewest events by the horizon, {events.min():,}, and"
        f" {quoted(labels[censored.argmax()])} the most rows censored before it, {censored.max():.0%}.",
        "The effects rest on few events, or much on the models of censoring. Try another --horizon.",
        warn=bool(events.min() < FEW_EVENTS or censored.max() > CENSORED),
    )


def _overlap(facts: Facts) -> Check:
    study, encoding = facts.inputs.study, facts.inputs.encoding
    worst = max(each.unsupported_share for each in facts.overlaps)
    finding = unsupported_finding(study, encoding, facts.design.unsupported, facts.overlaps)
    finding = finding or thin_finding(encoding, facts.overlaps)
    return graded(
        "overlap",
        finding or f"{'All' if not worst else f'All but {worst:.1%} of'} rows had a chance of every level.",
        "Effects there are extrapolated. Fit with "
        + ("--trim, or with closer doses in --at." if study.scale else "--estimand att, --estimand overlap or --trim."),
        warn=bool(finding),
        fail=worst >= NO_SUPPORT,
    )


def _balance(facts: Facts) -> Check | None:
    if not facts.balance:
        return None
    worst = facts.balance[0]
    within_chance = worst.after > IMBALANCE[0] >= worst.beyond_chance
    stated = facts.inputs.study.known_propensity is not None
    return graded(
        "balance",
        f"{quoted(worst.covariate)} differs most between levels: {worst.before:.2f} standard deviations before"
        f" weighting, {worst.after:.2f} after{', which chance could explain' if within_chance else ''}.",
        "Levels were not assigned as --propensity says. Correct it, or leave it out."
        if stated
        else "The estimates depend on the outcome model. Look at the overlap, and try fit --trim.",
        warn=worst.beyond_chance > IMBALANCE[0],
        fail=worst.beyond_chance > IMBALANCE[1],
    )


def _confounders(facts: Facts) -> Check | None:
    if facts.inputs.study.known_propensity is not None:
        return None
    roles = dict(zip(facts.inputs.encoding.names, facts.roles, strict=True))
    needless = {name: role.overlap_cost for name, role in roles.items() if role.needless}
    finding = "No covariate costs overlap without removing bias."
    if needless:
        found = listed((f"{quoted(name)} ({cost:.0%})" for name, cost in needless.items()), 8)
        finding = f"These explain much of the treatment, and show no link to the outcome: {found}."
    remedy = "They widen the intervals and remove no bias. Give --select-confounders, or --exclude them."
    return graded("confounders", finding, remedy, warn=sum(needless.values()) > NEEDLESS)


def _leaks(facts: Facts) -> Check:
    encoding = facts.inputs.encoding
    if not (found := leaks(facts.inputs.records.complete(), encoding)):
        return Check("leaks", "pass", "No covariate gives away the treatment or the outcome.", None)
    fail = found[0].strength >= LEAK
    return graded("leaks", leak_finding(encoding, found), leak_remedy(encoding, found), warn=True, fail=fail)


def _assignment(facts: Facts) -> Check | None:
    study, encoding = facts.inputs.study, facts.inputs.encoding
    if study.known_propensity is None:
        return None
    remedy = "Rows were lost, or not assigned as stated. Find out which, or leave out --propensity."
    if finding := contradiction(study, encoding):
        return graded("assignment", f"{finding[0].upper()}{finding[1:]}.", remedy, warn=True, fail=True)
    if is_randomized(encoding.options.propensity or ""):
        return None
    excesses = share_excesses(study)
    p_values = [excess.p_two_sided for _, excess in excesses]
    p = min(min(p_values) * (study.n_levels if study.n_levels > 2 else 1), 1)
    shares = (share_words(encoding.assigned[level], *excesses[level]) for level in np.argsort(p_values)[:2])
    return graded("assignment", f"{listed(shares)} (p = {p:.2g}).", remedy, warn=p < P_VALUE[0], fail=p < P_VALUE[1])
