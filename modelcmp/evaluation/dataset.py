"""One dataset, checked and ready to be cut into splits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing

from modelcmp.errors import InputError, warn
from modelcmp.evaluation.candidates import Candidate, is_regression
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import resolve_scoring
from modelcmp.metrics.target import Target, as_target_array, describe_target
from modelcmp.rows import Rows
from modelcmp.splits.rows import count_rows, is_indexed, number_groups, warn_if_reordered


@dataclass(frozen=True, eq=False)
class Dataset:
    """All that the fits on one dataset share, and that a worker therefore needs only once."""

    name: str
    X: Any
    rows: Rows
    target: Target
    metrics: list[Metric]
    # Fit parameters by model.
    params: Mapping[str, Mapping[str, Any]]
    # Makes a Series or DataFrame of (values, index), if y came as one.
    as_pandas: Callable[..., Any] | None

    def __sizeof__(self) -> int:
        # joblib scatters an argument to Dask's workers, once, only if it claims over a kilobyte.
        return 1024 + self.rows.y.nbytes + getattr(self.X, "nbytes", 0)

    def features(self, model: Candidate, rows: NDArray[Any], train: NDArray[Any]) -> Any:
        chosen = take_rows(self.X, rows)
        if model.takes_kernel:
            return _safe_indexing(chosen, train, axis=1)
        return chosen

    def targets(self, train: NDArray[Any], X_train: Any) -> Any:
        """The training targets in the form given, indexed as X is so that pandas pairs them."""
        if self.as_pandas is None:
            return self.rows.y[train]
        return self.as_pandas(self.rows.y[train], X_train.index if is_indexed(X_train) else None)

    def fit_params(self, model: Candidate, train: NDArray[Any]) -> dict[str, Any]:
        params = dict(self.params[model.name])
        if self.rows.groups is not None:
            params = dict.fromkeys(model.group_keywords, self.rows.groups) | params
        return {
            name: take_rows(value, train) if _row_count(value) == len(self.rows) else value
            for name, value in params.items()
        }


def take_rows(data: Any, rows: NDArray[Any]) -> Any:
    if type(data) is np.ndarray and data.flags.c_contiguous:
        return data.take(rows, axis=0)  # about twice as fast as indexing
    return data[rows] if isinstance(data, np.ndarray) else _safe_indexing(data, rows)


def params_by_model(params: Any, models: Sequence[Candidate]) -> dict[str, Mapping[str, Any]]:
    """`params` is for every model, unless it maps models' names to their own parameters."""
    params = {} if params is None else params
    if not isinstance(params, Mapping):
        raise InputError("`params=` must map the names of fit parameters to their values.")
    names = [model.name for model in models]
    if all(str(name) in names and isinstance(own, Mapping) for name, own in params.items()):
        return {name: {} for name in names} | {str(name): own for name, own in params.items()}
    return dict.fromkeys(names, params)


def prepare_dataset(
    name: str,
    source: Any,
    models: Sequence[Candidate],
    *,
    scoring: Any,
    groups: Any,
    params: Mapping[str, Mapping[str, Any]],
) -> Dataset:
    if not (isinstance(source, tuple | list) and len(source) in (2, 3)):
        raise InputError(
            "A dataset must be (X, y), (X, y, groups) or a function that returns one of those; "
            f"got a {type(source).__name__}."
        )
    X, labels = source[:2]
    given_groups = source[2] if len(source) == 3 else groups
    y = as_target_array(labels)
    groups = None if given_groups is None else _as_groups(given_groups)
    count_rows(X, y, groups)
    fit_params = {key: value for own in params.values() for key, value in own.items()}
    warn_if_reordered(X, {"y": labels, "groups": given_groups} | fit_params)
    target = describe_target(y, regression=is_regression(models, y))
    if len(target.labels) == 1:
        raise InputError(f"y has the one class {target.labels[0]!r}. Classifiers need two or more.")
    if target.kind == "multilabel" and y.dtype == bool:
        y = y.astype(int)  # given booleans, RidgeClassifier predicts every label for every row
    if sparse.issparse(X):
        X = X.tocsr()
    for model in models:
        if model.takes_kernel:
            X = _as_kernel(X, model)
        if model.task == "outlier_detector" and target.labels != [-1, 1]:
            warn(
                f"The model {model.name!r} predicts -1 for an outlier and 1 for an inlier, and "
                "scores inliers highest. Code y in the same way, or the metrics will mislead."
            )
    metrics = resolve_scoring(scoring, target)
    rows = Rows(y, groups, ordered=_is_dated(X) or _is_dated(labels))
    return Dataset(name, X, rows, target, metrics, params, _pandas_form(labels, y))


def _is_dated(data: Any) -> bool:
    """Whether the rows have an index of dates, sorted either way."""
    index = getattr(data, "index", None)
    return (
        isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)
        and (index.is_monotonic_increasing or index.is_monotonic_decreasing)
        and index[0] != index[-1]
    )


def _as_groups(given: Any) -> NDArray[Any]:
    """The groups as an array; numbered, if the labels are tuples or of mixed types."""
    is_flat_objects = getattr(given, "dtype", None) == "O" and given.ndim == 1
    if is_flat_objects or isinstance(given, list | tuple):
        kinds = set(map(type, given))
        if tuple in kinds or {str, int} <= kinds:
            return number_groups(np.fromiter(given, object))
    return as_target_array(given, name="`groups=`")


def _pandas_form(labels: Any, y: NDArray[Any]) -> Callable[..., Any] | None:
    if isinstance(labels, pd.Series):
        return partial(pd.Series, name=labels.name)
    if isinstance(labels, pd.DataFrame) and y.ndim == 2:
        return partial(pd.DataFrame, columns=labels.columns)
    return None


def _row_count(data: Any) -> int | None:
    if getattr(data, "shape", None):
        return int(data.shape[0])
    return len(data) if isinstance(data, Sequence) and not isinstance(data, str | bytes) else None


def _as_kernel(X: Any, model: Candidate) -> Any:
    kernel = X if hasattr(X, "shape") else np.asarray(X)
    if len(kernel.shape) != 2 or kernel.shape[0] != kernel.shape[1]:
        raise InputError(
            f"The model {model.name!r} takes a precomputed kernel or distances, so X must be "
            f"square; its shape is {kernel.shape}."
        )
    return kernel
