"""Performance profiles: how often each model scores better than a threshold."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from modelcmp.plots.layout import finish, inches, legend_height, wrapped_height
from modelcmp.plots.style import PALETTE, new_axes, series_style

_WIDTH = 380.0  # In points.
_FENCE = 3.0  # How many interquartile ranges beyond a quartile a score is far out (Tukey).

Sample = tuple[np.ndarray, np.ndarray]


def draw_profile(
    samples: Mapping[Hashable, tuple[ArrayLike, ArrayLike]],
    *,
    xlabel: str,
    ylabel: str,
    higher_is_better: bool,
    caption: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw, for each threshold, the weighted share of each model's scores that are better.

    Of more than eight models, the first seven are named and the others are grey. The axis stops
    short of far outliers, which still count in the shares. The caption says so.

    Parameters
    ----------
    samples
        Each model's scores and their weights, on any scale, best model first. NaN is left out.
    xlabel
        What the threshold is.
    ylabel
        What the share is of.
    higher_is_better
        Whether a better score is above the threshold, or below it.
    caption
        The text below.
    ax
        Where to draw; by default, a new figure.
    """
    ordered = [_ordered(*sample) for sample in samples.values()]
    named = len(ordered) if len(ordered) <= len(PALETTE) + 1 else len(PALETTE)
    labels = [str(name) for name in samples][:named]
    labels += [f"the other {len(ordered) - named} models"] * (named < len(ordered))
    left, right, remark = _limits(ordered, named)
    caption = f"{caption} {remark}".strip()
    below = legend_height(labels, _WIDTH) + wrapped_height(caption, _WIDTH)
    ax = new_axes(ax, size=inches(_WIDTH + 50, 290 + below))
    key: dict[str, Artist] = {}
    for index, (scores, shares) in enumerate(ordered):
        x = np.unique(np.append(scores.clip(left, right), [left, right]))
        # Between one score and the next, the share at or below the first holds.
        y = np.append(0, shares.cumsum())[np.searchsorted(scores, x, side="right")]
        style: dict[str, Any] = {"color": "#C4C4C4", "linewidth": 0.6, "zorder": 1}
        if index < named:
            style = {**series_style(index), "linewidth": 1.5, "zorder": 2.4 - index / 100}
        y = (1 - y if higher_is_better else y) if scores.size else y * np.nan
        key[labels[min(index, named)]] = ax.plot(x, y, drawstyle="steps-post", **style)[0]
    ax.set(xlim=(left, right), ylim=(-0.02, 1.02), xlabel=xlabel, ylabel=ylabel)
    ax.locator_params(axis="x", nbins=7)
    finish(ax, key=key, caption=caption)
    return ax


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


def _limits(samples: list[Sample], named: int) -> tuple[float, float, str]:
    """The ends of the axis, and a sentence if they leave scores out."""
    scores, shares = (np.concatenate(part) for part in zip(*samples, strict=True))
    is_finite = np.isfinite(scores)
    if not is_finite.any():
        return 0.0, 1.0, ""
    finite = scores[is_finite]
    # A score is far out only if it is so among all scores, and for each named model.
    judges = [(finite, shares[is_finite]), *(each for each in samples[:named] if each[0].size)]
    bounds = np.array([_fences(*sample) for sample in judges])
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
