"""An interval and a p-value read from the same bootstrap draws, so that they always agree."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from modelcmp.interval import Interval
from modelcmp.stats.moments import root_mean_square
from modelcmp.stats.result import Alternative, EstimateResult, pvalue_from_tails, sided_interval
from modelcmp.stats.ties import differences


@dataclass(frozen=True, kw_only=True)
class BootstrapResult(EstimateResult):
    """A percentile bootstrap of a difference, which is also its `statistic`."""

    draws: NDArray[np.float64] = field(repr=False, compare=False)

    @cached_property
    def standard_error(self) -> float:
        """The standard deviation of the draws."""
        return root_mean_square(self.draws - self.draws.mean(), ddof=min(len(self.draws) - 1, 1))

    def _interval(self, confidence_level: float) -> Interval:
        return percentile_interval(self.draws, confidence_level, self.alternative)

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        return percentile_pvalue(self.draws, null, alternative)


def percentile_pvalue(draws: NDArray[np.float64], null: float, alternative: Alternative) -> float:
    """(hits + 1) / (draws + 1), a hit being a draw that reaches `null` or passes it."""
    gaps = differences(draws, null)
    lower, upper = ((hits.sum() + 1) / (len(gaps) + 1) for hits in (gaps >= 0, gaps <= 0))
    return pvalue_from_tails(lower, upper, alternative)


def percentile_interval(
    draws: NDArray[np.float64], confidence_level: float, alternative: Alternative = "two-sided"
) -> Interval:
    """The null values that `percentile_pvalue` does not reject: all, if the draws are too few."""
    ordered = np.concatenate([[-math.inf], np.sort(draws), [math.inf]])

    def rank(tail: float) -> int:
        return max(math.ceil(round(tail * (len(draws) + 1), 9)) - 1, 0)

    return sided_interval(
        lambda tail: ordered[rank(tail)],
        lambda tail: ordered[-1 - rank(tail)],
        confidence_level,
        alternative,
    )
