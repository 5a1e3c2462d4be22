"""Leaves out rows and columns such as a closing "Average"."""

import warnings
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.direction import metrics_in
from modelcmp.readers.files.cells import Cells, cell_text
from modelcmp.readers.files.values import holds_text
from modelcmp.readers.layouts.names import is_average, is_summary
from modelcmp.readers.layouts.roles import Roles, free_columns
from modelcmp.wording import listed

# Baselines and ensembles bear these names too, so a model is told from a summary by its scores.
_STATISTICS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["mean", "average", "avg"], np.nanmean),
    "median": np.nanmedian,
    "min": np.nanmin,
    "max": np.nanmax,
    "sum": np.nansum,
}
_MOST_CLOSING_ROWS = 20


def without_summary_scores(table: Cells, roles: Roles) -> Cells:
    """Drop the rows whose dataset, repeat or fold is a summary, and closing rows of summaries."""
    keys = [c for role in ("dataset", "model", "repeat", "fold") for c in roles.get(role, [])]
    labels = _closing_labels(table, keys)
    free = [c for c in free_columns(table, roles) if table.names[c] and c >= table.n_index]
    columns = roles.get("value") or free
    notes = _spare_models(table, roles, columns, labels)
    for role in ("dataset", "repeat", "fold"):
        for column in roles.get(role, []):
            cells = table.columns[column]
            if cells.dtype != object:
                continue
            distinct = pd.unique(cells[::-1])
            summaries = list(takewhile(is_summary, distinct))
            # A dataset may be called "median", unless it closes the table.
            summaries += filter(is_average if role == "dataset" else is_summary, distinct)
            for label in summaries:
                labels[cells == label] = label
    return _without(table, labels).noting(*notes)


def without_summary_data(table: Cells) -> Cells:
    """Drop closing rows of summaries, unless they are rows of a class such as "average"."""
    if not any(is_summary(cell_text(cells[-1])) for cells in table.columns):
        return table
    worded = [column for column in range(len(table.names)) if holds_text(table, column)]
    return _without(table, _closing_labels(table, worded))


def summary_columns(table: Cells, columns: list[int]) -> tuple[list[int], tuple[str, ...]]:
    """Those of the columns of scores that sum up the others, and a note on any only named so."""
    named = [column for column in columns if is_summary(table.names[column])]
    parts = [column for column in columns if column not in named]
    if not named:
        return [], ()
    scores = _scores(table, parts)
    summaries = [
        column
        for column in named
        if len(parts) > 1 and _sums_up(table.names[column], table.numbers(column).values, scores)
    ]
    return summaries, _kept_notes([table.names[c] for c in named if c not in summaries])


def _closing_labels(table: Cells, keys: Sequence[int]) -> np.ndarray:
    """For each closing row, a summary's name that no row above has and no other key is beside."""
    labels = np.full(len(table.rows), "", dtype=object)
    text_columns = [column for column, cells in enumerate(table.columns) if cells.dtype == object]
    for row in range(len(labels) - 1, max(len(labels) - _MOST_CLOSING_ROWS, 0), -1):
        cells = {column: table.columns[column][row] for column in text_columns}
        column = next((column for column in cells if is_summary(cells[column])), None)
        if column is None or cells[column] in table.columns[column][:row]:
            break
        if any(table.texts(key)[row] for key in keys if key != column):
            break
        labels[row] = cells[column]
    return labels


def _spare_models(
    table: Cells, roles: Roles, columns: list[int], labels: np.ndarray
) -> tuple[str, ...]:
    """Clear the label of each closing row that is a model after all, and say so."""
    # Beside other keys, a row that leaves them empty is no model's.
    if not roles.get("model") or any(roles.get(role) for role in ("dataset", "repeat", "fold")):
        return ()
    is_model = (labels != "") & (labels == table.texts(roles["model"][0]))
    scores = _scores(table, columns).T
    parts = scores[labels == ""]
    spared = [r for r in np.flatnonzero(is_model) if not _sums_up(labels[r], scores[r], parts)]
    notes = _kept_notes(labels[spared].tolist())
    labels[spared] = ""
    return notes


def _scores(table: Cells, columns: list[int]) -> np.ndarray:
    values = [table.numbers(column).values for column in columns]
    return np.array(values).reshape(len(columns), len(table.rows))


def _sums_up(name: str, values: np.ndarray, parts: np.ndarray) -> bool:
    """Whether values are what their name says of the rows of `parts`, up to rounding."""
    statistic = _STATISTICS.get(name.lower().rstrip("."))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A column may be empty.
        if statistic is None:
            # The weights of a "weighted average" are unknown, but it stays among its parts.
            is_outside = (values < np.nanmin(parts, axis=0)) | (values > np.nanmax(parts, axis=0))
            return not (is_average(name) and not metrics_in(name) and is_outside.any())
        expected = statistic(parts, axis=0)
    slack = rounding(values) + rounding(parts) * (len(parts) if name.lower() == "sum" else 1)
    gaps = np.abs(expected - values)
    limit = np.minimum(slack, 0.1 * np.abs(expected)) + 1e-9 * np.abs(expected)
    return not (gaps > limit).any()


def rounding(values: np.ndarray) -> float:
    """Half a unit of the last decimal place in use."""
    present = values[np.isfinite(values)]
    slack = 1e-13 * np.abs(present)
    places = next((n for n in range(15) if (abs(present.round(n) - present) <= slack).all()), 15)
    return 0.5 * 10.0**-places


def _kept_notes(names: list[str]) -> tuple[str, ...]:
    note = f"Compared like the others, though named like a summary: {listed(map(repr, names))}."
    return (note,) if names else ()


def _without(table: Cells, labels: np.ndarray) -> Cells:
    dropped = labels != ""
    if not dropped.any() or dropped.all():
        return table
    names = listed(map(repr, pd.unique(labels[dropped])))
    return table.keeping(~dropped, f"row {names} (a summary)")
