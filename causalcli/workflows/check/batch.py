"""Can this model score this table? The table is read once, in batches."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Ints
from causalcli.diagnostics.drift import Drift, bin_counts, drift
from causalcli.model.model import Model
from causalcli.study.batches import CovariateBatches
from causalcli.study.covariates import Covariate
from causalcli.tables.names import counted, listed, quoted
from causalcli.tables.table import Table
from causalcli.workflows.check.status import Check, graded

# Each pair is where a check warns, and where it fails. docs/checks.md lists them.
UNSEEN = (0.01, 0.1)
DRIFT = (0.1, 0.25)
UNSUPPORTED = (0.05, 0.2)


@dataclass(frozen=True)
class Survey:
    """Counts over the table's rows, by covariate."""

    model: Model
    rows: int
    absent: list[str]
    retyped: dict[str, str]
    unseen: Counter[str]
    bins: dict[str, Ints]
    unsupported_share: float | None

    @classmethod
    def of(cls, table: Table, model: Model) -> Survey:
        names, histograms = model.encoding.names, model.training.profile.histograms
        batches = CovariateBatches(table, model.encoding, lenient=True)
        rows = unsupported = 0
        counts = [np.zeros_like(each.counts) for each in histograms]
        for _, x in batches:
            rows += len(x)
            for total, values, histogram in zip(counts, x.T, histograms, strict=True):
                total += bin_counts(values, histogram.edges)
            unsupported += int((~model.supported(x)).sum()) if model.training.support else 0
        needed = model.encoding.needed
        absent = [name for name in needed if table.find(name) is None]
        retyped = batches.novelties.unreadable or {}
        usable = set(needed) - {*absent, *retyped}
        bins = {name: own for name, own in zip(names, counts, strict=True) if name in usable}
        share = unsupported / rows if rows and model.training.support and len(bins) == len(needed) else None
        return cls(model, rows, absent, retyped, batches.novelties.unseen, bins, share)

    def unseen_share(self, covariate: Covariate) -> float:
        """Beyond the share that was too rare to keep in training, too."""
        return max(self.unseen[covariate.name] / max(self.rows, 1) - covariate.rare, 0.0)

    def drifts(self) -> dict[str, Drift]:
        trained = dict(zip(self.model.encoding.names, self.model.training.profile.histograms, strict=True))
        return {name: drift(trained[name].counts, counts) for name, counts in self.bins.items() if counts.any()}


def batch_checks(survey: Survey) -> list[Check]:
    checks = (_rows, _columns, _types, _categories, _drift, _support)
    return [result for check in checks if (result := check(survey))]


def _rows(survey: Survey) -> Check:
    empty = not survey.rows
    return graded("rows", f"{counted(survey.rows)}.", "Check the step that wrote the table.", warn=empty, fail=empty)


def _columns(survey: Survey) -> Check:
    absent = bool(survey.absent)
    finding = f"Missing: {listed(map(quoted, survey.absent))}." if absent else "Every covariate is present."
    return graded("columns", finding, "Add or rename those columns.", warn=absent, fail=absent)


def _types(survey: Survey) -> Check:
    retyped = bool(survey.retyped)
    finding = " ".join(list(survey.retyped.values())[:5]) or "Every column holds the type that it had in training."
    return graded("types", finding, "Correct the export, or fit again on the new format.", warn=retyped, fail=retyped)


def _categories(survey: Survey) -> Check:
    worst = max(map(survey.unseen_share, survey.model.encoding.covariates))
    found = listed((f"{quoted(name)} in {counted(rows)}" for name, rows in survey.unseen.most_common() if rows), 5)
    return graded(
        "categories",
        f"Unseen in training: {found}." if found else "No category is new.",
        "They get a typical effect. Map them to known categories, or fit again.",
        warn=worst > UNSEEN[0],
        fail=worst > UNSEEN[1],
    )


def _drift(survey: Survey) -> Check | None:
    drifts = sorted(survey.drifts().items(), key=lambda item: (-item[1].beyond_chance, -item[1].index))
    if not drifts:
        return None
    worst = drifts[0][1]
    moved = [item for item in drifts if item[1].beyond_chance > DRIFT[0]]
    found = listed((f"{quoted(name)} {each.index:.2f}" for name, each in moved or drifts[:1]), 5)
    chance = ", which chance could explain" if not moved and worst.index > DRIFT[0] else ""
    return graded(
        "drift",
        f"Highest stability index: {found}{chance}.",
        "Look for changed units or a changed population, and fit again if the change is real.",
        warn=bool(moved),
        fail=worst.beyond_chance > DRIFT[1],
    )


def _support(survey: Survey) -> Check | None:
    share, support = survey.unsupported_share, survey.model.training.support
    if share is None or support is None:
        return None
    return graded(
        "support",
        f"{share:.1%} of rows lie outside the training data, or are almost never given some level"
        f" ({support.share:.1%} in training).",
        "Their effects are extrapolated. predict --support marks them.",
        warn=share > UNSUPPORTED[0],
        fail=share - support.share > UNSUPPORTED[1],
    )
