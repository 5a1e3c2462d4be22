"""The rows of X, y and groups: whether they match, and which of them are equal."""

import math
from collections.abc import Mapping
from pickle import PickleError
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_hashable
from scipy import sparse

from modelcmp.errors import InputError
from modelcmp.wording import counted

_MOST_DENSE_CELLS = 20_000_000


def is_indexed(data: Any) -> bool:
    return isinstance(data, pd.DataFrame | pd.Series)


def check_same_order(X: Any, columns: Mapping[str, Any]) -> None:
    if not is_indexed(X):
        return
    for name, column in columns.items():
        is_comparable = is_indexed(column) and column.index.nlevels == X.index.nlevels
        differs = is_comparable and not X.index.equals(column.index)
        if differs and len(X) == len(column) and X.index.isin(column.index).all():
            raise InputError(
                f"X and {name} have the same index in different orders. To pair their rows by "
                f"index, pass {name}.loc[X.index]; to pair them by position, {name}.to_numpy()."
            )


def cell_codes(data: Any) -> NDArray[Any]:
    """Any X or y as a table of numbers, in which equal cells of a column are equal numbers."""
    if sparse.issparse(data):
        if math.prod(data.shape) > _MOST_DENSE_CELLS:
            return data @ np.random.default_rng(0).random((data.shape[1], 1))
        data = data.toarray()
    if hasattr(data, "shape") and not is_indexed(data):
        data = np.asarray(data).reshape(data.shape[0], -1)
        if data.dtype.kind in "biuf" and not np.isnan(data).any():
            return data
    try:
        columns = [_value_codes(column) for _, column in pd.DataFrame(data).items()]
        return np.column_stack(columns).astype(np.int32)
    except (TypeError, ValueError, PickleError):  # objects that cannot be compared are distinct
        return np.arange(len(data))[:, None]


def holds_containers(column: pd.Series) -> bool:
    """Whether the cells are lists, arrays or dicts, which pandas cannot compare."""
    return column.dtype.kind == "O" and not all(map(is_hashable, column.dropna().iloc[:100]))


def _value_codes(column: pd.Series) -> NDArray[np.intp]:
    return pd.factorize(column.map(joblib.hash) if holds_containers(column) else column)[0]


def row_codes(data: Any) -> NDArray[np.intp]:
    """A number for each distinct row, in order of first appearance."""
    codes = np.zeros(_length("X", data), dtype=np.intp)
    for column in cell_codes(data).T:
        values, distinct = pd.factorize(column)
        codes, rows = pd.factorize(codes * len(distinct) + values)
        if len(rows) == len(codes):
            break
    return codes


def count_rows(X: Any, y: Any, groups: Any) -> int:
    """The number of rows, on which X, y and groups must agree."""
    n_rows = _length("X", X)
    for name, values in (("y", y), ("`groups=`", groups)):
        if values is not None and (length := _length(name, values)) != n_rows:
            raise InputError(
                f"X has {counted(n_rows, 'row')} but {name} has {length:,}. "
                "Give one entry for each row."
            )
    if n_rows < 2:
        raise InputError(f"X has {counted(n_rows, 'row')}; splitting needs at least 2.")
    return n_rows


def number_groups(groups: Any) -> NDArray[np.intp]:
    """Each row's group, numbered in order of first appearance."""
    labels = as_column(groups)
    if labels.ndim != 1:
        raise InputError(
            f"`groups=` has the shape {labels.shape}. Give one label for each row, "
            "joining the columns into one if a group is defined by several."
        )
    numbers, _ = pd.factorize(labels)
    if numbers.min() < 0:
        raise InputError(
            f"`groups=` has no value in row {numbers.argmin()} (counting from 0). "
            "Give every row a group, or drop the rows that have none."
        )
    return numbers


def as_indices(rows: Any, n_rows: int, place: str) -> NDArray[np.intp]:
    if rows.dtype == bool:
        if rows.shape != (n_rows,):
            raise InputError(
                f"{place} is a mask of shape {rows.shape}. Give it one entry for each of the "
                f"{n_rows:,} rows."
            )
        rows = rows.nonzero()[0]
    if rows.size == 0:
        raise InputError(f"{place} is empty. Leave that split out of `cv=`.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise InputError(
            f"{place} must be a flat array of whole row positions, or a boolean mask; "
            f"got {rows.dtype} of shape {rows.shape}."
        )
    if (outside := rows[(rows < 0) | (rows >= n_rows)]).size:
        raise InputError(
            f"{place} has row {outside[0]}, outside 0 to {n_rows - 1}. "
            "Give row positions, not index labels."
        )
    return rows.astype(np.intp, copy=False)


def _length(name: str, values: Any) -> int:
    if shape := getattr(values, "shape", None):
        return shape[0]
    if isinstance(values, str) or shape == () or not hasattr(values, "__len__"):
        raise InputError(
            f"{name} must hold one entry for each row, as an array, list or DataFrame does; "
            f"got {type(values).__name__}."
        )
    return len(values)


def as_column(values: Any) -> NDArray[Any]:
    # Without dtype=object, numpy would turn a NaN in a list of text into the label "nan".
    array = np.asarray(values, dtype=None if hasattr(values, "shape") else object)
    return array[:, 0] if array.shape[1:] == (1,) else array
