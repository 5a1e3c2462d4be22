"""The outcomes of Bayesian tests. Their order is less, equivalent, greater."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from scipy import stats

from modelcmp.plots.canvas import Axes, Canvas, room
from modelcmp.plots.style import BLUE, GREY, INK, LABEL_SIZE, wrap
from modelcmp.wording import probability_text

_REGION_COLORS = ("#F0A868", "#DDDDDD", "#4D9CC9")
_HEIGHT = 3**0.5 / 2
_CORNERS = np.array([[0, 0], [0.5, _HEIGHT], [1, 0]])
_ALIGNMENTS = ("left", "center", "right")

Outcomes = Sequence[tuple[str, float]]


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
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, _HEIGHT), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    x, y = (np.asarray(draws) @ _CORNERS).T
    shades = LinearSegmentedColormap.from_list("shades", ["#BFDCEC", BLUE, "#002A42"])
    ax.hexbin(
        x, y, gridsize=(60, 30), extent=(0, 1, 0, _HEIGHT), mincnt=1, cmap=shades, vmin=0, lw=0
    )
    ax.fill(*_CORNERS.T, fill=False, edgecolor=INK, linewidth=1)
    # Each outcome is the likeliest in the part of the triangle that is nearest to its corner.
    for middle in (_CORNERS + np.roll(_CORNERS, 1, axis=0)) / 2:
        ax.plot(*np.transpose([middle, _CORNERS.mean(axis=0)]), color=GREY, linewidth=0.8)
    side = min(room(ax))
    for corner, (label, p), align in zip(_CORNERS, outcomes, _ALIGNMENTS, strict=True):
        text = f"{wrap(label, side if corner[1] else 0.45 * side)}\n{probability_text(p)}"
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
