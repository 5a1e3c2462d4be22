"""Checks on columns that are paired row by row: a truth, and what each model said or scored."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.errors import InputError
from modelcmp.wording import listed


def checked_columns(columns: Mapping[str, Any]) -> list[NDArray[Any]]:
    """One-dimensional arrays that line up row by row, with nothing missing."""
    arrays = {name: _column(name, values) for name, values in columns.items()}
    check_lengths(arrays)
    check_indexes(columns)
    return list(arrays.values())


def _column(name: str, values: Any) -> NDArray[Any]:
    # As objects, because numpy would spell a NaN among text as "nan".
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != 1 or not len(array):
        raise InputError(f"{name} must have one value for each row; got shape {array.shape}.")
    if (missing := pd.isna(array)).any():
        raise InputError(
            f"{name} has a missing value at row {missing.argmax()} (counting from 0). "
            "Fix or drop it."
        )
    return pd.Series(array).infer_objects().to_numpy() if array.dtype == object else array


def check_lengths(arrays: Mapping[str, NDArray[Any]]) -> None:
    """Refuse arrays of unequal length."""
    (first, expected), *others = arrays.items()
    for name, array in others:
        if len(array) != len(expected):
            raise InputError(
                f"The lengths differ: {first} has {len(expected):,} rows and {name} has "
                f"{len(array):,}. Give the same rows, in the same order."
            )


def check_indexes(columns: Mapping[str, Any]) -> None:
    """Refuse pandas objects whose indexes differ, since rows are paired by position."""
    indexed = [item for item in columns.items() if isinstance(item[1], pd.Series | pd.DataFrame)]
    for name, values in indexed[1:]:
        if not values.index.equals(indexed[0][1].index):
            raise InputError(
                f"The indexes of {indexed[0][0]} and {name} disagree, so their rows may not match. "
                "Align them with .loc, or pass .to_numpy() if the order is right."
            )


def check_labels(name: str, predicted: NDArray[Any], y_true: NDArray[Any]) -> None:
    """Refuse predictions that cannot be labels of this truth."""
    known, given = pd.unique(y_true).tolist(), pd.unique(predicted).tolist()
    for label in given:
        if isinstance(label, float) and not label.is_integer():
            raise InputError(
                f"{name} holds scores or probabilities, such as {label:g}, where class labels are "
                "needed. Turn them into labels, or use a metric that takes them, such as roc_auc."
            )
    if set(known).isdisjoint(given):
        raise InputError(
            f"{name} shares no label with the truth: it has {listed(map(repr, given), 4)}, and the "
            f"truth {listed(map(repr, known), 4)}. Spell the labels alike, in the same type."
        )
