"""`fit` and `predict` under scikit-learn's conventions."""

import inspect
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from causalcli.api.functions import evaluate, fit
from causalcli.api.keywords import documented, parameter_of, refuse_unknown
from causalcli.arrays import Floats
from causalcli.declaration import options_of
from causalcli.errors import DataError, UsageError
from causalcli.tables.names import Header

_ROLES = {"y": "outcome", "treatment": "treatment", "sample_weight": "weight", "groups": "cluster"}
_ROLES |= {name: name for name in ("count", "instrument", "event")}
# These are arguments of the methods, or files to write.
_NOT_PARAMETERS = ("treatment", "outcome", "weight", "count", "instrument", "event", "report", "against")
_OPTIONS = {each.name: each for each in options_of(inspect.unwrap(fit)) if each.name not in _NOT_PARAMETERS}


class CateEstimator(BaseEstimator):  # type: ignore[misc]
    """Conditional average treatment effects, as a scikit-learn estimator.

    The parameters are the keywords of `causalcli.fit`, except that `features` is "all" by default.

    >>> effects = CateEstimator(learner="auto").fit(X, y, treatment).predict(X_new)

    For GridSearchCV or cross_val_score to hand `treatment` to `score`, first call
    `sklearn.set_config(enable_metadata_routing=True)`.

    Attributes
    ----------
    model_ : CateModel
        The fitted model, for its summary, intervals, recommendations and file.
    control_ : str
        The level that the others are compared with.
    levels_ : list of str
        The other levels, in the order of the columns of `predict`.
    n_features_in_, feature_names_in_
        The columns of X. Those of an array are named x0, x1 and so on, for `categorical` and the like.
    """

    __metadata_request__fit: ClassVar = {"treatment": True}
    __metadata_request__score: ClassVar = {"treatment": True}

    def __init__(self, **parameters: Any) -> None:
        refuse_unknown("CateEstimator", parameters, list(_OPTIONS))
        for name, option in _OPTIONS.items():
            setattr(self, name, parameters.get(name, option.default))

    def fit(
        self,
        X: Any,
        y: Any,
        treatment: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        count: Any = None,
        instrument: Any = None,
        event: Any = None,
    ) -> Self:
        """X is an array or a DataFrame. The others each have a value for every row, or name a column of X.

        Rows are matched by position, so Series and frames must share one index. `groups` are clusters of dependent
        rows. For the last three, see `causalcli.fit`.
        """
        frame = _frame(X)
        table, roles = _with_roles(frame, _arguments(X, y, treatment, sample_weight, groups, count, instrument, event))
        self.model_ = fit(
            table, **self.get_params() | {"features": "all" if self.features is None else self.features} | roles
        )
        self.control_ = self.model_.summary["control"]
        self.levels_ = [each["level"] for each in self.model_.summary["levels"]]
        self.n_features_in_ = frame.shape[1]
        self._roles, self._labels = roles, X.columns if isinstance(X, pd.DataFrame) else None
        self.__dict__.pop("feature_names_in_", None)
        if _has_names(X):
            self.feature_names_in_ = frame.columns.to_numpy(object)
        return self

    def predict(self, X: Any) -> Floats:
        """Each row's effects against the control: shape (rows,) for two levels, and otherwise (rows, `levels_`)."""
        return self._shaped(self._predicted(X, intervals=False))

    def predict_interval(self, X: Any) -> tuple[Floats, Floats]:
        """The lower and upper ends of the effects' 95% intervals, each shaped like `predict`."""
        ends = self._predicted(X, intervals=True)[:, len(self.levels_) :]
        return self._shaped(ends[:, 0::2]), self._shaped(ends[:, 1::2])

    def score(
        self,
        X: Any,
        y: Any,
        treatment: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        count: Any = None,
        instrument: Any = None,
        event: Any = None,
    ) -> float:
        """The squared error of the best constant effect less the model's, by doubly robust scores. Higher is better."""
        if treatment is None:
            raise UsageError(
                "score needs `treatment`. In a search or a cross-validation, first call"
                " sklearn.set_config(enable_metadata_routing=True)."
            )
        given = _arguments(X, y, treatment, sample_weight, groups, count, instrument, event)
        table, roles = _with_roles(self._as_fitted(X), given)
        for argument, keyword in _ROLES.items():
            if keyword in self._roles and keyword not in roles and self._roles[keyword] not in table:
                raise UsageError(f"The estimator was fitted with `{argument}`. Give that to score too.")
        return float(evaluate(table, self.model_, jobs=self.jobs, **roles)["mean_loss_gain"]["value"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _predicted(self, X: Any, intervals: bool) -> Floats:
        frame = self._as_fitted(X)
        return self.model_.predict(frame, intervals=intervals, jobs=self.jobs).to_numpy(float)

    def _shaped(self, effects: Floats) -> Floats:
        return effects[:, 0] if len(self.levels_) == 1 else effects

    def _as_fitted(self, X: Any) -> pd.DataFrame:
        """Columns are matched by label if both tables have labels, and otherwise by place."""
        check_is_fitted(self)
        names, labels = getattr(self, "feature_names_in_", None), self._labels
        if names is not None and _has_names(X):
            return _frame(X)
        if isinstance(X, pd.DataFrame) and labels is not None and X.columns.is_unique and set(X) == set(labels):
            X = X[labels]  # Labels that are no names, such as 0, 1 and 2.
        frame = _frame(X)
        if frame.shape[1] != self.n_features_in_:
            raise DataError(f"X has {frame.shape[1]} columns, and the estimator was fitted on {self.n_features_in_}.")
        return _numbered(frame) if names is None else frame.set_axis(names, axis=1)


_SELF = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
vars(CateEstimator.__init__)["__signature__"] = inspect.Signature([_SELF, *map(parameter_of, _OPTIONS.values())])
CateEstimator.__doc__ = documented(CateEstimator, _OPTIONS.values())


def _has_names(X: Any) -> bool:
    return hasattr(X, "columns") and (not isinstance(X, pd.DataFrame) or X.columns.inferred_type == "string")


def _frame(X: Any) -> pd.DataFrame:
    if _has_names(X):
        return X if isinstance(X, pd.DataFrame) else pa.table(X).to_pandas()
    if hasattr(X, "toarray") or np.ndim(X) != 2:
        raise DataError(
            "X must be a DataFrame, or a dense array of shape (rows, columns). Reshape it, or use toarray()."
        )
    return _numbered(pd.DataFrame(X).infer_objects())


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis([f"x{column}" for column in range(frame.shape[1])], axis=1)


def _arguments(X: Any, *values: Any) -> dict[str, Any]:
    """Those that were given, by name. `values` is in the order of the arguments of `fit`."""
    given = dict(zip(_ROLES, values, strict=True))
    indexed = [(name, each) for name, each in {"X": X, **given}.items() if isinstance(each, pd.Series | pd.DataFrame)]
    for (name, one), (other_name, other) in pairwise(indexed):
        if len(one) == len(other) and not one.index.equals(other.index):
            raise DataError(
                f"{name} and {other_name} have different indexes, so their rows may be in another order. Give them"
                " the same index. If the rows do match by position, give arrays, such as y.to_numpy()."
            )
    return {name: each for name, each in given.items() if each is not None or name in ("y", "treatment")}


def _with_roles(frame: pd.DataFrame, given: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, str]]:
    """One table, and the keywords that name its columns."""
    table, roles = frame.copy(deep=False), {}
    for argument, values in given.items():
        keyword = _ROLES[argument]
        if isinstance(values, str):
            roles[keyword] = values
            continue
        column = _column(argument, values, frame.index)
        # X may hold this very column, which is then no covariate. A weight, such as a household's size, can be both.
        name = next((name for name, own in frame.items() if keyword != "weight" and own.equals(column)), None)
        if name is None:
            name = column.name if isinstance(column.name, str) else keyword
            while Header("X", list(table.columns)).find(name):
                name += "_"
            table[name] = column.array
        roles[keyword] = name
    return table, roles


def _column(argument: str, values: Any, index: pd.Index) -> pd.Series:
    if np.shape(values) not in ((len(index),), (len(index), 1)):
        raise DataError(
            f"{argument} has the shape {np.shape(values)}. It needs a value for each of X's {len(index):,} rows."
        )
    values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values
    if isinstance(values, pd.Series):
        return values.set_axis(index)
    array = values if isinstance(values, np.ndarray) else np.asarray(values, object)
    return pd.Series(np.ravel(array), index).infer_objects()
