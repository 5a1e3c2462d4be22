"""Does a difference vary between the subgroups of a test set?"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from modelcmp.errors import InputError
from modelcmp.stats.columns import check_indexes, check_lengths
from modelcmp.stats.one_test_set.adjusted import Adjusted, Side
from modelcmp.stats.result import TestResult
from modelcmp.stats.score_arrays import as_flat
from modelcmp.stats.ties import Floats


def heterogeneity(estimates: ArrayLike, standard_errors: ArrayLike) -> TestResult:
    """Test whether independent estimates are all of the same quantity.

    Cochran's Q = Σ((estimate − pooled) / standard error)² is χ² with k − 1 degrees of freedom.
    The pooled estimate weights each of the k by the inverse of its variance.

    Parameters
    ----------
    estimates : array_like
        Two or more, such as the difference between two models in each subgroup.
    standard_errors : array_like
        The standard error of each, above zero. The test takes them as known.

    Returns
    -------
    TestResult
        With Q as `statistic`.

    References
    ----------
    Cochran (1954). The combination of estimates from different experiments. Biometrics 10(1),
    101–129.

    Examples
    --------
    >>> round(heterogeneity([0.05, 0.01, -0.02], [0.02, 0.01, 0.02]).pvalue, 3)
    0.045
    """
    values, errors = as_flat(estimates, "estimates"), as_flat(standard_errors, "standard_errors")
    check_lengths({"`estimates`": values, "`standard_errors`": errors})
    check_indexes({"`estimates`": estimates, "`standard_errors`": standard_errors})
    if errors.min() <= 0:
        raise InputError(
            f"`standard_errors` must be above zero; got {errors.min():g} at position "
            f"{errors.argmin()}. Leave that estimate out."
        )
    pooled = np.average(values, weights=(errors.min() / errors) ** 2)
    statistic, df = float(np.sum(((values - pooled) / errors) ** 2)), len(values) - 1
    return TestResult(statistic=statistic, pvalue=float(special.chdtrc(df, statistic)), df=df)


def adjusted_heterogeneity(subgroups: Sequence[Adjusted], *, are_independent: bool) -> Floats:
    """A row of statistic, df and p-value for each pair, given its adjusted test in each subgroup.

    Each subgroup's distance from the pooled difference is the normal deviate of its own test, so
    small subgroups do not inflate Cochran's Q. Dependent subgroups are asked instead whether their
    Bonferroni intervals share a point, which has no df. Subgroups without a test are left out.
    """
    # Each array has a row per subgroup and a column per pair.
    above = Side(*np.stack([each.above for each in subgroups], axis=1, dtype=float))
    below = Side(*np.stack([each.below for each in subgroups], axis=1, dtype=float))
    estimates = np.array([each.estimates for each in subgroups])
    with np.errstate(all="ignore"):
        pooled, errors = _pooled(estimates, above, below)
        gaps = np.maximum(above.estimate - pooled, 0) - np.maximum(below.estimate + pooled, 0)
        t = gaps / errors
        z = np.sign(t) * -special.ndtri(special.stdtr(above.df, -np.abs(t)))
        z = np.where(np.isinf(z), t, z)
        counts = np.sum(errors > 0, axis=0)
        if are_independent:
            statistics, df = np.nansum(z**2, axis=0), counts - 1
            pvalues = special.chdtrc(df, statistics)
        else:
            statistics = _largest_separation(gaps, np.where(z == 0, errors, gaps / z))
            df = np.full(len(counts), np.nan)
            pvalues = np.minimum(2 * counts * special.ndtr(-statistics), 1)
    return np.where(counts > 1, [statistics, df, pvalues], np.nan).T


def _pooled(estimates: Floats, above: Side, below: Side) -> tuple[Floats, Floats]:
    """The pooled difference, and the standard errors if it were true; NaN without a test."""
    observed = np.where(above.error == 0, np.maximum(above.step, below.step), above.error)
    errors = observed = np.where(observed > 0, observed, np.nan)
    # The variances depend on the pooled difference, and it on them.
    for _ in range(4):
        weights = (np.fmin.reduce(errors) / errors) ** 2
        pooled = np.nansum(weights * estimates, axis=0) / np.nansum(weights, axis=0)
        errors = np.where(estimates > pooled, above.null_error(pooled), below.null_error(-pooled))
        errors = np.maximum(errors, observed)
    return pooled, errors


def _largest_separation(gaps: Floats, errors: Floats) -> Floats:
    """The least multiple of the standard errors at which all subgroups' intervals share a point."""
    from_each = [
        np.fmax.reduce((gap - gaps) / (error + errors))
        for gap, error in zip(gaps, errors, strict=True)
    ]
    return np.fmax.reduce(from_each)
