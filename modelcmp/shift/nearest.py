"""MMR: how far new rows lie from their nearest training rows."""

import numpy as np
from numpy.typing import ArrayLike

from modelcmp.shift.distances import blocks_between
from modelcmp.shift.rows import Matrix
from modelcmp.shift.training import TrainingSet


def mmr(X_train: ArrayLike, X_new: ArrayLike) -> float:
    """The mean squared distance from a new row to its nearest training row, on a fixed scale.

    The scale is the largest squared distance between two training rows.
    MMR is not symmetric, may exceed 1, and is 0 exactly when every new row is a training row.

    Parameters
    ----------
    X_train : array-like, DataFrame or sparse matrix
        The training rows.
    X_new : array-like, DataFrame or sparse matrix
        The new rows. The columns of two DataFrames are matched by name.

    Returns
    -------
    float

    References
    ----------
    Zhang Min and Yu Shengbo (2016). Estimating evaluation metrics of multi-label classifiers based
    on samples difference. doi:10.3969/j.issn.1000-386x.2016.09.064

    Examples
    --------
    >>> mmr([[0], [1], [4]], [[1], [6]])
    0.125
    """
    training = TrainingSet(X_train)
    return mmr_from(training, training.matched(X_new))


def mmr_from(training: TrainingSet, new: Matrix) -> float:
    nearest = np.full(new.shape[0], np.inf)
    for rows, _, squared in blocks_between(new, training.rows):
        nearest[rows] = np.minimum(nearest[rows], squared.min(axis=1))
    return float(nearest.mean() / training.squared_diameter)
