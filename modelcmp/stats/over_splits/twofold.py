"""Tests for m repetitions of two-fold cross-validation."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from modelcmp.errors import InputError, ZeroVarianceError
from modelcmp.interval import Interval
from modelcmp.stats.moments import clean_deviation, clean_mean, root_mean_square
from modelcmp.stats.result import Alternative, EstimateResult, check_alternative
from modelcmp.stats.score_arrays import as_flat, twofold_gaps
from modelcmp.stats.student import StudentResult, student_test
from modelcmp.stats.ties import Gaps, denoised

# Row differences arrive without their losses, which may be far larger and so far noisier.
_ROW_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class TwofoldFResult(EstimateResult):
    """The result of the 5x2cv F-test. An interval has NaN ends if every value is rejected."""

    df: tuple[float, float]
    overall_deviation: float
    within_deviation: float

    def _interval(self, confidence_level: float) -> Interval:
        radius = self.within_deviation * math.sqrt(special.fdtri(*self.df, confidence_level))
        if radius < self.overall_deviation:
            return Interval(math.nan, math.nan)
        reach = radius and radius * math.sqrt(1 - (self.overall_deviation / radius) ** 2)
        return Interval(self.estimate - reach, self.estimate + reach)

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        check_two_sided(alternative)
        if self.within_deviation == 0:
            return float(null == self.estimate)
        ratio = math.hypot(self.overall_deviation, self.estimate - null) / self.within_deviation
        return float(special.fdtrc(*self.df, ratio * ratio))


def t_5x2cv(a: ArrayLike, b: ArrayLike, *, alternative: Alternative = "two-sided") -> StudentResult:
    """The 5x2cv t-test (Dietterich 1998), on scores of shape (m, 2).

    t = d₁₁ / √v, with m degrees of freedom; v is the mean over repetitions of (dᵢ₁ − dᵢ₂)² / 2.
    The numerator is the first fold's difference alone, and so is the estimate.

    Parameters
    ----------
    a : array_like
        The first model's scores, a row per repetition and a column per fold.
    b : array_like
        The second model's, on the same splits.
    alternative : {"two-sided", "greater", "less"}
        "greater" means that `a - b` is above zero.

    Returns
    -------
    EstimateResult
        With the first fold's difference as `estimate`, and t as `statistic`.

    Raises
    ------
    ZeroVarianceError
        If the models differ, but by the same amount in both folds of every repetition.

    References
    ----------
    Dietterich (1998). Approximate statistical tests for comparing supervised classification
    learning algorithms. Neural Computation 10(7), 1895–1923.

    Examples
    --------
    >>> a = [[0.91, 0.88], [0.93, 0.90], [0.92, 0.89], [0.90, 0.91], [0.88, 0.92]]
    >>> b = [[0.88, 0.87], [0.90, 0.86], [0.91, 0.89], [0.86, 0.90], [0.87, 0.89]]
    >>> round(t_5x2cv(a, b).pvalue, 3)
    0.081
    """
    gaps = twofold_gaps(a, b)
    within = _within_deviation(gaps)
    return student_test(gaps.values[0, 0], within, df=len(gaps.values), alternative=alternative)


def f_5x2cv(
    a: ArrayLike, b: ArrayLike, *, alternative: Alternative = "two-sided"
) -> TwofoldFResult:
    """The combined 5x2cv F-test (Alpaydin 1999), on scores of shape (m, 2).

    F = mean(d²) / v, with (2m, m) degrees of freedom and v as in `t_5x2cv`. The estimate is the
    mean difference, and the interval holds the values that the test does not reject.
    Squaring loses the sign, so the test is always two-sided.

    Parameters
    ----------
    a : array_like
        The first model's scores, a row per repetition and a column per fold.
    b : array_like
        The second model's, on the same splits.
    alternative : {"two-sided", "greater", "less"}
        Anything but "two-sided" is an error.

    Returns
    -------
    EstimateResult
        With the mean difference as `estimate`, and F as `statistic`.

    Raises
    ------
    ZeroVarianceError
        As `t_5x2cv` does.

    References
    ----------
    Alpaydin (1999). Combined 5×2 cv F test for comparing supervised classification learning
    algorithms. Neural Computation 11(8), 1885–1892.

    Examples
    --------
    >>> a = [[0.91, 0.88], [0.93, 0.90], [0.92, 0.89], [0.90, 0.91], [0.88, 0.92]]
    >>> b = [[0.88, 0.87], [0.90, 0.86], [0.91, 0.89], [0.86, 0.90], [0.87, 0.89]]
    >>> round(f_5x2cv(a, b).pvalue, 3)
    0.099
    """
    check_two_sided(alternative)
    gaps = twofold_gaps(a, b)
    within = _within_deviation(gaps)
    ratio = root_mean_square(gaps.values) / within if within else 0.0
    df = (gaps.values.size, len(gaps.values))
    return TwofoldFResult(
        statistic=ratio**2,
        pvalue=float(special.fdtrc(*df, ratio**2)),
        df=df,
        estimate=clean_mean(*gaps),
        overall_deviation=clean_deviation(*gaps, ddof=0),
        within_deviation=within,
    )


def balanced_t(
    a: ArrayLike, b: ArrayLike, *, df: float | None = None, alternative: Alternative = "two-sided"
) -> StudentResult:
    """The conservative t-test for balanced m×2 (Wang et al. 2014), on shape (m, 2).

    t = d̄ / s, with s² = Σ(d − d̄)² / 2m.

    Parameters
    ----------
    a : array_like
        The first model's scores, a row per repetition and a column per fold.
    b : array_like
        The second model's, on the same splits.
    df : float, optional
        Degrees of freedom, m by default. The published test takes 2m − 1, which is too many for a
        stable learner: its two folds mirror each other around d̄.
    alternative : {"two-sided", "greater", "less"}
        "greater" means that `a - b` is above zero.

    Returns
    -------
    EstimateResult
        With the mean difference as `estimate`, and t as `statistic`.

    Raises
    ------
    ZeroVarianceError
        If the difference is constant and not zero.

    References
    ----------
    Wang, Wang, Jia and Li (2014). Blocked 3×2 cross-validated t-test for comparing supervised
    classification learning algorithms. Neural Computation 26(1), 208–235.

    Examples
    --------
    >>> a = [[0.91, 0.88], [0.93, 0.90], [0.92, 0.89], [0.90, 0.91], [0.88, 0.92]]
    >>> b = [[0.88, 0.87], [0.90, 0.86], [0.91, 0.89], [0.86, 0.90], [0.87, 0.89]]
    >>> round(balanced_t(a, b).pvalue, 3)
    0.187
    """
    gaps = twofold_gaps(a, b)
    if df is None:
        df = len(gaps.values)
    elif not 0 < df < math.inf:
        raise InputError(f"`df=` must be a positive number; got {df!r}.")
    deviation = clean_deviation(*gaps, ddof=0)
    return student_test(clean_mean(*gaps), deviation, df=df, alternative=alternative)


def balanced_z(
    row_differences: Iterable[ArrayLike], *, alternative: Alternative = "two-sided"
) -> StudentResult:
    """The z-test for balanced m×2, on the two models' difference in each test row.

    z = d̄ / √(c·w/n) for n rows, where w is the mean over folds of the variance within a fold, and
    c = max(1.1, 1 + 1/2m). It carries the block-regularized McNemar test (Yang et al. 2023)
    over to any loss that is a mean over independent rows.

    Parameters
    ----------
    row_differences : iterable of array_like
        One array for each of the 2m folds.
    alternative : {"two-sided", "greater", "less"}
        "greater" means that the mean difference is above zero.

    Returns
    -------
    EstimateResult
        With the mean difference as `estimate`, and z as `statistic`.

    Raises
    ------
    ZeroVarianceError
        If the difference is constant in every fold, and not zero overall.

    References
    ----------
    Yang, Wang, Song and Li (2023). Block-regularized 5×2 cross-validated McNemar's test for
    comparing two classification algorithms. arXiv:2304.03990.

    Examples
    --------
    >>> folds = [[1, 0, 0, 1, 0], [0, 0, 1, -1, 0], [1, 1, 0, 0, 0], [0, 1, 0, 0, 0]]
    >>> round(balanced_z(folds).estimate, 2)
    0.25
    """
    folds = [as_flat(rows, f"row_differences[{i}]") for i, rows in enumerate(row_differences)]
    if not folds or len(folds) % 2:
        raise InputError(
            f"`row_differences` needs two arrays for each repetition; got {len(folds)} in all."
        )
    gaps = [Gaps(rows, _ROW_TOLERANCE * np.abs(rows)) for rows in folds]
    means = np.array([clean_mean(*fold) for fold in gaps])
    estimate = clean_mean(means, _ROW_TOLERANCE * np.abs(means))
    deviation = root_mean_square(np.array([clean_deviation(*fold) for fold in gaps]))
    n_rows = 2 * sum(map(len, folds)) / len(folds)
    inflation = max(1.1, 1 + 1 / len(folds))
    standard_error = deviation * math.sqrt(inflation / n_rows)
    return student_test(estimate, standard_error, df=None, alternative=alternative)


def _within_deviation(gaps: Gaps) -> float:
    """√v, which is zero only if there is no difference at all."""
    swings = denoised(gaps.values[:, 0] - gaps.values[:, 1], gaps.noise.max(axis=1))
    if gaps.values.any() and not swings.any():
        raise ZeroVarianceError(
            "The differences have zero variance within every repetition, so the statistic is "
            "undefined and there is no p-value. Use more or other splits."
        )
    return root_mean_square(swings) / math.sqrt(2)


def check_two_sided(alternative: Alternative) -> None:
    check_alternative(alternative)
    if alternative != "two-sided":
        raise InputError(
            "The 5x2cv F-test squares the differences, so it cannot answer a one-sided question "
            '(`alternative=`, `margin=`). Use `test="5x2cv-t"` or `test="balanced-t"`.'
        )
