"""Mean ranks with their intervals, and the matrix of pairwise tests."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from modelcmp.plots.intervals import MOST_ROWS, name_rows, row_axes, separate_rows
from modelcmp.plots.layout import (
    LINE,
    finish,
    first_few,
    inches,
    most_lines,
    room,
    widest,
    wrapped_height,
)
from modelcmp.plots.style import BLUE, GREY, INK, PALE_BLUE, SMALL_SIZE, new_axes
from modelcmp.wording import pvalue_text

# Dark, middling and light, so that the outcomes also differ in greyscale.
_OUTCOMES = {
    "row significantly better": BLUE,
    "row significantly worse": "#F0A868",
    "no significant difference": "#E8E8E8",
    "not tested": "#FFFFFF",
}
_BETTER, _WORSE, _UNCLEAR, _UNTESTED = range(4)
_MOST_MODELS_WITH_PVALUES = 12
_WIDEST_COLUMN_NAME = 120.0  # In points. Longer names give way to numbers.


def draw_rank_intervals(
    mean_ranks: pd.Series, *, critical_difference: float, caption: str, ax: Axes | None = None
) -> Axes:
    """Draw each mean rank ± half the critical difference; a band extends the best model's bar."""
    count, caption = first_few(len(mean_ranks), MOST_ROWS, "models", caption, ax)
    names, ranks = list(map(str, mean_ranks.index[:count])), mean_ranks.to_numpy(float)[:count]
    ax = row_axes(ax, names, caption)
    rows, half = np.arange(len(names)), critical_difference / 2
    ax.axvspan(ranks[0] - half, ranks[0] + half, color=PALE_BLUE, linewidth=0, zorder=0)
    ax.hlines(rows, ranks - half, ranks + half, color=BLUE, linewidth=1.6)
    ax.plot(ranks, rows, "o", color=BLUE, markersize=min(5, room(ax)[1] / len(names) / 2))
    # A bar may reach past the possible ranks, but the axis names only those.
    last = max(count, int(ranks.max()))
    ticks = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(1, last)
    ax.set_xticks([1, *(tick for tick in ticks if 1 < tick <= last)])
    ax.set_xlabel(f"Mean rank ± CD/2 (1 is best; CD = {critical_difference:.2f})")
    finish(ax, caption=caption)
    separate_rows(ax)
    return ax


def draw_pair_matrix(
    pvalues: pd.DataFrame, *, beats: pd.DataFrame, caption: str, ax: Axes | None = None
) -> Axes:
    """Draw the outcome of every pair, with its p-value if the cells can hold it.

    `beats` says whether the row's model is significantly better than the column's. A p-value of
    NaN means that the pair was not tested.
    """
    count, caption = first_few(len(pvalues), MOST_ROWS, "models", caption, ax)
    pvalues = pvalues.iloc[:count, :count]
    names, values = [str(name) for name in pvalues.index], pvalues.to_numpy(float)
    outcomes = _outcomes(values, beats.loc[pvalues.index, pvalues.columns].to_numpy(bool))
    with_pvalues = len(names) <= _MOST_MODELS_WITH_PVALUES
    columns = names
    if widest(names) > _WIDEST_COLUMN_NAME:
        columns = [str(number + 1) for number in range(len(names))]
        names = [f"{name}  ({number})" for name, number in zip(names, columns, strict=True)]
    ax = new_axes(ax, size=_matrix_size(names, columns, caption, with_pvalues))
    edges = np.arange(len(names) + 1) - 0.5
    colors = ListedColormap(list(_OUTCOMES.values()))
    ax.pcolormesh(edges, edges, outcomes, cmap=colors, vmin=-0.5, vmax=3.5, ec="white", lw=0.6)
    ax.plot(edges[[0, -1]], edges[[0, -1]], color=GREY, linewidth=0.5)
    ax.set(xlim=edges[[0, -1]], ylim=edges[[-1, 0]])
    ax.spines[:].set_visible(False)
    ax.grid(False)
    name_rows(ax, names)
    _name_columns(ax, names, columns)
    key = {
        label: Patch(facecolor=color, edgecolor=GREY, linewidth=0.4)
        for outcome, (label, color) in enumerate(_OUTCOMES.items())
        if outcome != _UNTESTED or (outcomes == _UNTESTED).any()
    }
    finish(ax, key=key, caption=caption)
    separate_rows(ax)
    if with_pvalues:
        _write_pvalues(ax, values, outcomes)
    return ax


def _outcomes(pvalues: np.ndarray, beats: np.ndarray) -> np.ma.MaskedArray:
    outcomes = np.select(
        [np.isnan(pvalues), beats, beats.T], [_UNTESTED, _BETTER, _WORSE], _UNCLEAR
    )
    return np.ma.masked_where(np.eye(len(pvalues), dtype=bool), outcomes)


def _matrix_size(
    names: list[str], columns: list[str], caption: str, with_pvalues: bool
) -> tuple[float, float]:
    cell_width, cell_height = (44, 26) if with_pvalues else (14 * most_lines(names),) * 2
    width = max(cell_width * len(names), 250)
    below = 20 + (widest(columns) if widest(columns) > 0.7 * width / len(names) else 5)
    height = max(cell_height * len(names), 80) + below + 45 + wrapped_height(caption, width)
    return inches(width + widest(names) + 20, height)


def _name_columns(ax: Axes, rows: list[str], columns: list[str]) -> None:
    """Name the columns: level if the names fit side by side, else upright."""
    width, height = room(ax)
    size = float(ax.get_yticklabels()[0].get_fontsize())
    pitch = (width - widest(rows, size)) / len(columns)
    is_level = widest(columns, size) < 0.9 * pitch
    if not is_level:
        tallest = max(0.35 * height, 0.775 * height - 130) / max(widest(columns, 1), 1)
        size = min(size, tallest, pitch / (LINE * most_lines(columns)))
    ax.set_xticks(range(len(columns)), columns)
    ax.tick_params(axis="x", length=0, labelsize=size, labelrotation=0 if is_level else 90)


def _write_pvalues(ax: Axes, pvalues: np.ndarray, outcomes: np.ma.MaskedArray) -> None:
    cells = np.argwhere(outcomes.filled(_UNTESTED) != _UNTESTED)
    texts = [pvalue_text(pvalues[row, column]) for row, column in cells]
    width, height = (length / len(pvalues) for length in room(ax))
    size = min(SMALL_SIZE, 0.9 * width / max(widest(texts, 1), 1), height / LINE)
    if size < 4.5:  # Too small to read; the colours remain.
        return
    for (row, column), text in zip(cells, texts, strict=True):
        color = "white" if outcomes[row, column] == _BETTER else INK
        ax.text(column, row, text, size=size, color=color, ha="center", va="center", usetex=False)
