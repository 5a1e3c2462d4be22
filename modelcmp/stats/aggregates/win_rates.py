"""The share of opponents that a model beats, and t-tests that keep within its range."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from modelcmp.interval import Interval
from modelcmp.stats.moments import clean_deviation
from modelcmp.stats.one_test_set.mcnemar import mcnemar_pairs
from modelcmp.stats.over_splits.t_tests import paired_t_pairs
from modelcmp.stats.ranks.signs import permutation_test
from modelcmp.stats.result import Alternative, EstimateResult, pvalue_from_tails, sided_interval
from modelcmp.stats.student import StudentResult, student_test
from modelcmp.stats.ties import Floats, rank_rows, tolerance

# With fewer datasets, the t-test finds a difference between equal models in up to 13% of tables.
_FEW_DATASETS = 8
_FEW_DATASETS_FOR_TWO = 40


def win_shares(table: ArrayLike) -> Floats:
    """For each score, the share of the others in its row that are lower; a tie counts half.

    >>> win_shares([[0.9, 0.7, 0.7], [0.1, np.nan, 0.2]]).tolist()
    [[1.0, 0.25, 0.25], [0.0, nan, 1.0]]
    """
    ranks = rank_rows(table)
    present = np.count_nonzero(~np.isnan(ranks), axis=1, keepdims=True)
    return (present - ranks) / (present - 1)


@dataclass(frozen=True, kw_only=True)
class WinRateResult(StudentResult):
    """A t-test of a difference in win rate, which cannot leave −1 to 1."""

    def _interval(self, confidence_level: float) -> Interval:
        low, high = super()._interval(confidence_level)
        return Interval(max(low, -1.0), min(high, 1.0))


@dataclass(frozen=True, kw_only=True)
class SweepResult(EstimateResult):
    """The mean of a quantity that had the same value on all `n` datasets, so that t is undefined.

    Datasets that were not drawn may lie anywhere in `reach`. If their share is q, all n agree
    with probability (1 − q)ⁿ. Where they would mirror a difference, this is the sign test.
    """

    n: int
    reach: tuple[float, float]

    def _interval(self, confidence_level: float) -> Interval:
        def bound(end: float, tail: float) -> float:
            return end + (self.estimate - end) * tail ** (1 / self.n)

        return sided_interval(
            lambda tail: bound(self.reach[0], tail),
            lambda tail: bound(self.reach[1], tail),
            confidence_level,
            self.alternative,
            whole_range=(-1.0, 1.0),
        )

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        lower = self._chance(null, self.reach[1]) if null > self.estimate else 1
        upper = self._chance(null, self.reach[0]) if null < self.estimate else 1
        return pvalue_from_tails(lower, upper, alternative)

    def _chance(self, null: float, end: float) -> float:
        """That all datasets agree, if enough others lie at `end` for the mean to be `null`."""
        if end == self.estimate:
            return 0.0
        return max((null - end) / (self.estimate - end), 0) ** self.n


def win_rate_interval(shares: Floats, confidence_level: float) -> Interval:
    """The t interval of one model's mean share, within 0 to 1."""
    seen = shares[~np.isnan(shares)]
    n, mean = len(seen), float(seen.mean())
    result: EstimateResult = SweepResult(
        statistic=math.nan, pvalue=math.nan, estimate=mean, n=n, reach=(0.0, 1.0)
    )
    if deviation := clean_deviation(seen, tolerance(seen, 0)):
        result = student_test(mean, deviation / math.sqrt(n), df=n - 1, alternative="two-sided")
    low, high = result.confidence_interval(confidence_level)
    return Interval(max(low, 0.0), min(high, 1.0))


def win_rate_tests(
    shares: Floats, first: ArrayLike, second: ArrayLike, alternative: Alternative, *, exact: bool
) -> list[EstimateResult]:
    """Paired t-tests between the columns `first[i]` and `second[i]`, on the rows that both have.

    With `exact`, a pair whose mean can take too few values for a t-test gets an exact test.
    """
    pairs = list(zip(*np.array([first, second]).tolist(), strict=True))
    has_gaps, has_two_models = np.isnan(shares).any(), shares.shape[1] == 2
    if has_gaps:
        found = [
            paired_t_pairs(_shared(shares, pair), [0], [1], alternative=alternative)[0]
            for pair in pairs
        ]
    else:
        found = paired_t_pairs(shares, first, second, alternative=alternative)

    def settled(pair: tuple[int, int], result: StudentResult | None) -> EstimateResult:
        if result is None:
            return _sweep(_shared(shares, pair), alternative)
        n_datasets = (result.df or 0) + 1
        if exact and has_two_models and n_datasets < _FEW_DATASETS_FOR_TWO:
            return mcnemar_pairs(_shared(shares, pair) == 1, [0], [1], alternative=alternative)[0]
        if exact and n_datasets < _FEW_DATASETS:
            return permutation_test(*_shared(shares, pair).T, alternative=alternative)
        return WinRateResult(**vars(result))

    return list(map(settled, pairs, found))


def _shared(shares: Floats, pair: tuple[int, int]) -> Floats:
    both = shares[:, pair]
    return both[~np.isnan(both).any(axis=1)]


def _sweep(shares: Floats, alternative: Alternative) -> SweepResult:
    gap, n = float(np.subtract(*shares.T).mean()), len(shares)
    lower, upper = (1, 0.5**n) if gap > 0 else (0.5**n, 1)
    return SweepResult(
        statistic=math.nan,
        pvalue=pvalue_from_tails(lower, upper, alternative),
        estimate=gap,
        alternative=alternative,
        n=n,
        reach=(-gap, 1.0) if gap > 0 else (-1.0, -gap),
    )
