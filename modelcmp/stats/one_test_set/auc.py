"""DeLong's test of two areas under the ROC curve."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from modelcmp.errors import InputError, UndefinedMetricError, ZeroVarianceError
from modelcmp.interval import Interval
from modelcmp.metrics.target import Target, describe_target, require_positive_class
from modelcmp.stats.columns import checked_columns
from modelcmp.stats.result import Alternative
from modelcmp.stats.student import StudentResult, student_test
from modelcmp.wording import listed


@dataclass(frozen=True, kw_only=True)
class DeLongResult(StudentResult):
    """DeLong's test: a z-test of `auc_a` − `auc_b`. `covariance` is that between the two."""

    auc_a: float
    auc_b: float
    covariance: float

    def _interval(self, confidence_level: float) -> Interval:
        low, high = super()._interval(confidence_level)
        return Interval(max(low, -1.0), min(high, 1.0))


@dataclass(frozen=True, eq=False)
class Placements:
    """For each row, twice the number of the other class's rows that it is in order with.

    A tie counts half; doubling keeps the counts whole, so a zero variance is exactly zero.
    """

    positives: NDArray[np.int64]
    negatives: NDArray[np.int64]

    @property
    def mean(self) -> float:
        """The AUC."""
        return float(self.positives.sum() / (2 * len(self.positives) * len(self.negatives)))

    @property
    def variance(self) -> float:
        """The variance of the AUC."""
        m, n = len(self.positives), len(self.negatives)
        return float(self.positives.var(ddof=1) / n + self.negatives.var(ddof=1) / m) / (4 * m * n)

    def interval(self, confidence_level: float) -> Interval:
        """The normal interval for the AUC, kept within 0 and 1."""
        reach = -float(special.ndtri((1 - confidence_level) / 2)) * math.sqrt(self.variance)
        return Interval(max(self.mean - reach, 0.0), min(self.mean + reach, 1.0))

    def __sub__(self, other: "Placements") -> "Placements":
        return Placements(self.positives - other.positives, self.negatives - other.negatives)


def delong(
    y_true: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    *,
    pos_label: Any = None,
    alternative: Alternative = "two-sided",
) -> DeLongResult:
    """Test two models' ROC AUC on the same rows (DeLong, DeLong and Clarke-Pearson, 1988).

    A row's placement is the share of the other class's rows that it is in order with. With S₁² and
    S₀² the variances, among the m positives and the n negatives, of a's placement minus b's, the
    difference has variance S₁²/m + S₀²/n. The cost is one sort per model.

    Parameters
    ----------
    y_true : array_like
        Labels of two classes.
    a : array_like
        The first model's scores, higher for the positive class.
    b : array_like
        The second model's scores.
    pos_label : optional
        The positive class. Needed unless the labels are 0 and 1, ±1, booleans, or "no" and "yes".
    alternative : {"two-sided", "greater", "less"}
        "greater" means that a's AUC is the larger.

    Returns
    -------
    EstimateResult
        A result whose `estimate` is `auc_a` − `auc_b`, with their `covariance`.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated
    receiver operating characteristic curves: a nonparametric approach. Biometrics 44(3), 837–845.

    Examples
    --------
    >>> result = delong([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6], [1, 5, 4, 3, 2, 6])
    >>> round(result.auc_a, 3), round(result.auc_b, 3)
    (0.889, 0.556)
    """
    truth, *scores = checked_columns({"y_true": y_true, "a": a, "b": b})
    target = describe_target(truth, regression=False, pos_label=pos_label)
    require_positive_class(target, "DeLong's test")
    positive = positive_rows(truth, target)
    for name, column in zip("ab", scores, strict=True):
        if column.dtype.kind not in "biuf":
            raise InputError(f"{name} must hold scores, not labels such as {column.item(0)!r}.")
    first, second = (placements(positive, column) for column in scores)
    return delong_of_placements(first, second, alternative=alternative)


def positive_rows(y_true: NDArray[Any], target: Target) -> NDArray[np.bool_]:
    """Which rows are of the class that scores are for. Each class must have two rows."""
    codes, classes = pd.factorize(y_true, sort=True)
    labels, rows = classes.tolist(), np.bincount(codes)
    if len(labels) != 2:
        raise (UndefinedMetricError if len(labels) == 1 else InputError)(
            f"ROC AUC needs exactly two classes, but y_true has {listed(map(repr, labels))}."
        )
    if rows.min() < 2:
        raise InputError(
            f"DeLong's test needs 2 rows of each class, but {labels[rows.argmin()]!r} has 1. "
            "Use a larger test set."
        )
    return codes == target.scored


def placements(positive: NDArray[np.bool_], scores: NDArray[Any]) -> Placements:
    distinct, level = np.unique(scores, return_inverse=True)

    def twice_below(rows: NDArray[np.bool_]) -> NDArray[np.int64]:
        at_level = np.bincount(level[rows], minlength=len(distinct))
        return 2 * at_level.cumsum() - at_level

    return Placements(
        twice_below(~positive)[level[positive]],
        2 * positive.sum() - twice_below(positive)[level[~positive]],
    )


def delong_of_placements(a: Placements, b: Placements, *, alternative: Alternative) -> DeLongResult:
    difference = a - b
    estimate, variance = difference.mean, difference.variance
    if variance == 0 and estimate != 0:
        raise ZeroVarianceError(
            f"The AUCs differ by {estimate:g} with zero variance, so there is no p-value. "
            "Use a larger test set."
        )
    test = student_test(estimate, math.sqrt(variance), df=None, alternative=alternative)
    covariance = (a.variance + b.variance - variance) / 2
    return DeLongResult(**vars(test), auc_a=a.mean, auc_b=b.mean, covariance=covariance)
