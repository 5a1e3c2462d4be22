"""One dataset, checked, guarded against leaks, and ready to be cut into splits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from modelcmp.errors import InputError, Note
from modelcmp.evaluation import leaks
from modelcmp.evaluation.candidates import Candidate
from modelcmp.evaluation.fingerprint import fingerprint, without_index
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import check_weighable, resolve_scoring
from modelcmp.metrics.target import Target, as_target_array, as_weights, describe_target
from modelcmp.models.own import task_of
from modelcmp.rows import Rows
from modelcmp.splits.designs import design_of_splits, splitter_name
from modelcmp.splits.holdout import names_its_rows
from modelcmp.splits.plan import (
    Plan,
    keeping_groups,
    plan_by_copies,
    plan_in_order,
    plan_splits,
    without_shared,
)
from modelcmp.splits.rows import check_same_order, count_rows, is_indexed, number_groups
from modelcmp.splits.splitter import Split, Splitter
from modelcmp.splits.units import Indices


@dataclass(frozen=True, eq=False)
class Dataset:
    """All that the fits on one dataset share, and that a worker therefore needs only once."""

    name: str
    X: Any
    rows: Rows
    # Makes a Series or DataFrame of (values, index), if y came as one.
    as_pandas: Callable[..., Any] | None
    y_index: Any
    target: Target = field(default_factory=partial(Target, "regression"))
    metrics: Sequence[Metric] = ()
    # If ids were taken out of X, the same with constants in their place.
    X_in_full: Any = None
    # Whether the groups come from ids or duplicates, and the user gave none.
    has_found_groups: bool = False
    # If there are duplicates: a number for each distinct row, and the groups before regrouping.
    copies: Indices | None = None
    first_groups: NDArray[Any] | None = None
    # The duplicates that regrouping took from their own group. Splits by the new groups omit them.
    is_moved: NDArray[np.bool_] | None = None
    # For splits in time order, the rows' positions, oldest first, unless they are sorted already.
    order: Indices | None = None
    # For those splits too, a number for each date, which must not be on both sides.
    dates: Indices | None = None
    # Each row's time, if the user listed splits that test only the future.
    times: pd.Index | None = None
    notes: tuple[Note, ...] = ()

    def __sizeof__(self) -> int:
        # joblib scatters an argument to Dask's workers, once, only if it claims over a kilobyte.
        return 1024 + self.rows.y.nbytes + getattr(self.X, "nbytes", 0)

    @cached_property
    def is_finite(self) -> bool:
        """Whether X is an array of finite numbers, which then need no check in each fit."""
        X = self.X
        is_numbers = isinstance(X, np.ndarray) and X.dtype.kind in "biuf" and X.size > 0
        # Trees convert to float32, in which a larger number is infinite.
        return is_numbers and bool(-1e38 < float(X.min()) <= float(X.max()) < 1e38)

    def with_task(
        self, models: Sequence[Candidate], *, regression: bool, scoring: Any, pos_label: Any
    ) -> "Dataset":
        rows = self.rows
        target = describe_target(rows.y, regression=regression, pos_label=pos_label)
        if len(target.labels) == 1:
            raise InputError(f"y has the one class {target.labels[0]!r}. Classifiers need two.")
        if target.kind == "multilabel" and rows.y.dtype == bool:
            # Given booleans, RidgeClassifier predicts every label for every row.
            rows = replace(rows, y=rows.y.astype(int))
        for model in models:
            if task_of(model.estimator) == "outlier_detector" and target.labels != [-1, 1]:
                raise InputError(
                    f"The model {model.name!r} predicts -1 for an outlier and 1 for an inlier, and "
                    "scores inliers highest. Code y in the same way."
                )
        metrics = resolve_scoring(scoring, target)
        if rows.weights is not None:
            check_weighable(metrics)
        return replace(self, rows=rows, target=target, metrics=metrics)

    def plan(self, cv: Any, seed: int) -> Plan:
        if self.has_found_groups:
            cv = keeping_groups(cv, seed)
        try:
            if self.copies is None:
                plan = self._plan(cv, self.rows.groups)
            else:
                plan = self._plan_around(cv, self.copies)
            if self.dates is None:
                return plan
            return Plan(plan.design, [without_shared(s, self.dates, "date") for s in plan.splits])
        except InputError as error:
            raise InputError(" ".join([str(error), *self.notes])) from error

    def _plan(self, cv: Any, groups: Any) -> Plan:
        if self.order is not None:
            return plan_in_order(cv, self.order, groups)
        regression = self.target.kind == "regression"
        return plan_splits(cv, self.X, self.rows.y, groups, regression=regression, random_state=0)

    def _plan_around(self, cv: Any, copies: Indices) -> Plan:
        """A splitter that takes groups gets the new ones. Other splits lose some training rows."""
        groups, regression = self.rows.groups, self.target.kind == "regression"
        if isinstance(cv, Splitter) and not names_its_rows(cv):
            plan = plan_by_copies(cv, self.rows.y, groups, copies, regression=regression)
        elif self.first_groups is not None and design_of_splits(cv, 1).grouped:
            plan = self._plan(cv, groups)
        else:
            plan = self._plan(cv, self.first_groups)
            splits = [without_shared(split, copies, "features") for split in plan.splits]
            return Plan(replace(plan.design, grouped=groups is not None), splits)
        return Plan(plan.design, self.without_moved_rows(plan.splits))

    def without_moved_rows(self, splits: list[Split]) -> list[Split]:
        if self.is_moved is None:
            return splits
        stays = ~self.is_moved
        return [
            Split(s.repeat, s.fold, s.train[stays[s.train]], s.test[stays[s.test]]) for s in splits
        ]

    def rows_over_time(self, test: Indices) -> Rows:
        """The rows in the order of their dates, if those of this one test set have several.

        Rows of one date share its shocks, so the dates become the groups of the test.
        """
        times = self.times
        if times is None:
            times = leaks.times_of(self.X, self.truth_as_given(np.arange(len(self.rows))))
        if self.rows.groups is not None or times is None or times[test].nunique() < 2:
            return self.rows
        is_one_series = times[test].is_unique and times[test].is_monotonic_increasing
        dates = None if is_one_series else times.factorize(sort=True)[0]
        return replace(self.rows, groups=dates, ordered=True)

    def features(self, model: Candidate, rows: Indices, train: Indices) -> Any:
        needs_all = self.X_in_full is not None and model.picks_columns
        chosen = _take_rows(self.X_in_full if needs_all else self.X, rows)
        if model.takes_kernel:
            return chosen.iloc[:, train] if is_indexed(chosen) else chosen[:, train]
        return chosen

    def targets(self, train: Indices, X_train: Any) -> Any:
        """The training targets in the form given, indexed as X is so that pandas pairs them."""
        if self.as_pandas is None:
            return self.rows.y[train]
        return self.as_pandas(self.rows.y[train], X_train.index if is_indexed(X_train) else None)

    def truth_as_given(self, rows: Indices) -> Any:
        """The targets of these rows for a user's scorer, under their own index if they had one."""
        y = self.rows.y[rows]
        return y if self.as_pandas is None else self.as_pandas(y, self.y_index[rows])

    def fit_params(self, model: Candidate, train: Indices) -> dict[str, Any]:
        params = dict(model.params)
        if self.rows.groups is not None:
            params = dict.fromkeys(model.group_keywords, self.rows.groups) | params
        return {
            name: _take_rows(value, train) if _row_count(value) == len(self.rows) else value
            for name, value in params.items()
        }

    def fingerprint(self, *, compact: bool = True) -> str | None:
        """Files of format version 1 hold one that is not `compact`."""

        def as_text(column: NDArray[Any] | None) -> Any:
            """Text labels are the same whether they came as a list, an array or a Series."""
            if column is None or column.dtype.kind not in "OU":
                return column
            labels = column.tolist()
            if compact and column.ndim == 1 and _is_lopsided(labels):
                codes, distinct = pd.factorize(np.array(labels, dtype=object))
                return (codes.astype("<i8"), distinct.tolist())
            return np.array(labels)

        rows, pos_label = self.rows, self.target.pos_label
        stated = () if rows.weights is None and pos_label is None else (rows.weights, pos_label)
        columns = [as_text(rows.y), as_text(rows.groups)]
        return fingerprint((without_index(self.X), columns, *stated))


def load_dataset(
    name: str,
    source: Any,
    models: Sequence[Candidate],
    *,
    cv: Any = None,
    groups: Any = None,
    weights: Any = None,
) -> Dataset:
    """The data, checked. It has no task or metric yet, but a model can be tried on it."""
    if not (isinstance(source, tuple | list) and len(source) in (2, 3, 4)):
        raise InputError(
            "A dataset must be (X, y), (X, y, groups), (X, y, groups, sample_weight) or a "
            f"function that returns one of those; got a {type(source).__name__}."
        )
    shared = [groups, weights]
    X, labels, groups, weights = list(source) + shared[len(source) - 2 :]
    y = as_target_array(labels)
    own_groups = None if groups is None or groups is False else _as_groups(groups)
    n_rows = count_rows(X, y, own_groups)
    rows = Rows(y, own_groups, None if weights is None else as_weights(weights, n_rows))
    params = {key: value for model in models for key, value in model.params.items()}
    check_same_order(X, {"y": labels, "groups": groups, "sample_weight": weights} | params)
    if sparse.issparse(X):
        X = X.tocsr()
    for model in models:
        if model.takes_kernel:
            X = _as_kernel(X, model)
    as_pandas = _pandas_form(labels, y)
    data = Dataset(name, X, rows, as_pandas, labels.index if as_pandas else None)
    labels = labels if is_indexed(labels) else y
    is_over_time = splitter_name(cv) == "TimeSeriesSplit"
    if is_over_time:
        order, notes = leaks.order_in_time(X, labels)
        times = leaks.times_of(X, labels)
        dates = None if times is None else times.factorize()[0]
        data = replace(data, order=order, dates=dates, notes=tuple(notes))
    else:
        stated = False if groups is False else own_groups
        data = _without_ids(data, leaks.find_identifiers(X, labels, stated, cv))
        is_over_time = data.times is not None
    if groups is not False:
        data = _with_copies(data, is_over_time=is_over_time)
    return replace(data, has_found_groups=groups is None and data.rows.groups is not None)


def _without_ids(data: Dataset, ids: leaks.Identifiers) -> Dataset:
    if ids.columns:
        data = replace(data, X=ids.removed_from(data.X), X_in_full=ids.constant_in(data.X))
    if ids.groups is not None:
        data = replace(data, rows=replace(data.rows, groups=_as_groups(ids.groups)))
    return replace(data, times=ids.times, notes=tuple(ids.notes))


def _with_copies(data: Dataset, *, is_over_time: bool) -> Dataset:
    """Duplicates define the groups, unless the rows have none and are tested over time."""
    rows, groups = data.rows, data.rows.groups
    copies = leaks.find_copies(data.X, rows.y, groups)
    if copies is None:
        return data
    if groups is not None or not is_over_time:
        regrouped, is_moved = leaks.groups_around_copies(copies, groups)
        data = replace(data, rows=replace(rows, groups=regrouped), is_moved=is_moved)
    note = leaks.note_on_copies(copies, across_groups=groups is not None)
    return replace(data, copies=copies, first_groups=groups, notes=(*data.notes, note))


def _as_groups(given: Any) -> NDArray[Any]:
    """The groups as an array; numbered, if the labels are tuples, bytes or of mixed types."""
    is_flat_objects = getattr(given, "dtype", None) == "O" and given.ndim == 1
    if is_flat_objects or isinstance(given, list | tuple):
        kinds = set(map(type, given))
        if kinds & {tuple, bytes} or {str, int} <= kinds:
            return number_groups(np.fromiter(given, object))
        if kinds == {str} and not is_flat_objects and _is_lopsided(given):
            given = np.fromiter(given, object)
    return as_target_array(given, name="`groups=`")


def _is_lopsided(labels: Sequence[Any]) -> bool:
    """Whether a long text among short ones would make an array of fixed width huge."""
    if not isinstance(labels[0], str):
        return False
    lengths = np.fromiter((len(str(label)) for label in labels), int, len(labels))
    return bool(lengths.max() * len(labels) > max(4_000_000, 8 * lengths.sum()))


def _pandas_form(labels: Any, y: NDArray[Any]) -> Callable[..., Any] | None:
    if isinstance(labels, pd.Series):
        return partial(pd.Series, name=labels.name)
    if isinstance(labels, pd.DataFrame) and y.ndim == 2:
        return partial(pd.DataFrame, columns=labels.columns)
    return None


def _take_rows(data: Any, rows: Indices) -> Any:
    if type(data) is np.ndarray and data.flags.c_contiguous:
        return data.take(rows, axis=0)  # about twice as fast as indexing
    if is_indexed(data) or type(data).__module__.startswith("pyarrow"):
        return data.take(rows)
    return data[rows] if hasattr(data, "shape") else [data[row] for row in rows]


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
