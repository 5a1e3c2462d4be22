"""Tests on the rows that some models get right and others wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq

from modelcmp.errors import InputError, check_choice
from modelcmp.interval import Interval
from modelcmp.stats.columns import check_labels, checked_columns
from modelcmp.stats.one_test_set.paired_shares import exact_tail, midp_tail, score_tail
from modelcmp.stats.result import (
    Alternative,
    EstimateResult,
    TestResult,
    pvalue_from_tails,
    sided_interval,
)

_TAILS: dict[str, Callable[[int, int, int, float], float]] = {
    "exact": exact_tail,
    "midp": midp_tail,
    "chi2": score_tail,
    "corrected": partial(score_tail, correction=1.0),
}
_EDGE = 1 - 1e-12


@dataclass(frozen=True, kw_only=True)
class McNemarResult(EstimateResult):
    """McNemar's test. `only_a` and `only_b` count the rows that only that model gets right."""

    method: str
    both: int
    only_a: int
    only_b: int
    neither: int

    @property
    def table(self) -> NDArray[np.int64]:
        """The counts, with a right, then wrong, down the rows, and b along the columns."""
        return np.array([[self.both, self.only_a], [self.only_b, self.neither]])

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        n = int(self.table.sum())
        return _pvalue(self.method, self.only_a, self.only_b, n, null, alternative)

    def _interval(self, confidence_level: float) -> Interval:
        return sided_interval(
            lambda tail: self._lower_limit(self.only_a, self.only_b, tail),
            lambda tail: -self._lower_limit(self.only_b, self.only_a, tail),
            confidence_level,
            self.alternative,
            whole_range=(-1.0, 1.0),
        )

    def _lower_limit(self, b: int, c: int, tail: float) -> float:
        n = int(self.table.sum())

        def excess(null: float) -> float:
            return _upper_tail(self.method, b, c, n, null) - tail

        return -1.0 if excess(-_EDGE) >= 0 else float(brentq(excess, -_EDGE, 1.0))


def mcnemar(
    y_true: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    *,
    method: str = "exact",
    alternative: Alternative = "two-sided",
) -> McNemarResult:
    """McNemar's (1947) test of two models' accuracy on the same rows.

    If the two are equally accurate, a row that only one gets right is as likely to be a's as b's.
    The interval for the difference inverts the test, so it excludes 0 just when the test rejects.

    Args:
        y_true: The true labels.
        a: The first model's labels.
        b: The second model's labels.
        method: "exact" or "midp", binomial tests whose statistic is the smaller of `only_a` and
            `only_b`; "chi2", (only_a − only_b)² / (only_a + only_b); or "corrected", which first
            takes 1 off the gap.
        alternative: "greater" means that a is the more accurate.

    Returns:
        A result whose `estimate` is a's accuracy minus b's, with `only_a`, `only_b` and `table`.

    Examples:
        >>> result = mcnemar([1] * 12, [1] * 10 + [0] * 2, [1] * 3 + [0] * 7 + [1, 0])
        >>> result.only_a, result.only_b, round(result.pvalue, 4)
        (7, 1, 0.0703)
    """
    hits_a, hits_b = _hits(y_true, {"a": a, "b": b})
    return mcnemar_of_hits(hits_a, hits_b, method=method, alternative=alternative)


def mcnemar_of_hits(
    a: NDArray[np.bool_], b: NDArray[np.bool_], *, method: str, alternative: Alternative
) -> McNemarResult:
    """McNemar's test of the share of true values in `a` minus that in `b`."""
    check_choice("method", method, _TAILS)
    neither, only_b, only_a, both = np.bincount(2 * a + b, minlength=4).tolist()
    statistic, df = float(min(only_a, only_b)), None
    if method in ("chi2", "corrected"):
        gap = max(abs(only_a - only_b) - (method == "corrected"), 0)
        statistic, df = gap**2 / max(only_a + only_b, 1), 1
    return McNemarResult(
        statistic=statistic,
        pvalue=_pvalue(method, only_a, only_b, len(a), 0.0, alternative),
        df=df,
        estimate=(only_a - only_b) / len(a),
        alternative=alternative,
        method=method,
        both=both,
        only_a=only_a,
        only_b=only_b,
        neither=neither,
    )


def _pvalue(method: str, b: int, c: int, n: int, null: float, alternative: Alternative) -> float:
    lower, upper = _upper_tail(method, c, b, n, -null), _upper_tail(method, b, c, n, null)
    return pvalue_from_tails(lower, upper, alternative)


def _upper_tail(method: str, b: int, c: int, n: int, null: float) -> float:
    if abs(null) >= 1:
        return float(b - c <= n * null)
    return 1.0 if b == c == null == 0 else _TAILS[method](b, c, n, null)


def cochran_q(y_true: ArrayLike, *predictions: ArrayLike) -> TestResult:
    """Cochran's (1950) test that k models are equally accurate on the same rows.

    Q = (k − 1)(k·ΣC² − T²) / (k·T − ΣR²) is χ² with k − 1 degrees of freedom. C counts a model's
    right answers, R a row's, and T all of them.

    Args:
        y_true: The true labels.
        *predictions: Each model's labels; two or more.

    Examples:
        >>> cochran_q([1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 0, 0]).df
        2
    """
    if len(predictions) < 2:
        raise InputError(f"Cochran's Q needs at least 2 models; got {len(predictions)}.")
    named = {f"model {number}": each for number, each in enumerate(predictions, start=1)}
    return cochran_q_of_hits(_hits(y_true, named))


def cochran_q_of_hits(hits: Sequence[NDArray[np.bool_]]) -> TestResult:
    from statsmodels.stats.contingency_tables import cochrans_q

    table, df = np.column_stack(hits), len(hits) - 1
    discordant = table[table.any(axis=1) & ~table.all(axis=1)]
    if not len(discordant):
        return TestResult(statistic=0.0, pvalue=1.0, df=df)
    result = cochrans_q(discordant)
    return TestResult(statistic=float(result.statistic), pvalue=float(result.pvalue), df=df)


def _hits(y_true: ArrayLike, predictions: dict[str, Any]) -> list[NDArray[np.bool_]]:
    truth, *columns = checked_columns({"y_true": y_true, **predictions})
    for name, column in zip(["y_true", *predictions], [truth, *columns], strict=True):
        check_labels(name, column, truth)
    return [column == truth for column in columns]
