"""The critical-difference diagram of Demšar (2006)."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.optimize import isotonic_regression

from modelcmp.plots.layout import LINE, first_few, inches, most_lines, room, settle, widest, wrap
from modelcmp.plots.style import (
    BLUE,
    GREY,
    INK,
    LABEL_SIZE,
    SMALL_SIZE,
    VERMILION,
    keep_as_text,
    new_axes,
)

LANE_GAP = 8.0  # The least distance between the lines of two models.
LINK_PITCH = 6.5
ELBOW = 12.0  # From the outermost lane to the labels.
TEXT_GAP = 4.0
KEY_PITCH, KEY_INDENT = 12.0, 28.0
_EDGE = 4.0
_MOST_MODELS = 100
_PAGE = (500.0, 700.0)  # The printed area of a paper, in points.
_LOOKS: dict[str, dict[str, Any]] = {
    "stem": {"color": "#909090", "lw": 0.7},
    "ruler": {"color": INK, "lw": 1.0, "marker": "|", "ms": 6},
    "model": {"color": INK, "marker": "o", "ms": 3},
    "bar": {"color": BLUE, "lw": 2.6, "marker": "o", "ms": 4.2, "mew": 0},
    "loose": {"color": VERMILION, "lw": 0.8, "ls": ":", "marker": "o", "ms": 4, "mfc": "white"},
    "anchor": {"color": VERMILION, "marker": "D", "ms": 3.6},
    "control": {"color": INK, "marker": "s", "ms": 5},
    "differs": {"color": VERMILION, "marker": "D", "ms": 4.5},
    "unclear": {"color": GREY, "marker": "o", "ms": 4.5, "mfc": "white"},
}
_MEANINGS = {
    "bar": "No significant difference among the models on a bar",
    "loose": "No significant difference between the diamond and each ring on its line",
    "control": "Control",
    "differs": "Differs significantly from the control",
    "unclear": "No significant difference from the control",
}


def draw_cd_diagram(
    mean_ranks: pd.Series,
    *,
    groups: Sequence[tuple[str, ...]],
    loose_pairs: Sequence[tuple[str, str]],
    critical_difference: float | None,
    control: str | None,
    differ_from_control: Collection[str],
    caption: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw the models on an axis of mean ranks, and join those that the test does not separate.

    Only the best 100 models are drawn, and the control. The caption says so.

    Parameters
    ----------
    mean_ranks
        By model, best first.
    groups
        Runs of models, each of which gets a bar.
    loose_pairs
        Pairs that are not separated, yet under no common bar.
    critical_difference
        The length of the ruler, if there is to be one.
    control
        The model that the others were tested against. With one, nothing is joined.
    differ_from_control
        The models that differ from it.
    caption
        The text below.
    ax
        Axes into which the diagram is scaled. By default, a figure of the size it needs.
    """
    count, caption = first_few(len(mean_ranks), _MOST_MODELS, "models", caption, ax)
    if control in mean_ranks.index[count:]:
        caption += " So is the control."
    mean_ranks = mean_ranks[(np.arange(len(mean_ranks)) < count) | (mean_ranks.index == control)]
    names, ranks = [str(name) for name in mean_ranks.index], mean_ranks.to_numpy(float)
    position = {name: index for index, name in enumerate(mean_ranks.index)}
    bars = _bars(groups, position) if control is None else []
    loose = _loose_links(loose_pairs, position) if control is None else []
    roles = [_role(name, control, differ_from_control) for name in mean_ranks.index]
    shown = {*roles, *["bar"] * len(bars), *["loose"] * len(loose)}
    key = {look: meaning for look, meaning in _MEANINGS.items() if look in shown}
    ruler = critical_difference if math.isfinite(critical_difference or math.nan) else None
    links = [*bars, *loose]
    plan = partial(
        lay_out, names, ranks, links=links, ruler=ruler, key=[*key.values()], caption=caption
    )
    layout = _more_legible(plan(on_left=math.ceil(len(names) / 2)), plan(on_left=len(names)), ax)

    width, height = layout.size
    pen = _prepare(new_axes(ax, size=inches(width + 6, height + 6)), layout)
    _draw_axis(pen, ruler)
    for index, (name, rank, role) in enumerate(zip(names, ranks, roles, strict=True)):
        _draw_model(pen, index, name, rank, role)
    for index, (link, depth) in enumerate(zip(links, layout.link_depths, strict=True)):
        _draw_link(pen, layout.lanes[link].tolist(), depth, "bar" if index < len(bars) else "loose")
    _draw_footnote(pen, key)
    keep_as_text(pen.ax)
    return pen.ax


def _bars(groups: Sequence[tuple[str, ...]], position: dict[str, int]) -> list[list[int]]:
    bars = sorted(sorted(position[name] for name in group if name in position) for group in groups)
    bars = [bar for bar in bars if len(bar) > 1]
    if any(bar[-1] - bar[0] >= len(bar) for bar in bars):
        raise ValueError("A group must be a run of models in rank order, or its bar would mislead.")
    return bars


def _loose_links(pairs: Sequence[tuple[str, str]], position: dict[str, int]) -> list[list[int]]:
    """Each model followed by its loose partners further down: one line serves many pairs."""
    links: dict[int, list[int]] = {}
    shown = (pair for pair in pairs if set(pair) <= position.keys())
    for better, worse in sorted(sorted(position[name] for name in pair) for pair in shown):
        links.setdefault(better, [better]).append(worse)
    return list(links.values())


def _role(name: str, control: str | None, differ_from_control: Collection[str]) -> str:
    if control is None:
        return "model"
    if name == control:
        return "control"
    return "differs" if name in differ_from_control else "unclear"


@dataclass(frozen=True)
class Layout:
    """The measures of a diagram, in points: x from the first rank, and y down from the axis."""

    first_rank: int
    last_rank: int
    per_rank: float  # The length of one rank.
    lanes: np.ndarray  # The x of each model's line.
    fan_depth: float  # Where the lines, leaning from their mean ranks, reach their lanes.
    on_left: int  # How many of the models, from the best on, are labelled on the left.
    link_depths: list[float]  # Of each bar or dotted line.
    label_depths: list[float]
    rank_width: float  # The room for a mean rank beside a name.
    key_depth: float
    caption: str  # Wrapped.
    caption_depth: float
    box: tuple[float, float, float, float]  # The left, top, right and bottom of it all.

    @property
    def size(self) -> tuple[float, float]:
        """The width and the height."""
        left, top, right, bottom = self.box
        return right - left, bottom - top

    def x_of(self, rank: float) -> float:
        """The place of a rank on the axis."""
        return (rank - self.first_rank) * self.per_rank

    def zoom_into(self, width: float, height: float) -> float:
        """The largest factor by which the diagram can be scaled to fit."""
        return min(width / self.size[0], height / self.size[1])


def lay_out(
    names: Sequence[str],
    ranks: np.ndarray,
    *,
    on_left: int,
    links: Sequence[Sequence[int]],
    ruler: float | None,
    key: Sequence[str],
    caption: str,
) -> Layout:
    """Lay out a diagram. A link is the positions of the models that a bar or dotted line joins."""
    count = len(names)
    first, last = min(1, math.floor(ranks.min())), max(count, math.ceil(ranks.max()), 2)
    length = max(min(130 + 20 * count, 280), 1.15 * LANE_GAP * count)
    per_rank = length / (last - first)

    wanted = (ranks - first) * per_rank
    lanes = _lanes(wanted, length)
    fan_depth = float(np.clip(0.7 * abs(lanes - wanted).max(), 14, 40))
    levels = _stack(links)
    link_depths = [fan_depth + LINK_PITCH * (level + 1) for level in levels]
    pitch = LABEL_SIZE * (LINE * most_lines(names) + 0.25)
    top_label = max(link_depths, default=fan_depth) + 6 + pitch / 2
    label_depths = [top_label + pitch * (i if i < on_left else count - 1 - i) for i in range(count)]

    rank_width = widest([f"{rank:.2f}" for rank in ranks], SMALL_SIZE) + 2 * TEXT_GAP
    beside = ELBOW + rank_width + _EDGE
    boldness = 1.15 if key and not links else 1.0  # A control's name is bold.
    left = -beside - boldness * widest(names[:on_left])
    right = max(
        length + (beside if on_left < count else ELBOW) + boldness * widest(names[on_left:]),
        (ruler or 0) * per_rank + _EDGE,
        left + KEY_INDENT + widest(key, SMALL_SIZE) + 2 * _EDGE,
    )
    key_depth = max(label_depths) + pitch / 2 + KEY_PITCH
    caption = wrap(caption, right - left - 2 * _EDGE, SMALL_SIZE)
    caption_depth = key_depth + KEY_PITCH * (len(key) - 0.4)
    bottom = caption_depth + LINE * SMALL_SIZE * most_lines([caption]) + _EDGE
    return Layout(
        first_rank=first,
        last_rank=last,
        per_rank=per_rank,
        lanes=lanes,
        fan_depth=fan_depth,
        on_left=on_left,
        link_depths=link_depths,
        label_depths=label_depths,
        rank_width=rank_width,
        key_depth=key_depth,
        caption=caption,
        caption_depth=caption_depth,
        box=(left, -48.0 if ruler else -24.0, right, bottom),
    )


def _lanes(wanted: np.ndarray, length: float) -> np.ndarray:
    """The positions nearest to those wanted that keep their order and `LANE_GAP` between them.

    Bars span lanes, not ranks. So a bar can end between two models whose mean ranks are tied.
    """
    gaps = LANE_GAP * np.arange(len(wanted))
    return isotonic_regression(wanted - gaps).x.clip(0, length - gaps[-1]) + gaps


def _stack(links: Sequence[Sequence[int]]) -> list[int]:
    """A level for each link. Links share one only with a model between them, to look like two."""
    taken: list[set[int]] = []
    levels = []
    for link in links:
        near = set(range(min(link) - 1, max(link) + 2))
        level = next((i for i, lanes in enumerate(taken) if lanes.isdisjoint(near)), len(taken))
        if level == len(taken):
            taken.append(set())
        taken[level].update(range(min(link), max(link) + 1))
        levels.append(level)
    return levels


def _more_legible(two_sided: Layout, one_sided: Layout, ax: Axes | None) -> Layout:
    """The usual layout, unless the names are so long that a single column is clearly larger."""
    space = _PAGE if ax is None else room(ax)
    gain = min(1, one_sided.zoom_into(*space)) / two_sided.zoom_into(*space)
    return one_sided if gain > 1.2 else two_sided


@dataclass(frozen=True)
class _Pen:
    """Draws at the layout's points, `zoom` times their size, on axes whose x is the rank."""

    ax: Axes
    layout: Layout
    zoom: float

    def rank_at(self, x: float) -> float:
        return self.layout.first_rank + x / self.layout.per_rank

    def line(self, xs: Sequence[float], ys: Sequence[float], look: str, label: str = "") -> None:
        style = {"mew": 0.8, "zorder": 2 if look == "stem" else 3, **_LOOKS[look]}
        style |= {size: style[size] * self.zoom for size in ("lw", "ms", "mew") if size in style}
        self.ax.plot([*map(self.rank_at, xs)], ys, label=f"_{label or look}", **style)

    def text(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        style = {"color": INK, "va": "center", **style}
        self.ax.text(self.rank_at(x), y, text, size=size * self.zoom, **style)


def _prepare(ax: Axes, layout: Layout) -> _Pen:
    """Blank the axes, and set limits that centre the diagram on them."""
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    ax.grid(False)
    settle(ax)
    (width, height), (left, top, right, bottom) = room(ax), layout.box
    pen = _Pen(ax, layout, zoom=min(1.2, layout.zoom_into(width, height)))
    x, y = (left + right) / 2, (top + bottom) / 2
    ax.set_xlim(pen.rank_at(x - width / pen.zoom / 2), pen.rank_at(x + width / pen.zoom / 2))
    ax.set_ylim(y + height / pen.zoom / 2, y - height / pen.zoom / 2)
    return pen


def _draw_axis(pen: _Pen, ruler: float | None) -> None:
    ax, first, last = pen.ax, pen.layout.first_rank, pen.layout.last_rank
    ax.spines["top"].set(visible=True, position=("data", 0), color=INK, linewidth=pen.zoom)
    ax.spines["top"].set_bounds(first, last)
    ax.xaxis.tick_top()
    steps = MaxNLocator(12, integer=True, steps=[1, 2, 5, 10]).tick_values(first, last)
    ax.set_xticks([first, *(step for step in steps if first < step <= last)])
    ax.set_xticks(range(first, last + 1) if last <= 100 else [], minor=True)
    for which, length in (("major", 5), ("minor", 2.5)):
        ax.tick_params(axis="x", which=which, direction="out", length=length * pen.zoom)
    ax.tick_params(axis="x", which="both", width=0.8 * pen.zoom)
    ax.tick_params(axis="x", labelsize=LABEL_SIZE * pen.zoom, pad=2 * pen.zoom)
    pen.text(-ELBOW, -12, "rank", SMALL_SIZE, ha="right", color=GREY)
    if ruler:
        pen.line([0, ruler * pen.layout.per_rank], [-28, -28], "ruler")
        pen.text(0, -38, f"CD = {ruler:.2f}", LABEL_SIZE)


def _draw_model(pen: _Pen, index: int, name: str, rank: float, role: str) -> None:
    layout = pen.layout
    lane, depth = layout.lanes[index], layout.label_depths[index]
    x = layout.x_of(rank)
    if index < layout.on_left:
        end, outwards, side = -ELBOW, -1, "right"
    else:
        end, outwards, side = layout.x_of(layout.last_rank) + ELBOW, 1, "left"
    pen.line([x, lane, lane, end], [0, layout.fan_depth, depth, depth], "stem")
    pen.line([x], [0], "model")
    if role != "model":
        pen.line([end - outwards * 2], [depth], role)
        pen.line([lane], [layout.fan_depth], role, label="lane")
    pen.text(end + outwards * TEXT_GAP, depth, f"{rank:.2f}", SMALL_SIZE, ha=side, color=GREY)
    weight = "bold" if role == "control" else "normal"
    pen.text(end + outwards * layout.rank_width, depth, name, LABEL_SIZE, ha=side, weight=weight)


def _draw_link(pen: _Pen, xs: list[float], depth: float, look: str, label: str = "") -> None:
    pen.line(xs, [depth] * len(xs), look, label)
    if look == "loose":
        pen.line(xs[:1], [depth], "anchor", label)


def _draw_footnote(pen: _Pen, key: dict[str, str]) -> None:
    left = pen.layout.box[0] + TEXT_GAP
    for row, (look, meaning) in enumerate(key.items()):
        depth = pen.layout.key_depth + KEY_PITCH * row
        sample = [left + 3, left + 20] if look in ("bar", "loose") else [left + 12]
        _draw_link(pen, sample, depth, look, label="key")
        pen.text(left + KEY_INDENT, depth, meaning, SMALL_SIZE)
    if pen.layout.caption:
        pen.text(
            left, pen.layout.caption_depth, pen.layout.caption, SMALL_SIZE, va="top", color=GREY
        )
