"""Estimates with their intervals, a named row for each."""

from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from modelcmp.plots.layout import (
    LINE,
    finish,
    first_few,
    inches,
    most_lines,
    room,
    widest,
    wrap,
    wrapped_height,
)
from modelcmp.plots.style import (
    BLUE,
    FAINT,
    GREY,
    INK,
    LABEL_SIZE,
    PALE_GREEN,
    SMALL_SIZE,
    new_axes,
)

MOST_ROWS = 60
# In points.
WIDEST_ON_ONE_LINE = 260.0
_PLOT_WIDTH, _MOST_HEIGHT = 310.0, 720.0
_LONGEST_NAME = 110  # In characters.


def draw_intervals(
    frame: pd.DataFrame,
    *,
    xlabel: str,
    caption: str,
    highlight: Collection[Hashable] = (),
    reference: float | None = None,
    margin: float | None = None,
    annotations: Mapping[Hashable, str] | pd.Series | Sequence[str] | None = None,
    meanings: tuple[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a row for each estimate, the first on top: a leaderboard, or a forest plot.

    Only the first 60 rows are drawn, or as many as a taller `ax` holds. The caption says so.

    Parameters
    ----------
    frame
        The columns `estimate`, `low` and `high`, indexed by the rows' names. An infinite end is an
        arrow at the edge. An interval with a NaN end is left out.
    xlabel
        What is estimated.
    caption
        The text below.
    highlight
        The names of the rows to draw solid blue; the others are hollow and grey. If there are
        none, and no `meanings`, all are blue.
    reference
        Where to draw a vertical line, such as 0 for differences.
    margin
        Half the width of a band around the reference, or around 0.
    annotations
        A text for each row, by name or in order. It stands to the right of the plot, or in place
        of a missing estimate.
    meanings
        The legend of the highlighted rows and of the others, such as ("may be the best", "worse").
    ax
        Where to draw; by default, a new figure.
    """
    chosen = frame.index.isin(list(highlight))
    if isinstance(annotations, Mapping | pd.Series):
        annotations = [annotations.get(name, "") for name in frame.index]
    return draw_rows(
        [str(name) for name in frame.index],
        frame[["estimate", "low", "high"]].to_numpy(float),
        chosen if meanings or chosen.any() else ~chosen,
        xlabel=xlabel,
        caption=caption,
        reference=reference,
        margin=margin,
        notes=[] if annotations is None else ["" if pd.isna(a) else str(a) for a in annotations],
        meanings=meanings,
        ax=ax,
    )


def draw_rows(
    names: Sequence[str],
    values: np.ndarray,
    chosen: np.ndarray,
    *,
    xlabel: str,
    caption: str,
    reference: float | None,
    margin: float | None,
    notes: Sequence[str] = (),
    meanings: tuple[str, str] | None,
    noun: str = "rows",
    ax: Axes | None,
) -> Axes:
    """`draw_intervals` by position: `values` has three columns, and `chosen` is a mask."""
    count, caption = first_few(len(names), MOST_ROWS, noun, caption, ax)
    if (hidden := chosen[count:].sum()) and (meanings or not chosen.all()):
        caption += f" Of the rest, {hidden:,} would be blue."
    values, chosen, notes = values[:count], chosen[:count], notes[:count]
    is_missing = np.isnan(values[:, 0])
    beside = widest([note for row, note in enumerate(notes) if not is_missing[row]], SMALL_SIZE)
    ax = row_axes(ax, names[:count], caption, beside)
    centre = reference or 0.0
    landmarks = [centre - margin, centre + margin] if margin else [reference]
    ax.set_xlim(_limits(np.append(values, np.array(landmarks, float))))
    if reference is not None:
        ax.axvline(reference, color=INK, linewidth=0.8)
    key: dict[str, Artist] = {}
    looks = [(chosen, BLUE, BLUE), (~chosen, GREY, "white")]
    for index, (rows, color, fill) in enumerate(looks):
        if (rows := rows & ~is_missing).any():
            points = _draw_marks(ax, values, rows, color=color, fill=fill)
            key |= {meanings[index]: points} if meanings else {}
    if margin:
        band = ax.axvspan(centre - margin, centre + margin, color=PALE_GREEN, lw=0, zorder=0)
        key[f"margin ±{margin:g}"] = band
    written = [_annotate(ax, row, note, is_missing[row]) for row, note in enumerate(notes) if note]
    ax.set_xlabel(xlabel)
    finish(ax, key=key, caption=caption)
    separate_rows(ax)
    for text in written:
        text.set(size=min(SMALL_SIZE, float(ax.get_yticklabels()[0].get_fontsize())))
    return ax


def row_axes(ax: Axes | None, names: Sequence[str], caption: str, beside: float = 0) -> Axes:
    """Axes with the names down the left side, the first on top at y = 0."""
    names = _compact(names)
    pitch = (20.0 if len(names) <= 10 else 13.5) + 16 * (most_lines(names) - 1)
    height = min(pitch * (len(names) + 1), _MOST_HEIGHT) + 80 + wrapped_height(caption, _PLOT_WIDTH)
    ax = new_axes(ax, size=inches(widest(names) + _PLOT_WIDTH + beside + 20, height))
    name_rows(ax, names)
    ax.set_ylim(len(names) - 0.3, -0.7)
    ax.spines[["left", "top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(axis="y", color=FAINT, linewidth=0.5)
    ax.locator_params(axis="x", nbins=6)
    if len(names) > 45:  # The top of a tall plot is far from its axis.
        ax.tick_params(axis="x", top=True, labeltop=True)
    return ax


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Name the rows, in type small enough to leave room for the plot itself."""
    width = room(ax)[0]
    size = min(LABEL_SIZE, max(0.5 * width, 0.775 * width - 60) / max(widest(names, 1), 1))
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(axis="y", length=0, labelsize=size)


def separate_rows(ax: Axes) -> None:
    """Shrink the names to the height of a row, once the axes have their final size."""
    labels, (bottom, top) = ax.get_yticklabels(), ax.get_ylim()
    lines = most_lines([label.get_text() for label in labels])
    largest = room(ax)[1] / (bottom - top) / (LINE * lines)
    if labels and largest < float(labels[0].get_fontsize()):
        ax.tick_params(axis="y", labelsize=largest)


def _compact(names: Sequence[str]) -> list[str]:
    """Very long names wrapped if the rows are few; else on one line, without their middles."""
    wrapped = [
        wrap(name, 1.5 * WIDEST_ON_ONE_LINE, LABEL_SIZE) if len(name) > 70 else name
        for name in names
    ]
    if most_lines(wrapped) * len(names) <= MOST_ROWS:
        return wrapped
    flat, half = [name.replace("\n", " ") for name in names], _LONGEST_NAME // 2
    cut = [name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}" for name in flat]
    return cut if len(set(cut)) == len(set(flat)) else flat


def _limits(values: np.ndarray) -> tuple[float, float]:
    shown = values[np.isfinite(values)]
    if not shown.size:
        return -1.0, 1.0
    padding = (0.15 if np.isinf(values).any() else 0.06) * (np.ptp(shown) or abs(shown[0])) or 1.0
    return shown.min() - padding, shown.max() + padding


def _draw_marks(
    ax: Axes, values: np.ndarray, chosen: np.ndarray, *, color: str, fill: str
) -> Artist:
    rows, (left, right) = np.flatnonzero(chosen), ax.get_xlim()
    size = min(5.5, 0.5 * room(ax)[1] / len(values))
    estimate, low, high = values[chosen].clip(left, right).T
    known = ~np.isnan(low + high)
    ax.hlines(rows[known], low[known], high[known], color=color, linewidth=0.3 * size)
    for end, edge, arrow in ((low, left, "<"), (high, right, ">")):
        if (is_open := known & (end == edge)).any():
            ax.plot(end[is_open], rows[is_open], arrow, color=color, ms=size, clip_on=False)
    return ax.plot(estimate, rows, "o", color=color, markerfacecolor=fill, markersize=size)[0]


def _annotate(ax: Axes, row: int, note: str, is_inside: bool) -> Artist:
    return ax.annotate(
        note,
        (0 if is_inside else 1, row),
        (6, 0),
        ax.get_yaxis_transform(),
        "offset points",
        size=SMALL_SIZE,
        color=GREY,
        va="center",
        style="italic" if is_inside else "normal",
        bbox={"facecolor": "white", "linewidth": 0, "pad": 1} if is_inside else None,
        annotation_clip=False,
    )
