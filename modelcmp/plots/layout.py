"""Room for labels, legend and caption, in a figure of ours or in the user's own axes.

Lengths are in points unless a name says otherwise.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import Bbox, ScaledTranslation, Transform

from modelcmp.plots.fonts import quiet_about_glyphs, text_width
from modelcmp.plots.style import (
    GREY,
    LABEL_SIZE,
    SMALL_SIZE,
    add_legend,
    keep_as_text,
    make_literal,
)

# The height of a line of text, in units of its font size.
LINE = 1.35
_GAP = 6.0


def whole_figure(ax: Axes) -> Figure:
    """The figure that is saved, also for axes in a subfigure."""
    figure = ax.figure.figure if ax.figure else None
    assert isinstance(figure, Figure)
    return figure


def inches(width: float, height: float) -> tuple[float, float]:
    """A figure's size, kept within what PDF viewers open; in such a figure the text shrinks."""
    return min(width / 72, 180), min(height / 72, 180)


def first_few(total: int, most: int, noun: str, caption: str, ax: Axes | None) -> tuple[int, str]:
    """How many rows to draw, `most` unless the user's axes hold more, and a caption to say so."""
    count = most if ax is None else max(most, int(room(ax)[1] / LABEL_SIZE))
    if total <= count:
        return total, caption
    return count, f"{caption} Only the first {count} of {total:,} {noun} are shown.".strip()


def room(ax: Axes) -> tuple[float, float]:
    """The present width and height of the axes."""
    points_per_pixel = 72 / whole_figure(ax).dpi
    return ax.bbox.width * points_per_pixel, ax.bbox.height * points_per_pixel


def widest(texts: Sequence[str], size: float = LABEL_SIZE) -> float:
    """The width of the widest text."""
    return max((text_width(text, size) for text in texts), default=0.0)


def most_lines(texts: Sequence[str]) -> int:
    """The number of lines of the tallest text."""
    return 1 + max((text.count("\n") for text in texts), default=0)


def wrap(text: str, width: float, size: float) -> str:
    """The text broken into lines that fit, between words if it can be."""
    lines = []
    for paragraph in text.split("\n"):
        line = ""
        # "α = 0.05" stays on one line.
        for word in re.findall(r"\S+(?: [=<>] \S+)?\s*", paragraph):
            for piece in _pieces(word, width, size):
                if line and text_width((line + piece).rstrip(), size) > width:
                    lines.append(line.rstrip())
                    line = ""
                line += piece
        lines.append(line.rstrip())
    return "\n".join(lines)


def _pieces(word: str, width: float, size: float) -> list[str]:
    """The word if it fits; else its parts, cut at punctuation and capitals; else its letters."""
    if len(word) == 1 or text_width(word.rstrip(), size) <= width:
        return [word]
    parts = [part for part in re.split(r"(?<=[ (_./-])|(?<=[a-z])(?=[A-Z])", word) if part]
    parts = parts if len(parts) > 1 else list(word)
    return [piece for part in parts for piece in _pieces(part, width, size)]


def wrapped_height(text: str, width: float, size: float = SMALL_SIZE) -> float:
    """The height of the text once it is wrapped."""
    return LINE * size * most_lines([wrap(text, width, size)]) if text else 0.0


def legend_height(labels: Sequence[str], width: float) -> float:
    """About the height of the legend that `finish` puts below axes of this width."""
    sample = 3.6 * SMALL_SIZE
    columns = max(1, int(width / (widest(labels, SMALL_SIZE) + sample)))
    return sum(wrapped_height(label, width - sample) + 3 for label in labels) / columns


@quiet_about_glyphs()
def settle(ax: Axes) -> None:
    """Move the axes so that their labels neither leave the figure nor reach other axes."""
    make_literal(ax)
    figure = whole_figure(ax)
    engine = figure.get_layout_engine()
    if engine is not None:
        engine.execute(figure)
    if engine is None or engine.adjust_compatible:
        _shrink_into(ax, _free_space(ax))


@quiet_about_glyphs()
def finish(ax: Axes, *, key: Mapping[str, Artist] | None = None, caption: str = "") -> None:
    """Fit the axis labels, put the legend and the caption below them, and keep all as text."""
    labels = ax.get_xlabel(), ax.get_ylabel()
    _fit_axis_labels(ax, labels)
    settle(ax)
    note = ax.annotate("", (0, 0), (0, 0), "axes fraction", "offset points", va="top", color=GREY)
    # Text takes room from the axes, to which it may then have to be fitted again.
    for _ in range(3):
        width, _ = room(ax)
        size = min(SMALL_SIZE, max(5.0, width / 30))
        _fit_axis_labels(ax, labels)
        # Upright labels come out a little longer at some resolutions than they measure here.
        depth = 1.08 * _depth(ax, ax.xaxis) + _GAP
        if key:  # The caption hangs from the legend, whose height changes with the resolution.
            note.xycoords, depth = _legend_below(ax, key, size, depth), _GAP
        note.xyann = (0, -depth)
        note.set(text=wrap(caption, width, size), fontsize=size)
        settle(ax)
        if (
            room(ax)[0] > 0.99 * width
            and ax.yaxis.label.get_window_extent().height <= ax.bbox.height
        ):
            break
    if not caption:
        note.remove()
    keep_as_text(ax)


def _fit_axis_labels(ax: Axes, labels: tuple[str, str]) -> None:
    for axis, label, length in zip((ax.xaxis, ax.yaxis), labels, room(ax), strict=True):
        size = min(LABEL_SIZE, max(6.0, 2 * length / max(text_width(label, 1), 1)))
        axis.label.set(text=wrap(label, 0.95 * length, size), fontsize=size)


def _legend_below(ax: Axes, key: Mapping[str, Artist], size: float, depth: float) -> Legend:
    width, sample = room(ax)[0], 3.6 * size
    labels = [wrap(label, width - sample, size) for label in key]
    in_one_row = sum(text_width(label, size) + sample for label in labels) <= width
    return add_legend(
        ax,
        list(key.values()),
        labels,
        fontsize=size,
        ncols=len(key) if in_one_row else max(1, int(width / (widest(labels, size) + sample))),
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=_lowered(ax, depth),
        borderpad=0,
        borderaxespad=0,
        handlelength=1.8,
        handletextpad=0.6,
        columnspacing=1.2,
    )


def _lowered(ax: Axes, points: float) -> Transform:
    return ax.transAxes + ScaledTranslation(0, -points / 72, whole_figure(ax).dpi_scale_trans)


def _depth(ax: Axes, artist: Artist) -> float:
    """How far the artist reaches below the axes."""
    make_literal(ax)
    return (ax.bbox.y0 - (artist.get_tightbbox() or ax.bbox).y0) * 72 / whole_figure(ax).dpi


def _with_labels(ax: Axes) -> Bbox:
    return ax.get_tightbbox() or ax.bbox


def _free_space(ax: Axes) -> Bbox:
    """The box, in pixels, between the edges of the figure and the neighbouring axes."""
    figure, own = whole_figure(ax), ax.bbox
    left, bottom, right, top = figure.bbox.extents
    for other in figure.axes:
        if other.bbox.overlaps(own):
            continue
        box = _with_labels(other)
        if other.bbox.fully_overlaps(Bbox([[-1e9, own.y0], [1e9, own.y1]])):
            left = max(left, box.x1) if other.bbox.x1 < own.x0 else left
            right = min(right, box.x0) if other.bbox.x0 > own.x1 else right
        elif other.bbox.fully_overlaps(Bbox([[own.x0, -1e9], [own.x1, 1e9]])):
            bottom = max(bottom, box.y1) if other.bbox.y1 < own.y0 else bottom
            top = min(top, box.y0) if other.bbox.y0 > own.y1 else top
    free = Bbox.from_extents(left, bottom, right, top).padded(-4 * figure.dpi / 72)
    return Bbox.union([free, own])


def _shrink_into(ax: Axes, free: Bbox) -> None:
    used, own = _with_labels(ax), ax.bbox
    lower = own.min + np.maximum(np.subtract(free.min, used.min), 0)
    upper = own.max - np.maximum(np.subtract(used.max, free.max), 0)
    kept = (upper - lower) / own.size
    if 0.1 < kept.min() < 0.999 and ax.figure:
        ax.set_position(Bbox([lower, upper]).transformed(ax.figure.transSubfigure.inverted()))
        ax.set_in_layout(True)  # Setting a position would opt out of a later `tight_layout`.
