"""Each model's score against the time that it takes."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from modelcmp.plots.layout import (
    LINE,
    finish,
    inches,
    most_lines,
    room,
    widest,
    wrap,
    wrapped_height,
)
from modelcmp.plots.style import BLUE, GREY, INK, LIGHT_BLUE, SMALL_SIZE, keep_as_text, new_axes
from modelcmp.wording import listed

_MOST_LABELS = 40
_MOST_COVERED = 0.2  # The share of the plot that names may take; past it, numbers stand for them.
_AREA_PER_NUMBER = 4000  # In square points, so that a small plot gets a short key.
_CLEARANCE = 4  # Around a point, in points.


def draw_tradeoff(
    frame: pd.DataFrame,
    *,
    xlabel: str,
    ylabel: str,
    higher_is_better: bool,
    caption: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw score against time, and join the Pareto front: the models that none beats on both.

    The front is that of the estimates. Time is on a log scale if it spans a factor of 30. Names
    that do not fit give way to numbers. Of more than 40 models, the front and the best of the
    others are labelled. The caption says so, and names the models that have no time or score.

    Parameters
    ----------
    frame
        The columns `time`, `score`, `low` and `high`, indexed by model. An infinite end of an
        interval reaches the edge. An interval with a NaN end is left out.
    xlabel
        What the time is.
    ylabel
        What the score is.
    higher_is_better
        The direction of the score.
    caption
        The text below.
    ax
        Where to draw; by default, a new figure.
    """
    sign = 1 if higher_is_better else -1
    is_known = np.isfinite(frame[["time", "score"]].to_numpy(float)).all(axis=1)
    if not is_known.all():
        caption += f" Left out for lack of a time or a score: {listed(frame.index[~is_known])}."
    frame = frame[is_known].sort_values("score", ascending=not higher_is_better, kind="stable")
    time, score, low, high = frame[["time", "score", "low", "high"]].to_numpy(float).T
    on_front = pareto_front(time, sign * score)

    width = float(np.clip(320 + 5 * len(frame), 340, 520))
    space = (width, 0.72 * width) if ax is None else (room(ax)[0], 0.75 * room(ax)[1])
    labels, remark = _labels([str(name) for name in frame.index], on_front, *space)
    caption = f"{caption} {remark}".strip()
    ax = new_axes(ax, size=inches(width + 55, space[1] + 70 + wrapped_height(caption, width)))
    _choose_scale(ax, time)
    ax.margins(0.1)
    ax.update_datalim(np.column_stack([np.tile(time, 3), np.concatenate([score, low, high])]))
    ax.autoscale_view()
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim(), xlabel=xlabel, ylabel=ylabel)

    low, high = low.clip(*ax.get_ylim()), high.clip(*ax.get_ylim())
    ax.vlines(time, low, high, colors=[BLUE if on else "#B8B8B8" for on in on_front], linewidth=1)
    steps = np.column_stack([time, score])[on_front][::-1]
    (front,) = ax.plot(*steps.T, drawstyle="steps-post", color=LIGHT_BLUE, linewidth=2.5, zorder=1)
    key = {"Pareto front": ax.plot(*steps.T, "o", color=BLUE, ms=5.5, zorder=3)[0]}
    if not on_front.all():
        others = ax.plot(time[~on_front], score[~on_front], "o", color=GREY, mfc="white", ms=4.5)
        key["another model is as good and as fast"] = others[0]
    finish(ax, key=key, caption=caption)
    bars = [np.array([[x, a], [x, b]]) for x, a, b in zip(time, low, high, strict=True)]
    lines = [np.asarray(front.get_path().vertices), *bars]
    _place(ax, np.column_stack([time, score]), labels, on_front, lines)
    keep_as_text(ax)
    return ax


def pareto_front(time: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """Which points no other matches on both counts and beats on one. More merit is better."""
    matches = (time[:, None] <= time) & (merit[:, None] >= merit)
    return (matches & ~matches.T).sum(axis=0) == 0


def _choose_scale(ax: Axes, time: np.ndarray) -> None:
    positive = time[time > 0]
    if not positive.size or positive.max() < 30 * positive.min():
        ax.locator_params(axis="x", nbins=6)
    elif positive.size == time.size:
        ax.set_xscale("log")
    else:  # A time of zero has no logarithm.
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))


def _labels(
    names: list[str], on_front: np.ndarray, width: float, height: float
) -> tuple[dict[int, str], str]:
    """The labels by position, those of the front first, and what the caption must say of them."""
    chosen = np.argsort(~on_front, kind="stable")[:_MOST_LABELS].tolist()
    labels = {index: wrap(names[index], 0.45 * width, SMALL_SIZE) for index in chosen}
    key = ""
    if _area(labels) > _MOST_COVERED * width * height:
        chosen = chosen[: max(3, int(width * height / _AREA_PER_NUMBER))]
        labels = {index: str(index + 1) for index in chosen}
        key = "\n" + "; ".join(f"{index + 1} = {names[index]}" for index in sorted(chosen))
    remark = f"Of {len(names):,} models, {len(chosen)} are labelled: the front, then the best."
    return labels, (remark if len(chosen) < len(names) else "") + key


def _area(labels: dict[int, str]) -> int:
    return sum(math.prod(_box(label, SMALL_SIZE)) for label in labels.values())


def _box(label: str, size: float) -> tuple[int, int]:
    return int(widest([label], size)) + 3, int(LINE * size * most_lines([label])) + 1


def _place(
    ax: Axes,
    points: np.ndarray,
    labels: dict[int, str],
    on_front: np.ndarray,
    lines: Sequence[np.ndarray],
) -> None:
    """Put each label in the nearest free place, on a map of the axes with a cell per point."""
    extent = np.array(room(ax))
    to_map = ax.transData - ax.transAxes
    places = to_map.transform(points) * extent
    size = SMALL_SIZE * min(1, (_MOST_COVERED * extent.prod() / max(_area(labels), 1)) ** 0.5)
    # What it costs to cover each cell, in points of distance from the label's own point.
    cost, taken = np.zeros(extent.astype(int)), 1e4
    for line in lines:
        _trace(cost, to_map.transform(line) * extent, 1.0)
    for x, y in places.astype(int):
        reach = _CLEARANCE
        cost[max(x - reach, 0) : x + reach + 1, max(y - reach, 0) : y + reach + 1] = taken
    for index, label in labels.items():
        box = np.minimum(_box(label, size), cost.shape)
        corner = _cheapest(cost, box, places[index])
        cost[corner[0] : corner[0] + box[0], corner[1] : corner[1] + box[1]] = taken
        gaps = np.hypot(*(places.clip(corner, corner + box) - places).T)
        offset = corner + box / 2 - places[index]
        text = ax.annotate(label, points[index], offset, "data", "offset points", size=size)
        text.set(color=INK if on_front[index] else GREY, ha="center", va="center", in_layout=False)
        if gaps[index] > 2 * _CLEARANCE or (gaps < gaps[index] + _CLEARANCE).sum() > 1:
            leader = np.array([places[index], places[index].clip(corner + 1, corner + box - 1)])
            ends = to_map.inverted().transform(leader / extent)
            ax.plot(*ends.T, color=INK, linewidth=0.4, zorder=1.5)
            _trace(cost, leader, 4.0)


def _trace(cost: np.ndarray, vertices: np.ndarray, price: float) -> None:
    """Raise the cost along a line."""
    if np.isfinite(vertices).all() and len(vertices) > 1:
        cells = np.linspace(vertices[:-1], vertices[1:], max(cost.shape)).reshape(-1, 2)
        x, y = cells.astype(int).clip(0, np.subtract(cost.shape, 1)).T
        cost[x, y] += price


def _cheapest(cost: np.ndarray, box: np.ndarray, point: np.ndarray) -> np.ndarray:
    """The lower left corner of the box that covers least and lies nearest to the point."""
    (w, h), sums = box, np.pad(cost.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    covered = sums[w:, h:] - sums[:-w, h:] - sums[w:, :-h] + sums[:-w, :-h]
    x, y = np.ogrid[: covered.shape[0], : covered.shape[1]]
    across, up = abs(x + w / 2 - point[0]), abs(y + h / 2 - point[1])
    distance = np.hypot((across - w / 2).clip(0), (up - h / 2).clip(0))
    total = covered + distance + 0.2 * up  # Level with the point, if all else is equal.
    return np.array(np.unravel_index(total.argmin(), total.shape))
