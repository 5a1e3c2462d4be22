"""Metrics of rows that have any number of labels. A tie always counts against the model."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from modelcmp.errors import InputError
from modelcmp.metrics.formula import Array, RowScores, check_same_shape, paired_arrays, ratio
from modelcmp.metrics.target import Target, is_indicator, is_numeric


def one_error(y_true: ArrayLike, scores: ArrayLike) -> float:
    """The share of rows whose top-scored label is not a true one.

    A row is an error if any label tied for the top is false, so one with no true label always is.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        0 and 1, a column per label.
    scores : array-like
        The same shape; higher for likelier labels.

    Returns
    -------
    float

    Examples
    --------
    >>> one_error([[1, 0, 0], [0, 1, 1]], [[0.9, 0.5, 0.1], [0.9, 0.5, 0.1]])
    0.5
    """
    return _mean(top_label_errors, y_true, scores)


def coverage(y_true: ArrayLike, scores: ArrayLike) -> float:
    """The mean number of steps down the ranked labels that it takes to pass every true one.

    That is the worst rank of a true label, minus one: scikit-learn's `coverage_error` − 1. Tied
    labels share their worst rank. A row with no true label counts −1, whatever the model.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        0 and 1, a column per label.
    scores : array-like
        The same shape; higher for likelier labels.

    Returns
    -------
    float

    Examples
    --------
    >>> coverage([[1, 0, 0], [0, 1, 1]], [[0.9, 0.5, 0.1], [0.9, 0.5, 0.1]])
    1.0
    """
    return _mean(coverages, y_true, scores)


def _mean(per_row: RowScores, y_true: ArrayLike, scores: ArrayLike) -> float:
    truth, values = paired_arrays(y_true, scores)
    if truth.ndim != 2 or not is_indicator(truth) or not is_numeric(values):
        raise InputError("y_true must be 0 and 1, a column per label, and the scores numbers.")
    return float(per_row(Target("multilabel"), truth, values).mean())


def hamming_losses(target: Target, y_true: Array, predicted: Array) -> Array:
    check_same_shape(y_true, predicted)
    if target.kind != "multilabel":
        y_true, predicted = target.encode(y_true)[:, None], target.encode(predicted)[:, None]
    return (y_true != predicted).mean(axis=1)


def top_label_errors(target: Target, y_true: Array, scores: Array) -> Array:
    check_same_shape(y_true, scores)
    on_top = scores == scores.max(axis=1, keepdims=True)
    return (on_top & (y_true == 0)).any(axis=1).astype(float)


def coverages(target: Target, y_true: Array, scores: Array) -> Array:
    return (_ranks(y_true, scores) * (y_true != 0)).max(axis=1) - 1.0


def ranking_losses(target: Target, y_true: Array, scores: Array) -> Array:
    """The share of (true, false) pairs of labels that are out of order; 0 if there is no pair."""
    true, ranks = y_true != 0, _ranks(y_true, scores)
    false_above = (ranks - _ranks_among_true(true, ranks)) * true
    return ratio(false_above.sum(axis=1), true.sum(axis=1) * (~true).sum(axis=1))


def label_precisions(target: Target, y_true: Array, scores: Array) -> Array:
    """The share of true labels at or above a true label, averaged; 1 if there is none."""
    true, ranks = y_true != 0, _ranks(y_true, scores)
    total = (_ranks_among_true(true, ranks) / ranks * true).sum(axis=1)
    return np.where(true.any(axis=1), ratio(total, true.sum(axis=1)), 1.0)


def _ranks(y_true: Array, scores: Array) -> Array:
    check_same_shape(y_true, scores)
    return rankdata(-scores.astype(float), method="max", axis=1)


def _ranks_among_true(true: Array, ranks: Array) -> Array:
    return rankdata(np.where(true, ranks, np.inf), method="max", axis=1)
