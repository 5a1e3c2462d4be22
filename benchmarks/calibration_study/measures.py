"""Metrics of all models and splits at once: margins of shape (models, splits, rows) to scores."""

import numpy as np


def hits(margins, y):
    return (margins > 0) == (y == 1)


def accuracy(margins, y, tested):
    return (hits(margins, y) & tested).sum(axis=2) / tested.sum(axis=1)


def f1(margins, y, tested):
    """0 where there is neither a true nor a predicted positive."""
    predicted = (margins > 0) & tested
    return 2.0 * (predicted @ y) / np.maximum(predicted.sum(axis=2) + tested @ y, 1)


def roc_auc(margins, y, tested):
    """For margins without ties, and test sets that hold both classes."""
    order = np.where(tested, margins, np.inf).argsort(axis=2)
    ones, zeros = tested @ y, tested @ (1 - y)
    is_one = y[order] * (np.arange(len(y)) < (ones + zeros)[:, None])
    return (is_one @ np.arange(len(y)) - ones * (ones - 1) / 2) / (ones * zeros)


def negated_mse(margins, y, tested):
    """Of a quantity y, whose margins are predictions of 2y − 1."""
    return -(((margins + 1) / 2 - y) ** 2 * tested).sum(axis=2) / tested.sum(axis=1)
