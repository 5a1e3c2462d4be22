"""A test set as its distinct rows with their counts, and resamples of it as weights.

Rows that agree in truth, group, weight and every model's output share a cell.
Labels make few cells however many rows there are, and a resample costs no more than its cells.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.rows import Rows

Array = NDArray[Any]

# Resamples come in batches of about this many weights, which bounds the memory.
_BATCH_WEIGHTS = 2**19
_LARGEST_BATCH = 250
# Drawing one cell's count takes about as long as drawing this many rows.
_ROWS_PER_CELL = 8


@dataclass(frozen=True, eq=False)
class Cells:
    """The distinct rows, in an order that their content fixes.

    `groups` are numbered from 0. `weights` has the sampling weight of one row of each cell, scaled
    so that the mean row has 1; it is None if all rows count alike.
    """

    y_true: Array
    outputs: Mapping[str, Array]
    counts: Array
    groups: Array | None
    weights: Array | None = None

    @property
    def n_groups(self) -> int:
        return 0 if self.groups is None else int(self.groups.max()) + 1

    @property
    def effective_groups(self) -> float:
        """(Σn)² / Σn² over the groups' sizes or total weights; over the rows', without groups."""
        totals = self.weigh(self.counts[:, None])[:, 0]
        if self.groups is None:
            return float(totals.sum() ** 2 / np.sum(totals**2 / self.counts))
        return float(totals.sum() ** 2 / np.sum(np.bincount(self.groups, totals) ** 2))

    def weigh(self, counts: Array) -> Array:
        """What each cell weighs, given a column of counts of its rows for each resample."""
        return np.asarray(counts, float) if self.weights is None else counts * self.weights[:, None]

    def batches(self, total: int) -> Iterator[Array]:
        """The numbers below `total`, a batch at a time."""
        size = min(max(_BATCH_WEIGHTS // self.y_true.size, 1), _LARGEST_BATCH)
        return (np.arange(start, min(start + size, total)) for start in range(0, total, size))


def collapse(rows: Rows, outputs: Mapping[str, Array]) -> Cells:
    """The cells of a test set. Neither the order of its rows nor that of its models matters.

    A row of weight 0 is no part of the test set, and is left out.
    """
    if rows.weights is not None and not rows.weights.all():
        counted = np.flatnonzero(rows.weights)
        return collapse(rows.take(counted), {name: out[counted] for name, out in outputs.items()})
    y_true, groups = rows.y, rows.groups
    truth = _ranks(y_true)
    by_model = {name: _paired(truth, _ranks(output)) for name, output in outputs.items()}
    group = None if groups is None else _ranks(groups)
    cell = truth if group is None else group
    for name in sorted(by_model, key=lambda name: (_digest(by_model[name]), str(name))):
        cell = _ranks(_paired(cell, _ranks(by_model[name])))
    if rows.weights is not None:
        cell = _ranks(_paired(cell, _ranks(rows.weights)))
    counts = np.bincount(cell)
    row = np.empty(len(counts), dtype=np.intp)
    row[cell] = np.arange(len(cell))
    kept = {name: output[row] for name, output in outputs.items()}
    weights = None
    if rows.weights is not None and rows.weights.min() < rows.weights.max():
        weights = rows.weights[row].astype(float) / rows.weights.max()
        weights /= np.average(weights, weights=counts)
    return Cells(y_true[row], kept, counts, None if group is None else group[row], weights)


def _ranks(values: Array) -> Array:
    """Each row's position among the sorted distinct rows."""
    if values.ndim == 2:
        as_bytes = np.ascontiguousarray(values).view(f"V{values[0].nbytes}")
        return np.unique(as_bytes.ravel(), return_inverse=True)[1]
    if values.dtype.kind == "f":
        return np.unique(values, return_inverse=True)[1]
    return pd.factorize(values, sort=True)[0]


def _paired(first: Array, second: Array) -> Array:
    return first.astype(np.int64) * (int(second.max()) + 1) + second


def _digest(codes: Array) -> bytes:
    return hashlib.sha256(np.sort(codes).data).digest()


def bootstrap_weights(cells: Cells, n_resamples: int, rng: np.random.Generator) -> Iterator[Array]:
    """How often each cell is drawn, a column per resample, when rows or groups are redrawn."""
    n, size = int(cells.counts.sum()), len(cells.counts)
    for batch in cells.batches(n_resamples):
        if cells.groups is not None:
            drawn = [_redrawn(cells.n_groups, rng) for _ in batch]
            yield np.column_stack(drawn)[cells.groups] * cells.counts[:, None].astype(float)
        elif size * _ROWS_PER_CELL <= n:
            yield rng.multinomial(n, cells.counts / n, len(batch)).T.astype(float, order="C")
        else:
            rows = np.array([_redrawn(n, rng) for _ in batch], dtype=float).T
            yield rows if size == n else _sum_by_cell(rows, cells.counts)


def _redrawn(n: int, rng: np.random.Generator) -> Array:
    return np.bincount(rng.integers(n, size=n), minlength=n)


def _sum_by_cell(rows: Array, counts: Array) -> Array:
    return np.add.reduceat(rows, counts.cumsum() - counts)


def jackknife_weights(cells: Cells) -> Iterator[Array]:
    """Each cell's count with one group left out, a column per group."""
    assert cells.groups is not None
    for left_out in cells.batches(cells.n_groups):
        yield (cells.groups[:, None] != left_out) * cells.counts[:, None].astype(float)


def swap_weights(cells: Cells, n_resamples: int, rng: np.random.Generator) -> Iterator[Array]:
    """How many of each cell's rows change sides, when a coin is tossed per row or per group."""
    size, counts = len(cells.counts), cells.counts[:, None].astype(float)
    for batch in cells.batches(n_resamples):
        if cells.groups is not None:
            yield rng.integers(2, size=(cells.n_groups, len(batch)))[cells.groups] * counts
        elif counts.max() == 1:
            yield rng.integers(2, size=(size, len(batch))).astype(float)
        else:
            yield rng.binomial(cells.counts[:, None], 0.5, (size, len(batch))).astype(float)
