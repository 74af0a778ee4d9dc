"""The Python API: the commands' workflows, with their flags as keyword arguments.

A table is a pandas DataFrame, a pyarrow Table or a path. Refusals raise `causalcli.errors.CausalError`.
"""

import dataclasses
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from causalcli import workers
from causalcli.errors import UsageError
from causalcli.model.model import Model, load_model
from causalcli.notices import Notice
from causalcli.options import (
    EvaluateOptions,
    FitOptions,
    LearnOptions,
    ObjectiveOptions,
    PolicyOptions,
    PredictOptions,
    ReadOptions,
    Scoring,
    StudyOptions,
)
from causalcli.report.document import Document, document_of
from causalcli.tables.sources import Source
from causalcli.workflows import check as checking
from causalcli.workflows import compare as comparing
from causalcli.workflows import evaluate as evaluating
from causalcli.workflows import fit as fitting
from causalcli.workflows.policy import policy as learn_policy
from causalcli.workflows.predict import Predictions
from causalcli.workflows.simulate import simulate

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["CateModel", "check", "compare", "evaluate", "fit", "load", "policy", "simulate"]

Options = TypeVar("Options")


class CausalWarning(UserWarning):
    """What the command line would print as a warning."""


@dataclasses.dataclass(frozen=True, repr=False)
class CateModel:
    _model: Model

    def __repr__(self) -> str:
        summary = self._model.summary
        return f"<CateModel: {summary['treatment']} on {summary['outcome']}, learner {summary['learner']}>"

    @property
    def summary(self) -> Document:
        """What `fit --json` prints."""
        return document_of(self._model.summary)

    def predict(self, table: Source, *, jobs: int | None = None, **flags: Any) -> "pd.DataFrame":
        """A `cate_<level>` column for each level but the control, on the table's own index."""
        flags = {"keep": (), **flags}
        options = _take(ReadOptions, flags), _take(PredictOptions, flags), _take(ObjectiveOptions, flags)
        with _budget(jobs, flags):
            predictions = Predictions(self._model, table, *options)
            frame = pa.concat_tables(predictions).to_pandas()
        _warn(predictions.notices)
        return frame.set_axis(table.index) if hasattr(table, "iloc") else frame  # type: ignore[union-attr]

    def save(self, path: str | os.PathLike[str]) -> None:
        self._model.save(Path(path))


def fit(table: Source, *, jobs: int | None = None, **flags: Any) -> CateModel:
    """For example, `fit(frame, treatment="offer", outcome="spend", features=["age", "region"])`."""
    read, study, learn = _take(ReadOptions, flags), _take(StudyOptions, flags), _take(LearnOptions, flags)
    options = _take(FitOptions, flags)
    with _budget(jobs, flags):
        fitted = fitting.fit(table, read, study, learn, options)
    _warn(fitted.summary.notices)
    return CateModel(fitted.model)


def load(path: str | os.PathLike[str]) -> CateModel:
    return CateModel(load_model(Path(path)))


def evaluate(table: Source, model: CateModel | None = None, *, jobs: int | None = None, **flags: Any) -> Document:
    """What `evaluate --json` prints."""
    aim = _take(ObjectiveOptions, flags)
    read, study, options = _take(ReadOptions, flags), _take(StudyOptions, flags), _take(EvaluateOptions, flags)
    with _budget(jobs, flags):
        return document_of(evaluating.evaluate(table, model._model if model else None, options, study, read, aim))


def policy(table: Source, model: CateModel | None = None, *, jobs: int | None = None, **flags: Any) -> Document:
    """What `policy --json` prints. Its `sql` is the rule."""
    read, study, learn = _take(ReadOptions, flags), _take(StudyOptions, flags), _take(LearnOptions, flags)
    aim, options = _take(ObjectiveOptions, flags), _take(PolicyOptions, flags)
    with _budget(jobs, flags):
        return document_of(learn_policy(table, model._model if model else None, read, study, learn, aim, options))


def check(
    table: Source, model: CateModel | None = None, *, seed: int = 0, jobs: int | None = None, **flags: Any
) -> Document:
    """What `check --json` prints. A failed check is in the document, and raises nothing."""
    read, study = _take(ReadOptions, flags), _take(StudyOptions, flags)
    with _budget(jobs, flags):
        return document_of(checking.check(table, model._model if model else None, study, read, seed))


def compare(tables: Source | list[Source], *, jobs: int | None = None, **flags: Any) -> Document:
    """What `compare --json` prints."""
    learners, bases = _names(flags.pop("learner", ())), _names(flags.pop("base", ()))
    read, study, learn = _take(ReadOptions, flags), _take(StudyOptions, flags), _take(LearnOptions, flags)
    scoring, sources = _take(Scoring, flags), tables if isinstance(tables, list) else [tables]
    with _budget(jobs, flags):
        return document_of(comparing.compare(sources, read, study, learners, bases, learn, scoring))


def _take(kind: type[Options], flags: dict[str, Any]) -> Options:
    """Remove the flags that are fields of `kind`, and build it."""
    given = {}
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        if (value := flags.pop(field.name, None)) is None:
            continue
        if str(field.type).startswith("tuple[str"):
            value = _names(value)
        elif field.type in (str, str | None):
            value = [f"{key}={item}" for key, item in value.items()] if isinstance(value, Mapping) else value
            value = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        given[field.name] = value
    return kind(**given)


def _names(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(name.strip() for name in value.split(","))
    return tuple(map(str, value if isinstance(value, Iterable) else [value]))


def _budget(jobs: int | None, leftover: dict[str, Any]) -> Any:
    scheduler = leftover.pop("scheduler", None)
    if leftover:
        raise UsageError(
            f"The option {next(iter(leftover))!r} is unknown or has no effect here. See the command's flags."
        )
    return workers.budget(jobs, scheduler)


def _warn(notices: Sequence[Notice]) -> None:
    for notice in notices:
        if notice.severity == "warning":
            warnings.warn(notice.message, CausalWarning, stacklevel=3)
