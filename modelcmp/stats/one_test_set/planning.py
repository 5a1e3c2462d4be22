"""How large a test set must be."""

import math
from bisect import bisect_left

import numpy as np
from scipy import special
from scipy.stats import binom

from modelcmp.errors import InputError, check_count, check_probability
from modelcmp.stats.result import Alternative, tail_of

_MOST_ROWS = 2**32
_MOST_TERMS = 2000
_TOO_MANY = f"That takes over {_MOST_ROWS:,} rows. Give a larger `difference=`."


def mcnemar_power(n: int, difference: float, disagreement: float, *, alpha: float = 0.05) -> float:
    """The chance that the exact, two-sided McNemar test rejects on `n` rows.

    The binomial test's power, averaged over the number of rows that just one model gets right.

    Parameters
    ----------
    n : int
        The number of rows.
    difference : float
        The true difference in accuracy.
    disagreement : float
        The share of rows that exactly one of the two models gets right.
    alpha : float
        The level of the test.

    Returns
    -------
    float
        The power, from 0 to 1.

    References
    ----------
    McNemar (1947). Note on the sampling error of the difference between correlated proportions or
    percentages. Psychometrika 12(2), 153–157.

    Examples
    --------
    >>> round(mcnemar_power(1000, 0.02, 0.1), 2)
    0.48
    """
    check_count("n", n)
    check_probability("alpha", alpha)
    if not (abs(difference) <= disagreement and 0 < disagreement <= 1):
        raise InputError(
            "`disagreement=` must lie between the size of `difference=` and 1, and above 0; "
            f"got {disagreement!r} with a difference of {difference!r}. Give both as shares."
        )
    mean = n * disagreement
    reach = 9 * math.sqrt(mean * (1 - disagreement)) + 20
    # On millions of rows, an even sample of the possible counts stands for all of them.
    step = int(2 * reach / _MOST_TERMS) | 1
    discordant = np.arange(max(int(mean - reach), 0), min(int(mean + reach), n) + 1, step)
    critical = binom.ppf(alpha / 2, discordant, 0.5) - 1
    share = (1 + abs(difference) / disagreement) / 2
    rejects = binom.cdf(critical, discordant, share) + binom.cdf(critical, discordant, 1 - share)
    return float(np.average(rejects, weights=binom.pmf(discordant, n, disagreement)))


def mcnemar_sample_size(
    difference: float, disagreement: float, *, power: float = 0.8, alpha: float = 0.05
) -> int:
    """The number of rows at which the exact, two-sided McNemar test reaches a given power.

    Parameters
    ----------
    difference : float
        The smallest difference in accuracy that is worth finding.
    disagreement : float
        The share of rows that exactly one of the two models gets right.
    power : float
        The wanted chance of finding that difference.
    alpha : float
        The level of the test.

    Returns
    -------
    int
        The number of rows.

    References
    ----------
    McNemar (1947). Note on the sampling error of the difference between correlated proportions or
    percentages. Psychometrika 12(2), 153–157.

    Examples
    --------
    >>> mcnemar_power(mcnemar_sample_size(0.02, 0.1), 0.02, 0.1) >= 0.8
    True
    """
    _check_plan(difference, power)

    def is_enough(n: int) -> bool:
        return mcnemar_power(n, difference, disagreement, alpha=alpha) >= power

    enough = 1
    while not is_enough(enough):
        enough *= 2
        if enough > _MOST_ROWS:
            raise InputError(_TOO_MANY)
    return bisect_left(range(enough), True, lo=enough // 2 + 1, key=is_enough) if enough > 1 else 1


def sample_size_for(
    standard_error: float,
    n: int,
    difference: float,
    *,
    alpha: float = 0.05,
    power: float = 0.8,
    alternative: Alternative = "two-sided",
) -> int:
    """The rows that a z-test needs to find `difference`, given its standard error on `n` rows."""
    _check_plan(difference, power)
    if power <= alpha:
        raise InputError(f"`power=` must be above `alpha=`, {alpha:g}; got {power!r}.")
    if not 0 < standard_error < math.inf:
        raise InputError(
            f"The difference has a standard error of {standard_error:g} on these rows, so they "
            "cannot tell how many are needed. Start from a larger test set."
        )
    z = special.ndtri(power) - special.ndtri(tail_of(1 - alpha, alternative))
    growth = abs(standard_error * float(z) / difference)
    if growth > math.sqrt(_MOST_ROWS / n):
        raise InputError(_TOO_MANY)
    return max(math.ceil(n * growth**2), 1)


def _check_plan(difference: float, power: float) -> None:
    check_probability("power", power)
    if not 0 < abs(difference) < math.inf:
        raise InputError(
            f"No test set can find a `difference=` of {difference:g}. Give the least that matters."
        )
