"""A model's loss and its parts, over its complexity."""

import math
from numbers import Real

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from modelcmp.plots.layout import finish, new_axes, room, use_log_scale
from modelcmp.plots.style import (
    BLUE,
    GREY,
    INK,
    LABEL_SIZE,
    LIGHT_BLUE,
    LINE,
    VERMILION,
    most_lines,
    widest,
    wrap,
)

# Each part keeps its look, whichever of the others are drawn.
_LOOKS = {
    "loss": (INK, "o-"),
    "bias": (BLUE, "s--"),
    "variance": (VERMILION, "^-."),
    "noise": (GREY, ".:"),
}


def draw_decomposition(
    parts: pd.DataFrame,
    *,
    xlabel: str,
    ylabel: str,
    ax: Axes | None = None,
    width: float | None = None,
) -> Axes:
    """Draw a line for each of the columns loss, bias, variance and noise that has values.

    An index of numbers is a scale, logarithmic if they grow by factors. Any other is set out
    evenly, in the order given.
    """
    names = [_name(level) for level in parts.index]
    is_scale = all(_is_number(level) for level in parts.index)
    ax = new_axes(ax, width)
    x = parts.index.to_numpy(float) if is_scale else np.arange(len(parts))
    order = np.argsort(x)
    key = {}
    for part, (color, look) in _LOOKS.items():
        if part in parts and parts[part].notna().any():
            values = parts[part].to_numpy(float)
            (key[part],) = ax.plot(x[order], values[order], look, color=color, markersize=4)
    if is_scale:
        _choose_scale(ax, x)
    else:
        _name_levels(ax, names)
    ax.update_datalim([(x[0], 0)])
    ax.autoscale(axis="y")
    ax.set(xlabel=xlabel, ylabel=ylabel)
    finish(ax, legend=key)
    return ax


def _is_number(level: object) -> bool:
    return isinstance(level, Real) and not isinstance(level, bool) and np.isfinite(float(level))


def _name(level: object) -> str:
    # pandas turns an index of numbers and None into floats and NaN.
    if isinstance(level, float):
        return "None" if np.isnan(level) else f"{level:g}"
    return str(level)


def _choose_scale(ax: Axes, x: np.ndarray) -> None:
    if x.min() > 0 and x.max() >= 30 * x.min() and np.median(x) < x.max() / 4:
        use_log_scale(ax)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=(x % 1 == 0).all(), steps=[1, 2, 5, 10]))


def _name_levels(ax: Axes, names: list[str]) -> None:
    """Side by side if they fit; else upright, and only as many as fit."""
    pitch = 0.85 * room(ax)[0] / len(names)
    rotation = 0 if widest(names) < pitch else 90
    names = [wrap(name, 160) for name in names]
    step = math.ceil(LINE * LABEL_SIZE * most_lines(names) / pitch)
    ax.set_xticks(range(0, len(names), step), names[::step], rotation=rotation, size=LABEL_SIZE)
    ax.set_xlim(-0.5, len(names) - 0.5)


def draw_trend(
    x: ArrayLike,
    y: ArrayLike,
    *,
    line: pd.DataFrame,
    xlabel: str,
    ylabel: str,
    ax: Axes | None = None,
    width: float | None = None,
) -> Axes:
    """Draw the points, and `line`: the columns estimate, low and high, indexed by x."""
    ax = new_axes(ax, width)
    line = line.sort_index()
    band = ax.fill_between(line.index, line["low"], line["high"], color=LIGHT_BLUE, linewidth=0)
    (fitted,) = ax.plot(line.index, line["estimate"], color=BLUE)
    (points,) = ax.plot(x, y, "o", color=INK, markersize=5, mec="white", mew=0.4)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.locator_params(axis="x", nbins=6)
    finish(ax, legend={"observed": points, "fitted line": fitted, "95% prediction interval": band})
    return ax
