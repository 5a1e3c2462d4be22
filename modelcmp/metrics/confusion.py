"""Metrics of the confusion matrix, all from one count."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from modelcmp.errors import InputError, UndefinedMetricError
from modelcmp.metrics.formula import (
    Array,
    Formula,
    Weighted,
    check_same_shape,
    ratio,
    ratio_or_nan,
    slopes_by_whole_rows,
)
from modelcmp.metrics.target import Target
from modelcmp.wording import listed


class Counts(NamedTuple):
    """The diagonal and the margins of a confusion matrix, which is all that its metrics need.

    Each has an entry per class or label, and may have a second axis, of resamples.
    """

    hits: Any
    actual: Any
    predicted: Any


def count(target: Target, y_true: Array, predicted: Array) -> Counts:
    check_same_shape(y_true, predicted)
    if target.kind == "multilabel":
        return Counts(*(part.sum(axis=0) for part in _indicators(y_true, predicted)))
    truth, guess = target.encode(y_true), target.encode(predicted)
    size = max(len(target.labels), 2)
    actual, guessed = np.bincount(truth, minlength=size), np.bincount(guess, minlength=size)
    if len(actual) > size:
        raise InputError(f"y_true has labels beyond the classes {listed(target.labels)}.")
    if len(guessed) > size:
        size = len(guessed)
        actual = np.bincount(truth, minlength=size)
    return Counts(np.bincount(truth, truth == guess, size), actual, guessed)


def _indicators(y_true: Array, predicted: Array) -> tuple[Array, Array, Array]:
    truth, guess = y_true != 0, predicted != 0
    return truth & guess, truth, guess


def _outcomes(target: Target, y_true: Array, predicted: Array) -> sparse.csc_array:
    """A column per row, marking its hit, or its miss and its false alarm, by class."""
    if target.kind == "multilabel":
        hits, truth, guess = _indicators(y_true, predicted)
        return sparse.csc_array(np.hstack([hits, truth & ~hits, guess & ~hits]).T, dtype=float)
    truth, guess = target.encode(y_true), target.encode(predicted)
    size = max(len(target.labels), guess.max() + 1, 2)
    wrong = truth != guess
    outcome = np.concatenate([truth + size * wrong, guess[wrong] + 2 * size])
    row = np.concatenate([np.arange(len(truth)), np.flatnonzero(wrong)])
    return sparse.csc_array((np.ones(len(row)), (outcome, row)), shape=(3 * size, len(truth)))


@dataclass(frozen=True, kw_only=True)
class CountFormula(Formula):
    """A function of `Counts`, which gives NaN where it is undefined."""

    of_counts: Callable[[Counts, Target], Any]

    @property
    def needs_two_classes(self) -> bool:
        """Only a share of the true rows does without a second class: accuracy, and recall."""
        share = self.of_counts
        if isinstance(share, Averaged):
            is_recall = share.share == "recall" and share.average != "macro"
            return not (is_recall or share.average == "micro")
        return self.per_row is None and share != OfNegativeClass("recall")

    def value(self, target: Target, y_true: Array, output: Array) -> float:
        return self.value_from(count(target, y_true, output), target, y_true, output)

    def value_from(self, counts: Counts, target: Target, y_true: Array, output: Array) -> float:
        if self.per_row is not None and target.kind == "multilabel":
            return float(self.per_row(target, y_true, output).mean())
        value = float(self.of_counts(counts, target))
        if math.isnan(value):
            raise UndefinedMetricError(_cause(counts, target))
        return value

    def weighted(self, target: Target, y_true: Array, output: Array) -> Weighted | None:
        if self.per_row is not None:
            return super().weighted(target, y_true, output)
        outcomes = _outcomes(target, y_true, output)
        return lambda weights: self._of_outcomes(target, outcomes @ weights)

    def gradient(
        self, target: Target, y_true: Array, output: Array, weights: Array
    ) -> Array | None:
        if self.per_row is not None:
            return super().gradient(target, y_true, output, weights)
        outcomes = _outcomes(target, y_true, output)
        of_outcomes = partial(self._of_outcomes, target)
        return outcomes.T @ slopes_by_whole_rows(of_outcomes, outcomes @ weights)

    def _of_outcomes(self, target: Target, sums: Array) -> Any:
        hits, misses, alarms = np.split(sums, 3)
        return self.of_counts(Counts(hits, hits + misses, hits + alarms), target)


def _cause(counts: Counts, target: Target) -> str:
    if len(target.labels) < 2:
        return f"the only class is {target.labels[0]!r}"
    for label, rows in zip(target.labels, counts.actual, strict=False):
        if rows == 0:
            return f"no row has the class {label!r}"
    return "the rate that it divides by is zero"


@dataclass(frozen=True)
class Averaged:
    """A share that each class has, averaged as scikit-learn's `average=` does.

    `share` is "precision", "recall", "jaccard" or "f", which is Fβ.
    """

    share: str
    average: str
    beta: float = 1.0

    def __call__(self, counts: Counts, target: Target) -> Any:
        if self.average == "binary":
            return self.of_class(target.positive, counts, target)
        if self.average == "micro":
            return ratio(*self.fraction(*(part.sum(axis=0) for part in counts)))
        if self.average == "weighted":
            weights = counts.actual
        else:
            # A class counts if it is true or predicted somewhere; a label always does.
            weights = (counts.actual + counts.predicted > 0) | (target.kind == "multilabel")
        shares = ratio(*self.fraction(*counts))
        return ratio((shares * weights).sum(axis=0), weights.sum(axis=0))

    def of_class(self, at: int, counts: Counts, target: Target) -> Any:
        hits, actual, predicted = counts
        _check_two_classes(counts, target)
        if len(target.labels) < 2:
            return hits[0] * np.nan
        part, whole = self.fraction(hits[at], actual[at], predicted[at])
        if hits.ndim == 1 and whole:
            return part / whole
        return ratio(part, whole) if self.share == "precision" else ratio_or_nan(part, whole)

    def fraction(self, hits: Any, actual: Any, predicted: Any) -> tuple[Any, Any]:
        if self.share == "precision":
            return hits, predicted
        if self.share == "recall":
            return hits, actual
        if self.share == "jaccard":
            return hits, actual + predicted - hits
        return hits * (1 + self.beta**2), actual * self.beta**2 + predicted


@dataclass(frozen=True)
class OfNegativeClass:
    """A share of the class that is not positive: its recall is the specificity."""

    share: str

    def __call__(self, counts: Counts, target: Target) -> Any:
        return Averaged(self.share, "binary").of_class(1 - target.positive, counts, target)


@dataclass(frozen=True)
class PerRow:
    """A share among each row's labels: scikit-learn's `average="samples"`."""

    share: Averaged

    def __call__(self, target: Target, y_true: Array, predicted: Array) -> Array:
        check_same_shape(y_true, predicted)
        counts = (part.sum(axis=1) for part in _indicators(y_true, predicted))
        return ratio(*self.share.fraction(*counts))


def _check_two_classes(counts: Counts, target: Target) -> None:
    if len(counts.hits) > 2:
        raise InputError(
            f"A label other than {listed(map(repr, target.labels))} was predicted, but the metric "
            'is for two classes. Use an average, such as `scoring="f1_macro"`.'
        )


def is_right(target: Target, y_true: Array, predicted: Array) -> Array:
    """1 for each row that is predicted rightly: in all its labels, if it has several."""
    check_same_shape(y_true, predicted)
    if target.kind == "multilabel":
        return (y_true == predicted).all(axis=1).astype(float)
    return (target.encode(y_true) == target.encode(predicted)).astype(float)


def is_wrong(target: Target, y_true: Array, predicted: Array) -> Array:
    return 1 - is_right(target, y_true, predicted)


def accuracy(counts: Counts, target: Target) -> Any:
    return counts.hits.sum(axis=0) / counts.actual.sum(axis=0)


def error(counts: Counts, target: Target) -> Any:
    return (counts.actual - counts.hits).sum(axis=0) / counts.actual.sum(axis=0)


def balanced_accuracy(counts: Counts, target: Target) -> Any:
    return ratio(counts.hits, counts.actual).sum(axis=0) / (counts.actual > 0).sum(axis=0)


def f1_of_macro(counts: Counts, target: Target) -> Any:
    precision = Averaged("precision", "macro")(counts, target)
    recall = Averaged("recall", "macro")(counts, target)
    return ratio(2 * precision * recall, precision + recall)


def matthews(counts: Counts, target: Target) -> Any:
    hits, actual, predicted = (part.astype(float) for part in counts)
    # Each has its own total, so that one class has no variance even if weights are fractions.
    n, m = actual.sum(axis=0), predicted.sum(axis=0)
    covariance = n * hits.sum(axis=0) - (actual * predicted).sum(axis=0)
    variances = (n**2 - (actual**2).sum(axis=0)) * (m**2 - (predicted**2).sum(axis=0))
    return ratio(covariance * (variances > 0), np.sqrt(abs(variances)))


@dataclass(frozen=True)
class LikelihoodRatio:
    """How much likelier a positive (1) or negative (0) prediction is in `Target.scored`."""

    predicted: int

    def __call__(self, counts: Counts, target: Target) -> Any:
        _check_two_classes(counts, target)
        recalls = ratio_or_nan(counts.hits, counts.actual)
        sensitivity, specificity = recalls[target.scored], recalls[1 - target.scored]
        if self.predicted == 1:
            return ratio_or_nan(sensitivity, 1 - specificity)
        return ratio_or_nan(1 - sensitivity, specificity)
