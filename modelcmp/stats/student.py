"""An estimate over its standard error: the common end of every t-test and z-test."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from modelcmp.errors import ZeroVarianceError
from modelcmp.interval import Interval
from modelcmp.stats.result import (
    Alternative,
    EstimateResult,
    check_alternative,
    pvalue_from_tails,
    pvalues_from_tails,
    sided_interval,
)
from modelcmp.stats.ties import Floats


@dataclass(frozen=True, kw_only=True)
class StudentResult(EstimateResult):
    """The result of a t-test, or of a z-test when `df` is None."""

    df: float | None = None
    standard_error: float = field()

    def _interval(self, confidence_level: float) -> Interval:
        return sided_interval(
            lambda tail: self.estimate - self._reach(tail),
            lambda tail: self.estimate + self._reach(tail),
            confidence_level,
            self.alternative,
        )

    def _reach(self, tail: float) -> float:
        return -_quantile(tail, self.df) * self.standard_error

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        if self.standard_error == 0:
            return pvalue_from_tails(self.estimate >= null, self.estimate <= null, alternative)
        return float(
            student_pvalues((self.estimate - null) / self.standard_error, self.df, alternative)
        )


def student_test(
    estimate: float,
    standard_error: float,
    *,
    df: float | None,
    alternative: Alternative,
    null: float = 0.0,
) -> StudentResult:
    """Test `estimate` against `null`. The caller rounds noise in either input to exactly zero."""
    check_alternative(alternative)
    if standard_error > 0:
        statistic = (estimate - null) / standard_error
        pvalue = float(student_pvalues(statistic, df, alternative))
    elif estimate == null:
        statistic, pvalue = 0.0, 1.0
    else:
        raise ZeroVarianceError(
            f"The differences have zero variance (the estimate is {estimate - null:g} throughout), "
            "so the statistic is undefined and there is no p-value. Use more or other splits."
        )
    return StudentResult(
        statistic=float(statistic),
        pvalue=pvalue,
        df=df,
        estimate=float(estimate),
        standard_error=float(standard_error),
        alternative=alternative,
    )


def student_pvalues(statistics: ArrayLike, df: float | None, alternative: Alternative) -> Floats:
    both_ways = np.multiply.outer([1, -1], statistics)
    lower, upper = special.ndtr(both_ways) if df is None else special.stdtr(df, both_ways)
    return pvalues_from_tails(lower, upper, alternative)


@lru_cache
def _quantile(tail: float, df: float | None) -> float:
    """Cached, since all pairs of a comparison ask for the same one."""
    return float(special.ndtri(tail) if df is None else special.stdtrit(df, tail))
