"""Search among the n(n + 1)/2 pairwise means (dᵢ + dⱼ)/2 without listing them."""

import math
from collections.abc import Callable

import numpy as np

from modelcmp.stats.ties import Floats


def first_walsh_average(ordered: Floats, is_past: Callable[[float, int], bool]) -> float:
    """The lowest pairwise mean of ascending values above which `is_past` holds.

    `is_past` gets a point between two neighbouring means, and the number of means below it.
    """
    halves = ordered / 2
    low, high = float(ordered[0]), float(ordered[-1])
    while low < high:
        middle = min(low / 2 + high / 2, math.nextafter(high, low))
        below, above, count = _neighbours(halves, middle)
        # Moving to an actual mean ends the search early; `middle` keeps rounding from stalling it.
        if is_past(below / 2 + above / 2, count):
            high = min(below, middle)
        else:
            low = max(above, math.nextafter(middle, high))
    return high


def walsh_median(ordered: Floats) -> float:
    """The Hodges–Lehmann estimate: the median of the pairwise means of ascending values."""
    total = math.comb(len(ordered) + 1, 2)
    lower = first_walsh_average(ordered, lambda _, count: 2 * count >= total)
    if total % 2:
        return lower
    return lower / 2 + first_walsh_average(ordered, lambda _, count: 2 * count > total) / 2


def _neighbours(halves: Floats, point: float) -> tuple[float, float, int]:
    """The nearest means at most and above `point`, and how many are at most `point`."""
    cuts = np.searchsorted(halves, point - halves, side="right")
    padded = np.concatenate([[-np.inf], halves, [np.inf]])
    count = np.maximum(cuts - np.arange(len(halves)), 0).sum()
    return (
        float((halves + padded[cuts]).max()),
        float((halves + padded[cuts + 1]).min()),
        int(count),
    )
