"""From a table to a study, in one pass: the one way in for every command."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from causalcli.arrays import Bools, Floats, Ints
from causalcli.errors import DataError, UsageError
from causalcli.notices import Notice, stage
from causalcli.options import ReadOptions, StudyOptions
from causalcli.study import roles
from causalcli.study.batches import covariate_columns
from causalcli.study.counts import as_people
from causalcli.study.covariates import IDENTIFIER, MAX_CATEGORIES, MIN_CATEGORY_ROWS, Covariate, learn_covariate
from causalcli.study.data import Study, is_binary
from causalcli.study.encoding import Encoding, Novelties
from causalcli.study.factorial import learn_combinations
from causalcli.study.levels import Levels, learn_levels
from causalcli.study.offers import learn_offer
from causalcli.study.structure import Structure, find_structure
from causalcli.study.structure.copies import repeated_rows
from causalcli.study.structure.dependence import possible_units
from causalcli.study.units import Units, find_units, with_own_knots
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.column_cache import ColumnCache
from causalcli.tables.names import listed, quoted
from causalcli.tables.sources import Source, open_table
from causalcli.tables.table import Table
from causalcli.tables.totals import ends_in_total


@dataclass(frozen=True)
class Inputs:
    study: Study
    encoding: Encoding
    rows: Ints
    """The table's row for each of the study's."""
    table: Table
    left_out: dict[str, str]
    """Columns that are not covariates, and why."""
    structure: Structure
    records: Study
    """The study with a row for each of the table's, whatever its count."""
    notices: list[Notice]
    columns: dict[str, Column] = field(repr=False)
    """Those that were read beside the study, with all the table's rows."""

    def reporting(self, doses: Sequence[str], flag: str) -> Inputs:
        """With a dose's effects at these doses."""
        encoding = self.encoding.reporting(doses, flag)
        study, records = (replace(each, scale=encoding.levels.scale) for each in (self.study, self.records))
        return replace(self, encoding=encoding, study=study, records=records)

    def column(self, name: str) -> Column:
        """One of those, for the study's rows."""
        column = self.columns[self.table.require(name)]
        return replace(column, cells=column.cells.take(arrow.from_numpy(self.rows)), rows=self.rows)


def open_study(source: Source, read: ReadOptions, options: StudyOptions) -> Table:
    plain_names = [name for name in options.features if name != "all" and not re.search(r"[*?\[:,]", name)]
    return open_table(source, read, [options.treatment, options.outcome, *plain_names])


def read_study(
    source: Source, read: ReadOptions, options: StudyOptions, also: Iterable[str] = (), reserved: Iterable[str] = ()
) -> Inputs:
    """`also` and `reserved` name more columns to read in the same pass. `-x all` leaves the reserved ones out."""
    table = open_study(source, read, options)
    options = roles.with_table_names(table, options)
    reserved = [table.require(name) for name in reserved]
    also = [*map(table.require, also), *reserved]
    pool = roles.covariate_pool(table, options, reserved)
    with stage(f"Reading {table.name}"):
        cache, suspects = cache_study(table, options, [*pool.names, *also], as_typed={*pool.categorical, *also})
        levels, notices = _levels(cache, options)
        units = find_units(cache, levels, options)
        learnt = {
            name: learn_covariate(cache.column(name).where(units.kept), name in pool.categorical, name in pool.chosen)
            for name in pool.names
        }
        structure = find_structure(cache, suspects, learnt, units, options)
        covariates, left_out = _covariates_of(learnt, structure, pool)
        notices += _covariate_notices(covariates, left_out, pool.chosen)
        options = replace(options, modifiers=_modifiers(table.select(options.modifiers, "--modifiers"), left_out))
        encoding = Encoding(covariates, levels, asdict(options), table.missing)
        columns = {name: cache.column(name) for name in also}
        x = encode_cached(cache, encoding, units.kept, Novelties())
        return assembled(table, encoding, units, structure, x, columns, notices, left_out)


def _levels(cache: ColumnCache, options: StudyOptions) -> tuple[Levels, list[Notice]]:
    given = list(map(cache.column, roles.treatment_columns(cache.table, options)))
    levels, notices = learn_combinations(given, options) if given[1:] else learn_levels(given[0], options)
    designs = [
        flag
        for flag, own in (("a dose", levels.scale), ("--instrument", options.instrument), ("--event", options.event))
        if own
    ]
    if len(designs) > 1:
        raise UsageError(f"A study cannot have both {designs[0]} and {designs[1]}. Leave one out.")
    if options.horizon is not None and not options.event:
        raise UsageError("--horizon cuts a censored time, so it needs --event. Add it, or leave --horizon out.")
    if options.instrument:
        levels, more = learn_offer(cache.column(options.instrument), given[0], levels)
        notices += more
    return with_own_knots(cache, levels, options), notices


def cache_study(
    table: Table, options: StudyOptions, names: list[str], as_typed: set[str]
) -> tuple[ColumnCache, list[str]]:
    """The columns with a role, those of `names`, and those that may be the unit of assignment; and the last's names."""
    with_roles = roles.role_columns(table, options)
    treatments = roles.treatment_columns(table, options)
    suspects = possible_units(table, roles.assigned_columns(table, options), set(with_roles) - {options.cluster})
    numeric = {*with_roles, *names} - {*treatments, options.cluster or "", options.instrument or "", *as_typed}
    cache = ColumnCache(table, [*with_roles, *names, *suspects], numeric)
    if ends_in_total(cache.column(options.outcome)):
        cache.drop_last_row()
        table.note("totals-row", f"The last row of {table.name} is left out: its outcome is the total of the others.")
    return cache, suspects


def encode_cached(cache: ColumnCache, encoding: Encoding, kept: Bools, novelties: Novelties) -> Floats:
    """The covariates of the kept rows. This empties the cache."""
    x, done = np.empty((int(kept.sum()), len(encoding.names)), np.float32), 0
    for rows, columns in cache.drain(covariate_columns(cache.table, encoding.names)):
        own = kept[rows.start : rows.stop]
        start, done = done, done + int(own.sum())
        encoding.encode((column.where(own) for column in columns), x[start:done], novelties)
    return x


def assembled(
    table: Table,
    encoding: Encoding,
    units: Units,
    structure: Structure,
    x: Floats,
    columns: dict[str, Column],
    notices: list[Notice],
    left_out: dict[str, str],
) -> Inputs:
    study = Study(
        x=x,
        categories=encoding.categories,
        level=units.level,
        n_levels=len(encoding.levels.labels),
        doses=encoding.levels.doses,
        y=units.y,
        binary=is_binary(units.y) and units.event is None,
        weight=units.weight,
        cluster=structure.cluster,
        known_propensity=units.known_propensity,
        groupings=tuple(structure.groupings.values()),
        splits_clusters=structure.splits_clusters,
        count=units.count,
        dose=units.dose,
        uptake=units.uptake,
        event=units.event,
        horizon=encoding.options.horizon,
        scale=encoding.levels.scale,
        modifiers=tuple(map(encoding.names.index, encoding.options.modifiers)),
    )
    notices, rows = [*table.notices, *notices, *units.notices, *structure.notices], np.flatnonzero(units.kept)
    if study.cluster is None and encoding.options.cluster is None and (repeats := repeated_rows(study)):
        study = replace(study, cluster=repeats[0])
        notices.append(repeats[1])
    records = study
    if study.count is not None:
        study, source, remarks = as_people(study, search=encoding.options.cluster is None)
        rows, notices = rows[source], notices + remarks
    return Inputs(study, encoding, rows, table, left_out, structure, records, notices, columns)


def _covariates_of(
    learnt: dict[str, Covariate | str], structure: Structure, pool: roles.CovariatePool
) -> tuple[tuple[Covariate, ...], dict[str, str]]:
    revised = learnt | structure.covariates
    # A model needs one covariate, even if that is adjusted for already.
    learnt = revised if any(isinstance(found, Covariate) for found in revised.values()) else learnt
    covariates = tuple(found for found in learnt.values() if isinstance(found, Covariate))
    left_out = pool.left_out | {name: found for name, found in learnt.items() if isinstance(found, str)}
    if not covariates:
        reasons = listed(f"{quoted(name)} ({reason})" for name, reason in left_out.items()) or "there are no others"
        raise DataError(f"No column is left to be a covariate: {reasons}. Name at least one that varies with -x.")
    return covariates, left_out


def _modifiers(names: list[str], left_out: dict[str, str]) -> tuple[str, ...]:
    for name in names:
        if name in left_out:
            raise DataError(
                f"--modifiers names {quoted(name)}, which is no covariate ({left_out[name]}). Remove it from the list."
            )
    return tuple(names)


def _covariate_notices(covariates: Sequence[Covariate], left_out: dict[str, str], chosen: set[str]) -> list[Notice]:
    notices = []
    if unusable := [quoted(name) for name in left_out if name in chosen and left_out[name] == IDENTIFIER]:
        message = f"Left out although -x names them, since nearly every row has a different value: {listed(unusable)}."
        notices.append(Notice("identifier-left-out", message))
    if empty := [quoted(name) for name in left_out if name in chosen and left_out[name] == "empty"]:
        message = f"Left out although -x names them, since they are empty: {listed(empty)}."
        notices.append(
            Notice(
                "empty-left-out",
                f"{message} If they hold formulas, open the workbook in a spreadsheet and save it again.",
            )
        )
    if rare := [f"{quoted(c.name)} ({c.rare:.1%} of rows)" for c in covariates if c.rare]:
        message = (
            f"Categories with under {MIN_CATEGORY_ROWS} rows, or beyond the commonest {MAX_CATEGORIES:,},"
            f" are read as missing: {listed(rare)}."
        )
        notices.append(Notice("rare-categories", message, "note"))
    return notices
