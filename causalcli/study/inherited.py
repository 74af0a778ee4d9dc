"""The columns of another table that repeat a model's study."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from causalcli.options import StudyOptions
from causalcli.study.batches import covariate_columns
from causalcli.study.encoding import Encoding
from causalcli.study.structure import ABSORBED, STRUCTURAL
from causalcli.tables.table import Table


def structural_columns(table: Table, options: StudyOptions, summary: Mapping[str, Any]) -> list[str]:
    """Those that were no covariates, but may group the rows. The table must have the ones that did."""
    left_out, unit = summary["left_out"], summary.get("cluster")
    for name in (name for name, reason in left_out.items() if reason == ABSORBED):
        table.require(name, "The model's study compares rows within it, so add it.")
    if unit and options.cluster is None:
        table.require(unit, "The model's study is clustered by it. Add it, or give --cluster.")
    return [found for name, reason in left_out.items() if reason in STRUCTURAL and (found := table.find(name))]


def same_study(table: Table, encoding: Encoding, summary: Mapping[str, Any]) -> StudyOptions:
    """The model's options with its covariates spelt out, since `all` or a glob could mean others in this table."""
    options, names = encoding.options, covariate_columns(table, encoding.names)
    known = {*names, *structural_columns(table, options, summary)}
    coded = [name for name, each in zip(names, encoding.covariates, strict=True) if each.kind == "category"]
    coded += [found for name in options.categorical if (found := table.find(name)) and found in known]
    return replace(
        options,
        features=("all", *names),
        exclude=tuple(name for name in table.columns if name not in known),
        categorical=tuple(coded),
        select_confounders=False,
    )
