"""What a table's columns show of how it came about: its clusters and its fixed effects."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from causalcli.arrays import Ints
from causalcli.notices import Notice
from causalcli.options import StudyOptions
from causalcli.study.covariates import IDENTIFIER, Covariate, learn_covariate, names_identifier
from causalcli.study.roles import stated_cluster
from causalcli.study.structure.associations import Associations, split_by, typical_size, within_share
from causalcli.study.structure.copies import joined_copies
from causalcli.study.structure.dependence import ONE_LEVEL, assigned_groups, clustered_notice, comes_in_spells
from causalcli.study.structure.groupings import calendar_cycles, hidden_periods, repeated_values
from causalcli.study.structure.row_kinds import row_kind
from causalcli.study.units import Units
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.column_cache import ColumnCache
from causalcli.tables.names import listed, quoted

ABSORBED, ASSIGNED = "a fixed effect", "the unit of assignment"
STRUCTURAL = (IDENTIFIER, ABSORBED, ASSIGNED)
"""The reasons for leaving out a column that may still be adjusted for."""
SMALL_GROUP = 25
"""Smaller groups cannot show an effect of their own."""
FEWEST_CLUSTERS = 30
MAX_MODELLED_CATEGORIES = 256
"""The categories of a column that every learner tells apart."""


@dataclass
class Structure:
    cluster: Ints | None
    cluster_name: str | None
    groupings: dict[str, Ints] = field(default_factory=dict)
    splits_clusters: bool = False
    covariates: dict[str, Covariate | str] = field(default_factory=dict)
    """Columns that are better encoded in another way, or left out for the reason given."""
    notices: list[Notice] = field(default_factory=list)


def find_structure(
    cache: ColumnCache,
    possible: Sequence[str],
    learnt: Mapping[str, Covariate | str],
    units: Units,
    options: StudyOptions,
) -> Structure:
    """`possible` names the possible units of assignment, and the columns of `learnt` may be adjusted for."""

    def column(name: str) -> Column:
        return cache.column(name).where(units.kept)

    stated = stated_cluster(options)
    found = Structure(units.cluster, stated)
    _find_unit(found, {name: column(name) for name in possible}, learnt, units, search=options.cluster is None)
    if options.cluster is None and found.cluster is None and units.count is None:
        copies = joined_copies(map(column, learnt), units.level, units.y)
        if copies is not None:
            found.cluster = copies
            found.notices.append(clustered_notice("Some rows repeat another's outcome and covariates", copies))
    kind = row_kind(units, _describing_people(map(column, learnt), learnt))
    evidence = Associations(
        units.level, units.y, None if kind == "group" else units.count, kind == "tally", found.cluster
    )
    if found.cluster_name and (periods := hidden_periods(column(found.cluster_name), evidence)) is not None:
        found.groupings[f"stretches of {found.cluster_name}"] = periods
    for name, covariate in learnt.items():
        if name not in found.covariates and name != found.cluster_name:
            _find_grouping(found, column(name), covariate, evidence)
    if stated and found.cluster is not None and within_share(found.cluster, units.level) > ONE_LEVEL:
        _absorb_stated_clusters(
            found, stated, isinstance(learnt.get(stated), Covariate), replace(evidence, cluster=None)
        )
    for name, covariate in reversed(list(learnt.items())):  # Of two alike, the first is likelier the group's name.
        if name in found.covariates | found.groupings and (numeric := _if_numeric(covariate)):
            _keep_if_trait(found, column(name), numeric)
    if found.groupings:
        if found.cluster is None and options.cluster is None:
            _cluster_by_grouping(found, units.level)
        sizes = (f"{quoted(name)} ({len(np.unique(codes)):,} groups)" for name, codes in found.groupings.items())
        found.notices.append(Notice("fixed-effects", f"Adjusted for as fixed effects: {listed(sizes)}.", "note"))
    return found


def _describing_people(columns: Iterable[Column], learnt: Mapping[str, Covariate | str]) -> Iterator[Ints]:
    """The codes of the covariates, and of identifiers that repeat, such as a site's. A row's number is neither."""
    for column in columns:
        values, codes = arrow.distinct(column.cells)
        if isinstance(learnt[column.name], Covariate) or len(values) < len(codes):
            yield codes


def _find_unit(
    found: Structure, possible: Mapping[str, Column], learnt: Mapping[str, Covariate | str], units: Units, search: bool
) -> None:
    candidates = {}
    for name, column in possible.items():
        covariate = learnt.get(name)
        numeric = None if names_identifier(name) else _if_numeric(covariate)
        if (codes := assigned_groups(column, units.level, numeric)) is not None:
            candidates[name] = codes
            if isinstance(covariate, Covariate) and not numeric:
                found.covariates[name] = ASSIGNED
    if search and candidates:
        # The purest, and of those the coarsest: classes lie within the schools that were assigned.
        name = min(candidates, key=lambda name: (within_share(candidates[name], units.level), candidates[name].max()))
        found.cluster, found.cluster_name = candidates[name], name
        found.notices.append(
            clustered_notice(f"Rows with the same {quoted(name)} got the same treatment", candidates[name])
        )


def _find_grouping(found: Structure, column: Column, covariate: Covariate | str, evidence: Associations) -> None:
    name, rows = column.name, len(column.cells)
    if isinstance(covariate, str) and covariate not in STRUCTURAL:
        return
    numeric = _if_numeric(covariate)
    dated = numeric is not None and numeric.kind == "date"
    if numeric and dated:
        cycles = calendar_cycles(column, numeric)
        found.groupings |= {cycle: codes for cycle, codes in cycles.items() if evidence.predicts_level(codes)}
    codes = repeated_values(column, numeric)
    if codes is not None and (not numeric or evidence.jagged(codes)):
        groups, small = codes.max() + 1, typical_size(codes, evidence.count) < SMALL_GROUP
        only_codes = not numeric or (not dated and evidence.orderless(codes))
        if numeric and only_codes and not small:
            found.covariates[name] = learn_covariate(column, categorical=True, chosen=True)
        # Models shrink what they learn of each group, and leave a bias of about groups / sqrt(rows) standard errors.
        many = groups >= np.clip(math.sqrt(rows) / 4, 20, 100)
        beyond_models = small or groups > MAX_MODELLED_CATEGORIES or not only_codes
        compares = many and within_share(codes, evidence.level) > ONE_LEVEL
        if compares and (evidence.predicts_level(codes) or (beyond_models and evidence.predicts_outcome(codes))):
            found.groupings[name] = codes
            if small and only_codes:
                found.covariates[name] = ABSORBED
            return
    if isinstance(covariate, str) and (periods := hidden_periods(column, evidence)) is not None:
        kept = learn_covariate(column, categorical=False, chosen=True)
        if isinstance(kept, Covariate) and kept.kind == "number" and not names_identifier(name):
            found.covariates[name] = kept
            message = f"{quoted(name)} looks like an identifier, but predicts the treatment. It is kept as a covariate."
            found.notices.append(Notice("ordered-identifier", message, "note"))
        else:  # New rows would all lie beyond its range, so it is only adjusted for.
            found.groupings[f"stretches of {name}"], found.covariates[name] = periods, ABSORBED


def _keep_if_trait(found: Structure, column: Column, numeric: Covariate) -> None:
    """A store's size repeats with the store, and seems to be a code. It is an amount, and the store is the group."""
    if numeric.kind != "number" or names_identifier(column.name):
        return
    codes = arrow.distinct(column.cells)[1] + 1
    others = (groups for name, groups in found.groupings.items() if name != column.name)
    if any(split_by(groups, codes).max() + 1 == len(np.unique(groups)) for groups in others):
        found.groupings.pop(column.name, None)
        found.covariates.pop(column.name, None)


def _absorb_stated_clusters(found: Structure, name: str, is_covariate: bool, evidence: Associations) -> None:
    """Clusters within which levels vary can confound like any other site."""
    assert found.cluster is not None
    small = typical_size(found.cluster, evidence.count) < SMALL_GROUP
    if evidence.predicts_level(found.cluster) or (not small and evidence.predicts_outcome(found.cluster)):
        found.groupings[name] = found.cluster
        if is_covariate and small:
            found.covariates[name] = ABSORBED
    found.splits_clusters = is_covariate and not small


def _cluster_by_grouping(found: Structure, level: Ints) -> None:
    """Rows of a small group share its estimate, and those of a panel their noise from one period to the next."""
    name, codes = max(found.groupings.items(), key=lambda item: item[1].max())
    small = typical_size(codes, None) < SMALL_GROUP
    if small or (codes.max() >= FEWEST_CLUSTERS and (len(found.groupings) > 1 or comes_in_spells(codes, level))):
        found.cluster, found.cluster_name = codes, name
        found.notices.append(clustered_notice(f"Rows with the same {quoted(name)} are not independent", codes))


def _if_numeric(covariate: Covariate | str | None) -> Covariate | None:
    """The covariate, if its values are amounts."""
    return covariate if isinstance(covariate, Covariate) and covariate.kind != "category" else None
