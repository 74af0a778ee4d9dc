"""Which column plays which part."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from causalcli.errors import DataError, UsageError
from causalcli.options import StudyOptions
from causalcli.study.propensity import propensity_columns
from causalcli.tables.names import Header, listed, normalize, quoted

MAX_COVARIATES = 10_000
NO_CLUSTER = "none"
OPTIONAL_ROLES = ("count", "weight", "instrument", "event")


@dataclass(frozen=True)
class CovariatePool:
    """The columns that may become covariates, before anything is known of their cells."""

    names: list[str]
    chosen: set[str]
    """Those asked for by more than `all`."""
    categorical: set[str]
    left_out: dict[str, str]


def stated_cluster(options: StudyOptions) -> str | None:
    return None if options.cluster == NO_CLUSTER else options.cluster


def treatment_columns(header: Header, options: StudyOptions) -> list[str]:
    """Commas set several apart, unless a column has that very name."""
    names = [options.treatment] if header.find(options.treatment) else options.treatment.split(",")
    return [header.find(name) or name for name in names]


def assigned_columns(header: Header, options: StudyOptions) -> list[str]:
    """Those that make the study's levels: an instrument takes the treatment's place."""
    return [options.instrument] if options.instrument else treatment_columns(header, options)


def with_table_names(header: Header, options: StudyOptions, reason: str = "") -> StudyOptions:
    """The options with each role's column as the table spells it."""
    typed = treatment_columns(header, options)
    treatments = [header.require(name, reason or "Name the treatment with -t.") for name in typed]
    stated = {flag: getattr(options, flag) for flag in OPTIONAL_ROLES} | {"cluster": stated_cluster(options)}
    named: dict[str, Any] = {"outcome": header.require(options.outcome, reason or "Name the outcome with -y.")}
    named |= {
        flag: header.require(name, reason or f"It is needed for --{flag}.") for flag, name in stated.items() if name
    }
    columns = [*treatments, *named.values()]
    for name in columns:
        if columns.count(name) > 1:
            flags = ["-t"] * treatments.count(name) + [f"--{flag}" for flag, own in named.items() if own == name]
            raise UsageError(f"{quoted(name)} is given to two roles: {' and '.join(flags)}. Give each its own column.")
    return replace(options, treatment=",".join(treatments), **named)


def role_columns(header: Header, options: StudyOptions) -> dict[str, str]:
    roles = dict.fromkeys(propensity_columns(header, options.propensity), "a propensity")
    named = [
        (stated_cluster(options), "the cluster"),
        *((getattr(options, flag), f"the {flag}") for flag in OPTIONAL_ROLES),
        (options.outcome, "the outcome"),
        *((name, "the treatment") for name in treatment_columns(header, options)),
    ]
    return roles | {name: role for name, role in named if name}


def covariate_pool(header: Header, options: StudyOptions, reserved: Sequence[str]) -> CovariatePool:
    barred = {name: "holds effects" for name in header.columns if holds_effects(name)}
    levels = {name.strip()[len("cate_") :] for name in barred if normalize(name).startswith("cate_")}
    if any(header.find(f"outcome_{level}") for level in levels):  # As predict --outcomes writes them.
        barred |= {name: "holds predictions" for name in header.columns if normalize(name).startswith("outcome_")}
    barred |= dict.fromkeys(reserved, "has another role") | role_columns(header, options)
    if not options.features and not options.exclude:
        raise _features_required(header, barred)
    patterns = [pattern for pattern in options.features if pattern != "all"]
    everything, roles = (
        "all" in options.features or not patterns,
        (*treatment_columns(header, options), options.outcome),
    )
    chosen = list(dict.fromkeys([*header.select(patterns, "-x"), *header.select(options.modifiers, "--modifiers")]))
    pool, patterns = list(header.columns) if everything else chosen, [*patterns, *options.modifiers]
    # A glob or a range steps over the other roles. Only a name can insist on one.
    for name in filter(None, (header.find(part) for pattern in patterns for part in pattern.split(","))):
        if name in (*roles, options.instrument, options.event):
            flag = "--modifiers" if name in header.select(options.modifiers, "--modifiers") else "-x"
            raise UsageError(f"{quoted(name)} is {barred[name]}, so it cannot be a covariate. Take it out of {flag}.")
        barred.pop(name, None)
    barred |= dict.fromkeys(header.select(options.exclude, "--exclude"), "excluded")
    names = [header.require(name) for name in pool if name not in barred]
    if len(names) > MAX_COVARIATES:
        raise DataError(f"{len(names):,} covariates are over the limit of {MAX_COVARIATES:,}. Choose fewer with -x.")
    categorical = header.select(options.categorical, "--categorical")
    if strangers := [name for name in categorical if name not in pool]:
        raise UsageError(f"--categorical names {listed(map(quoted, strangers))}, which -x does not. Add it to -x.")
    left_out = {name: barred[name] for name in pool if name in barred and name not in roles}
    return CovariatePool(names, set(chosen), set(categorical), left_out)


def _features_required(header: Header, barred: dict[str, str]) -> UsageError:
    names = [name for name in header.columns if name not in barred]
    printable = all(name.isprintable() for name in names)
    flag = shlex.quote(",".join(names)) if printable and 0 < len(names) <= 100 else "all"
    return UsageError(
        "Name the covariates with -x, and leave out any column measured after treatment: no statistic can tell it"
        " from a confounder, and adjusting for it biases the effects."
        f"\nThe columns are {listed(map(quoted, names), 100)}."
        f"\nIf all of them were known before treatment, add: -x {flag}"
    )


def holds_effects(name: str) -> bool:
    return normalize(name).startswith(("true_", "cate_"))
