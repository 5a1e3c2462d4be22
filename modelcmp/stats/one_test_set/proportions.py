"""Error rates counted on independent test rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from scipy import special

from modelcmp.errors import (
    InputError,
    ZeroVarianceError,
    check_choice,
    check_count,
    check_probability,
    warn,
)
from modelcmp.interval import Interval
from modelcmp.stats.result import (
    Alternative,
    EstimateResult,
    check_alternative,
    pvalue_from_tails,
    sided_interval,
)
from modelcmp.stats.student import student_test

_STATSMODELS_NAMES = {
    "wilson": "wilson",
    "exact": "beta",
    "jeffreys": "jeffreys",
    "agresti-coull": "agresti_coull",
    "normal": "normal",
}
_LARGEST_Z = 1e8


@dataclass(frozen=True, kw_only=True)
class BinomialResult(EstimateResult):
    """The result of the exact binomial test, with the Clopper–Pearson interval."""

    errors: int
    n: int

    @cached_property
    def standard_error(self) -> float:
        return math.sqrt(self.estimate * (1 - self.estimate) / self.n)

    def _interval(self, confidence_level: float) -> Interval:
        return binomial_ci(
            self.errors,
            self.n,
            method="exact",
            confidence_level=confidence_level,
            alternative=self.alternative,
        )

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        return binomial_test(self.errors, self.n, null, alternative=alternative).pvalue


@dataclass(frozen=True, kw_only=True)
class NewcombeResult(EstimateResult):
    """Newcombe's interval; `statistic` is the z at which one of its ends reaches zero."""

    rates: tuple[float, float]
    sizes: tuple[int, int]

    @cached_property
    def standard_error(self) -> float:
        return math.sqrt(sum(p * (1 - p) / n for p, n in zip(self.rates, self.sizes, strict=True)))

    def _interval(self, confidence_level: float) -> Interval:
        return sided_interval(
            lambda tail: self._bound(-special.ndtri(tail)),
            lambda tail: self._bound(special.ndtri(tail)),
            confidence_level,
            self.alternative,
            whole_range=(-1.0, 1.0),
        )

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        z = self._z(null)
        return pvalue_from_tails(special.ndtr(z), special.ndtr(-z), alternative)

    def _bound(self, z: float) -> float:
        """The lower end for a positive z, the upper end for a negative one."""
        (rate_a, rate_b), (n_a, n_b) = self.rates, self.sizes
        reach = math.hypot(_wilson_shift(rate_a, n_a, -z), _wilson_shift(rate_b, n_b, z))
        return self.estimate - math.copysign(reach, z)

    def _z(self, null: float) -> float:
        from scipy.optimize import brentq

        if null == self.estimate:
            return 0.0
        far = math.copysign(_LARGEST_Z, self.estimate - null)
        if (self._bound(far) - null) * far > 0:
            return far * math.inf
        return brentq(lambda z: self._bound(z) - null, 0, far, xtol=1e-14, maxiter=500)


def binomial_ci(
    errors: int,
    n: int,
    *,
    method: str = "wilson",
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
) -> Interval:
    """An interval for the true error rate, given `errors` among `n` independent rows.

    Parameters
    ----------
    errors : int
        How many rows the model got wrong.
    n : int
        How many rows it was tested on.
    method : str
        "wilson", "exact" (Clopper–Pearson), "jeffreys", "agresti-coull", or "normal": e ± z√(e(1 −
        e)/n), which warns when n < 30 or n·e(1 − e) < 5.
    confidence_level : float
        The share of such intervals that should hold the true rate.
    alternative : {"two-sided", "greater", "less"}
        "less" gives an upper bound alone, "greater" a lower bound.

    Returns
    -------
    Interval
        Its `low` and `high` ends.

    References
    ----------
    Brown, Cai and DasGupta (2001). Interval estimation for a binomial proportion. Statistical
    Science 16(2), 101–133.

    Examples
    --------
    >>> [round(end, 3) for end in binomial_ci(12, 40, method="normal")]
    [0.158, 0.442]
    """
    _check_counts(errors, n)
    check_choice("method", method, _STATSMODELS_NAMES)
    check_probability("confidence_level", confidence_level)
    check_alternative(alternative)
    if method == "normal":
        _warn_if_not_normal(errors, n, "wilson")
    from statsmodels.stats.proportion import proportion_confint

    def ends(tail: float) -> tuple[float, float]:
        return proportion_confint(int(errors), int(n), 2 * tail, _STATSMODELS_NAMES[method])

    return sided_interval(
        lambda tail: ends(tail)[0] if errors > 0 else 0,
        lambda tail: ends(tail)[1] if errors < n else 1,
        confidence_level,
        alternative,
        whole_range=(0.0, 1.0),
    )


def binomial_test(
    errors: int, n: int, p0: float, *, alternative: Alternative = "two-sided"
) -> BinomialResult:
    """Test exactly whether the true error rate is `p0`; "less" means that it is lower.

    The statistic and the estimate are `errors / n`. The two-sided p-value adds up every count
    that is no more likely than `errors`, as scipy and R do.

    Parameters
    ----------
    errors : int
        How many rows the model got wrong.
    n : int
        How many rows it was tested on.
    p0 : float
        The error rate under the null hypothesis.
    alternative : {"two-sided", "greater", "less"}
        "less" means that the true rate is below `p0`.

    Returns
    -------
    EstimateResult
        With the Clopper–Pearson interval.

    References
    ----------
    Clopper and Pearson (1934). The use of confidence or fiducial limits illustrated in the case of
    the binomial. Biometrika 26(4), 404–413.

    Examples
    --------
    >>> round(binomial_test(7, 45, 0.3).pvalue, 3)
    0.034
    """
    _check_counts(errors, n)
    check_alternative(alternative)
    if not 0 <= p0 <= 1:
        raise InputError(f"`p0=` must be a rate from 0 to 1; got {p0!r}.")
    from scipy.stats import binomtest

    errors, n = int(errors), int(n)
    return BinomialResult(
        statistic=errors / n,
        pvalue=float(binomtest(errors, n, p0, alternative).pvalue),
        estimate=errors / n,
        alternative=alternative,
        errors=errors,
        n=n,
    )


def error_difference(
    errors_a: int,
    n_a: int,
    errors_b: int,
    n_b: int,
    *,
    method: str = "newcombe",
    alternative: Alternative = "two-sided",
) -> EstimateResult:
    """Test the first error rate minus the second, each counted on a test set of its own.

    For two models on the same rows, use `mcnemar`.

    Parameters
    ----------
    errors_a : int
        The first model's errors.
    n_a : int
        The size of its test set.
    errors_b : int
        The second model's errors.
    n_b : int
        The size of its test set.
    method : str
        "newcombe" combines two Wilson intervals (Newcombe 1998), and its p-value is the level at
        which that interval reaches zero. "normal" is a z-test with the variance e₁(1 − e₁)/n₁ +
        e₂(1 − e₂)/n₂.
    alternative : {"two-sided", "greater", "less"}
        "greater" means that the first model errs more often.

    Returns
    -------
    EstimateResult
        With the first rate minus the second as `estimate`, and z as `statistic`.

    References
    ----------
    Newcombe (1998). Interval estimation for the difference between independent proportions:
    comparison of eleven methods. Statistics in Medicine 17(8), 873–890.

    Examples
    --------
    >>> round(error_difference(30, 100, 20, 100, method="normal").statistic, 3)
    1.644
    """
    _check_counts(errors_a, n_a, "_a")
    _check_counts(errors_b, n_b, "_b")
    check_choice("method", method, ("newcombe", "normal"))
    rate_a, rate_b = float(errors_a / n_a), float(errors_b / n_b)
    if method == "newcombe":
        untested = NewcombeResult(
            statistic=0.0,
            pvalue=1.0,
            estimate=rate_a - rate_b,
            alternative=alternative,
            rates=(rate_a, rate_b),
            sizes=(int(n_a), int(n_b)),
        )
        pvalue = untested.pvalue_against(0, alternative)
        return replace(untested, statistic=untested._z(0), pvalue=pvalue)
    variance = rate_a * (1 - rate_a) / n_a + rate_b * (1 - rate_b) / n_b
    if variance == 0 and rate_a != rate_b:
        raise ZeroVarianceError(
            'Error rates of 0 and 1 have zero variance. Use `method="newcombe"`.'
        )
    _warn_if_not_normal(errors_a, n_a, "newcombe")
    _warn_if_not_normal(errors_b, n_b, "newcombe")
    return student_test(rate_a - rate_b, math.sqrt(variance), df=None, alternative=alternative)


def _wilson_shift(rate: float, n: int, z: float) -> float:
    """From a rate to the end of its Wilson interval; by z, since a level would underflow."""
    spread = math.sqrt(n * rate * (1 - rate) + z * z / 4)
    return z * (z * (0.5 - rate) + spread) / (n + z * z)


def _check_counts(errors: int, n: int, suffix: str = "") -> None:
    check_count(f"errors{suffix}", errors, 0)
    check_count(f"n{suffix}", n)
    if errors > n:
        raise InputError(f"`errors{suffix}=` ({errors}) cannot exceed `n{suffix}=` ({n}).")


def _warn_if_not_normal(errors: int, n: int, better: str) -> None:
    if n < 30 or errors * (1 - errors / n) < 5:
        warn(
            f"The normal approximation is unreliable for {errors} errors in {n} rows. "
            f'Use `method="{better}"`.'
        )
