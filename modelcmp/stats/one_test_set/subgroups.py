"""Does a difference vary between the subgroups of a test set?"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from modelcmp.errors import InputError
from modelcmp.stats.columns import check_indexes, check_lengths
from modelcmp.stats.result import TestResult
from modelcmp.stats.score_arrays import as_flat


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
