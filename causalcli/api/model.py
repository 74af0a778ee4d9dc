"""A fitted model, as Python users hold it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy import pandas as pd

from causalcli import workers
from causalcli.api.keywords import public
from causalcli.api.messages import in_keywords, naming_keywords, warn_of
from causalcli.errors import UsageError
from causalcli.model.model import Model, model_and_format
from causalcli.options import Jobs, ObjectiveOptions, PredictOptions, ReadOptions, Scheduler
from causalcli.report import fit as fit_report
from causalcli.report.brief import title
from causalcli.report.document import Document, document_of
from causalcli.report.files import check_reports, write_report
from causalcli.report.html import as_fragment
from causalcli.report.page import Paragraph
from causalcli.tables.sources import Source
from causalcli.workflows.predict import Predictions


class CateModel:
    """A fitted model, from `fit` or `load`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def summary(self) -> Document:
        """The average effects and the rest of what `causalcli fit --json` prints."""
        return document_of(self._model.summary)

    def summary_frame(self) -> pd.DataFrame:
        """A row for each level but the control. An estimate such as `ratio` also has `ratio_lower` and the like.

        `p_value` tests whether the effect varies between rows, and not whether `ate` is zero.
        """
        return pd.DataFrame(map(_flat, self.summary["levels"])).set_index("level")

    @public
    def predict(
        self,
        table: Source,
        *,
        options: PredictOptions,
        objective: ObjectiveOptions,
        read: ReadOptions,
        jobs: Jobs = None,
        scheduler: Scheduler = None,
    ) -> pd.DataFrame:
        """Each row's effects, as a column `cate_<level>` for each level but the control, on the table's own index."""
        with workers.budget(jobs, scheduler):
            frame = self._scored(table, options, objective, read).to_pandas()
        return frame.set_axis(table.index) if hasattr(table, "iloc") else frame  # type: ignore[union-attr]

    @public
    def predict_one(
        self, record: Mapping[str, Any], *, options: PredictOptions, objective: ObjectiveOptions, read: ReadOptions
    ) -> dict[str, Any]:
        """What `predict` gives for one row, from a dict and as a dict. None is a missing value.

        >>> model.predict_one({"age": 41, "region": "north"}, recommend=True)
        """
        if not hasattr(record, "keys") or any(map(pd.api.types.is_list_like, dict(record).values())):
            raise UsageError("predict_one takes a dict with one value for each column. Give a table to predict.")
        return self._scored(pd.DataFrame([dict(record)]), options, objective, read).to_pylist()[0]

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the summary as .html, .md or .json.

        A model holds no rows. For plots of them and the value of targeting, give `report` to `fit` or `evaluate`.
        """
        with naming_keywords():
            check_reports([Path(path)], [])
        summary = self._model.summary
        write_report(Path(path), title(summary), fit_report.stored_page(summary), self.summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `load` and the command line open."""
        self._model.save(Path(path))

    def __getstate__(self) -> bytes:
        """A pickle holds the model file, so that it too opens in later releases."""
        return self._model.as_bytes()

    def __setstate__(self, data: bytes) -> None:
        self._model = model_and_format(data, "The pickled model")[0]

    def __repr__(self) -> str:
        summary = self._model.summary
        return f"<CateModel: {summary['treatment']} on {summary['outcome']}, learner {summary['learner']}>"

    def _repr_html_(self) -> str:
        warnings = [Paragraph(f"Warning: {in_keywords(each['message'])}") for each in self.summary["warnings"]]
        return as_fragment([*fit_report.page(self._model.summary), *warnings])

    def _scored(
        self, table: Source, options: PredictOptions, objective: ObjectiveOptions, read: ReadOptions
    ) -> pa.Table:
        predictions = Predictions(self._model, table, read, replace(options, keep=options.keep or ()), objective)
        scored = pa.concat_tables(predictions)
        warn_of(predictions.notices, depth=2)
        return scored


def inner(model: CateModel | None) -> Model | None:
    if not isinstance(model, CateModel | None):
        raise UsageError(
            f"`model` takes what fit or load returns, or an estimator's model_, and not {type(model).__name__}."
        )
    return model._model if model else None


def _flat(figures: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in figures.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{key}_")
        elif not isinstance(value, list):
            flat[prefix[:-1] if key == "value" else prefix + key] = value
    return flat
