"""Checks against the numbers that what was taken for a model, a dataset or a split is one.

A row or column is left out only if its name and its numbers both say that it is not a score. If
only one of them does, the user is asked. A row's label alone raises no doubt.

A `line` is the scores of one model or dataset, whether the file has them as a row or a column.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, permutations
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.choices import ChoiceError
from modelcmp.direction import is_metric, words_of
from modelcmp.readers import axes, names
from modelcmp.readers.metrics import likely_direction
from modelcmp.readers.numbers import rounding
from modelcmp.readers.options import has_label
from modelcmp.readers.roles import Reading, column_list
from modelcmp.readers.table import FRAME, Column, Table
from modelcmp.wording import listed

# Baselines and ensembles bear these names too, so only their scores tell them from a summary.
_STATISTICS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["mean", "average", "avg"], np.nanmean),
    "median": np.nanmedian,
    "min": np.nanmin,
    "max": np.nanmax,
    "sum": np.nansum,
}
_TRUTH = re.compile(r"y|(y )?(true|truth|actual|real|observed|gold|ground truth|target|label)\b.*")
LOOKS_LIKE_TRUTH = (
    "looks like the truth; if the others are predictions, use compare_predictions, or 'modelcmp "
    "predictions'"
)
# Shares and percentages end here; scores beyond both have no bound that could be crossed.
_BOUNDS = (1, 100)
_MOST_LINES = 2000
_MOST_CELLS = 100_000


def checked(table: Table, read: Callable[[Table], Reading]) -> Reading:
    """The reading of a table, without the rows and columns that are not scores."""
    reading = read(table)
    while (smaller := _without_strays(reading)) is not None:
        reading = read(smaller)
    _check_orientation(reading, table.named)
    return reading


def _without_strays(reading: Reading) -> Table | None:
    """The table without the next rows or columns that are not scores; None if it has none."""
    table = reading.table
    for role in ("model", "dataset", "repeat", "fold"):
        if len(reading.roles[role]) != 1 or (axis := reading.roles[role][0]).n_labels < 2:
            continue
        if axis.name in axes.FILE_AXES or ("value" in reading.stated and axis.in_header):
            continue
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Empty lines.
            strays, doubts = _strays_and_doubts(reading, role)
        if not strays and not doubts:
            continue
        is_odd = has_label(axis, strays or list(doubts))
        columns = list(compress(reading.scores, is_odd)) if axis.in_header else []
        if strays and columns:
            return table.without(columns, column_list(columns))
        if strays:
            return table.keeping(~is_odd, f"row {listed(map(repr, strays))} (not a score)")
        are_rows_stated = reading.options.rows == f"{role}s" and not columns
        if not (reading.stated.get(role) or are_rows_stated):
            line = "column" if columns else "row"
            found = listed(f"{line} {label!r} {why}" for label, why in doubts.items())
            dropped = [column.name for column in columns] or list(doubts)
            offers = [{"drop": dropped}, reading.offer(**{role: []})]
            raise ChoiceError(f"{table.source}: {found}.", offers)
    return None


def _check_orientation(reading: Reading, header_names: Iterable[str]) -> None:
    """Ask if a table of models and datasets, or of models and items, looks transposed."""
    unit = reading.unit
    down, across = (unit, "model") if reading.across("model") else ("model", unit)
    is_stated = reading.options.rows or reading.stated.keys() & {down, across, "value"}
    if is_stated or not reading.across(across) or not reading.down(down):
        return
    rows, header = reading.roles[down][0], reading.roles[across][0]
    is_of_files = rows.name in axes.FILE_AXES
    if rows.n_labels < 2 or not (is_of_files or (rows.number and (rows.name or rows.is_text))):
        return
    cases, models = (rows, header) if down == unit else (header, rows)
    if names.share_of_models(models.labels):
        return
    if not (_labels_look_swapped(cases, models) or _rows_look_like_models(reading, header_names)):
        return
    what, offers = "its rows", list[Any]([{"rows": "models"}, {"rows": f"{unit}s"}])
    if is_of_files:
        places = permutations([rows.name, reading.keyword(header)])
        what, offers = "the files", [{"columns": {"model": m, unit: u}} for m, u in places]
    source = reading.table.source
    raise ChoiceError(
        f"{source} can be read in two ways: {what} may be the models or the {unit}s.", offers
    )


def _labels_look_swapped(cases: Column, models: Column) -> bool:
    if names.loose_role(cases.name) == "model" or names.share_of_models(cases.labels) > 0.2:
        return True
    return all({"task", "dataset"} & {*words_of(label)} for label in models.labels)


def _rows_look_like_models(reading: Reading, header_names: Iterable[str]) -> bool:
    """Whether rows that only convention makes datasets have sizes, or differ as models do."""
    if not (datasets := reading.down("dataset")):
        return False
    rows = datasets[0]
    if names.loose_role(rows.name) or (rows.is_index and reading.table.source == FRAME):
        return False
    if rows.name not in axes.FILE_AXES and reading.row_keys() != datasets:
        return False
    has_sizes = any(re.search(r"(?i)param|flop", name) for name in header_names)
    return has_sizes or _differ_as_datasets(_lines(reading, "model"))


def _differ_as_datasets(lines: np.ndarray) -> bool:
    """Datasets tend to differ more than models do. A few bad models do not move these figures."""
    grid = pd.DataFrame(lines.T).dropna(axis=1, thresh=2)
    levels = grid.median()
    spread = 1.48 * (levels - levels.median()).abs().median()
    ratio = 0.75 if len(levels) > 2 * len(grid) else 1.5
    return bool(len(levels) > 2 and spread > ratio * grid.std().median())


def _lines(reading: Reading, role: str) -> np.ndarray:
    """For each label of a role, its scores on the default metric in a sample of the cases."""
    axis, table = reading.roles[role][0], reading.table
    scores = np.flatnonzero(axes.row_codes(reading.across("metric"), len(reading.scores)) == 0)
    others = [key for key in reading.header if key is not axis]
    columns = np.unique(axes.row_codes(others, len(reading.scores))[scores], return_inverse=True)[1]
    rows = axes.row_codes(reading.row_keys(but=role), len(table.rows))
    n_columns = columns.max() + 1
    kept = np.flatnonzero(rows < max(_MOST_CELLS // axis.n_labels // n_columns, 5))
    if role == "model":
        kept = kept[axes.row_codes(reading.down("metric"), len(rows))[kept] == 0]
    values = np.array([reading.scores[at].values for at in scores.tolist()])[:, kept]
    values[np.isinf(values)] = np.nan
    line = axis.codes[scores, np.newaxis] if axis.in_header else axis.codes[kept]
    lines = np.full((axis.n_labels, n_columns, rows[kept].max() + 1), np.nan)
    lines[line, columns[:, np.newaxis], rows[kept]] = values
    return lines.reshape(axis.n_labels, -1)


def _strays_and_doubts(reading: Reading, role: str) -> tuple[list[str], dict[str, str]]:
    """The labels to leave out, and the reason for each that is only in doubt."""
    axis = reading.roles[role][0]
    labels = axis.labels.tolist()
    looked_at = range(len(labels) - 20 if len(labels) > _MOST_LINES else 0, len(labels))
    summaries = [at for at in looked_at if names.is_summary(labels[at])]
    if role in ("repeat", "fold"):
        return [labels[at] for at in summaries if len(summaries) < len(labels)], {}
    # In a long table, a column that is not a score cannot pass for a model or a dataset.
    is_grid = bool(reading.across("model") or reading.across("dataset"))
    may_hold_truth = axis.in_header and reading.unit == "item"
    truths = [at for at in looked_at if may_hold_truth and is_truth(labels[at])]
    described = [at for at in looked_at if is_grid and names.is_description(labels[at])]
    named = sorted({*summaries, *described, *truths})
    if len(named) == len(labels) or not (named or is_grid or role == "model"):
        return [], {}
    lines = _lines(reading, role)
    if labels[-1] == "All" and (is_margin := _is_margin(reading, role, lines)) is not False:
        return (["All"], {}) if is_margin else ([], {"All": "may be the mean of the others"})
    if not named:
        return [], _odd_numbers(reading, role, lines, is_grid)
    others, last = np.delete(lines, named, axis=0), np.delete(np.arange(len(labels)), named)[-1]
    strays, doubts = [], {}
    for at in named:
        if at in summaries:
            is_stray = _is_summary_of(labels[at], lines[at], others, role, is_closing=at > last)
        else:
            is_worded = axis.in_header and reading.scores[axis.codes.tolist().index(at)].n_words
            is_stray = is_worded or _is_off_scale(lines[at], others)
        if is_stray or any(_derivation(lines[at], own) for own in (others, lines[:at])):
            strays.append(labels[at])
        elif at in truths:
            doubts[labels[at]] = LOOKS_LIKE_TRUTH
        elif axis.in_header and (at in summaries or names.is_description(labels[at], wholly=True)):
            doubts[labels[at]] = f"is not named like a {role}"
    return strays, doubts if strays else doubts | _odd_numbers(reading, role, lines, is_grid)


def _is_margin(reading: Reading, role: str, lines: np.ndarray) -> bool | None:
    """Whether a last line "All" is a margin of pivot_table; None if that is in doubt.

    It may also be a model that has all of the features.
    """
    line, others = lines[-1], lines[:-1]
    if role == "dataset":
        return _lies_among(line, others)
    if not any(key.labels[-1] == "All" for key in reading.roles["dataset"]):
        return _derivation(line, others) is not None
    # A lost fold moves some cells of the margin away from the mean.
    slack = rounding(line) + rounding(others) + 1e-9 * _size(line)
    if np.mean(np.abs(line - np.nanmean(others, axis=0)) <= slack) >= 0.5:
        return True
    return None if _lies_among(line, others) else False


def _lies_among(line: np.ndarray, others: np.ndarray) -> bool:
    """The weights of an average may be unknown, but it stays among its parts."""
    return not ((line < np.nanmin(others, axis=0)) | (line > np.nanmax(others, axis=0))).any()


def _odd_numbers(reading: Reading, role: str, lines: np.ndarray, is_grid: bool) -> dict[str, str]:
    """The labels whose numbers alone raise a doubt, each with the reason."""
    axis, is_filled = reading.roles[role][0], ~np.isnan(lines).all(axis=1)
    if not 1 < is_filled.sum() <= _MOST_LINES:
        return {}
    lines, labels = lines[is_filled], axis.labels[is_filled]
    bands: Any = np.digitize(np.fmax.reduce(np.abs(lines), axis=1), _BOUNDS, right=True)
    doubts = {}
    if bands.min() < bands.max():
        direction = likely_direction(reading)
        if role == "model":
            odd = _off_scale_models(lines, bands, direction, is_grid)
            doubts = {labels[at]: why for at, why in odd}
        elif is_grid and direction is not False and not reading.down("metric"):
            doubts = {labels[at]: why for at, why in _off_scale_datasets(lines, bands, axis)}
    if is_grid and (how := _derivation(lines[-1], lines[:-1])):
        doubts[labels[-1]] = f"is {how} of the others"
    return doubts


def is_truth(label: str) -> bool:
    return bool(_TRUTH.fullmatch(" ".join(words_of(label)))) and not is_metric(label)


def _is_summary_of(
    name: str, line: np.ndarray, others: np.ndarray, role: str, is_closing: bool
) -> bool:
    """Whether the numbers confirm a name such as "Average"."""
    statistic = _STATISTICS.get(name.lower().rstrip("."))
    if statistic is None or (statistic is np.nanmean and role == "dataset"):
        is_closing_row = role == "dataset" and is_closing
        return _lies_among(line, others) or is_closing_row or _is_off_scale(line, others)
    expected = statistic(others, axis=0)
    slack = rounding(line) + rounding(others) * (len(others) if statistic is np.nansum else 1)
    limit = np.minimum(slack, 0.1 * np.abs(expected)) + 1e-9 * np.abs(expected)
    return not (np.abs(expected - line) > limit).any()


def _is_off_scale(line: np.ndarray, others: np.ndarray) -> bool:
    """Whether a line is on another scale, by a loose standard that needs a name to confirm it."""
    if np.isnan(line).all() or np.isnan(others).all():
        return False
    sizes = np.nanmedian(np.abs(others), axis=1)
    is_far = not np.nanmin(sizes) / 2 <= np.nanmedian(np.abs(line)) <= 2 * np.nanmax(sizes)
    is_whole = rounding(line) == 0.5 > rounding(others) and np.nanmax(line) > 1
    if _are_binary(others) or _band(line) > _band(others) == 0:
        return _band(line) > 0
    return is_whole or (is_far and not _is_correlated(line, others))


def _off_scale_models(
    lines: np.ndarray, bands: np.ndarray, direction: bool | None, is_grid: bool
) -> Iterator[Any]:
    """The models that would win by being on another scale. A far worse model is not among them."""
    usual = np.bincount(bands).argmax()
    core = lines[bands == usual]
    if np.nanmin(core) < 0:  # Among scores of either sign, one near zero is on no other scale.
        return
    for at in np.flatnonzero(bands != usual):
        ratio = _size(lines[at]) / (_size(core) or np.nan)
        is_larger = bands[at] > usual
        is_percent = {usual, bands[at]} == {0, 1} and 50 < max(ratio, 1 / (ratio or np.nan)) < 200
        is_far = (ratio > 2.5 or _are_binary(core)) if is_larger else ratio < 0.1
        # A far better model, such as a faster one, still finds the same datasets hard.
        is_stray = is_grid and len(core) > 1 and is_far and not _is_correlated(lines[at], core)
        if (is_stray or (is_percent and direction is not False)) and direction in (None, is_larger):
            yield at, _other_scale(lines[at], core)


def _off_scale_datasets(lines: np.ndarray, bands: np.ndarray, axis: Column) -> Iterator[Any]:
    """The first or last datasets, if they exceed a bound (1 or 100) that all others are near."""
    inside = np.flatnonzero(bands == bands.min())
    is_block = len(inside) >= max(3, len(lines) * 2 / 3) and np.ptp(inside) + 1 == len(inside)
    plain = [label.casefold() for label in axis.labels]
    if not is_block or (len(plain) > 10 and plain == sorted(plain)):
        return
    if _size(core := lines[inside]) > 0.4 * (*_BOUNDS, np.inf)[bands.min()]:
        for at in np.flatnonzero(bands > bands.min()):
            if _size(lines[at]) > 1.5 * _size(core) and (axis.in_header or at > inside[0]):
                yield at, _other_scale(lines[at], core)


def _derivation(line: np.ndarray, others: np.ndarray) -> str | None:
    """How a line is computed from the others, if it is so beyond chance and up to rounding."""
    if not (is_full := ~np.isnan(line + others.sum(axis=0))).all():
        line, others = line[is_full], others[:, is_full]
    if len(others) < 2 or (n_values := len(set(line.tolist()))) < 2:
        return None
    step = 1.001 * (rounding(line) + rounding(others))
    candidates = {"the mean": others.mean(axis=0), "the sum": others.sum(axis=0)}
    if n_values >= 5:
        candidates |= {"the largest": others.max(axis=0), "the smallest": others.min(axis=0)}
    if len(line) > 2:
        candidates["a difference"] = others[:12, np.newaxis] - others[:12]
    for how, values in candidates.items():
        is_near = np.abs(values[..., 0] - line[0]) <= step  # The first score rules out most.
        if is_near.any() and np.abs(values - line).max(axis=-1).min() <= step:
            # The chance that the scores fall that near by accident, which is certain beside a twin.
            chance = np.minimum(1, 2 * step / np.maximum(others.std(axis=0), step)).prod()
            has_twin = (np.ptp(others - line, axis=1) <= 2 * step).any()
            return None if chance > 1e-3 or has_twin else how
    return None


def _are_binary(values: np.ndarray) -> bool:
    return bool(np.isin(values[~np.isnan(values)], (0, 1)).all())


def _band(values: np.ndarray) -> int:
    return int(np.searchsorted(_BOUNDS, np.nanmax(np.abs(values))))


def _size(values: np.ndarray) -> float:
    return float(np.nanquantile(np.abs(values), 0.75))


def _is_correlated(line: np.ndarray, others: np.ndarray) -> bool:
    ranks = pd.DataFrame({"line": line, "others": np.nanmedian(others, axis=0)}).dropna().rank()
    return len(ranks) >= 5 and ranks.corr().iloc[0, 1] >= 0.8


def _other_scale(line: np.ndarray, others: np.ndarray) -> str:
    own, usual = (f"{np.nanmin(each):.3g} to {np.nanmax(each):.3g}" for each in (line, others))
    return f"is on a different scale from the others ({own}, versus {usual})"
