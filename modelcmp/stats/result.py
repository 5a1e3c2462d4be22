"""What a test returns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from modelcmp.errors import check_choice, check_probability
from modelcmp.interval import Interval
from modelcmp.stats.ties import Floats

Alternative = Literal["two-sided", "greater", "less"]


def check_alternative(alternative: str) -> None:
    check_choice("alternative", alternative, get_args(Alternative))


def pvalue_from_tails(lower: float, upper: float, alternative: Alternative) -> float:
    """The p-value, given the null probabilities of a statistic at most and at least as large."""
    return float(pvalues_from_tails(lower, upper, alternative))


def pvalues_from_tails(lower: ArrayLike, upper: ArrayLike, alternative: Alternative) -> Floats:
    check_alternative(alternative)
    tails = {"less": lower, "greater": upper, "two-sided": 2 * np.minimum(lower, upper)}
    return np.minimum(tails[alternative], 1.0)


def tail_of(confidence_level: float, alternative: Alternative) -> float:
    """The probability that is left beyond each finite end of an interval."""
    return (1 - confidence_level) / (2 if alternative == "two-sided" else 1)


def sided_interval(
    lower_bound: Callable[[float], float],
    upper_bound: Callable[[float], float],
    confidence_level: float,
    alternative: Alternative,
    *,
    whole_range: tuple[float, float] = (-math.inf, math.inf),
) -> Interval:
    """The interval that goes with `alternative`, given each bound as a function of its tail."""
    tail = tail_of(confidence_level, alternative)
    return Interval(
        whole_range[0] if alternative == "less" else float(lower_bound(tail)),
        whole_range[1] if alternative == "greater" else float(upper_bound(tail)),
    )


@dataclass(frozen=True, kw_only=True)
class TestResult:
    """A statistic with its p-value, and its degrees of freedom where it has any.

    Attributes
    ----------
    statistic : float
        The test's statistic.
    pvalue : float
        The probability, under the null hypothesis, of a statistic at least as extreme.
    df : float, pair of floats or None
        The degrees of freedom of the distribution that gave the p-value.

    Examples
    --------
    >>> from modelcmp import stats
    >>> result = stats.heterogeneity([1.0, 3.0], [1.0, 1.0])
    >>> result.statistic, result.df, round(result.pvalue, 3)
    (2.0, 1, 0.157)
    """

    __test__ = False  # Despite its name, not for pytest to collect.

    statistic: float
    pvalue: float
    df: float | tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class EstimateResult(TestResult, ABC):
    """A test of a quantity that it also estimates; for two models, first minus second.

    It has the attributes of `TestResult` too.

    Attributes
    ----------
    estimate : float
        The estimate of the quantity.
    alternative : {"two-sided", "greater", "less"}
        The side that the p-value and the interval belong to.

    Examples
    --------
    >>> from modelcmp import stats
    >>> result = stats.paired_t([5, 7, 8, 6], [4, 5, 5, 4])
    >>> result.estimate, round(result.standard_error, 3)
    (2.0, 0.408)
    """

    estimate: float
    alternative: Alternative = "two-sided"

    # Cached, because a subclass can replace that kind of property with a field.
    @cached_property
    def standard_error(self) -> float:
        """The standard error of the estimate; NaN for a test that has none, such as Wilcoxon's."""
        return math.nan

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """The interval around the estimate; one-sided if the test is.

        Parameters
        ----------
        confidence_level : float
            The confidence level, between 0 and 1.

        Returns
        -------
        Interval
            Its `low` and `high` ends.

        Examples
        --------
        >>> from modelcmp import stats
        >>> low, high = stats.paired_t([5, 7, 8, 6], [4, 5, 5, 4]).confidence_interval(0.9)
        >>> round(low, 2), round(high, 2)
        (1.04, 2.96)
        """
        check_probability("confidence_level", confidence_level)
        return self._interval(confidence_level)

    @abstractmethod
    def _interval(self, confidence_level: float) -> Interval: ...

    @abstractmethod
    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        """The p-value of the same test, had its null value been `null`.

        Parameters
        ----------
        null : float
            The value to test against, such as a margin.
        alternative : {"two-sided", "greater", "less"}
            "greater" means that the quantity is above `null`.

        Returns
        -------
        float
            The p-value.

        Examples
        --------
        >>> from modelcmp import stats
        >>> round(stats.paired_t([5, 7, 8, 6], [4, 5, 5, 4]).pvalue_against(1, "greater"), 3)
        0.046
        """


def confidence_intervals(results: Sequence[EstimateResult | None], level: float) -> Floats:
    """A row with the two ends of each result's interval; NaN where there is no result."""
    check_probability("confidence_level", level)
    ends = [(math.nan,) * 2 if each is None else each._interval(level) for each in results]
    return np.array(ends, dtype=float).reshape(-1, 2)
