"""The null distribution of the signed-rank sum, for many samples at once."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import special

from modelcmp.stats.ties import Floats

# Distributions are built a few at a time, so that they stay in the processor's cache.
_PATTERNS_AT_ONCE = 48


def normal_cdf(rank_sums: Floats, ranks: Floats) -> Floats:
    """P(W ≤ rank sum) for each row of `ranks`, in which 0 stands for a dropped pair."""
    deviation = np.sqrt(np.einsum("ij,ij->i", ranks, ranks)) / 2
    return special.ndtr((rank_sums - ranks.sum(axis=1) / 2) / deviation)


def exact_cdf(rank_sums: Floats, ranks: Floats) -> Floats:
    """As `normal_cdf`, by counting sign patterns; rows with the same ties are counted once."""
    # Mean ranks are halves, so doubling makes them whole.
    limits = (2 * rank_sums).astype(np.intp)
    doubled = np.sort((2 * ranks).astype(np.int16), axis=1)
    doubled = np.ascontiguousarray(doubled[:, doubled.any(axis=0)])
    keys = doubled.view(f"V{doubled[0].nbytes}").ravel()
    _, examples, pattern_of = np.unique(keys, return_index=True, return_inverse=True)
    cdf = np.empty(len(ranks))
    for start in range(0, len(examples), _PATTERNS_AT_ONCE):
        stop = start + _PATTERNS_AT_ONCE
        rows = (start <= pattern_of) & (pattern_of < stop)
        counts = _subset_sum_counts(doubled[examples[start:stop]], limits[rows].max())
        cdf[rows] = counts.cumsum(axis=1)[pattern_of[rows] - start, limits[rows]]
    return np.ldexp(cdf, -doubled.shape[1])


def _subset_sum_counts(patterns: NDArray[np.int16], limit: int) -> Floats:
    """For each row, how many of its subsets add up to 0, 1, …, `limit`."""
    margin = int(patterns.max())
    padded = np.zeros((len(patterns), margin + limit + 1))
    counts = padded[:, margin:]
    counts[:, 0] = 1
    shifted = sliding_window_view(padded, limit + 1, axis=1)
    rows = np.arange(len(patterns))
    widths = patterns.cumsum(axis=1).max(axis=0) + 1
    for offsets, width in zip(margin - patterns.T, widths, strict=True):
        counts[:, :width] += shifted[rows, offsets, :width]
    return counts
