"""Plots of one quantity against another: scores, times, parts of a loss and posteriors."""

import math
from collections.abc import Hashable, Mapping, Sequence
from itertools import cycle
from numbers import Real

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy import stats

from modelcmp.plots import style
from modelcmp.plots.canvas import Axes, Canvas, can_grow, room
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
_MARKERS = "osD^vPX<>p*hdH8"  # One for each model that a trade-off plot names.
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
    x: ArrayLike, y: ArrayLike, line: pd.DataFrame, canvas: Canvas, *, xlabel: str, ylabel: str
) -> Axes:
    """Draw the points, and `line`: the columns estimate, low and high, indexed by x."""
    ax, line = canvas.axes(), line.sort_index()
    band = ax.fill_between(line.index, line["low"], line["high"], color=style.LIGHT_BLUE, lw=0)
    (fitted,) = ax.plot(line.index, line["estimate"], color=BLUE)
    (points,) = ax.plot(x, y, "o", color=INK, markersize=5, mec="white", mew=0.4)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.locator_params(axis="x", nbins=6)
    legend = {"observed": points, "fitted line": fitted, "95% prediction interval": band}
    return canvas.finish(ax, legend=legend)


def draw_decomposition(parts: pd.DataFrame, canvas: Canvas, *, xlabel: str, ylabel: str) -> Axes:
    """Draw a line for each of the columns loss, bias, variance and noise that has values.

    An index of numbers is a scale, logarithmic if they grow by factors. Any other is set out
    evenly, in the order given.
    """
    is_scale = all(_is_number(level) for level in parts.index)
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
    left, right = _profile_limits(ordered[: len(style.PALETTE)])
    ax, lines, looks = canvas.axes(), [], style.series_styles([0] * len(ordered))
    for (scores, shares), look in zip(ordered, looks, strict=True):
        x = np.unique(np.append(scores.clip(left, right), [left, right]))
        # Between one score and the next, the share at or below the first holds.
        y = np.append(0, shares.cumsum())[np.searchsorted(scores, x, side="right")]
        y = (1 - y if higher_is_better else y) if scores.size else y * np.nan
        lines += ax.plot(x, y, drawstyle="steps-post", **look)
    ax.set(xlim=(left, right), ylim=(-0.02, 1.02), xlabel=xlabel, ylabel=ylabel)
    ax.locator_params(axis="x", nbins=5)
    remark, pooled = "", np.concatenate([scores for scores, _ in ordered])
    if beyond := np.sum((pooled < left) | (pooled > right)):
        remark = (
            f"The axis leaves out {beyond:,} of {pooled.size:,} scores, which still count in the "
            f"shares; all lie between {pooled.min():.3g} and {pooled.max():.3g}."
        )
    return canvas.finish(ax, legend=style.series_legend(lines, map(str, samples)), remark=remark)


def _ordered(scores: ArrayLike, weights: ArrayLike) -> Sample:
    """The scores in rising order, with weights that sum to one."""
    values, shares = np.ravel(scores).astype(float), np.ravel(weights).astype(float)
    kept = np.flatnonzero(~np.isnan(values) & (shares > 0))
    kept = kept[np.argsort(values[kept])]
    return values[kept], shares[kept] / shares[kept].sum()


def _profile_limits(samples: list[Sample]) -> tuple[float, float]:
    """The ends of an axis that shows each model's scores, up to its own far outliers."""
    shown = []
    for scores, shares in samples:
        is_finite = np.isfinite(scores)
        if is_finite.any():
            scores, shares = scores[is_finite], shares[is_finite]
            lower, upper = np.quantile(scores, [0.25, 0.75], weights=shares, method="inverted_cdf")
            reach = _FENCE * (upper - lower) or math.inf
            shown += list(scores[(lower - reach <= scores) & (scores <= upper + reach)])
    return limits(np.array(shown))


def draw_tradeoff(
    frame: pd.DataFrame, canvas: Canvas, *, xlabel: str, ylabel: str, higher_is_better: bool
) -> Axes:
    """Draw score against time, and join the Pareto front: the models that none beats on both.

    The front is that of the estimates. Time is on a log scale if it spans a factor of 30. Up to
    15 models are named: those on the front first, then the best of the others.

    `frame` has the columns `time`, `estimate`, `low` and `high`, and is indexed by model. An
    infinite end of an interval reaches the edge. An interval with a NaN end is left out.
    """
    is_known = np.isfinite(frame[["time", "estimate"]].to_numpy(float)).all(axis=1)
    unknown = frame.index[~is_known]
    frame = frame[is_known].sort_values("estimate", ascending=not higher_is_better, kind="stable")
    time, score, low, high = frame[["time", "estimate", "low", "high"]].to_numpy(float).T
    on_front = pareto_front(time, score if higher_is_better else -score)

    ax = canvas.axes(400)
    if time.any() and time.max() >= 30 * time[time > 0].min():
        _use_log_scale(ax, time)
    else:
        ax.locator_params(axis="x", nbins=5)
    ax.set(ylim=limits(np.concatenate([score, low, high])), xlabel=xlabel, ylabel=ylabel)
    ax.vlines(time, low.clip(*ax.get_ylim()), high.clip(*ax.get_ylim()), color="#C8C8C8", lw=0.7)
    legend = _draw_models(ax, frame.iloc[np.argsort(~on_front, kind="stable")])
    (front,) = ax.plot(time[on_front][::-1], score[on_front][::-1], drawstyle="steps-post")
    front.set(color=style.LIGHT_BLUE, linewidth=2.5, marker="o", markersize=10, zorder=1)
    remark = f"Left out for lack of a time or a score: {listed(unknown)}." if len(unknown) else ""
    return canvas.finish(ax, legend={"Pareto front": front, **legend}, remark=remark)


def pareto_front(time: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """Which points no other matches on both counts and beats on one. More merit is better."""
    matches = (time[:, None] <= time) & (merit[:, None] >= merit)
    return (matches & ~matches.T).sum(axis=0) == 0


def _draw_models(ax: Axes, frame: pd.DataFrame) -> dict[str, Artist]:
    """A marker for each of the first models, and grey dots for the rest. Returns the legend."""
    legend: dict[str, Artist] = {}
    markers = _MARKERS
    if not can_grow(ax):  # The names must leave the plot most of the height of the user's axes.
        markers = markers[: int(0.45 * room(ax)[1] / (LINE * SMALL_SIZE))]
    for model, marker, color in zip(frame.itertuples(), markers, cycle(style.PALETTE)):
        (point,) = ax.plot(model.time, model.estimate, marker, color=color, ms=5, label=model.Index)
        legend[model.Index] = point
    if len(rest := frame.iloc[len(markers) :]):
        (dots,) = ax.plot(rest["time"], rest["estimate"], ".", color=GREY, ms=3, zorder=1.9)
        legend[f"{len(rest):,} more, of {len(frame):,} models"] = dots
    return legend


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
    extent = (0, 1, 0, _TRIANGLE_HEIGHT)
    ax.hexbin(x, y, gridsize=(60, 30), extent=extent, mincnt=1, cmap=shades, vmin=0, lw=0)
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
