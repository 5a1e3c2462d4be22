"""What is being predicted: the kind of task, and its classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from modelcmp.errors import InputError
from modelcmp.wording import listed

Kind = Literal["binary", "multiclass", "regression", "multilabel"]


@dataclass(frozen=True, eq=False)
class Target:
    """A task, as the whole dataset shows it, so that a fold may lack a class.

    `classes` are the sorted labels; None for regression and multi-label tasks.
    """

    kind: Kind
    classes: NDArray[Any] | None = None

    @cached_property
    def labels(self) -> list[Any]:
        """The classes as plain Python values; empty where there are none."""
        return [] if self.classes is None else self.classes.tolist()

    @cached_property
    def positive(self) -> int:
        """The position of the positive class: the label 1, as in scikit-learn, or else the last."""
        return 0 if len(self.labels) == 2 and self.labels[0] == 1 else 1

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {label: position for position, label in enumerate(self.labels)}

    def encode(self, labels: NDArray[Any]) -> NDArray[np.intp]:
        """Each label's position in `classes`. Labels that are not there get later positions."""
        classes = self.classes
        if classes is not None and labels.dtype.kind == classes.dtype.kind != "O":
            codes = classes.searchsorted(labels)
            if not np.count_nonzero(classes.take(codes, mode="clip") != labels):
                return codes
        values = labels.tolist()
        try:
            return np.fromiter(map(self._positions.__getitem__, values), np.intp, len(values))
        except KeyError:
            positions = self._with_new_labels(values)
            return np.fromiter(map(positions.__getitem__, values), np.intp, len(values))

    def _with_new_labels(self, values: list[Any]) -> dict[Any, int]:
        new = [value for value in dict.fromkeys(values) if value not in self._positions]
        is_text = isinstance(self.labels[0], str)
        for value in new:
            fractional = isinstance(value, float) and not value.is_integer()
            if value is None or fractional or isinstance(value, str) != is_text:
                raise InputError(
                    f"Got {value!r} where a class label is needed; the classes are "
                    f"{listed(map(repr, self.labels))}. Give labels of the same type, or a "
                    "`scoring=` that takes scores or numbers."
                )
        return {label: position for position, label in enumerate(self.labels + sorted(new))}


def describe_target(y: Any, *, regression: bool) -> Target:
    """The task that `y` poses. Values alone cannot tell counts from classes, hence `regression`."""
    values = as_target_array(y)
    if regression:
        if not is_numeric(values):
            raise InputError(
                f"Regression needs numbers, but the target holds {values.item(0)!r}. "
                "Use classifiers and a classification metric, or convert the target."
            )
        return Target("regression")
    if values.ndim == 2:
        if not is_indicator(values):
            raise InputError(
                f"The target has {values.shape[1]} columns, so it must hold only 0 and 1, a column "
                "per label. Compare on one column at a time, or treat it as regression."
            )
        return Target("multilabel")
    classes = np.sort(pd.unique(values)).astype(values.dtype)
    if is_fractional(classes):
        raise InputError(
            f"The target holds fractions, such as {classes[classes % 1 != 0][0]:g}, which are not "
            "class labels. Use regressors and a regression metric, or convert it to classes."
        )
    return Target("binary" if len(classes) <= 2 else "multiclass", classes)


def as_target_array(y: Any, *, name: str = "The target") -> NDArray[Any]:
    """`y` as a dense array, 1-D if it has one column, with no missing or infinite value."""
    try:
        values = np.asarray(y.toarray() if sparse.issparse(y) else y)
    except ValueError:
        raise InputError(
            f"{name} has rows of unequal length. Give a column per label, as scikit-learn's "
            "MultiLabelBinarizer does."
        ) from None
    if isinstance(y, str):
        raise InputError(f"{name} is the text {y!r}. Pass the column itself: frame[{y!r}].")
    if values.dtype.kind == "U" and not isinstance(y, np.ndarray):
        # In a list that holds text, numpy spells NaN and numbers as text too.
        _settled(np.asarray(y, dtype=object), name)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim not in (1, 2) or values.size == 0:
        raise InputError(
            f"{name} must have a value, or a row of values, for each row; got shape {values.shape}."
        )
    if values.dtype.kind in "OT":
        values = _settled(values.astype(object, copy=False), name)
    if values.dtype.kind == "f":
        _refuse_rows(~np.isfinite(values), name, "a missing or infinite value")
    return values


def is_numeric(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "biuf"


def is_fractional(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "f" and bool((values != np.floor(values)).any())


def is_indicator(values: NDArray[Any]) -> bool:
    return is_numeric(values) and bool(((values == 0) | (values == 1)).all())


def _settled(values: NDArray[Any], name: str) -> NDArray[Any]:
    """An array of objects, as numbers if it holds no text."""
    if pd.api.types.infer_dtype(values.ravel(), skipna=False) == "string":
        return values
    _refuse_rows(pd.isna(values), name, "a missing value")
    is_text = np.vectorize(lambda value: isinstance(value, str))(values)
    _refuse_rows(is_text != is_text.flat[0], name, "a mix of text and numbers")
    is_nested = np.vectorize(lambda value: hasattr(value, "__len__"))(values)
    _refuse_rows(is_nested, name, "a collection in place of one value")
    return np.array(values.tolist())


def _refuse_rows(bad: NDArray[np.bool_], name: str, fault: str) -> None:
    if bad.any():
        row = np.argwhere(bad)[0, 0]
        raise InputError(f"{name} has {fault} at row {row} (counting from 0). Fix or drop it.")
