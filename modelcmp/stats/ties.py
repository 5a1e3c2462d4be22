"""The one rule for rounding noise: scores that agree to about 12 digits are tied."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RELATIVE_TOLERANCE = 1e-12
# Floats carry 4 digits beyond the tolerance, so a gap that is not a tie has at least 3 good ones.
_MOST_NOISE = 1e-3

Floats = NDArray[np.float64]


class Gaps(NamedTuple):
    """Differences, each with the rounding noise that it inherits from its two scores."""

    values: Floats
    noise: Floats


def tolerance(a: ArrayLike, b: ArrayLike) -> Floats:
    """The largest gap between `a` and `b` that is still noise, element by element."""
    size = np.maximum(np.abs(a), np.abs(b))
    return RELATIVE_TOLERANCE * np.where(np.isinf(size), 0.0, size)


def differences(a: ArrayLike, b: ArrayLike) -> Floats:
    """`a - b`, exactly zero where the two are tied."""
    with np.errstate(invalid="ignore"):
        gaps = np.subtract(a, b, dtype=float)
    return np.where(np.equal(a, b), 0.0, denoised(gaps, tolerance(a, b)))


def denoised(values: ArrayLike, noise: ArrayLike) -> Floats:
    """`values`, exactly zero where they are no larger than their `noise`."""
    return np.where(np.abs(values) <= noise, 0.0, values)


def gaps_between(a: ArrayLike, b: ArrayLike) -> Gaps:
    """`differences`, with their noise."""
    values = differences(a, b)
    return Gaps(values, gap_noise(np.abs(values), tolerance(a, b)))


def gap_noise(sizes: Floats, noise: Floats) -> Floats:
    """The noise of gaps, kept below their size: or two huge, close scores would blur all others."""
    return np.minimum(noise, _MOST_NOISE * sizes)


def rank_rows(table: ArrayLike) -> Floats:
    """Ranks within each row: 1 for the highest value, the mean rank for ties, NaN for NaN.

    >>> rank_rows([[0.3, 0.1 + 0.2, -np.inf, np.nan, 0.9]]).tolist()
    [[2.5, 2.5, 4.0, nan, 1.0]]
    """
    scores = np.asarray(table, dtype=float)
    return rank_ascending(-scores, tolerance(scores, 0))


def rank_ascending(values: Floats, noise: Floats) -> Floats:
    """Ranks along the last axis, 1 for the lowest; values within their `noise` are tied."""
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    ranks = np.empty(values.shape)
    ordered_ranks = rank_sorted(ordered, np.take_along_axis(noise, order, axis=-1))
    np.put_along_axis(ranks, order, ordered_ranks, axis=-1)
    return np.where(np.isnan(values), np.nan, ranks)


def rank_sorted(ordered: Floats, noise: Floats) -> Floats:
    """The ranks of values that already ascend along the last axis. A NaN ties with nothing."""
    reach = ordered[..., :-1] + np.maximum(noise[..., :-1], noise[..., 1:])
    opens_run = np.ones(ordered.shape, dtype=bool)
    opens_run[..., 1:] = ~(ordered[..., 1:] <= reach)
    return doubled_ranks(opens_run) / 2


def doubled_ranks(opens_run: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Twice the mean ranks along the last axis, given where each run of tied values begins."""
    n = opens_run.shape[-1]
    steps = np.arange(n, dtype=np.int32)
    closes_run = np.roll(opens_run, -1, axis=-1)
    below = np.maximum.accumulate(opens_run * steps, axis=-1)
    above = np.maximum.accumulate(closes_run[..., ::-1] * steps, axis=-1)[..., ::-1]
    return below + (n + 1) - above
