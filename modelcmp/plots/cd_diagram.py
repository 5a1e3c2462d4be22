"""The critical-difference diagram of Demšar (2006)."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from scipy.optimize import isotonic_regression

from modelcmp.plots import style
from modelcmp.plots.canvas import Axes, Canvas, can_grow, room, whole_figure
from modelcmp.plots.intervals import tick_ranks
from modelcmp.plots.style import BLUE, GREY, INK, LABEL_SIZE, SMALL_SIZE, VERMILION, widest

_MOST_MODELS = 100
# In points.
_LANE_GAP, _TIGHT_LANE_GAP = 8.0, 4.0  # Between the lines of two models.
_LINK_PITCH = 5.0
_ELBOW = 7.0  # From the outermost lane to the labels.
_TEXT_GAP = 3.0
_RULER_HEIGHT = 21.0
_LOOKS: dict[str, dict[str, Any]] = {
    "stem": {"color": "#909090", "lw": 0.6, "zorder": 2},
    "ruler": {"color": INK, "lw": 0.9, "marker": "|", "ms": 5},
    "model": {"color": INK, "marker": "o", "ms": 2},
    "bar": {"color": BLUE, "lw": 2.2, "marker": "o", "ms": 3.4, "mew": 0},
    "loose": {"color": VERMILION, "lw": 0.8, "ls": ":", "marker": "o", "ms": 3.2, "mfc": "white"},
    "anchor": {"color": VERMILION, "marker": "D", "ms": 3},
    "control": {"color": INK, "ls": "", "marker": "s", "ms": 4},
    "differs": {"color": VERMILION, "ls": "", "marker": "D", "ms": 3.6},
    "unclear": {"color": GREY, "ls": "", "marker": "o", "ms": 3.6, "mfc": "white"},
}
_MEANINGS = {
    "bar": "No significant difference among the models on a bar",
    "loose": "No significant difference between the diamond and each ring on its line",
    "control": "Control",
    "differs": "Differs significantly from the control",
    "unclear": "No significant difference from the control",
}

# A bar or a dotted line: its look, and the positions of the models that it joins.
Link = tuple[str, list[int]]


def draw_cd_diagram(
    mean_ranks: pd.Series,
    canvas: Canvas,
    *,
    groups: Sequence[tuple[str, ...]],
    loose_pairs: Sequence[tuple[str, str]],
    critical_difference: float | None,
    control: str | None,
    differ_from_control: Collection[str],
) -> Axes:
    """Draw the models on an axis of mean ranks, and join those that the test does not separate.

    `mean_ranks` has the best model first. Each of `groups`, a run of models, gets a bar, and
    `loose_pairs` get dotted lines. With a `control` nothing is joined, and the models are marked
    instead. Only the best 100 models are drawn, and the control.
    """
    count, remark = canvas.first_few(len(mean_ranks), _MOST_MODELS, "models")
    if control in mean_ranks.index[count:]:
        remark += " So is the control."
    mean_ranks = mean_ranks[(np.arange(len(mean_ranks)) < count) | (mean_ranks.index == control)]
    links = _links(groups, loose_pairs, list(mean_ranks.index)) if control is None else []
    roles = [_role(name, control, differ_from_control) for name in mean_ranks.index]
    shown = {*roles, *(look for look, _ in links)}
    key = {
        text: Line2D([], [], **_LOOKS[look]) for look, text in _MEANINGS.items() if look in shown
    }
    ruler = critical_difference if critical_difference and critical_difference < math.inf else 0.0

    labels = 2 * widest(map(str, mean_ranks.index)) + 70
    ax = canvas.axes(min(labels + 130, 470) + _LANE_GAP * len(mean_ranks))
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    ax.grid(False)
    figure = whole_figure(ax)
    across = room(ax, figure.bbox)[0] - 6 if can_grow(ax) else room(ax)[0]
    diagram = Diagram(mean_ranks, links, ruler, across)
    if figure.axes == [ax] and not figure.get_layout_engine() and diagram.height > room(ax)[1]:
        ax.set_position((0.01, 0.01, 0.98, 0.98))  # The diagram needs no margins.
    canvas.finish(ax, key=key, remark=remark, height=diagram.height + 1)

    # In the user's own axes, the diagram shrinks as a last resort.
    across, down = room(ax)
    for zoom in np.arange(1, 0.1, -1 / 16):
        diagram = Diagram(mean_ranks, links, ruler, across / zoom)
        if zoom * diagram.height <= down:
            break
    diagram.draw(ax, roles, zoom)
    style.keep_as_text(ax)
    return ax


def _links(
    groups: Sequence[tuple[str, ...]], loose_pairs: Sequence[tuple[str, str]], models: list[str]
) -> list[Link]:
    position = {name: index for index, name in enumerate(models)}
    bars = sorted(sorted(position[name] for name in group if name in position) for group in groups)
    # Where the worst models are left out, several bars end at the last one. The longest says all.
    longest = {bar[-1]: bar for bar in reversed(bars) if len(bar) > 1}
    bars = sorted(longest.values())
    # One dotted line joins a model to all its loose partners further down.
    loose: dict[int, list[int]] = {}
    shown = (pair for pair in loose_pairs if set(pair) <= position.keys())
    for better, worse in sorted(sorted(position[name] for name in pair) for pair in shown):
        loose.setdefault(better, [better]).append(worse)
    return [("bar", bar) for bar in bars] + [("loose", line) for line in loose.values()]


def _role(name: str, control: str | None, differ_from_control: Collection[str]) -> str:
    if control is None:
        return "model"
    if name == control:
        return "control"
    return "differs" if name in differ_from_control else "unclear"


class Diagram:
    """The measures of a diagram, in points: x from rank 1, and y down from the axis.

    It fills the width, with labels on both sides unless that leaves the axis too short.
    """

    def __init__(self, mean_ranks: pd.Series, links: list[Link], ruler: float, width: float):
        self.ranks, self.links, self.ruler = mean_ranks.to_numpy(float), links, ruler
        self.rank_width = widest([f"{self.ranks.max():.2f}"], SMALL_SIZE) + 2 * _TEXT_GAP
        beside, count = _ELBOW + self.rank_width, len(mean_ranks)
        self.names = names = [style.wrap(name, 0.6 * width - beside) for name in mean_ranks.index]
        # So many of the models, from the best on, are labelled on the left.
        on_left = math.ceil(count / 2)
        left, right = beside + widest(names[:on_left]), beside + widest(names[on_left:])
        if width - left - right < max(0.25 * width, _TIGHT_LANE_GAP * count):
            on_left, left, right = count, beside + widest(names), _ELBOW
        if ruler:
            left = max(left, _ELBOW + widest([f"CD = {ruler:.2f}"]))
        self.on_left, self.left, self.top = on_left, left, _RULER_HEIGHT + 6 if ruler else 16
        self.last_rank = max(count, math.ceil(self.ranks.max()), 2)
        self.per_rank = (width - left - right) / max(self.last_rank - 1, ruler)
        self.length = (self.last_rank - 1) * self.per_rank

        # Each model's line leans from its mean rank to its own lane, and then runs down.
        self.places = (self.ranks - 1) * self.per_rank
        self.lanes = _lanes(self.places, self.length)
        self.fan_depth = float(np.clip(0.7 * abs(self.lanes - self.places).max(), 5, 40))
        self.link_depths = [self.fan_depth + _LINK_PITCH * (level + 0.5) for level in _stack(links)]
        heights = np.array([style.LINE * LABEL_SIZE * style.most_lines([name]) for name in names])
        # Labels run down the left side, and back up the right.
        ends = np.append(heights[:on_left].cumsum(), heights[on_left:][::-1].cumsum()[::-1])
        ends += max(self.link_depths, default=self.fan_depth) + 3
        self.label_depths, self.height = ends - heights / 2, self.top + ends.max()

    def draw(self, ax: Axes, roles: list[str], zoom: float) -> None:
        """Draw at `zoom` times the size, on axes whose x is the rank."""

        def line(xs: Any, ys: Sequence[float], look: str) -> None:
            options = {"mew": 0.8, "zorder": 3, **_LOOKS[look]}
            options |= {size: options[size] * zoom for size in options.keys() & {"lw", "ms", "mew"}}
            ax.plot(self._rank_at(xs), ys, label=f"_{look}", **options)

        def text(x: float, y: float, words: str, side: str, *, is_minor: bool = False) -> None:
            size = min(LABEL_SIZE * zoom, SMALL_SIZE if is_minor else LABEL_SIZE)
            label = ax.text(self._rank_at(x), y, words, size=size, ha=side, va="center")
            label.set(color=GREY if is_minor else INK, in_layout=False)

        self._draw_axis(ax, zoom)
        text(-_ELBOW - _TEXT_GAP, -8, "rank", "right", is_minor=True)
        if self.ruler:
            line([0, self.ruler * self.per_rank], [-_RULER_HEIGHT] * 2, "ruler")
            text(-_ELBOW, -_RULER_HEIGHT, f"CD = {self.ruler:.2f}", "right")
        for index, role in enumerate(roles):
            x, lane, depth = self.places[index], self.lanes[index], self.label_depths[index]
            end, outwards, side = -_ELBOW, -1, "right"
            if index >= self.on_left:
                end, outwards, side = self.length + _ELBOW, 1, "left"
            line([x, lane, lane, end], [0, self.fan_depth, depth, depth], "stem")
            line([x], [0], "model")
            if role != "model":
                line([end - outwards * 2], [depth], role)
            text(end + outwards * _TEXT_GAP, depth, f"{self.ranks[index]:.2f}", side, is_minor=True)
            text(end + outwards * self.rank_width, depth, self.names[index], side)
        for (look, models), depth in zip(self.links, self.link_depths, strict=True):
            line(self.lanes[models], [depth] * len(models), look)
            if look == "loose":
                line(self.lanes[models[:1]], [depth], "anchor")

    def _draw_axis(self, ax: Axes, zoom: float) -> None:
        ax.spines["top"].set(visible=True, position=("data", 0), color=INK)
        ax.spines["top"].set_bounds(1, self.last_rank)
        ax.xaxis.tick_top()
        tick_ranks(ax, self.last_rank, self.length)
        ax.tick_params("x", direction="out", length=3 * zoom, pad=zoom, labelsize=LABEL_SIZE * zoom)
        width, height = np.divide(room(ax), zoom)
        ax.set_xlim(self._rank_at([-self.left, width - self.left]))
        ax.set_ylim(height - self.top, -self.top)

    def _rank_at(self, x: Any) -> Any:
        return 1 + np.divide(x, self.per_rank)


def _lanes(wanted: np.ndarray, length: float) -> np.ndarray:
    """The positions nearest to those wanted that keep their order and a gap between them.

    Bars span lanes, not ranks. So a bar can end between two models whose mean ranks are tied.
    """
    gaps = min(_LANE_GAP, length / len(wanted)) * np.arange(len(wanted))
    return isotonic_regression(wanted - gaps).x.clip(0, length - gaps[-1]) + gaps


def _stack(links: Sequence[Link]) -> list[int]:
    """A level for each link. Links share one only with a model between them, to look like two."""
    taken: list[set[int]] = []
    levels = []
    for _, link in links:
        near = set(range(min(link) - 1, max(link) + 2))
        level = next((i for i, lanes in enumerate(taken) if lanes.isdisjoint(near)), len(taken))
        if level == len(taken):
            taken.append(set())
        taken[level].update(range(min(link), max(link) + 1))
        levels.append(level)
    return levels
