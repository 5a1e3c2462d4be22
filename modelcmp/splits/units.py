"""What a splitter divides: rows or whole groups, each in a stratum."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from modelcmp.errors import InputError
from modelcmp.splits.rows import as_column, count_rows, number_groups
from modelcmp.wording import counted

Indices = NDArray[np.intp]
Stratify = bool | Literal["auto"]

# "auto" stratifies when a class would average fewer rows than this in a test set.
RARE_CLASS_ROWS = 10


@dataclass(frozen=True)
class Units:
    """The rows of a dataset, or its groups if it has any.

    Attributes
    ----------
    strata
        Each unit's stratum, numbered from 0 without gaps; all 0 if not stratified.
    sizes
        The number of units in each stratum.
    of_row
        Each row's unit, or None if the units are the rows.
    classes_held
        For stratified groups: the group and the class of each pair that has a row.
    """

    strata: Indices
    sizes: Indices
    of_row: Indices | None
    classes_held: tuple[Indices, Indices] | None = None

    def __len__(self) -> int:
        return len(self.strata)

    def __str__(self) -> str:
        return counted(len(self), "row" if self.of_row is None else "group")

    @property
    def stratified(self) -> bool:
        return len(self.sizes) > 1

    def by_stratum(self, order: Indices) -> Indices:
        """The units stratum by stratum, in the given order within each."""
        return order[np.argsort(self.strata[order], kind="stable")] if self.stratified else order


def find_units(X: Any, y: Any, groups: Any, *, stratify: Stratify, test_share: float) -> Units:
    """Check the data, and settle whether and how it is stratified."""
    n_rows = count_rows(X, y, groups)
    of_row = None if groups is None else number_groups(groups)
    classes = _classes_to_keep(y, stratify, test_share)
    held = None
    if classes is None:
        strata = np.zeros(n_rows if of_row is None else of_row.max() + 1, dtype=np.intp)
    elif of_row is None:
        strata = classes
    else:
        strata, held = _group_strata(classes, of_row)
    return Units(strata, np.bincount(strata), of_row, held)


def _classes_to_keep(y: Any, stratify: Stratify, test_share: float) -> Indices | None:
    """Each row's class if the splits are to be stratified."""
    if not stratify:
        return None
    if stratify != "auto":
        return _number_classes(y, combine_labels=True)
    try:
        classes = _number_classes(y, combine_labels=False)
    except InputError:
        return None
    smallest = np.bincount(classes).min()
    average = round(smallest * test_share, 9)  # 30 rows at a third are 10, not just under
    return classes if smallest > 1 and average < RARE_CLASS_ROWS else None


def _number_classes(y: Any, *, combine_labels: bool) -> Indices:
    """Each row's class; in a multi-label target, its combination of labels."""
    if y is None:
        raise _no_classes("y was not given")
    labels: Any = y if sparse.issparse(y) else as_column(y)
    if labels.ndim > 1 and not combine_labels:
        raise _no_classes("y has several columns")
    values = as_column(labels.toarray()) if sparse.issparse(labels) else labels
    try:
        numbers, distinct = pd.factorize(values.ravel())
    except (TypeError, ValueError):
        raise _no_classes("y does not hold plain labels") from None
    table = numbers.reshape(len(values), -1)
    if numbers.min() < 0:
        raise _no_classes(f"y has no value in row {table.min(axis=1).argmin()} (counting from 0)")
    if any(isinstance(value, float) and not value.is_integer() for value in distinct.tolist()):
        raise _no_classes("y is continuous")
    return numbers if values.ndim == 1 else np.unique(table, axis=0, return_inverse=True)[1].ravel()


def _no_classes(cause: str) -> InputError:
    return InputError(f"`stratify=True` needs classes, but {cause}. Use `stratify=False`.")


def _group_strata(classes: Indices, of_row: Indices) -> tuple[Indices, tuple[Indices, Indices]]:
    """Put each group with the class of which it holds the largest share, and list all it holds."""
    totals = np.bincount(classes)
    cells, counts = np.unique(of_row * len(totals) + classes, return_counts=True)
    group, label = np.divmod(cells, len(totals))
    best_first = np.lexsort((totals[label], -counts / totals[label], group))
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    return pd.factorize(label[best_first[starts]])[0], (group, label)
