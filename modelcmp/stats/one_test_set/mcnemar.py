"""McNemar's and Cochran's tests, on the rows that some models get right and others wrong.

Of `n` rows, only the first model gets `b` right, and only the second `c`. These are flat arrays,
with an element for each pair of models.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special
from scipy.optimize import elementwise

from modelcmp.errors import InputError, check_choice
from modelcmp.interval import Interval
from modelcmp.stats.columns import check_labels, checked_columns
from modelcmp.stats.one_test_set.adjusted import Adjusted, ResultBatch
from modelcmp.stats.result import (
    Alternative,
    EstimateResult,
    TestResult,
    pvalues_from_tails,
    tail_of,
)
from modelcmp.stats.ties import Floats

_EDGE = 1 - 1e-12
# A beta distribution is summed over 40 standard deviations of its log-odds, each way. The larger
# the smallest count, the smoother is what is summed, and the fewer points it takes.
_REACH = 40
_POINTS_FROM_COUNT = {0: 1601, 3: 641, 5: 401, 8: 241, 14: 171, 25: 135, 60: 101}
_POINTS_AT_ONCE = 2**14
_SECANT_STEPS = 8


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

    @property
    def _counts(self) -> tuple[int, int, int]:
        return self.only_a, self.only_b, self.both + self.only_a + self.only_b + self.neither

    @cached_property
    def standard_error(self) -> float:
        """That of the difference between two shares of the same rows."""
        b, c, n = self._counts
        return math.sqrt(b + c - (b - c) ** 2 / n) / n

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        return _pvalues(self.method, *self._counts, null, alternative).item()

    def _interval(self, confidence_level: float) -> Interval:
        ends = _intervals(self.method, *self._counts, self.alternative, confidence_level)
        return Interval(*ends[0].tolist())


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

    Parameters
    ----------
    y_true : array_like
        The true labels.
    a : array_like
        The first model's labels.
    b : array_like
        The second model's labels.
    method : str
        "exact" or "midp", binomial tests whose statistic is the smaller of `only_a` and `only_b`;
        "chi2", (only_a − only_b)² / (only_a + only_b); or "corrected", the same with a continuity
        correction.
    alternative : {"two-sided", "greater", "less"}
        "greater" means that a is the more accurate.

    Returns
    -------
    EstimateResult
        A result whose `estimate` is a's accuracy minus b's, with `only_a`, `only_b` and `table`.

    References
    ----------
    McNemar (1947). Note on the sampling error of the difference between correlated proportions or
    percentages. Psychometrika 12(2), 153–157.

    Fay and Lumbard (2021). Confidence intervals for difference in proportions for matched pairs
    compatible with exact McNemar's or sign tests. Statistics in Medicine 40(5).

    Examples
    --------
    >>> result = mcnemar([1] * 12, [1] * 10 + [0] * 2, [1] * 3 + [0] * 7 + [1, 0])
    >>> result.only_a, result.only_b, round(result.pvalue, 4)
    (7, 1, 0.0703)
    """
    hits = _hits(y_true, {"a": a, "b": b})
    return mcnemar_pairs(hits, [0], [1], method=method, alternative=alternative)[0]


def mcnemar_pairs(
    hits: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    method: str = "exact",
    alternative: Alternative = "two-sided",
) -> ResultBatch:
    """McNemar's test between the columns `first[i]` and `second[i]` of rows × models."""
    check_choice("method", method, _METHODS)
    marks = np.asarray(hits, dtype=bool).astype(float)
    left, right = np.array([first, second], dtype=np.intp)
    n, shared = len(marks), (marks.T @ marks).astype(np.int64)
    both = shared[left, right]
    b, c = shared[left, left] - both, shared[right, right] - both
    # The second and third moments of differences that are −1, 0 or 1.
    mean, variance = (b - c) / n, (b + c - (b - c) ** 2 / n) / n
    skews = mean * (1 - 3 * variance - mean**2) / np.where(variance > 0, variance, np.inf) / n
    distinct, inverse = np.unique(b * (n + 1) + c, return_inverse=True)
    pvalues = _pvalues(method, *np.divmod(distinct, n + 1), n, 0.0, alternative)[inverse]
    return ResultBatch(
        Adjusted.of(mean, np.sqrt(variance / n), skews, n - 1, steps=1 / n),
        pvalues,
        partial(_intervals, method, b, c, n, alternative),
        partial(_result, method, np.column_stack([both, b, c]), n, alternative, pvalues),
    )


def _result(
    method: str, counts: NDArray[Any], n: int, alternative: Alternative, pvalues: Floats, place: int
) -> McNemarResult:
    both, b, c = counts[place].tolist()
    statistic, df = min(b, c), None
    if method in ("chi2", "corrected"):
        statistic, df = max(abs(b - c) - (method == "corrected"), 0) ** 2 / max(b + c, 1), 1
    return McNemarResult(
        statistic=float(statistic),
        pvalue=float(pvalues[place]),
        df=df,
        estimate=(b - c) / n,
        alternative=alternative,
        method=method,
        both=both,
        only_a=b,
        only_b=c,
        neither=n - both - b - c,
    )


def _intervals(
    method: str, b: Any, c: Any, n: int, alternative: Alternative, level: float
) -> Floats:
    # An upper end is minus the lower end of the models swapped.
    limits = _lower_limits(method, np.r_[b, c], np.r_[c, b], n, tail_of(level, alternative))
    is_bounded = [alternative != "less", alternative != "greater"]
    return np.where(is_bounded, limits.reshape(2, -1).T, -1.0) * [1, -1]


def _pvalues(method: str, b: Any, c: Any, n: int, null: float, alternative: Alternative) -> Floats:
    lower, upper = _upper_tails(method, c, b, n, -null), _upper_tails(method, b, c, n, null)
    return pvalues_from_tails(lower, upper, alternative)


def cochran_q(y_true: ArrayLike, *predictions: ArrayLike) -> TestResult:
    """Cochran's (1950) test that k models are equally accurate on the same rows.

    Q = (k − 1)(k·ΣC² − T²) / (k·T − ΣR²) is χ² with k − 1 degrees of freedom. C counts a model's
    right answers, R a row's, and T all of them.

    Parameters
    ----------
    y_true : array_like
        The true labels.
    *predictions : array_like
        Each model's labels; two or more.

    Returns
    -------
    TestResult
        With Q as `statistic`.

    References
    ----------
    Cochran (1950). The comparison of percentages in matched samples. Biometrika 37(3–4), 256–266.

    Examples
    --------
    >>> cochran_q([1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 0, 0]).df
    2
    """
    if len(predictions) < 2:
        raise InputError(f"Cochran's Q needs at least 2 models; got {len(predictions)}.")
    named = {f"model {number}": each for number, each in enumerate(predictions, start=1)}
    return cochran_q_of_hits(_hits(y_true, named))


def cochran_q_of_hits(table: NDArray[np.bool_]) -> TestResult:
    from statsmodels.stats.contingency_tables import cochrans_q

    df = table.shape[1] - 1
    discordant = table[table.any(axis=1) & ~table.all(axis=1)]
    if not len(discordant):
        return TestResult(statistic=0.0, pvalue=1.0, df=df)
    result = cochrans_q(discordant)
    return TestResult(statistic=float(result.statistic), pvalue=float(result.pvalue), df=df)


def _hits(y_true: ArrayLike, predictions: dict[str, Any]) -> NDArray[np.bool_]:
    truth, *columns = checked_columns({"y_true": y_true, **predictions})
    for name, column in zip(["y_true", *predictions], [truth, *columns], strict=True):
        check_labels(name, column, truth)
    return np.column_stack([column == truth for column in columns])


def _upper_tails(
    method: str, b: ArrayLike, c: ArrayLike, n: ArrayLike, null: ArrayLike, negligible: float = 0.0
) -> Floats:
    """The p-values of "the difference is above `null`". Terms below `negligible` are skipped."""
    b, c, n, null = np.array(np.broadcast_arrays(*np.atleast_1d(b, c, n, null)), dtype=float)
    tails = (b - c <= n * null).astype(float)
    open_ = (np.abs(null) < 1) & ((b + c > 0) | (null != 0))
    tails[open_] = _METHODS[method](b[open_], c[open_], n[open_], null[open_], negligible)
    return tails


def _lower_limits(method: str, b: NDArray[Any], c: NDArray[Any], n: int, tail: float) -> Floats:
    """The null values at which the tails equal `tail`."""
    distinct, inverse = np.unique(b * (n + 1) + c, return_inverse=True)
    b, c = np.divmod(distinct, n + 1)
    z = special.ndtri(tail)

    def excess(null: Floats, b: Floats, c: Floats) -> Floats:
        # As a normal quantile, the tail is nearly a straight line, whose root is soon found.
        tails = _upper_tails(method, b, c, n, null, tail * 1e-8)
        return special.ndtri(np.clip(tails, 1e-300, _EDGE)) - z

    limits, slopes = _melded_guess(b, c, n, z)
    todo, last = np.arange(len(b)), np.full((2, len(b)), np.nan)
    with np.errstate(all="ignore"):
        for _ in range(_SECANT_STEPS):
            at, off = limits[todo], excess(limits[todo], b[todo], c[todo])
            secants = (at - last[0, todo]) / (off - last[1, todo])
            slopes[todo] = np.where(secants > 0, secants, slopes[todo])
            limits[todo], last[:, todo] = np.clip(at - off * slopes[todo], -_EDGE, 1), (at, off)
            # A step leaves a small share of the distance that it covers.
            todo = todo[~(np.abs(off) < 1e-4)]
            if not len(todo):
                return limits[inverse]
    bracket = np.full(len(todo), -_EDGE), np.ones(len(todo))
    found = elementwise.find_root(
        excess, bracket, args=(b[todo], c[todo]), tolerances={"fatol": 1e-10, "xatol": 1e-14}
    )
    # If no null is rejected, the limit is −1.
    limits[todo] = np.where(found.success, found.x, -1.0)
    return limits[inverse]


def _melded_guess(b: Floats, c: Floats, n: int, z: float) -> tuple[Floats, Floats]:
    """The quantile of T·(2S − 1) by the Cornish–Fisher expansion, and its derivative by z."""
    m, is_below = b + c, _cdf(np.array([b, c + 1]), np.full(len(b), 0.5)) > special.ndtr(z)
    powers = np.arange(4)[:, None]
    t1, t2, t3, t4 = np.cumprod((m + is_below + powers) / (n + 1 + powers), axis=0)
    s1, s2, s3, s4 = np.cumprod(2 * (b + powers) / (m + 1 + powers), axis=0)
    mean, m2 = t1 * (s1 - 1), t2 * (s2 - 2 * s1 + 1)
    m3, m4 = t3 * (s3 - 3 * s2 + 3 * s1 - 1), t4 * (s4 - 4 * s3 + 6 * s2 - 4 * s1 + 1)
    sd = np.sqrt(np.maximum(m2 - mean**2, (0.5 / n) ** 2))
    skew = np.clip((m3 - 3 * mean * m2 + 2 * mean**3) / sd**3, -1, 1)
    kurtosis = np.clip((m4 - 4 * mean * m3 + 6 * mean**2 * m2 - 3 * mean**4) / sd**4 - 3, -1, 1)
    terms = np.array([skew / 6, kurtosis / 24, -(skew**2) / 36]).T
    quantile = z + terms @ [z**2 - 1, z**3 - 3 * z, 2 * z**3 - 5 * z]
    slope = 1 + terms @ [2 * z, 3 * z**2 - 3, 6 * z**2 - 5]
    return np.clip(mean + sd * quantile, -_EDGE, 1), sd * np.maximum(slope, 0.2)


def _exact(b: Floats, c: Floats, n: Floats, null: Floats, negligible: float) -> Floats:
    """The melded test of Fay and Lumbard (2021)."""
    return _melded(np.array([b, c + 1]), n, null, negligible)


def _midp(b: Floats, c: Floats, n: Floats, null: Floats, negligible: float) -> Floats:
    """The melded test, counting the observed split of the discordant rows half."""
    splits = np.array([[b, c + 1], [b + 1, c]])
    return np.mean([_melded(split, n, null, negligible) for split in splits], axis=0)


def _score(
    b: Floats, c: Floats, n: Floats, null: Floats, _: float, correction: float = 0.0
) -> Floats:
    """Tango's (1998) score test, whose variance is estimated under the null."""
    slope = (2 * n - b + c) * null - b - c
    root = np.sqrt(np.maximum(slope**2 + 8 * n * c * null * (1 - null), 0))
    variance = (root - slope) / 2 + n * null * (1 - null)
    excess = b - c - n * null - correction
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(variance > 0, special.ndtr(-excess / np.sqrt(variance)), excess <= 0)


_METHODS: dict[str, Callable[[Floats, Floats, Floats, Floats, float], Floats]] = {
    "exact": _exact,
    "midp": _midp,
    "chi2": _score,
    "corrected": partial(_score, correction=1.0),
}


def _melded(split: Floats, n: Floats, null: Floats, negligible: float) -> Floats:
    """P(T·(2S − 1) ≤ null), for independent beta variables T and S.

    T stands for the share of rows that are discordant, and S, of shape `split`, for the first
    model's part of them. Each is the Clopper–Pearson bound on the side that favours the null.
    """
    discordant = split.sum(axis=0) - 1
    share = np.array([discordant + (null < 0), n - discordant + (null >= 0)])
    tails = np.empty(len(null))
    tails[null == 0] = _cdf(split[:, null == 0], 0.5 + null[null == 0])
    grade = np.digitize(np.minimum(split, share).min(axis=0), [*_POINTS_FROM_COUNT]) - 1
    depth = -np.log(max(negligible, 1e-300))
    for number, (count, n_points) in enumerate(_POINTS_FROM_COUNT.items()):
        # The log-odds have a normal centre and exponential tails, which end at this reach.
        steps = np.linspace(-_REACH, _REACH, n_points)
        steps = steps[np.abs(steps) <= np.sqrt(2 * depth) + depth / np.sqrt(max(count, 1))]
        pairs, size = np.flatnonzero((grade == number) & (null != 0)), _POINTS_AT_ONCE // len(steps)
        for start in range(0, len(pairs), size):
            at = pairs[start : start + size, None]
            tails[at[:, 0]] = _average(split[:, at], share[:, at], null[at], steps, negligible)
    return tails


def _average(
    split: Floats, share: Floats, null: Floats, steps: Floats, negligible: float
) -> Floats:
    """Average over the variable that matters less, so that what is averaged is smooth."""
    mean = share[0] / share.sum(axis=0)
    over_share = _spread(share) * np.abs(null) <= 2 * _spread(split) * mean**2
    points, weights = _grid(np.where(over_share, share, split), steps)
    with np.errstate(divide="ignore"):
        split_at = (1 + null / points) / 2
    beyond = np.abs(null) / np.maximum((2 * points - 1) * np.sign(null), np.abs(null))
    shape = np.where(over_share, split, np.where(null > 0, share, share[::-1]))
    x = np.where(over_share, split_at, np.where(null > 0, beyond, 1 - beyond))
    counted = weights > negligible
    weights[counted] *= _cdf(np.broadcast_to(shape, (2, *x.shape))[:, counted], x[counted])
    return np.sum(weights * counted, axis=1)


def _cdf(shape: Floats, x: Floats) -> Floats:
    """The beta distribution function; a shape of zero puts all the mass at one end."""
    a, b = shape
    proper = special.betainc(np.maximum(a, 1), np.maximum(b, 1), np.clip(x, 0, 1))
    return np.where(a * b == 0, x >= (b == 0), proper)


def _spread(shape: Floats) -> Floats:
    total = shape.sum(axis=0)
    return np.sqrt(shape.prod(axis=0) / (total + 1)) / total


def _grid(shape: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """A row of points and of weights for each beta distribution, evenly spaced in log-odds."""
    a, b = np.maximum(shape, 1)
    log_odds = np.log(a / b) + steps * np.sqrt(1 / a + 1 / b)
    inverse_odds = np.exp(-log_odds)
    density = -(a + b) * np.log1p(inverse_odds) - b * log_odds
    at_one_end = shape.prod(axis=0) == 0
    return (
        np.where(at_one_end, shape[1] == 0, 1 / (1 + inverse_odds)),
        np.where(at_one_end, steps == steps[0], special.softmax(density, axis=1)),
    )
