"""Tests on rows in time order, where a difference resembles those just before it."""

import math
from operator import itemgetter

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from modelcmp.errors import InputError, check_count, warn
from modelcmp.stats.moments import clean_deviation, clean_mean, root_mean_square
from modelcmp.stats.result import Alternative, check_alternative
from modelcmp.stats.score_arrays import as_flat, paired_gaps
from modelcmp.stats.student import StudentResult, student_test
from modelcmp.stats.ties import RELATIVE_TOLERANCE, Floats, Gaps, denoised, gaps_between

_FEWEST_ROWS = 3


def cosine_t(
    a: ArrayLike, b: ArrayLike | None = None, *, alternative: Alternative = "two-sided"
) -> StudentResult:
    """Test the mean of `a - b` over rows in time order, allowing for autocorrelation.

    The variance of the mean of n differences is the mean square of their ν slowest cosine
    terms, over n. The test has ν = max(⌊0.4 n^(2/3)⌋, 2) degrees of freedom. It rejects too
    often if differences about n/ν rows apart are still alike.

    Parameters
    ----------
    a : array_like
        The first model's score or loss at each time, in time order; 3 or more.
    b : array_like, optional
        The second model's, at the same times. Without it, the estimate is the mean of `a`,
        tested against 0; if `a` is a constant other than 0, the p-value is NaN.
    alternative : {"two-sided", "greater", "less"}
        "greater" means that `a - b` is above zero.

    Returns
    -------
    EstimateResult
        With the mean difference as `estimate`, and t as `statistic`.

    Raises
    ------
    ZeroVarianceError
        If the difference between two models is constant and not zero.

    References
    ----------
    Lazarus, Lewis, Stock and Watson (2018). HAR inference: recommendations for practice.
    Journal of Business & Economic Statistics 36(4), 541–559.

    Examples
    --------
    >>> a, b = [5, 7, 8, 6, 4, 5, 7, 9, 8, 6, 5, 6], [4, 5, 5, 5, 4, 4, 5, 6, 6, 5, 5, 4]
    >>> result = cosine_t(a, b)
    >>> result.estimate, result.df
    (1.5, 2)
    """
    check_alternative(alternative)
    if b is None:
        gaps = gaps_between(as_flat(a, "a", minimum=_FEWEST_ROWS), 0.0)
    else:
        gaps = paired_gaps(a, b, minimum=_FEWEST_ROWS)
    n, estimate = len(gaps.values), clean_mean(*gaps)
    df = _count_cosines(n)
    terms = fft.dct(gaps.values - estimate, norm="ortho")[1 : df + 1]
    deviation = float(denoised(root_mean_square(terms), root_mean_square(gaps.noise)))
    if b is None and deviation == 0 and estimate != 0:
        return StudentResult(
            statistic=math.nan,
            pvalue=math.nan,
            df=df,
            estimate=estimate,
            standard_error=0.0,
            alternative=alternative,
        )
    return student_test(estimate, deviation / math.sqrt(n), df=df, alternative=alternative)


def diebold_mariano(
    a: ArrayLike, b: ArrayLike, *, horizon: int = 1, alternative: Alternative = "two-sided"
) -> StudentResult:
    """Test the mean of `a - b` for forecasts made `horizon` steps ahead.

    It equals R's `forecast::dm.test`: the variance counts the autocovariances up to lag
    `horizon` − 1, with the small-sample factor of Harvey, Leybourne and Newbold, and t has
    n − 1 degrees of freedom. It takes differences further apart to be uncorrelated, which
    `cosine_t` does not.

    Parameters
    ----------
    a : array_like
        The first model's loss at each time, such as its absolute error, in time order.
    b : array_like
        The second model's, at the same times.
    horizon : int
        How many steps ahead the forecasts look; less than the number of rows.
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

    Warns
    -----
    ModelcmpWarning
        If that variance is not positive. Lag j is then weighted by 1 − j / `horizon`, as with
        R's `varestimator="bartlett"`.

    References
    ----------
    Diebold and Mariano (1995). Comparing predictive accuracy. Journal of Business & Economic
    Statistics 13(3), 253–263.

    Harvey, Leybourne and Newbold (1997). Testing the equality of prediction mean squared errors.
    International Journal of Forecasting 13(2), 281–291.

    Examples
    --------
    >>> a, b = [5, 7, 8, 6, 4, 5, 7, 9, 8, 6, 5, 6], [4, 5, 5, 5, 4, 4, 5, 6, 6, 5, 5, 4]
    >>> round(diebold_mariano(a, b, horizon=2).statistic, 2)
    4.0
    """
    check_count("horizon", horizon)
    gaps = paired_gaps(a, b)
    n = len(gaps.values)
    if horizon >= n:
        raise InputError(
            f"`horizon=` must be less than the number of rows, {n:,}; got {horizon:,}. "
            "Give it in rows, or use a longer series."
        )
    lags = np.arange(1, horizon)
    correlations = _autocorrelations(gaps, horizon - 1)
    inflation = 1 + 2 * correlations.sum()
    if inflation <= RELATIVE_TOLERANCE:
        warn(
            f"The Diebold–Mariano variance is not positive at `horizon={horizon}`, so the "
            'autocovariances were given Bartlett\'s weights. `test="cosine-t"` needs no horizon.'
        )
        inflation = 1 + 2 * correlations @ (1 - lags / horizon)
    effective_rows = (n - horizon) * (n - horizon + 1) / n
    standard_error = clean_deviation(*gaps, ddof=0) * math.sqrt(inflation / effective_rows)
    return student_test(clean_mean(*gaps), standard_error, df=n - 1, alternative=alternative)


def time_blocks(n: int) -> NDArray[np.intp]:
    """Each row's number among ν + 1 consecutive blocks of nearly equal size, ν as in `cosine_t`."""
    return np.arange(n) * min(_count_cosines(n) + 1, n) // max(n, 1)


def lag_one_autocorrelation(differences: ArrayLike) -> float:
    """The correlation of each difference with the next, as R's `acf` has it; 0 if constant."""
    values = as_flat(differences, "differences", minimum=1)
    return _autocorrelations(gaps_between(values, 0.0), 1).item()


def looks_serial(differences: ArrayLike) -> bool:
    """Whether neighbours are alike enough to matter (0.1), and more than by chance (3/√n)."""
    return lag_one_autocorrelation(differences) > max(0.1, 3 / math.sqrt(np.size(differences)))


def lasting_correlation(differences: ArrayLike) -> tuple[int, float] | None:
    """A lag and its autocorrelation, if that lasts too long for `cosine_t` and `time_blocks`.

    Both take stretches of n/ν rows to be independent. The lags that are searched run from a
    quarter of a stretch to two, which also finds a season of about that length.
    """
    values = as_flat(differences, "differences", minimum=1)
    n = len(values)
    stretch = n / _count_cosines(n)
    correlations = _autocorrelations(gaps_between(values, 0.0), min(int(2 * stretch), n - 1))
    far = [*enumerate(correlations.tolist(), 1)][math.ceil(stretch / 4) - 1 :]
    lag, largest = max(far, key=itemgetter(1), default=(0, 0.0))
    return (lag, largest) if largest > max(0.25, 3 / math.sqrt(n)) else None


def _count_cosines(n: int) -> int:
    # Rounded, so that 1,000 rows give 40 and not 39.99….
    return max(math.floor(round(0.4 * n ** (2 / 3), 9)), 2)


def _autocorrelations(gaps: Gaps, n_lags: int) -> Floats:
    """At lags 1 to `n_lags`."""
    deviation = clean_deviation(*gaps, ddof=0)
    if deviation == 0:
        return np.zeros(n_lags)
    z = (gaps.values - gaps.values.mean()) / deviation
    return np.array([z[lag:] @ z[:-lag] for lag in range(1, n_lags + 1)]) / len(z)
