"""Tests on rows in time order, where a difference resembles those just before it."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft, special

from modelcmp.errors import InputError, check_count, warn
from modelcmp.stats.moments import clean_deviation, clean_mean, root_mean_square
from modelcmp.stats.result import Alternative, check_alternative
from modelcmp.stats.score_arrays import as_flat, paired_gaps
from modelcmp.stats.student import StudentResult, student_test
from modelcmp.stats.ties import RELATIVE_TOLERANCE, Floats, Gaps, denoised, gaps_between

_FEWEST_ROWS = 3
# A series whose effective sample size is below this gets no p-value.
_FEWEST_EFFECTIVE_ROWS = 10
# Each cosine term must stand for this many times the longest lag that is correlated.
_LAGS_PER_TERM = 6
# Bursts of large differences lower the degrees of freedom no further than this.
_FEWEST_BURSTS = 10


def cosine_t(
    a: ArrayLike,
    b: ArrayLike | None = None,
    *,
    df: int | None = None,
    alternative: Alternative = "two-sided",
) -> StudentResult:
    """Test the mean of `a - b` over rows in time order, allowing for autocorrelation.

    The variance of the mean of n differences is the mean square of their ν lowest-frequency
    cosine terms, over n, and the test has ν degrees of freedom. ν starts at
    max(⌊0.4 n^(2/3)⌋, 2), and is lowered if the differences are correlated at long lags. The test
    has fewer degrees of freedom if a few bursts hold most of the variance. A series that is too
    short for its autocorrelation gets a p-value of NaN.

    Parameters
    ----------
    a : array_like
        The first model's score or loss at each time, in time order; 3 or more.
    b : array_like, optional
        The second model's, at the same times. Without it, the estimate is the mean of `a`,
        tested against 0; if `a` is a constant other than 0, the p-value is NaN.
    df : int, optional
        A fixed ν, less than the number of rows. By default it is chosen from the data.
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
    >>> result = cosine_t(a, b, df=2)
    >>> result.estimate, result.df
    (1.5, 2)
    """
    check_alternative(alternative)
    if b is None:
        gaps = gaps_between(as_flat(a, "a", minimum=_FEWEST_ROWS), 0.0)
    else:
        gaps = paired_gaps(a, b, minimum=_FEWEST_ROWS)
    n, estimate = len(gaps.values), clean_mean(*gaps)
    if df is not None:
        check_count("df", df)
        if df >= n:
            raise InputError(f"`df=` must be less than the number of rows, {n:,}; got {df:,}.")
    centred = denoised(gaps.values - estimate, np.maximum(gaps.noise, gaps.noise.mean()))
    deviation, df = long_run_deviation(centred, most=most_cosines(n), df=df)
    deviation = float(denoised(deviation, root_mean_square(gaps.noise)))
    error = deviation / math.sqrt(n)
    if math.isnan(error) or (b is None and error == 0 and estimate != 0):
        return StudentResult(
            statistic=math.nan,
            pvalue=math.nan,
            df=df,
            estimate=estimate,
            standard_error=error,
            alternative=alternative,
        )
    return student_test(estimate, error, df=df, alternative=alternative)


def long_run_deviation(centred: Floats, *, most: int, df: int | None = None) -> tuple[float, int]:
    """The root mean square of the first cosine terms, and its df. NaN for too short a series."""
    n, size = len(centred), root_mean_square(centred)
    if size == 0:
        return 0.0, df or most
    z = centred / size
    squares = fft.dct(z, norm="ortho")[1:] ** 2
    n_terms = df
    if df is None:
        r = z[1:] @ z[:-1] / n
        if r > 2 / math.sqrt(n) and n * (1 - r) / (1 + r) < _FEWEST_EFFECTIVE_ROWS:
            return math.nan, 1
        n_terms = _flat_terms(squares, min(most, n // (_LAGS_PER_TERM * _memory(z) or 1)))
        # A variance that comes from a few stretches of time is known only as well as they allow.
        shares = np.bincount(np.arange(n) * 2 * most // n, z**2) / n
        df = min(n_terms, max(round(1 / float(shares @ shares)), _FEWEST_BURSTS))
    return size * math.sqrt(squares[:n_terms].mean()), df


def most_cosines(n: int) -> int:
    # Rounded, so that 1,000 rows give 40 and not 39.99….
    return max(math.floor(round(0.4 * n ** (2 / 3), 9)), 2)


def _memory(z: Floats) -> int:
    """The longest lag whose autocorrelation is above 0.2 and beyond chance; 0 if there is none."""
    n, n_lags = len(z), len(z) // 4
    products = _lagged_products(z, n_lags)
    r = products / n
    if not (r > 0.2).any():
        return 0
    # Bartlett's variance, on the products' own spread so that two outliers make no season.
    variances = np.abs(_lagged_products(z**2, n_lags)) * (1 + 2 * (np.cumsum(r**2) - r**2))
    # Missing a season is the worse error, and most seasons are short, so short lags are tested
    # leniently. In a long series, the threshold of 0.2 keeps false alarms rare.
    levels = np.minimum(0.5 / np.arange(1, n_lags + 1), 0.15)
    is_clear = products > -special.ndtri(levels) * np.sqrt(variances)
    return int(np.flatnonzero(is_clear & (r > 0.2)).max(initial=-1)) + 1


def _flat_terms(squares: Floats, most: int) -> int:
    """Halve the number of terms while an F-test finds the slower half above those that follow."""
    chosen = count = max(most, 1)
    while count >= 4:
        half = count // 2
        slow, next_ = squares[:half], squares[half : 8 * half]
        with np.errstate(divide="ignore", invalid="ignore"):
            pvalue = special.fdtrc(half, len(next_), slow.mean() / next_.mean())
        # Once a step has failed, only strong evidence of a slower drift lowers it further.
        if pvalue <= (0.15 if chosen == count else 0.01):
            chosen = half
        count = half
    return chosen


def _lagged_products(z: Floats, n_lags: int) -> Floats:
    """Σ z[t]·z[t + lag], for lags 1 to `n_lags`."""
    size = fft.next_fast_len(len(z) + n_lags, real=True)
    return fft.irfft(np.abs(fft.rfft(z, size)) ** 2, size)[1 : n_lags + 1]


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


def time_blocks(n: int, df: int | None = None) -> NDArray[np.intp]:
    """Each row's number among ν + 1 consecutive blocks; by default ν is the most for n rows."""
    return np.arange(n) * min((df or most_cosines(n)) + 1, n) // max(n, 1)


def lag_one_autocorrelation(differences: ArrayLike) -> float:
    """The correlation of each difference with the next, as R's `acf` has it; 0 if constant."""
    values = as_flat(differences, "differences", minimum=1)
    return _autocorrelations(gaps_between(values, 0.0), 1).item()


def looks_serial(differences: ArrayLike) -> bool:
    """Whether the lag-1 autocorrelation is large enough to matter (0.1), and significant (3/√n)."""
    return lag_one_autocorrelation(differences) > max(0.1, 3 / math.sqrt(np.size(differences)))


def _autocorrelations(gaps: Gaps, n_lags: int) -> Floats:
    """At lags 1 to `n_lags`."""
    deviation = clean_deviation(*gaps, ddof=0)
    if deviation == 0:
        return np.zeros(n_lags)
    z = (gaps.values - gaps.values.mean()) / deviation
    return np.array([z[lag:] @ z[:-lag] for lag in range(1, n_lags + 1)]) / len(z)
