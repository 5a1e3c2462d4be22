"""Wilcoxon's signed-rank test, for one pair of models or for many pairs at once."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import special

from modelcmp.errors import InputError, check_choice
from modelcmp.interval import Interval
from modelcmp.stats.result import Alternative, EstimateResult, check_alternative, sided_interval
from modelcmp.stats.score_arrays import paired_gaps
from modelcmp.stats.ties import (
    Floats,
    Gaps,
    denoised,
    doubled_ranks,
    gap_noise,
    rank_sorted,
    tolerance,
)

MAX_AUTO_EXACT = 50
MAX_EXACT = 500

_EXACT_UP_TO = {"auto": MAX_AUTO_EXACT, "exact": math.inf, "normal": 0}
# Small blocks stay in the cache, and their memory is reused without going back to the system.
_CELLS_AT_ONCE = 2**15
# Distributions are built a few at a time, so that they stay in the processor's cache.
_PATTERNS_AT_ONCE = 48
# Twice a difference of two such numbers fits in 32 bits.
_LARGEST_WHOLE = 2**28


@dataclass(frozen=True, kw_only=True)
class WilcoxonResult(EstimateResult):
    """The result of the signed-rank test.

    Attributes
    ----------
    w_plus, w_minus : float
        The rank sums of the positive and of the negative differences; the first is `statistic`.
    effect_size : float
        The rank-biserial correlation, (W+ − W−) / (W+ + W−).
    method : str
        "exact" or "normal", whichever gave the p-value.
    """

    w_plus: float
    w_minus: float
    effect_size: float
    method: str
    _gaps: Gaps = field(repr=False, compare=False)
    _exact_up_to: float = field(repr=False)

    def _interval(self, confidence_level: float) -> Interval:
        values, noise = self._gaps
        return sided_interval(
            lambda tail: _lower_bound(self._gaps, tail, self._exact_up_to),
            lambda tail: 0.0 - _lower_bound(Gaps(-values, noise), tail, self._exact_up_to),
            confidence_level,
            self.alternative,
        )

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        check_alternative(alternative)
        return _shifted_pvalue(self._gaps, null, alternative, self._exact_up_to)


@dataclass(frozen=True)
class SignedRanks:
    """The ranks of each row's differences by size; a zero or missing difference has rank 0."""

    ranks: Floats
    w_plus: Floats
    w_minus: Floats
    wins: NDArray[np.intp]
    ties: NDArray[np.intp]
    losses: NDArray[np.intp]

    def effect_sizes(self) -> Floats:
        """The rank-biserial correlations."""
        total = self.w_plus + self.w_minus
        blank = np.where(self.ties > 0, 0.0, np.nan)
        return np.divide(self.w_plus - self.w_minus, total, out=blank, where=total > 0)

    def pvalues(self, alternative: Alternative, exact_up_to: float) -> Floats:
        """Exact for rows with at most `exact_up_to` non-zero differences, else normal."""
        if alternative == "two-sided":
            rank_sums, sides = np.minimum(self.w_plus, self.w_minus), 2
        else:
            rank_sums, sides = self.w_plus if alternative == "less" else self.w_minus, 1
        sizes = self.wins + self.losses
        tails = np.where(self.ties > 0, 1.0, np.nan)
        large = sizes > exact_up_to
        centred = rank_sums - (self.w_plus + self.w_minus) / 2
        deviations = np.sqrt(np.einsum("ij,ij->i", self.ranks, self.ranks)) / 2
        tails[large] = special.ndtr(centred[large] / deviations[large])
        if (small := ~large & (sizes > 0)).any():
            tails[small] = _exact_cdf(rank_sums[small], self.ranks[small])
        return np.minimum(sides * tails, 1.0)


class PairEffects(NamedTuple):
    """For each pair, the first model against the second; higher is better."""

    effect_size: Floats
    wins: NDArray[np.intp]
    ties: NDArray[np.intp]
    losses: NDArray[np.intp]


class PairTests(NamedTuple):
    """`PairEffects`, after the two-sided p-value."""

    pvalue: Floats
    effect_size: Floats
    wins: NDArray[np.intp]
    ties: NDArray[np.intp]
    losses: NDArray[np.intp]


def wilcoxon(
    a: ArrayLike, b: ArrayLike, *, method: str = "auto", alternative: Alternative = "two-sided"
) -> WilcoxonResult:
    """Test whether `a - b` is symmetric around zero (Wilcoxon 1945).

    Zero differences are dropped, and the others ranked by size; the statistic is the sum of the
    ranks of the positive ones. The estimate is the median of all pairwise means of the
    differences, zeros included (Hodges and Lehmann 1963), and its interval inverts the test.

    Parameters
    ----------
    a : array_like
        The first model's score on each dataset.
    b : array_like
        The second model's, on the same datasets.
    method : str
        "exact" (ties included; up to 500 pairs), "normal" (tie-corrected, without a continuity
        correction), or "auto": exact up to 50 non-zero differences.
    alternative : {"two-sided", "greater", "less"}
        "greater" means that `a - b` lies above zero.

    Returns
    -------
    EstimateResult
        With the rank sums `w_plus` and `w_minus`, the rank-biserial correlation as `effect_size`,
        and the `method` that gave the p-value.

    References
    ----------
    Wilcoxon (1945). Individual comparisons by ranking methods. Biometrics Bulletin 1(6), 80–83.

    Examples
    --------
    >>> result = wilcoxon([91, 85, 78, 96, 88, 70, 82], [88, 86, 72, 91, 84, 68, 75])
    >>> result.statistic, result.pvalue, result.estimate
    (27.0, 0.03125, 4.0)
    """
    check_choice("method", method, _EXACT_UP_TO)
    check_alternative(alternative)
    gaps = paired_gaps(a, b, minimum=1)
    if method == "exact" and len(gaps.values) > MAX_EXACT:
        raise InputError(
            f"The exact signed-rank test takes up to {MAX_EXACT} pairs; got {len(gaps.values):,}. "
            'Use `method="auto"`.'
        )
    exact_up_to = _EXACT_UP_TO[method]
    ranked = _signed_ranks(gaps.values[None], gaps.noise[None])
    return WilcoxonResult(
        statistic=ranked.w_plus.item(),
        pvalue=ranked.pvalues(alternative, exact_up_to).item(),
        estimate=_without_noise(_walsh_median(np.sort(gaps.values)), gaps),
        alternative=alternative,
        w_plus=ranked.w_plus.item(),
        w_minus=ranked.w_minus.item(),
        effect_size=ranked.effect_sizes().item(),
        method="exact" if np.count_nonzero(gaps.values) <= exact_up_to else "normal",
        _gaps=gaps,
        _exact_up_to=exact_up_to,
    )


def wilcoxon_pairs(table: ArrayLike, first: ArrayLike, second: ArrayLike) -> PairTests:
    """`wilcoxon` between the columns `first[i]` and `second[i]`, on the rows that both have.

    A pair that shares no row has NaN for its p-value and effect size. Losing with a score of
    -inf is the largest loss there is.
    """
    blocks = [
        (ranked.pvalues("two-sided", MAX_AUTO_EXACT), *_effects(ranked))
        for ranked in _ranked_blocks(table, first, second)
    ]
    return PairTests(*map(np.concatenate, zip(*blocks, strict=True)))


def pair_effects(table: ArrayLike, first: ArrayLike, second: ArrayLike) -> PairEffects:
    """`wilcoxon_pairs` without the p-values."""
    blocks = map(_effects, _ranked_blocks(table, first, second))
    return PairEffects(*map(np.concatenate, zip(*blocks, strict=True)))


def beat_head_to_head(table: Floats, model: int, alpha: float) -> NDArray[np.intp]:
    """The columns that are better than `model` by the sign test or Wilcoxon's, each on its own."""
    others = np.delete(np.arange(table.shape[1]), model)
    found = wilcoxon_pairs(table, others, np.full_like(others, model))
    by_signs = (found.wins > found.losses) & (sign_pvalues(found.wins, found.losses) < alpha)
    return others[by_signs | ((found.effect_size > 0) & (found.pvalue < alpha))]


def sign_pvalues(wins: NDArray[np.intp], losses: NDArray[np.intp]) -> Floats:
    """The exact two-sided sign test of each count of wins and losses."""
    return np.minimum(2 * special.bdtr(np.minimum(wins, losses), wins + losses, 0.5), 1.0)


def _effects(ranked: SignedRanks) -> PairEffects:
    return PairEffects(ranked.effect_sizes(), ranked.wins, ranked.ties, ranked.losses)


def _ranked_blocks(table: ArrayLike, first: ArrayLike, second: ArrayLike) -> Iterator[SignedRanks]:
    by_model = np.ascontiguousarray(np.transpose(table), dtype=float)
    noise = tolerance(by_model, 0)
    pairs = np.array([first, second], dtype=np.intp)
    n_blocks = 1 + pairs.shape[1] * by_model.shape[1] // _CELLS_AT_ONCE
    blocks = np.array_split(pairs, n_blocks, axis=1)
    if (whole := _as_whole_numbers(by_model)) is not None:
        yield from (_whole_signed_ranks(whole[left] - whole[right]) for left, right in blocks)
        return
    # Scores that recur give nearly every block a tie.
    all_distinct = np.isfinite(by_model).all() and len(np.unique(by_model)) == by_model.size
    most_noise = 2 * float(noise.max())
    for left, right in blocks:
        a, b = by_model[left], by_model[right]
        if all_distinct and a.size and (ranked := _untied_signed_ranks(a - b, most_noise)):
            yield ranked
            continue
        gaps = np.subtract(a, b, out=np.zeros_like(a), where=a != b)
        yield _signed_ranks(gaps, np.maximum(noise[left], noise[right]))


def _shifted_pvalue(gaps: Gaps, null: float, alternative: Alternative, exact_up_to: float) -> float:
    ranked = _signed_ranks(gaps.values[None] - null, gaps.noise[None])
    return ranked.pvalues(alternative, exact_up_to).item()


def _lower_bound(gaps: Gaps, tail: float, exact_up_to: float) -> float:
    """The lowest shift that the one-sided test does not reject at the level `tail`."""
    order = np.argsort(gaps.values)
    ordered, n = gaps.values[order], len(order)
    # Between two pairwise means, W− counts the means below, and its variance does not change.
    ranks = rank_sorted(ordered, gaps.noise[order])
    critical = ranks.sum() / 2 + special.ndtri(tail) * math.sqrt(ranks @ ranks) / 2
    exact = n <= exact_up_to

    def is_kept(shift: float, n_below: int) -> bool:
        if exact:
            return _shifted_pvalue(gaps, shift, "greater", exact_up_to) >= tail
        return n_below >= critical

    too_few_to_reject = 0.5**n >= tail if exact else critical <= 0
    if too_few_to_reject:
        return -math.inf
    return _without_noise(_first_walsh_average(ordered, is_kept), gaps)


def _without_noise(walsh_average: float, gaps: Gaps) -> float:
    return float(denoised(walsh_average, np.median(gaps.noise)))


def _first_walsh_average(ordered: Floats, is_past: Callable[[float, int], bool]) -> float:
    """The lowest pairwise mean of ascending values above which `is_past` holds.

    `is_past` gets a point between two neighbouring means, and the number of means below it.
    The n(n + 1)/2 means are never listed.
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


def _walsh_median(ordered: Floats) -> float:
    """The Hodges–Lehmann estimate: the median of the pairwise means of ascending values."""
    total = math.comb(len(ordered) + 1, 2)
    lower = _first_walsh_average(ordered, lambda _, count: 2 * count >= total)
    if total % 2:
        return lower
    return lower / 2 + _first_walsh_average(ordered, lambda _, count: 2 * count > total) / 2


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


def _signed_ranks(gaps: Floats, noise: Floats) -> SignedRanks:
    """Rank each row of differences, of which those within their `noise` are zero or tied."""
    sizes = np.abs(gaps)
    zero = sizes <= noise
    # Zeros go below every size, so that none ties with a small difference.
    np.putmask(sizes, zero, -np.inf)
    row_starts = np.arange(len(gaps))[:, None] * gaps.shape[1]
    order = np.argsort(sizes, axis=1) + row_starts
    ordered = sizes.take(order)
    ties = np.count_nonzero(zero, axis=1)
    counted = ordered > 0
    ranks = (rank_sorted(ordered, gap_noise(ordered, noise.take(order))) - ties[:, None]) * counted
    won = gaps > noise
    wins = np.count_nonzero(won, axis=1)
    w_plus = np.einsum("ij,ij->i", ranks, won.take(order))
    losses = np.count_nonzero(counted, axis=1) - wins
    return SignedRanks(ranks, w_plus, ranks.sum(axis=1) - w_plus, wins, ties, losses)


def _untied_signed_ranks(gaps: Floats, noise: float) -> SignedRanks | None:
    """`_signed_ranks` in a third of the time, or None if `noise` could make any zero or tie."""
    # Sizes sort as their bits do. With the sign moved to the last bit, no argsort is needed.
    keys = np.sort(gaps.view(np.uint64) << 1 | (gaps > 0), axis=1)
    sizes = (keys >> 1).view(float)
    if not (sizes[:, 0].min() > noise and np.diff(sizes).min(initial=np.inf) > noise):
        return None
    won, n = (keys & 1).astype(float), gaps.shape[1]
    ranks = np.arange(1.0, n + 1)
    w_plus, wins = won @ ranks, won.sum(axis=1).astype(np.intp)
    every_row = np.broadcast_to(ranks, gaps.shape)
    return SignedRanks(every_row, w_plus, ranks.sum() - w_plus, wins, 0 * wins, n - wins)


def _whole_signed_ranks(gaps: NDArray[np.int32]) -> SignedRanks:
    """`_signed_ranks` of whole numbers, whose ties are exact, in a fraction of the time."""
    keys = np.sort(np.abs(gaps) << 1 | (gaps > 0), axis=1)
    sizes, won = keys >> 1, keys & 1
    ties = np.count_nonzero(sizes == 0, axis=1)
    doubled = doubled_ranks(np.diff(sizes, prepend=np.int32(-1)) > 0)
    # Zeros come first, so their own mean rank is at most their number.
    doubled -= 2 * ties[:, None].astype(np.int32)
    np.maximum(doubled, 0, out=doubled)
    w_plus, wins = (doubled * won).sum(axis=1) / 2, won.sum(axis=1)
    untied = gaps.shape[1] - ties
    w_minus = untied * (untied + 1) / 2 - w_plus
    return SignedRanks(doubled / 2, w_plus, w_minus, wins, ties, untied - wins)


def _as_whole_numbers(scores: Floats) -> NDArray[np.int32] | None:
    """Rounded scores in units of their last decimal, or None if they are not rounded."""
    largest = np.abs(scores).max()
    for unit in 10.0 ** np.arange(9):
        if not largest < _LARGEST_WHOLE / unit:
            break
        whole = np.rint(scores * unit)
        if np.array_equal(whole / unit, scores):
            return whole.astype(np.int32)
    return None


def _exact_cdf(rank_sums: Floats, ranks: Floats) -> Floats:
    """P(W ≤ rank sum) for each row of `ranks`, in which 0 stands for a dropped pair.

    Sign patterns are counted, once for all rows with the same ties.
    """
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
