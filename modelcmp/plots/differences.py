"""Differences between pairs of models, with their confidence intervals."""

import pandas as pd
from matplotlib.axes import Axes

from modelcmp.plots.intervals import MOST_ROWS, WIDEST_ON_ONE_LINE, draw_rows
from modelcmp.plots.layout import room, widest


def draw_differences(
    pairs: pd.DataFrame,
    *,
    xlabel: str,
    margin: float | None = None,
    caption: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw a row for each pair, first minus second, as `draw_intervals` does."""
    names = [f"{a} − {b}" for a, b in zip(pairs["first"], pairs["second"], strict=True)]
    has_room = 2 * len(names) <= MOST_ROWS and (ax is None or room(ax)[1] > 25 * len(names))
    if has_room and widest(names) > WIDEST_ON_ONE_LINE:
        names = [f"{a}\n− {b}" for a, b in zip(pairs["first"], pairs["second"], strict=True)]
    return draw_rows(
        names,
        pairs[["difference", "low", "high"]].to_numpy(float),
        pairs["significant"].to_numpy(bool),
        xlabel=xlabel,
        caption=caption,
        reference=0.0,
        margin=margin,
        meanings=("significant", "not significant"),
        noun="pairs",
        ax=ax,
    )
