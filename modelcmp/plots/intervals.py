"""Plots with a named row for each model, pair or check."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from modelcmp.plots import style
from modelcmp.plots.canvas import Axes, Canvas, can_grow, room
from modelcmp.plots.style import BLUE, GREY, INK, LABEL_SIZE, LINE, SMALL_SIZE, widest
from modelcmp.wording import one_line, pvalue_text

_MOST_ROWS = 60
_SOLID = {"color": BLUE, "marker": "o"}
_HOLLOW = {"color": GREY, "marker": "o", "mfc": "white"}
# The kinds of row, in the order of the key.
_LOOKS: dict[str, dict[str, Any]] = {
    "": _SOLID,
    "significant": _SOLID,
    "not significant": _HOLLOW,
    "may be the best": _SOLID,
    "not the best": _HOLLOW,
    "fail": {"color": style.VERMILION, "marker": "s"},
    "inconclusive": _HOLLOW | {"marker": "D"},
    "pass": {"color": style.GREEN, "marker": "o"},
    "not tested": {"color": GREY, "marker": "x"},
}
# Dark, middling and light, so that the outcomes also differ in greyscale.
_OUTCOMES = {
    "row significantly better": BLUE,
    "row significantly worse": "#F0A868",
    "no significant difference": "#E8E8E8",
    "not tested": "#FFFFFF",
}
_BETTER, _WORSE, _UNCLEAR, _UNTESTED = range(4)


def draw_intervals(
    frame: pd.DataFrame,
    canvas: Canvas,
    *,
    xlabel: str,
    reference: float | None = None,
    margin: float | None = None,
    limit: float | None = None,
) -> Axes:
    """Draw a row for each estimate, the first on top: a leaderboard, a forest plot or a gate.

    Only the first 60 rows are drawn, or as many as a taller `ax` holds, or all that fail.

    Parameters
    ----------
    frame
        The columns `estimate`, `low` and `high`, indexed by the rows' names. An infinite end is an
        arrow at the edge, and an interval with a NaN end is left out. A column `kind` sets each
        row's look. A column `note` stands to the right of the plot.
    reference, margin
        Where to draw a vertical line, and half the width of a band around 0.
    limit
        A one-sided margin, beyond which the plot is shaded.
    """
    frame = frame.assign(kind=frame.get("kind", ""), note=frame.get("note", ""))
    frame["note"] = frame["note"].mask(frame["kind"] == "not tested", "not tested")
    most = max(_MOST_ROWS, (frame["kind"] == "fail").sum())
    count, remark = canvas.first_few(len(frame), most, "rows")
    for kind in ("significant", "may be the best"):
        if hidden := (frame["kind"].iloc[count:] == kind).sum():
            remark += f' The rest include {hidden:,} marked "{kind}".'
    frame = frame.iloc[:count]
    values, kinds = frame[["estimate", "low", "high"]].to_numpy(float), frame["kind"].to_numpy()
    ax = _row_axes(canvas, frame.index)
    landmarks = np.array([reference, margin, margin and -margin, limit and 1.3 * limit], float)
    left, right = ax.set_xlim(limits(np.append(values, landmarks)))
    key = {
        kind: _draw_marks(ax, values, np.flatnonzero(kinds == kind), look)
        for kind, look in _LOOKS.items()
        if kind in kinds
    }
    key = {kind: mark for kind, mark in key.items() if kind not in ("", "not tested")}
    if reference is not None:
        ax.axvline(reference, color=INK if limit is None else style.FAINT, linewidth=0.8, zorder=1)
    if margin:
        band = ax.axvspan(-margin, margin, color=style.PALE_GREEN, lw=0, zorder=0)
        key[f"margin ±{margin:g}"] = band
    if limit:
        ax.axvspan(limit, left if limit < 0 else right, color=style.VERMILION, alpha=0.1, lw=0)
        key["margin"] = ax.axvline(limit, color=INK, linewidth=0.8, linestyle="--")
    notes = [_annotate(ax, note, row) for row, note in enumerate(frame["note"]) if note]
    ax.set_xlabel(xlabel)
    size = _finish_rows(ax, canvas, frame.index, key, remark)
    ax.locator_params(axis="x", nbins=max(2, int(room(ax)[0] / 45)))
    for note in notes:
        note.set(size=min(SMALL_SIZE, size))
    return ax


def draw_rank_intervals(
    mean_ranks: pd.Series, critical_difference: float, canvas: Canvas, control: str | None = None
) -> Axes:
    """Draw each mean rank ± half the critical difference.

    A band extends the bar of the control or, without one, of the best model.
    """
    ranks, half = mean_ranks.astype(float), critical_difference / 2
    frame = pd.DataFrame({"estimate": ranks, "low": ranks - half, "high": ranks + half})
    ax = draw_intervals(frame, canvas, xlabel=f"Mean rank ± CD/2 (CD = {critical_difference:.2f})")
    centre = ranks.iloc[0] if control is None else ranks[control]
    ax.axvspan(centre - half, centre + half, color=style.PALE_BLUE, lw=0, zorder=0)
    # A bar may reach past the possible ranks, but the axis names only those.
    tick_ranks(ax, min(len(ranks), int(ax.get_xlim()[1])), 0.6 * room(ax)[0])
    return ax


def draw_pair_matrix(pvalues: pd.DataFrame, beats: np.ndarray, canvas: Canvas) -> Axes:
    """Draw the outcome of every pair, with its p-value if the cells can hold it.

    `beats` says whether the row's model is significantly better than the column's. A p-value of
    NaN means that the pair was not tested.
    """
    count, remark = canvas.first_few(len(pvalues), _MOST_ROWS, "models")
    pvalues = pvalues.iloc[:count, :count]
    names, values = [one_line(name) for name in pvalues.index], pvalues.to_numpy(float)
    wins = beats[:count, :count]
    outcomes = np.select([np.isnan(values), wins, wins.T], [_UNTESTED, _BETTER, _WORSE], _UNCLEAR)
    outcomes = np.ma.masked_where(np.eye(count, dtype=bool), outcomes)
    cell = 44 if count <= 12 else 12
    ax = canvas.axes(min(widest(names), 300) + 40 + max(cell * count, 250))
    edges = np.arange(count + 1) - 0.5
    colors = ListedColormap(list(_OUTCOMES.values()))
    ax.pcolormesh(edges, edges, outcomes, cmap=colors, vmin=-0.5, vmax=3.5, ec="white", lw=0.3)
    ax.plot(edges[[0, -1]], edges[[0, -1]], color=GREY, linewidth=0.5, scalex=False)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    key: dict[str, Artist] = {
        label: Patch(facecolor=color, edgecolor=GREY, linewidth=0.4)
        for outcome, (label, color) in enumerate(_OUTCOMES.items())
        if outcome != _UNTESTED or (outcomes == _UNTESTED).any()
    }
    _finish_rows(ax, canvas, _name_columns(ax, names), key, remark)
    _write_pvalues(ax, values, outcomes)
    return ax


def tick_ranks(ax: Axes, last: int, length: float) -> None:
    """Name rank 1, and as many round ranks up to `last` as fit along this length."""
    locator = MaxNLocator(max(1, min(12, int(length / 14))), integer=True, steps=[1, 2, 5, 10])
    ax.set_xticks([1, *(tick for tick in locator.tick_values(1, last) if 1 < tick <= last)])


def _finish_rows(
    ax: Axes, canvas: Canvas, names: Sequence[object], key: dict[str, Artist], remark: str
) -> float:
    """Name the rows, the first on top at y = 0, then `finish`. Returns the size of the names."""
    across = 0.55 * room(ax)[0]

    def write(size: float) -> float:
        wrapped = [style.wrap(name, across, size) for name in names]
        ax.set_yticks(range(len(names)), wrapped)
        ax.tick_params(axis="y", length=0, labelsize=size)
        return LINE * size * style.most_lines(wrapped)

    size = LABEL_SIZE if widest(map(str, names)) <= across else SMALL_SIZE
    pitch = write(size) + (6 if len(names) <= 12 else 1)
    ax.set_ylim(len(names) - 0.5, -0.5)
    canvas.finish(ax, key=key, remark=remark, height=max(pitch * len(names), 36))
    across = widest([label.get_text() for label in ax.get_yticklabels()], size) + 0.01
    # In the user's own axes, names shrink to the height of a row as a last resort.
    while not can_grow(ax) and size > 1 and write(size) > room(ax)[1] / len(names):
        size -= 0.5
    style.keep_as_text(ax)
    return size


def limits(values: np.ndarray) -> tuple[float, float]:
    """The ends of an axis that shows all finite values, with room for arrows to infinite ones."""
    shown = values[np.isfinite(values)]
    if not shown.size:
        return -1.0, 1.0
    padding = (0.15 if np.isinf(values).any() else 0.06) * (np.ptp(shown) or abs(shown[0])) or 1.0
    return shown.min() - padding, shown.max() + padding


def _row_axes(canvas: Canvas, names: pd.Index) -> Axes:
    ax = canvas.axes(np.clip(2.4 * widest(map(str, names)), 360, 600))
    ax.spines[["left", "top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(axis="y", color=style.FAINT, linewidth=0.5)
    if len(names) > 45:  # The top of a tall plot is far from its axis.
        ax.tick_params(axis="x", top=True, labeltop=True)
    return ax


def _draw_marks(ax: Axes, values: np.ndarray, rows: np.ndarray, look: dict[str, Any]) -> Artist:
    (left, right), color = ax.get_xlim(), look["color"]
    estimate, low, high = values[rows].clip(left, right).T
    known = ~np.isnan(low + high)
    ax.hlines(rows[known], low[known], high[known], color=color, linewidth=1.3)
    for end, edge, arrow in ((low, left, "<"), (high, right, ">")):
        if (is_open := known & (end == edge)).any():
            ax.plot(end[is_open], rows[is_open], arrow, color=color, ms=4, clip_on=False)
    return ax.plot(estimate, rows, linestyle="", markersize=4, **look)[0]


def _annotate(ax: Axes, note: str, row: int) -> Artist:
    text = ax.annotate(note, (1, row), (4, 0), ax.get_yaxis_transform(), "offset points")
    text.set(size=SMALL_SIZE, color=GREY, va="center", annotation_clip=False)
    return text


def _name_columns(ax: Axes, names: list[str]) -> list[str]:
    """Name the columns if that fits, and else number them. Returns the names of the rows."""
    across = room(ax)[0]
    pitch = (across - min(widest(names), 0.45 * across)) / len(names)
    ax.tick_params(axis="x", length=0, labelsize=LABEL_SIZE)
    if widest(names) < pitch:
        ax.set_xticks(range(len(names)), names)
        return names
    if widest(names) < 70 and pitch > LINE * LABEL_SIZE:
        ax.set_xticks(range(len(names)), names, rotation=90)
        return names
    columns = range(0, len(names), math.ceil(15 / pitch))
    ax.set_xticks(columns, [str(column + 1) for column in columns])
    return [f"{name} ({index + 1})" for index, name in enumerate(names)]


def _write_pvalues(ax: Axes, pvalues: np.ndarray, outcomes: np.ma.MaskedArray) -> None:
    cells = np.argwhere(outcomes.filled(_UNTESTED) != _UNTESTED)
    texts = ["<0.001" if p < 0.001 else pvalue_text(p) for p in pvalues[tuple(cells.T)]]
    width, height = np.divide(room(ax), len(pvalues))
    if widest(texts, SMALL_SIZE) > width or height < LINE * SMALL_SIZE:
        return
    for (row, column), text in zip(cells, texts, strict=True):
        color = "white" if outcomes[row, column] == _BETTER else INK
        ax.text(column, row, text, size=SMALL_SIZE, color=color, ha="center", va="center")
    style.keep_as_text(ax)
