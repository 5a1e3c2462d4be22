"""How large a test set must be."""

import math
from bisect import bisect_left

import numpy as np
from scipy.stats import binom

from modelcmp.errors import InputError, check_count, check_probability

_MOST_ROWS = 2**32
_MOST_TERMS = 2000


def mcnemar_power(n: int, difference: float, disagreement: float, *, alpha: float = 0.05) -> float:
    """The chance that the exact, two-sided McNemar test rejects on `n` rows.

    The binomial test's power, averaged over the number of rows that just one model gets right.

    Args:
        n: The number of rows.
        difference: The true difference in accuracy.
        disagreement: The share of rows that exactly one of the two models gets right.
        alpha: The level of the test.

    Examples:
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

    Args:
        difference: The smallest difference in accuracy that is worth finding.
        disagreement: The share of rows that exactly one of the two models gets right.
        power: The wanted chance of finding that difference.
        alpha: The level of the test.

    Examples:
        >>> mcnemar_power(mcnemar_sample_size(0.02, 0.1), 0.02, 0.1) >= 0.8
        True
    """
    check_probability("power", power)
    if difference == 0:
        raise InputError("No test set can find a `difference=` of 0. Give the least that matters.")

    def is_enough(n: int) -> bool:
        return mcnemar_power(n, difference, disagreement, alpha=alpha) >= power

    enough = 1
    while not is_enough(enough):
        enough *= 2
        if enough > _MOST_ROWS:
            raise InputError(f"That takes over {_MOST_ROWS:,} rows. Give a larger `difference=`.")
    return bisect_left(range(enough), True, lo=enough // 2 + 1, key=is_enough) if enough > 1 else 1
