"""Which pairs of models differ in mean rank."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from modelcmp.errors import check_choice, check_count, check_probability
from modelcmp.stats.score_arrays import as_table
from modelcmp.stats.ties import Floats, rank_rows

# Beyond this range, the tail is below the smallest float.
_WIDEST = 56.0
_STEP = 0.1
_OFFSETS = np.arange(-65, 86) * _STEP
# The logarithm of the tail bends less and less, so the knots of its spline thin out.
_KNOTS = np.concatenate([np.arange(0, 9, 0.05), np.arange(9, _WIDEST + 0.1, 0.25)])


@dataclass(frozen=True, kw_only=True, eq=False)
class NemenyiResult:
    """Two k×k arrays, or DataFrames labelled by model if the table was one.

    Attributes
    ----------
    statistic : ndarray or DataFrame
        z, the gap between two mean ranks over its standard error.
    pvalue : ndarray or DataFrame
        The p-values, which already allow for all pairs being tested.
    """

    statistic: Any
    pvalue: Any


def nemenyi(table: ArrayLike) -> NemenyiResult:
    """Compare the mean ranks of all pairs of models (Nemenyi 1963; Demšar 2006).

    z = |R₁ − R₂| / √(k(k + 1) / 6N), and the p-value is the probability that the range of k
    standard normals exceeds z√2. Use it after `friedman` has rejected.

    Parameters
    ----------
    table : array_like
        A row per dataset and a column per model.

    Returns
    -------
    NemenyiResult
        With `statistic` (z) and `pvalue`, each k × k: DataFrames if the table was one.

    References
    ----------
    Nemenyi (1963). Distribution-free multiple comparisons. PhD thesis, Princeton University.

    Demšar (2006). Statistical comparisons of classifiers over multiple data sets. Journal of
    Machine Learning Research 7, 1–30.

    Examples
    --------
    >>> table = [[81, 78, 70], [66, 69, 60], [92, 85, 84], [75, 71, 64], [58, 51, 53]]
    >>> nemenyi(table).pvalue[0].round(3).tolist()
    [1.0, 0.415, 0.031]
    """
    ranks = rank_rows(as_table(table))
    n_datasets, n_models = ranks.shape
    sums = ranks.sum(axis=0)
    z = np.abs(sums[:, None] - sums) / n_datasets / rank_standard_error(n_models, n_datasets)
    pvalues = nemenyi_pvalues(z, n_models)
    if isinstance(table, pd.DataFrame):
        z, pvalues = (pd.DataFrame(square, table.columns, table.columns) for square in (z, pvalues))
    return NemenyiResult(statistic=z, pvalue=pvalues)


def critical_difference(
    n_models: int, n_datasets: int, *, alpha: float = 0.05, method: str = "nemenyi"
) -> float:
    """The gap between two mean ranks beyond which they differ: q √(k(k + 1) / 6N).

    Parameters
    ----------
    n_models : int
        The number of models, k.
    n_datasets : int
        The number of datasets, N.
    alpha : float
        The family-wise error rate.
    method : str
        "nemenyi" for all pairs, where q is the studentized range quantile over √2; or
        "bonferroni-dunn" against one control, where q is the normal quantile at α / 2(k − 1).

    Returns
    -------
    float
        The gap, in ranks.

    References
    ----------
    Demšar (2006). Statistical comparisons of classifiers over multiple data sets. Journal of
    Machine Learning Research 7, 1–30.

    Examples
    --------
    >>> round(critical_difference(3, 4), 3)
    1.657
    """
    check_count("n_models", n_models, 2)
    check_count("n_datasets", n_datasets)
    check_probability("alpha", alpha)
    check_choice("method", method, ("nemenyi", "bonferroni-dunn"))
    if method == "nemenyi":
        quantile = _range_isf(alpha, n_models) / math.sqrt(2)
    else:
        quantile = -special.ndtri(alpha / (2 * (n_models - 1)))
    return float(quantile * rank_standard_error(n_models, n_datasets))


def rank_standard_error(n_models: int, n_datasets: int) -> float:
    """The standard error of the gap between two mean ranks."""
    return math.sqrt(n_models * (n_models + 1) / 6 / n_datasets)


def rank_z_pvalues(z: ArrayLike) -> Floats:
    """Two-sided p-values, each for one pair on its own."""
    return 2 * special.ndtr(-np.abs(np.asarray(z, dtype=float)))


def nemenyi_pvalues(z: ArrayLike, n_models: int) -> Floats:
    """Two-sided p-values that allow for all pairs of `n_models` being tested."""
    return _range_sf(math.sqrt(2) * np.abs(np.asarray(z, dtype=float)), n_models)


def _range_sf(ranges: Floats, k: int) -> Floats:
    """P(the range of k standard normals ≥ each of `ranges`); NaN stays NaN.

    scipy's `studentized_range.sf` is slow, and gives 0 below about 1e-16.
    """
    distinct, inverse = np.unique(np.minimum(ranges, _WIDEST).ravel(), return_inverse=True)
    # A spline is least exact at its ends, so it runs well past the widest range asked for.
    knots = _KNOTS[: np.searchsorted(_KNOTS, np.nanmax(distinct, initial=0) + 2)]
    if len(distinct) <= len(knots):
        logs = _log_sf(distinct, k)
    else:
        from scipy.interpolate import make_interp_spline

        logs = make_interp_spline(knots, _log_sf(knots, k), k=7)(distinct)
    tails = np.where(distinct == 0, 1.0, np.exp(np.minimum(logs, 0)))
    return tails[inverse].reshape(ranges.shape)


def _range_isf(tail: float, k: int) -> float:
    """The range that is exceeded with probability `tail`."""
    from scipy.optimize import brentq

    # It lies between the quantile for one pair and Bonferroni's for all pairs.
    low, high = -math.sqrt(2) * special.ndtri([tail / 2, tail / (k * (k - 1))])
    return brentq(lambda q: _log_sf(np.array([q]), k)[0] - math.log(tail), low / 1.01, high * 1.01)


def _log_sf(ranges: Floats, k: int) -> Floats:
    """Integrate, over the maximum x, the probability that some other value lies below x − range."""
    q = ranges[:, None]
    x = q / 2 + _OFFSETS
    below = special.ndtr(x)
    with np.errstate(divide="ignore"):
        log_all_near = (k - 1) * np.log1p(-np.minimum(special.ndtr(x - q) / below, 1))
    # The factor exp(q²/4), taken out again below, keeps the integrand from underflowing.
    density = k * np.exp(q**2 / 4 - x**2 / 2 + (k - 1) * np.log(below)) / math.sqrt(2 * math.pi)
    return np.log(_STEP * np.sum(density * -np.expm1(log_all_near), axis=1)) - ranges**2 / 4
