"""A t-test of any metric, adjusted for skewness and for rows that the test set may have missed.

The plain t-test fails when a few rows decide the result: a test set that happens to lack the rows
on which a model loses shows both a better score and less variance. So this test takes the variance
as it would be under the null, as Wilson's interval does, and no p-value is smaller than the chance
of missing all such rows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from modelcmp.interval import Interval
from modelcmp.stats.result import (
    Alternative,
    EstimateResult,
    pvalue_from_tails,
    pvalues_from_tails,
    tail_of,
)
from modelcmp.stats.ties import RELATIVE_TOLERANCE, Floats

_FEW_DF = 12
# The least skewness of an estimate falls from this to 0 as the sample grows to `_FEW_SCORES`.
_ASSUMED_SKEWNESS, _FEW_SCORES = 0.4, 20


class Side(NamedTuple):
    """The evidence that a quantity is above a null value. Fields are numbers or arrays."""

    estimate: Any
    error: Any
    df: Any
    # How fast the variance grows as the quantity falls below the estimate.
    growth: Any
    # How much a single further row could lower the estimate.
    step: Any
    # The part of that which counts against null values of 0 and above, as opposed to margins.
    step_at_zero: Any

    def pvalue(self, null: ArrayLike) -> Floats:
        # A model that is shown to be better is not inferior by any margin.
        of_margin = np.minimum(self.tail(null, self.step), self.tail(0, self.step_at_zero))
        return np.where(np.less(null, 0), of_margin, self.tail(null, self.step_at_zero))

    def limit(self, tail: float) -> Floats:
        """The null value whose p-value is `tail`."""
        t = _critical_values(self.df, tail)
        if tail >= 0.5:
            return self.estimate - t * self.error
        half = t * self.growth / 2
        reach, n_steps = t * (half + np.hypot(half, self.error)), -math.log(tail)
        near = self.estimate - np.maximum(reach, n_steps * self.step_at_zero)
        return np.where(near > 0, near, self.estimate - np.maximum(reach, n_steps * self.step))

    def null_error(self, null: ArrayLike) -> Floats:
        """The standard error that the estimate would have if `null` were true."""
        gap = np.maximum(np.subtract(self.estimate, null), 0)
        return np.hypot(self.error, np.sqrt(self.growth) * np.sqrt(gap))

    def statistic(self, null: ArrayLike) -> Floats:
        gap = np.subtract(self.estimate, null)
        with np.errstate(all="ignore"):
            return np.where(gap == 0, 0.0, gap / self.null_error(null))

    def tail(self, null: ArrayLike, step: Floats) -> Floats:
        """The t-test's p-value, or the chance of missing every row of this `step`, if larger."""
        gap = np.subtract(self.estimate, null)
        with np.errstate(all="ignore"):
            missed = np.where(gap > 0, np.minimum(np.exp(-gap / step), 0.5), self.error == 0)
        return np.maximum(special.stdtr(self.df, -self.statistic(null)), missed)


@dataclass(frozen=True, eq=False)
class Adjusted:
    """Adjusted t-tests of several quantities, such as the differences of all pairs of models.

    `below` is the evidence on minus each quantity. No interval reaches beyond ± `span`.
    """

    estimates: Floats
    # The size of each estimate's skewness.
    skewness: Floats
    above: Side
    below: Side
    span: float = math.inf

    @classmethod
    def of(
        cls,
        estimates: Floats,
        errors: Floats,
        skews: Floats,
        df: ArrayLike,
        *,
        steps: ArrayLike = 0.0,
        biases: ArrayLike = 0.0,
        share_at_zero: float = 1.0,
        n_scores: float | None = None,
        known_skewness: ArrayLike = 0.0,
        span: float = math.inf,
    ) -> Self:
        """`skews` are third cumulants over variances. `steps` and `biases` have two rows.

        The steps are how far one further row could move an estimate down, and up. The biases are
        how far it may be too high on average, and too low. A step counts in full against a margin,
        and by `share_at_zero` against no difference. `n_scores` is the effective sample size of
        data that may have a long tail; labels have none. `known_skewness` is the skewness of each
        estimate as a larger sample shows it.
        """
        down, up = np.broadcast_to(steps, (2, len(estimates)))
        too_high, too_low = np.broadcast_to(biases, (2, len(estimates)))
        df, share = np.broadcast_to(df, len(estimates)), np.where(errors == 0, 1, share_at_zero)
        skewness, least = np.abs(skews) / np.where(errors > 0, errors, 1), 0.0
        if n_scores is not None:
            # A sample understates a long tail, most of all when its mean is too low.
            skews = skews * np.where(df < _FEW_DF, 4, np.minimum(1 + 50 * skewness**2, 4))
            # A small one often shows no sign of it, so some is assumed on both sides.
            least = _ASSUMED_SKEWNESS * max(1 - n_scores / _FEW_SCORES, 0)
        known = np.broadcast_to(known_skewness, len(estimates))
        floors = np.maximum([-known, known], least)
        below_tail, above_tail = np.maximum([-skews, skews], floors * errors)
        above = Side(estimates - too_high, errors, df, below_tail, down, share * down)
        below = Side(-estimates - too_low, errors, df, above_tail, up, share * up)
        return cls(estimates, np.maximum(skewness, floors.max(axis=0)), above, below, span)

    @property
    def signed_skewness(self) -> Floats:
        return np.nan_to_num(self.skewness * np.sign(self.below.growth - self.above.growth))

    def intervals(self, confidence_level: float, alternative: Alternative = "two-sided") -> Floats:
        """The two ends, a row per quantity."""
        tail = tail_of(confidence_level, alternative)
        ends = np.column_stack([self.above.limit(tail), -self.below.limit(tail)])
        is_bounded = [alternative != "less", alternative != "greater"]
        return np.where(is_bounded, ends, [-math.inf, math.inf]).clip(-self.span, self.span)

    def plain(self) -> Self:
        """The same tests without their adjustments."""
        return self.of(self.estimates, self.above.error, 0 * self.estimates, self.above.df)

    def is_nearly_plain(self, df: ArrayLike, most_skewness: float = 0.1) -> bool:
        """Whether a plain t-test with `df` would keep its one-sided 5% under about 7%."""
        plain_reach = _critical_values(df, 0.025) * self.above.error
        for side in (self.above, self.below):
            reach = side.estimate - side._replace(growth=0.0).limit(0.025)
            if (reach > 1.1 * plain_reach).any():
                return False
        return not (self.skewness > most_skewness).any()

    def results(self, alternative: Alternative) -> "ResultBatch":
        lower, upper = (side.tail(0, side.step_at_zero) for side in (self.below, self.above))
        pvalues = pvalues_from_tails(lower, upper, alternative)
        intervals = partial(self.intervals, alternative=alternative)
        return ResultBatch(self, pvalues, intervals, partial(self._result, pvalues, alternative))

    def take(self, places: Any) -> Self:
        above, below = (Side(*(each[places] for each in side)) for side in (self.above, self.below))
        return type(self)(self.estimates[places], self.skewness[places], above, below, self.span)

    def _result(self, pvalues: Floats, alternative: Alternative, place: int) -> "AdjustedResult":
        own = self.take(place)
        # Without any variance, one row's step is all that the data say of their noise.
        error = own.above.error or max(own.above.step, own.below.step)
        statistic = own.above.statistic(0).clip(0) - own.below.statistic(0).clip(0)
        return AdjustedResult(
            statistic=float(own.estimates / error if np.isinf(statistic) else statistic),
            pvalue=float(pvalues[place]),
            df=float(own.above.df),
            estimate=float(own.estimates),
            standard_error=float(error),
            alternative=alternative,
            test=own,
        )


@dataclass(frozen=True, kw_only=True)
class AdjustedResult(EstimateResult):
    """The result of an adjusted t-test."""

    df: float | None = None
    standard_error: float = field()
    test: Adjusted = field(repr=False, compare=False)

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        lower, upper = self.test.below.pvalue(-null), self.test.above.pvalue(null)
        return pvalue_from_tails(float(lower), float(upper), alternative)

    def _interval(self, confidence_level: float) -> Interval:
        return Interval(*self.test.intervals(confidence_level, self.alternative)[0].tolist())


@dataclass(frozen=True, eq=False)
class ResultBatch(Sequence[EstimateResult]):
    """The results of many pairs as arrays. Making an object of each would take most of the time."""

    # The pairs' adjusted t-tests, or for another test the nearest ones.
    adjusted: Adjusted
    pvalues: Floats
    intervals: Callable[[float], Floats]
    result_at: Callable[[int], EstimateResult]

    def __len__(self) -> int:
        return len(self.pvalues)

    def __getitem__(self, place: Any) -> Any:
        return self.result_at(range(len(self))[place])


def _critical_values(df: Any, tail: float) -> Floats:
    """Student's, found once for each of the few distinct `df`."""
    distinct, inverse = np.unique(df, return_inverse=True)
    return -special.stdtrit(distinct, tail)[inverse].reshape(np.shape(df))


def pair_moments(
    influence: Floats, first: NDArray[np.intp], second: NDArray[np.intp]
) -> tuple[Floats, Floats]:
    """√Σu² and Σu³ / Σu² for each u = `influence[first[i]]` − `influence[second[i]]`.

    Matrix products give all pairs at once. A pair so similar that this would lose digits is
    computed on its own.
    """
    sizes = np.abs(influence).max(axis=1)
    z = influence / np.where(sizes > 0, sizes, 1)[:, None]
    squares, cubes = z @ z.T, (z * z) @ z.T
    scale = np.maximum(np.maximum(sizes[first], sizes[second]), np.finfo(float).tiny)
    a, b = sizes[first] / scale, sizes[second] / scale
    apart = a**2 * squares[first, first] + b**2 * squares[second, second]
    variances = apart - 2 * a * b * squares[first, second]
    thirds = a**3 * cubes[first, first] - b**3 * cubes[second, second]
    thirds += 3 * a * b * (b * cubes[second, first] - a * cubes[first, second])
    for pair in np.flatnonzero(variances <= 1e-4 * apart):
        gaps = (influence[first[pair]] - influence[second[pair]]) / scale[pair]
        gaps *= np.abs(gaps).max() > RELATIVE_TOLERANCE
        variances[pair], thirds[pair] = gaps @ gaps, gaps**2 @ gaps
    return scale * np.sqrt(variances), scale * thirds / np.where(variances > 0, variances, 1)
