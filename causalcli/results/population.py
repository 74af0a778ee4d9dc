"""The rows that estimates are made on, and what is said of their overlap."""

from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Ints, weighted_mean
from causalcli.designs.design import Design
from causalcli.diagnostics.overlap import NO_SUPPORT, Overlap, mostly_where, overlap, thin_finding, unsupported_finding
from causalcli.errors import DataError
from causalcli.inference.estimands import WHOM
from causalcli.notices import Notice
from causalcli.options import Questions
from causalcli.study.encoding import Encoding
from causalcli.study.units import MIN_LEVEL_ROWS
from causalcli.tables.names import counted, quoted


@dataclass(frozen=True)
class Population:
    """All the study's rows, or with --trim the supported ones."""

    design: Design
    rows: Ints | slice
    overlaps: list[Overlap]
    notices: list[Notice]
    estimand: str
    """The one that leads."""


def population_of(design: Design, encoding: Encoding, questions: Questions) -> Population:
    rows: Ints | slice = slice(None)
    notices = []
    if questions.trim:
        rows, notice = _trimmed(design, encoding)
        design, notices = design.take(rows), [notice]
    overlaps = overlap(design)
    if finding := unsupported_finding(design.study, encoding, design.unsupported, overlaps):
        remedy = "Effects on those rows are extrapolated, and the intervals are widened for that."
        notices.append(Notice("poor-overlap", f"{finding} {remedy} --trim estimates on the other rows."))
    elif finding := thin_finding(encoding, overlaps):
        notices.append(Notice("thin-overlap", f"{finding} The intervals allow for that; more rows would narrow them."))
    if design.study.uptake is not None:
        return Population(design, rows, overlaps, notices, "late")
    estimand = questions.estimand or _supported_estimand(design, overlaps)
    if estimand != (questions.estimand or "ate"):
        message = f"There is too little overlap to average over everybody, so this is the effect {WHOM[estimand]}."
        notices.append(Notice("other-estimand", f"{message} --estimand chooses another."))
    return Population(design, rows, overlaps, notices, estimand)


def _supported_estimand(design: Design, overlaps: list[Overlap]) -> str:
    """The widest population for which little has to be extrapolated."""
    study = design.study
    if study.scale or max(each.unsupported_share for each in overlaps) < NO_SUPPORT:
        return "ate"
    treated = (study.weight * (study.level == level) for level in range(1, study.n_levels))
    unmatched = max(weighted_mean(design.unsupported[:, 0], weight) for weight in treated)
    return "att" if unmatched < NO_SUPPORT else "overlap"


def _trimmed(design: Design, encoding: Encoding) -> tuple[Ints, Notice]:
    """The rows that are supported at every level, and who is left out."""
    study = design.study
    left_out = np.logical_or.reduce(design.unsupported, axis=1)
    remaining = study.tally(~left_out & study.observed)
    if remaining.min() < MIN_LEVEL_ROWS:
        raise DataError(
            f"--trim leaves {counted(int(remaining.min()))} of level {quoted(encoding.assigned[remaining.argmin()])}:"
            " hardly any row had a chance of every level. Compare fewer levels, or see `causalcli check`."
        )
    if not left_out.any():
        return np.flatnonzero(~left_out), Notice("trimmed", "--trim left out no row: all are supported.", "note")
    message = (
        f"--trim left out {counted(int(study.tally(left_out).sum()))} ({weighted_mean(left_out, study.weight):.0%})"
        f"{mostly_where(study, encoding, left_out)}."
        f" The estimates hold for the other {counted(int(study.tally(~left_out).sum()))}."
    )
    return np.flatnonzero(~left_out), Notice("trimmed", message)
