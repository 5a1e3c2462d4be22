"""Notices scores that may be percentages for one model and fractions for another."""

import pandas as pd

from modelcmp.readers.layouts.directions import Directions

# Scores of one metric seldom lie further apart, unless they are losses or times.
_SUSPECT_RATIO = 30


def scale_notes(frame: pd.DataFrame, directions: Directions) -> list[str]:
    """A sentence on the first two models whose scores of one metric seem to differ in scale."""
    largest = frame.groupby(["metric", "model"], sort=False)["value"].max().dropna()
    for metric, by_model in largest.groupby(level="metric", sort=False):
        low, high = by_model.min(), by_model.max()
        is_suspect = 0 < low <= 1 and max(1, _SUSPECT_RATIO * low) < high <= 100
        if is_suspect and directions[str(metric)] is not False:
            models = by_model.index.get_level_values("model")
            return [
                f"The scores of {models[by_model.argmax()]!r} reach {high:g}, and those of "
                f"{models[by_model.argmin()]!r} only {low:g}; if some are percentages and some "
                "fractions, put them on one scale."
            ]
    return []
