"""Can this table support a causal answer?"""

from dataclasses import dataclass, replace

import numpy as np

from causalcli.arrays import Bools, Floats
from causalcli.diagnostics.balance import Imbalance
from causalcli.diagnostics.fingerprint import duplicate_share
from causalcli.diagnostics.leaks import leak_finding, leak_remedy, leaks
from causalcli.diagnostics.overlap import Overlap, thin_finding, unsupported_finding
from causalcli.inference.estimate import average
from causalcli.study.loading import Inputs
from causalcli.study.propensity import is_randomized
from causalcli.tables.names import counted, listed, quoted
from causalcli.workflows.check.status import Check, graded

# Each pair is where a check warns, and where it fails. docs/checks.md lists them.
LEVEL_ROWS = (100, 30)
MISSING_OUTCOMES = 0.1
MISSING_OUTCOME_SPREAD = 0.05
P_VALUE = (0.01, 0.001)
MISSING_VALUES = 0.5
EXCESS_DUPLICATES = (0.01, 0.2)
UNSUPPORTED = 0.1
IMBALANCE = (0.1, 0.25)
LEAK = 0.99


@dataclass(frozen=True)
class Facts:
    inputs: Inputs
    overlaps: list[Overlap]
    unsupported: Bools
    balance: list[Imbalance]
    missing: Floats
    """Each covariate's share of missing values."""
    duplicates: float


def study_checks(facts: Facts) -> list[Check]:
    checks = (_rows, _missing_outcomes, _missing_values, _duplicates, _overlap, _balance, _leaks, _assignment)
    return [result for check in checks if (result := check(facts))]


def _rows(facts: Facts) -> Check:
    rows, label = min(zip((each.rows for each in facts.overlaps), facts.inputs.encoding.labels, strict=True))
    return graded(
        "rows",
        f"The smallest level, {quoted(label)}, has {counted(rows)}.",
        "Collect more rows, or merge that level with another.",
        warn=rows < LEVEL_ROWS[0],
        fail=rows < LEVEL_ROWS[1],
    )


def _missing_outcomes(facts: Facts) -> Check:
    from scipy.special import chdtrc

    labels = facts.inputs.encoding.labels
    missing = np.array([facts.inputs.dropped.no_outcome[label] for label in labels])
    rows = missing + [each.rows for each in facts.overlaps]
    overall, shares = missing.sum() / rows.sum(), missing / rows
    finding, p = "Every row has an outcome.", 1.0
    if overall:
        p = chdtrc(len(rows) - 1, rows @ (shares - overall) ** 2 / (overall * (1 - overall)))
        ends = (f"{shares[level]:.1%} of {quoted(labels[level])}" for level in (shares.argmin(), shares.argmax()))
        finding = f"Missing in {counted(missing.sum())}, from {' to '.join(ends)} (p = {p:.2g})."
    return graded(
        "missing-outcomes",
        finding,
        "If the treatment decides who drops out, the effects are biased. Recover those outcomes.",
        warn=p < P_VALUE[0] or overall > MISSING_OUTCOMES,
        fail=p < P_VALUE[1] and np.ptp(shares) > MISSING_OUTCOME_SPREAD,
    )


def _missing_values(facts: Facts) -> Check:
    worst = (
        f"{quoted(facts.inputs.encoding.names[facts.missing.argmax()])} has most: {facts.missing.max():.1%} of rows."
    )
    return graded(
        "gaps",
        worst if facts.missing.any() else "No covariate has gaps.",
        "A confounder is adjusted for only where it is known. Fill it in at the source.",
        warn=facts.missing.max() > MISSING_VALUES,
    )


def _duplicates(facts: Facts) -> Check:
    # Where columns take few values, rows repeat by chance: about as often as after shuffling level and outcome.
    study, share = facts.inputs.study, facts.duplicates
    shuffled = np.random.default_rng(0).permutation(len(study))
    chance = duplicate_share(replace(study, level=study.level[shuffled], y=study.y[shuffled])) if share else 0.0
    excess = share - chance if share > 1.5 * chance else 0.0
    return graded(
        "duplicates",
        f"{share:.1%} of rows repeat another; chance explains {min(chance, share):.1%}." if share else "None.",
        "Copies make intervals too narrow. Remove them, or name the unit with --cluster.",
        warn=excess > EXCESS_DUPLICATES[0],
        fail=excess > EXCESS_DUPLICATES[1] and study.cluster is None,
    )


def _overlap(facts: Facts) -> Check:
    study, encoding = facts.inputs.study, facts.inputs.encoding
    worst = max(each.unsupported_share for each in facts.overlaps)
    finding = unsupported_finding(study, encoding, facts.unsupported, facts.overlaps)
    finding = finding or thin_finding(encoding, facts.overlaps)
    return graded(
        "overlap",
        finding or f"Every level is open to {'all' if not worst else f'all but {worst:.1%} of'} rows.",
        "Effects there are extrapolated. Fit with --trim, or leave out the level.",
        warn=bool(finding),
        fail=worst >= UNSUPPORTED,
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
        else "The estimates lean on the outcome model. Look at the overlap, and try fit --trim.",
        warn=worst.beyond_chance > IMBALANCE[0],
        fail=worst.beyond_chance > IMBALANCE[1],
    )


def _leaks(facts: Facts) -> Check:
    encoding = facts.inputs.encoding
    if not (found := leaks(facts.inputs.study)):
        return Check("leaks", "pass", "No covariate gives away the treatment or the outcome.", None)
    fail = found[0].strength >= LEAK
    return graded("leaks", leak_finding(encoding, found), leak_remedy(encoding, found), warn=True, fail=fail)


def _assignment(facts: Facts) -> Check | None:
    study, encoding = facts.inputs.study, facts.inputs.encoding
    if study.known_propensity is None or is_randomized(encoding.options.propensity or ""):
        return None
    stated = np.average(study.known_propensity, axis=0, weights=study.weight)
    excesses = [
        average((study.level == level) - chance, study.weight, study.cluster)
        for level, chance in enumerate(study.known_propensity.T)
    ]
    p_values = [each.p_two_sided for each in excesses]
    p = min(min(p_values) * (study.n_levels if study.n_levels > 2 else 1), 1)
    shares = (
        f"{quoted(encoding.labels[level])} has {stated[level] + excesses[level].value:.1%} of rows"
        f" against {stated[level]:.1%} stated"
        for level in np.argsort(p_values)[:2]
    )
    return graded(
        "assignment",
        f"{listed(shares)} (p = {p:.2g}).",
        "Rows were lost, or not assigned as stated. Find out which, or leave out --propensity.",
        warn=p < P_VALUE[0],
        fail=p < P_VALUE[1],
    )
