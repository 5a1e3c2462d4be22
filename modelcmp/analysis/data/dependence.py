"""Whether the rows of a test set are independent, come in groups, or follow each other in time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from modelcmp.analysis.data.one_test_set import Inputs, TestSet
from modelcmp.columns import as_times, holds_dates, is_item, is_person, is_task, is_time, time_order
from modelcmp.errors import InputError, Note
from modelcmp.metrics.formula import Array
from modelcmp.metrics.target import as_weights, is_fractional, is_numeric
from modelcmp.rows import Rows
from modelcmp.splits.rows import number_groups
from modelcmp.stats.columns import check_indexes
from modelcmp.stats.one_test_set.serial import lag_one_autocorrelation, looks_serial
from modelcmp.wording import counted

# Each further pair that is looked at adds to the chance of a false alarm.
_MOST_PAIRS_CHECKED = 5
# Ids name series if each has this share of all dates. Patients come on days of their own.
_SHARED_DATES = 0.25


def row_labels(keyword: str, values: Any, n_rows: int, index: pd.Index | None) -> Array:
    """A label for each row, such as its group. It may be a tuple."""
    name = f"`{keyword}=`"
    if isinstance(values, str):
        raise InputError(f"{name} is the text {values!r}. Pass the column: frame[{values!r}].")
    if index is not None:
        check_indexes({"the rows": pd.Series(index=index), name: values})
    if isinstance(values, pd.DataFrame | np.ndarray) and values.shape[1:] == (1,):
        values = np.ravel(values)
    if getattr(values, "ndim", 1) != 1 or not hasattr(values, "__len__"):
        raise InputError(f"{name} must be one column, with a label for each row.")
    labels = pd.Series(values).to_numpy()
    if len(labels) != n_rows:
        raise InputError(
            f"The lengths differ: there are {n_rows:,} rows and {name} has {len(labels):,}. "
            "Give the same rows, in the same order."
        )
    if (missing := pd.isna(labels)).any():
        raise InputError(
            f"{name} has a missing value at row {missing.argmax()} (counting from 0). "
            "Fix or drop it."
        )
    return labels


def subgroup_columns(by: Any) -> dict[str, Any]:
    """The columns in `by=`, as names or as values, under the keys "by", "by[1]" and so on."""
    columns = [] if by is None else [by]
    if isinstance(by, pd.DataFrame):
        columns = [column for _, column in by.items()]
    elif isinstance(by, np.ndarray) and by.ndim == 2:
        columns = list(by.T)
    elif isinstance(by, list) and by:
        # Labels of rows recur, and names of columns do not. A tuple is one row's label.
        are_names = all(isinstance(each, str) for each in by) and len(set(by)) == len(by)
        if are_names or (np.ndim(by[0]) > 0 and not isinstance(by[0], tuple)):
            columns = by
    return {f"by[{at}]" if at else "by": column for at, column in enumerate(columns)}


def subgroup_labels(given: Inputs) -> pd.Series | None:
    """Each row's subgroup. Several columns make one for each combination of their values."""
    parts = []
    for keyword in (keyword for keyword in given.about if keyword.startswith("by")):
        column = given.about[keyword]
        labels = pd.Series(row_labels(keyword, column, len(given.y), given.index))
        dtype = getattr(column, "dtype", None)
        # A categorical column keeps the order of its categories.
        parts.append(labels.astype(dtype) if isinstance(dtype, pd.CategoricalDtype) else labels)
    if len(parts) < 2:
        return next(iter(parts), None)
    codes, combinations = pd.MultiIndex.from_arrays(parts).factorize(sort=True)
    names = [", ".join(map(str, values)) for values in combinations]
    return pd.Series(pd.Categorical.from_codes(codes, names))


def describe_rows(
    given: Inputs, subgroups: pd.Series | None, ordered: bool | None
) -> tuple[Rows, list[Note]]:
    """The rows as they were stated or as their index shows them, and notes on what it showed."""
    y, index = given.y, given.index
    groups, weights = given.about.get("groups"), given.about.get("sample_weight")
    if ordered not in (True, False, None):
        raise InputError(f"`ordered=` must be True, False or None; got {ordered!r}.")
    if ordered and groups is not None:
        raise InputError(
            "`groups=` makes each group independent of the others, and `ordered=True` tests over "
            "time. Give only one."
        )
    if weights is not None:
        weights = as_weights(row_labels("sample_weight", weights, len(y), index), len(y))
    if groups is not None:
        return Rows(y, sortable(row_labels("groups", groups, len(y), index)), weights), []
    times = time_level(index)
    # An id may be spelled like a date, as in 1.1.10.
    may_be_dates = (level for level in _levels(index) if not is_item(level.name))
    if times is None and ordered is not False and any(map(holds_dates, may_be_dates)):
        raise InputError(
            "The rows have dates, but some are missing or could be read in two ways, so they "
            "cannot be put in time order. Write each as in 2024-01-31. If time does not matter, "
            "pass `ordered=False`."
        )
    ids = _recurring_ids(index, times, subgroups)
    is_over_time = times is not None and (ids is None or _share_dates(ids, times))
    if times is not None and (ordered or (ordered is None and is_over_time)):
        notes = [] if ordered and times.is_unique else [_note_on_dates(times)]
        return in_time_order(Rows(y, None, weights), times), notes
    if ordered or ids is None:
        return Rows(y, None, weights, bool(ordered)), []
    place = "A level of the index" if ids.name is None else repr(ids.name)
    note = Note(
        f"{place} has repeated values, which are used as {counted(ids.nunique(), 'group')}.",
        "`groups=` overrides that.",
    )
    return Rows(y, sortable(ids.to_numpy()), weights), [note]


def time_level(index: pd.Index | None) -> pd.Index | None:
    """The index, or the level of it with the most dates, as values that sort by time."""
    found = []
    for level in filter(is_time, _levels(index)):
        times = as_times(level)
        # Numbers named "month" that come round again are labels, unless they restart by series.
        is_label = level.dtype.kind in "iuf" and len(_levels(index)) == 1 and not time_order(level)
        if times is not None and not is_label and times.nunique() > 1:
            found.append(times)
    return max(found, key=pd.Index.nunique, default=None)


def _levels(index: pd.Index | None) -> list[pd.Index]:
    return [] if index is None else list(map(index.get_level_values, range(index.nlevels)))


def _recurring_ids(
    index: pd.Index | None, times: pd.Index | None, subgroups: pd.Series | None
) -> pd.Index | None:
    """The level of the index that names clusters of rows. Tasks and subgroups are not clusters."""
    tasks = [level for level in _levels(index) if is_task(level.name)]
    candidates = []
    for level in _levels(index):
        # Beside dates, a level names the series, whatever it is called.
        is_id = times is not None or is_item(level.name)
        is_id = is_id or is_person(level.name, is_text=level.dtype.kind not in "iuf")
        is_subgroup = subgroups is not None and np.array_equal(_codes(level), _codes(subgroups))
        if is_id and not (is_task(level.name) or is_time(level) or is_subgroup):
            # Ids may start again in each task.
            ids = pd.Index(_codes(*tasks, level), name=level.name) if tasks else level
            if 1 < ids.nunique() < len(ids):
                candidates.append(ids)
    # The first level, unless its values are nested in those of another.
    nesting = [
        ids for ids in candidates if _codes(ids, candidates[0]).max() < candidates[0].nunique()
    ]
    return min(nesting, key=pd.Index.nunique, default=None)


def _codes(*columns: Any) -> Array:
    """A number from 0 for each combination of values, in the order of their first rows."""
    frame = pd.DataFrame(dict(enumerate(pd.factorize(column)[0] for column in columns)))
    return frame.groupby(list(frame), sort=False).ngroup().to_numpy()


def _share_dates(ids: pd.Index, times: pd.Index) -> bool:
    n_cells = _codes(ids, times).max() + 1
    return bool(n_cells >= _SHARED_DATES * ids.nunique() * times.nunique())


def _note_on_dates(times: pd.Index) -> Note:
    if times.is_unique:
        advice = "`ordered=False` overrides that."
        return Note("The rows have dates, so the test is over time.", advice)
    return Note(
        f"Rows with the same date are pooled ({counted(times.nunique(), 'date')}), and the test is "
        "over time.",
        "To ask about new series instead, name them in `groups=`.",
    )


def in_time_order(rows: Rows, times: pd.Index) -> Rows:
    """Rows of one date share its shocks, so the date is the unit."""
    is_one_series = times.is_unique and times.is_monotonic_increasing
    dates = None if is_one_series else times.factorize(sort=True)[0]
    return replace(rows, ordered=True, groups=dates)


def sortable(labels: Array) -> Array:
    """Labels that can be sorted and saved; numbered, if they are tuples or of mixed types."""
    is_plain = labels.dtype != object or pd.api.types.infer_dtype(labels) == "string"
    return labels if is_plain else number_groups(labels)


def neighbour_correlation(
    data: TestSet,
    model_of: Mapping[str, str],
    index: pd.Index | None = None,
    subgroups: pd.Series | None = None,
) -> float | None:
    """The autocorrelation of the rows' differences, if neighbouring rows are clearly correlated.

    Classes, tasks and subgroups are centred first: sorting by them makes no rows dependent. If
    `data` has an output for each training run, `model_of` gives their models.
    """
    y = data.rows.y
    strata: list[Any] = [level for level in _levels(index) if is_task(level.name)]
    strata += [each for each in (subgroups, data.tasks) if each is not None]
    if data.target.labels and y.ndim == 1:
        strata.append(y)
    codes = _codes(*strata) if strata else None
    for gaps in _some_gaps(data, model_of):
        if codes is not None:
            gaps = gaps - pd.Series(gaps).groupby(codes).transform("mean").to_numpy()
        if looks_serial(gaps):
            return lag_one_autocorrelation(gaps)
    return None


def _some_gaps(data: TestSet, model_of: Mapping[str, str]) -> list[Array]:
    """Each row's difference for a few pairs of models, or the losses of a lone one."""
    by_model = pd.Series(data.means).groupby(lambda run: model_of.get(run, run))
    known = []
    for model in by_model.mean().sort_values(kind="stable").index[: _MOST_PAIRS_CHECKED + 1]:
        each_run = (_row_losses(data, run) for run in by_model.groups[model])
        if losses := [loss for loss in each_run if loss is not None]:
            known.append(np.mean(losses, axis=0))
    return [known[0] - other for other in known[1:]] or known


def _row_losses(data: TestSet, model: str) -> Array | None:
    """How the model does on each row; for a metric that is not a mean, by a simple stand-in."""
    if data.is_mean:
        return data.row_scores[:, data.models.index(model)]
    y, output, target = data.rows.y, data.outputs[model], data.target
    if output.shape != y.shape:
        return None
    if target.kind == "regression":
        if not (is_numeric(y) and is_numeric(output)):
            return None
        return np.abs(np.subtract(y, output, dtype=float)).reshape(len(y), -1).mean(axis=1)
    if data.scorer.response == "predict" and not is_fractional(output):
        return (y != output).reshape(len(y), -1).mean(axis=1)
    if target.kind == "binary":
        return np.abs((target.encode(y) == target.scored) - rankdata(output) / len(y))
    return None
