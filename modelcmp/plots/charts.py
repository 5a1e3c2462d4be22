"""Plots of one quantity against another: scores, times, parts of a loss and posteriors."""

import math
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy import stats

from modelcmp.plots import style
from modelcmp.plots.canvas import Axes, Canvas, room
from modelcmp.plots.intervals import limits
from modelcmp.plots.style import BLUE, GREY, INK, LABEL_SIZE, LINE, SMALL_SIZE, VERMILION
from modelcmp.stats.ties import differences
from modelcmp.wording import listed, probability_text

# Each part keeps its look, whichever of the others are drawn.
_PARTS_OF_LOSS = {
    "loss": (INK, "o-"),
    "bias": (BLUE, "s--"),
    "variance": (VERMILION, "^-."),
    "noise": (GREY, ".:"),
}
_FENCE = 3.0  # How many interquartile ranges beyond a quartile a score is far out (Tukey).
_MOST_LABELS = 15
_MOST_COVERED = 0.15  # The share of the plot that names may take.
_CLEARANCE = 4  # Around a point, in points.
_PROHIBITIVE = 1e4
_REGION_COLORS = ("#F0A868", "#DDDDDD", "#4D9CC9")
_TRIANGLE_HEIGHT = 3**0.5 / 2
_CORNERS = np.array([[0, 0], [0.5, _TRIANGLE_HEIGHT], [1, 0]])
_ALIGNMENTS = ("left", "center", "right")

# The label and the probability of less, of equivalent and of greater.
Outcomes = Sequence[tuple[str, float]]
Sample = tuple[np.ndarray, np.ndarray]


def draw_scatter(
    first: pd.Series, second: pd.Series, canvas: Canvas, metric: str, higher_is_better: bool
) -> Axes:
    """Draw the first model's scores across and the second's upwards, paired by dataset."""
    ax = canvas.axes(290)
    scores = np.column_stack([side.to_numpy(float) for side in first.align(second, join="inner")])
    x, y = scores[np.isfinite(scores).all(axis=1)].T
    low, high = limits(np.append(x, y))
    ax.fill([low, high, high], [low, low, high], color=style.PALE_BLUE, linewidth=0, zorder=0)
    ax.plot([low, high], [low, high], color=GREY, linewidth=0.8)
    below, above = (first, second) if higher_is_better else (second, first)
    is_tied = differences(x, y) == 0
    sides = [
        (f"above the diagonal: {above.name} is better", ~is_tied & (x < y), VERMILION, "^"),
        (f"below the diagonal: {below.name} is better", ~is_tied & (x > y), BLUE, "v"),
    ]
    if is_tied.any():
        sides.append(("tied", is_tied, GREY, "o"))
    key = {
        label: ax.plot(x[side], y[side], marker, color=color, ms=5, mec="white", mew=0.4)[0]
        for label, side, color, marker in sides
    }
    ax.set(xlim=(low, high), ylim=(low, high))
    ax.set(xlabel=f"{first.name}: {metric}", ylabel=f"{second.name}: {metric}")
    ax.locator_params(nbins=5)
    return canvas.finish(ax, key=key, height=room(ax)[0])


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
    canvas, line = Canvas(ax, width), line.sort_index()
    ax = canvas.axes()
    band = ax.fill_between(line.index, line["low"], line["high"], color=style.LIGHT_BLUE, lw=0)
    (fitted,) = ax.plot(line.index, line["estimate"], color=BLUE)
    (points,) = ax.plot(x, y, "o", color=INK, markersize=5, mec="white", mew=0.4)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.locator_params(axis="x", nbins=6)
    legend = {"observed": points, "fitted line": fitted, "95% prediction interval": band}
    return canvas.finish(ax, legend=legend)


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
    is_scale = all(_is_number(level) for level in parts.index)
    canvas = Canvas(ax, width)
    ax = canvas.axes()
    x = parts.index.to_numpy(float) if is_scale else np.arange(len(parts))
    order = np.argsort(x)
    key = {}
    for part, (color, look) in _PARTS_OF_LOSS.items():
        if part in parts and parts[part].notna().any():
            values = parts[part].to_numpy(float)
            (key[part],) = ax.plot(x[order], values[order], look, color=color, markersize=4)
    if not is_scale:
        _name_levels(ax, [_name(level) for level in parts.index])
    elif x.min() > 0 and x.max() >= 30 * x.min() and np.median(x) < x.max() / 4:
        _use_log_scale(ax, x)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=(x % 1 == 0).all(), steps=[1, 2, 5, 10]))
    ax.update_datalim([(x[0], 0)])
    ax.autoscale(axis="y")
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return canvas.finish(ax, legend=key)


def _is_number(level: object) -> bool:
    return isinstance(level, Real) and not isinstance(level, bool) and np.isfinite(float(level))


def _name(level: object) -> str:
    # pandas turns an index of numbers and None into floats and NaN.
    if isinstance(level, float):
        return "None" if np.isnan(level) else f"{level:g}"
    return str(level)


def _use_log_scale(ax: Axes, x: np.ndarray) -> None:
    """A logarithmic x-axis with plain numbers, as exponents would be too small to read."""
    if x.min() > 0:
        ax.set_xscale("log")
    else:  # Zero has no logarithm.
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(x[x > 0].min())))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.tick_params(axis="x", which="minor", labelbottom=False)


def _name_levels(ax: Axes, names: list[str]) -> None:
    """Side by side if they fit; else upright, and only as many as fit."""
    pitch = 0.85 * room(ax)[0] / len(names)
    rotation = 0 if style.widest(names) < pitch else 90
    names = [style.wrap(name, 160) for name in names]
    step = math.ceil(LINE * LABEL_SIZE * style.most_lines(names) / pitch)
    ax.set_xticks(range(0, len(names), step), names[::step], rotation=rotation, size=LABEL_SIZE)
    ax.set_xlim(-0.5, len(names) - 0.5)


def draw_profile(
    samples: Mapping[Hashable, tuple[ArrayLike, ArrayLike]],
    canvas: Canvas,
    *,
    xlabel: str,
    ylabel: str,
    higher_is_better: bool,
) -> Axes:
    """Draw, for each threshold, the weighted share of each model's scores that are better.

    Of more than eight models, the first seven are named and the others are grey. The axis stops
    short of far outliers, which still count in the shares. The caption says so.

    `samples` has each model's scores and their weights, best model first. NaN is left out.
    """
    ordered = [_ordered(*sample) for sample in samples.values()]
    left, right, remark = _profile_limits(ordered)
    ax, lines = canvas.axes(), []
    for (scores, shares), look in zip(
        ordered, style.series_styles([0] * len(ordered)), strict=True
    ):
        x = np.unique(np.append(scores.clip(left, right), [left, right]))
        # Between one score and the next, the share at or below the first holds.
        y = np.append(0, shares.cumsum())[np.searchsorted(scores, x, side="right")]
        y = (1 - y if higher_is_better else y) if scores.size else y * np.nan
        lines += ax.plot(x, y, drawstyle="steps-post", **look)
    ax.set(xlim=(left, right), ylim=(-0.02, 1.02), xlabel=xlabel, ylabel=ylabel)
    ax.locator_params(axis="x", nbins=5)
    return canvas.finish(ax, legend=style.series_legend(lines, map(str, samples)), remark=remark)


def _ordered(scores: ArrayLike, weights: ArrayLike) -> Sample:
    """The scores in rising order, with weights that sum to one."""
    values, shares = np.ravel(scores).astype(float), np.ravel(weights).astype(float)
    kept = np.flatnonzero(~np.isnan(values) & (shares > 0))
    kept = kept[np.argsort(values[kept])]
    return values[kept], shares[kept] / shares[kept].sum()


def _fences(scores: np.ndarray, shares: np.ndarray) -> tuple[float, float]:
    quartiles = np.quantile(scores, [0.25, 0.75], weights=shares, method="inverted_cdf")
    lower, upper = quartiles.clip(-1e300, 1e300)
    return lower - _FENCE * (upper - lower), upper + _FENCE * (upper - lower)


def _profile_limits(samples: list[Sample]) -> tuple[float, float, str]:
    """The ends of the axis, and a sentence if they leave scores out."""
    scores, shares = (np.concatenate(part) for part in zip(*samples, strict=True))
    is_finite = np.isfinite(scores)
    if not is_finite.any():
        return 0.0, 1.0, ""
    finite = scores[is_finite]
    # A score is far out only if it is so among all scores, and for each named model.
    named = [each for each in samples[: len(style.PALETTE)] if each[0].size]
    bounds = np.array([_fences(*sample) for sample in [(finite, shares[is_finite]), *named]])
    inside = finite[(finite >= bounds.min()) & (finite <= bounds.max())]
    if not 0 < 1.5 * np.ptp(inside) < np.ptp(finite):  # Nothing is gained by leaving some out.
        inside = finite
    padding = 0.03 * (np.ptp(inside) or abs(inside[0]) or 1.0)
    left, right = inside.min() - padding, inside.max() + padding
    beyond = ((scores < left) | (scores > right)).sum()
    remark = (
        f"The axis leaves out {beyond:,} of {scores.size:,} scores, which still count in the "
        f"shares; all lie between {scores.min():.3g} and {scores.max():.3g}."
    )
    return left, right, remark if beyond else ""


def draw_tradeoff(
    frame: pd.DataFrame, canvas: Canvas, *, xlabel: str, ylabel: str, higher_is_better: bool
) -> Axes:
    """Draw score against time, and join the Pareto front: the models that none beats on both.

    The front is that of the estimates. Time is on a log scale if it spans a factor of 30. As many
    models are named as stay readable: those on the front first, then the best of the others.

    `frame` has the columns `time`, `estimate`, `low` and `high`, and is indexed by model. An
    infinite end of an interval reaches the edge. An interval with a NaN end is left out.
    """
    sign = 1 if higher_is_better else -1
    is_known = np.isfinite(frame[["time", "estimate"]].to_numpy(float)).all(axis=1)
    unknown = frame.index[~is_known]
    frame = frame[is_known].sort_values("estimate", ascending=not higher_is_better, kind="stable")
    time, score, low, high = frame[["time", "estimate", "low", "high"]].to_numpy(float).T
    on_front = pareto_front(time, sign * score)

    ax = canvas.axes(400)
    labels = _labels(frame.index, on_front, room(ax)[0])
    remark = f"Left out for lack of a time or a score: {listed(unknown)}." if len(unknown) else ""
    if canvas.caption and len(labels) < len(frame):
        remark += f" Of {len(frame):,} models, {len(labels)} are named: the front, then the best."
    if time.any() and time.max() >= 30 * time[time > 0].min():
        _use_log_scale(ax, time)
    else:
        ax.locator_params(axis="x", nbins=5)
    ax.margins(0.1)
    ax.update_datalim(np.column_stack([np.tile(time, 3), np.concatenate([score, low, high])]))
    ax.autoscale_view()
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim(), xlabel=xlabel, ylabel=ylabel)

    low, high = low.clip(*ax.get_ylim()), high.clip(*ax.get_ylim())
    ax.vlines(time, low, high, colors=[BLUE if on else "#C8C8C8" for on in on_front], linewidth=0.7)
    steps = np.column_stack([time, score])[on_front][::-1]
    ax.plot(*steps.T, drawstyle="steps-post", color=style.LIGHT_BLUE, linewidth=2.5, zorder=1)
    key = {"Pareto front": ax.plot(*steps.T, "o", color=BLUE, ms=4.5, zorder=3)[0]}
    if not on_front.all():
        others = ax.plot(time[~on_front], score[~on_front], "o", color=GREY, mfc="white", ms=3.5)
        key["another model is as good and as fast"] = others[0]
    canvas.finish(ax, key=key, remark=remark)
    _place(ax, labels, on_front, [np.column_stack([time, y]) for y in (score, low, high)])
    style.keep_as_text(ax)
    return ax


def pareto_front(time: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """Which points no other matches on both counts and beats on one. More merit is better."""
    matches = (time[:, None] <= time) & (merit[:, None] >= merit)
    return (matches & ~matches.T).sum(axis=0) == 0


def _labels(names: pd.Index, on_front: np.ndarray, width: float) -> dict[int, str]:
    """The names that there is room for, by position."""
    labels, free = {}, _MOST_COVERED * 0.7 * width**2
    for index in np.argsort(~on_front, kind="stable")[:_MOST_LABELS].tolist():
        label = style.wrap(names[index], 0.45 * width, SMALL_SIZE)
        if (free := free - math.prod(_box(label))) > 0:
            labels[index] = label
    return labels


def _box(label: str) -> tuple[float, float]:
    return style.widest([label], SMALL_SIZE) + 3, LINE * SMALL_SIZE * style.most_lines([label]) + 1


def _place(ax: Axes, labels: dict[int, str], on_front: np.ndarray, ends: list[np.ndarray]) -> None:
    """Put each label in the nearest free place. `ends` has the points, then their bounds."""
    extent = np.array(room(ax))
    places, lows, highs = ((ax.transData - ax.transAxes).transform(xy) * extent for xy in ends)
    # The boxes that a label should not cover, and what that costs, in points of distance.
    lower, upper = np.vstack([places - _CLEARANCE, lows]), np.vstack([places + _CLEARANCE, highs])
    prices = np.repeat([_PROHIBITIVE, 6.0], len(places))
    grid = np.mgrid[: extent[0] : 3, : extent[1] : 3].reshape(2, -1).T
    for index, label in labels.items():
        half, place = np.divide(_box(label), 2), places[index]
        centres = np.minimum(np.maximum(grid, half), extent - half)
        covers = ((centres + half)[:, None] > lower) & ((centres - half)[:, None] < upper)
        distances = np.hypot(*(abs(centres - place) - half).clip(0).T)
        # Level with the point, if all else is equal.
        costs = covers.all(axis=2) @ prices + distances + 0.2 * abs(centres[:, 1] - place[1])
        # A leader that ran through an earlier label would seem to be that label's.
        halfway, earlier = ((centres + place) / 2)[:, None], slice(2 * len(places), None)
        costs += 30 * ((halfway > lower[earlier]) & (halfway < upper[earlier])).all(axis=2).sum(1)
        centre = centres[costs.argmin()]
        lower, upper = np.vstack([lower, centre - half]), np.vstack([upper, centre + half])
        prices = np.append(prices, _PROHIBITIVE)
        gaps = np.hypot(*(abs(places - centre) - half).clip(0).T)
        is_unclear = gaps[index] > 2 * _CLEARANCE or (gaps < gaps[index] + _CLEARANCE).sum() > 1
        leader = {"arrowstyle": "-", "lw": 0.4, "shrinkA": 0, "shrinkB": 0} if is_unclear else None
        text = ax.annotate(label, ends[0][index], centre - place, "data", "offset points", leader)
        text.set(size=SMALL_SIZE, color=INK if on_front[index] else GREY, in_layout=False)
        text.set(ha="center", va="center", bbox={"pad": 0, "visible": False})


def draw_posterior(
    student: tuple[float, float, float],
    outcomes: Outcomes,
    canvas: Canvas,
    rope: float,
    xlabel: str,
) -> Axes:
    """Draw a Student t posterior, cut into three by the region of practical equivalence ± `rope`.

    `student` has its degrees of freedom, estimate and scale. With a scale of 0,
    all of it lies at the estimate.
    """
    ax, (df, estimate, scale) = canvas.axes(), student
    reach = scale * min(stats.t.ppf(0.9995, df), 8) if scale else 0.0
    low, high = min(estimate - reach, -rope), max(estimate + reach, rope)
    padding = 0.06 * (high - low) or 1.0
    ax.set_xlim(low - padding, high + padding)
    if scale:
        _draw_density(ax, estimate, scale, df, rope)
    else:
        color = _REGION_COLORS[int(np.argmax([p for _, p in outcomes]))]
        ax.plot([estimate] * 2, [0, 1], "o-", color=INK, markevery=[1], mfc=color, markersize=8)
    for edge in {-rope, rope}:
        ax.axvline(edge, color=GREY, linestyle="--", linewidth=0.9)
    ax.set_ylim(bottom=0)
    ax.set(xlabel=xlabel, ylabel="Posterior density" if scale else "Posterior probability")
    ax.locator_params(axis="x", nbins=5)
    legend = {
        f"{label}: {probability_text(p)}": Patch(color=_REGION_COLORS[region])
        for region, (label, p) in enumerate(outcomes)
        if region != 1 or rope or p
    }
    return canvas.finish(ax, legend=legend)


def draw_simplex(draws: np.ndarray, outcomes: Outcomes, canvas: Canvas) -> Axes:
    """Draw posterior draws of three shares in a triangle, whose corners are the three outcomes."""
    ax = canvas.axes(260)
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, _TRIANGLE_HEIGHT), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    x, y = (np.asarray(draws) @ _CORNERS).T
    shades = LinearSegmentedColormap.from_list("shades", ["#BFDCEC", BLUE, "#002A42"])
    ax.hexbin(
        x,
        y,
        gridsize=(60, 30),
        extent=(0, 1, 0, _TRIANGLE_HEIGHT),
        mincnt=1,
        cmap=shades,
        vmin=0,
        lw=0,
    )
    ax.fill(*_CORNERS.T, fill=False, edgecolor=INK, linewidth=1)
    # Each outcome is the likeliest in the part of the triangle that is nearest to its corner.
    for middle in (_CORNERS + np.roll(_CORNERS, 1, axis=0)) / 2:
        ax.plot(*np.transpose([middle, _CORNERS.mean(axis=0)]), color=GREY, linewidth=0.8)
    side = min(room(ax))
    for corner, (label, p), align in zip(_CORNERS, outcomes, _ALIGNMENTS, strict=True):
        text = f"{style.wrap(label, side if corner[1] else 0.45 * side)}\n{probability_text(p)}"
        shift, va = (4, "bottom") if corner[1] else (-4, "top")
        note = ax.annotate(text, corner, (0, shift), "data", "offset points")
        note.set(size=LABEL_SIZE, ha=align, va=va, annotation_clip=False)
    return canvas.finish(ax, height=room(ax)[0])


def _draw_density(ax: Axes, estimate: float, scale: float, df: float, rope: float) -> None:
    left, right = ax.get_xlim()
    # The second grid resolves a peak that is narrow beside its distance from zero.
    whole, peak = np.linspace(left, right, 200), estimate + scale * np.linspace(-8, 8, 321)
    x = np.unique(np.concatenate([whole, peak, [-rope, rope]]).clip(left, right))
    density = stats.t.pdf(x, df, estimate, scale)
    for inside, color in zip((x <= -rope, abs(x) <= rope, x >= rope), _REGION_COLORS, strict=True):
        ax.fill_between(x[inside], density[inside], color=color, linewidth=0)
    ax.plot(x, density, color=INK, linewidth=1.2)
