"""Two-class learners that fit all splits of a sample at once.

Each takes X, y in {0, 1} and `counts`, which says how often each row (column) trains in each split
(row). It returns margins of that shape, positive for class 1. Only those marked in `tested` matter.
"""

from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

STUMP_CUTS = np.linspace(-1, 1, 21)


def rule(X, y, counts, tested):
    """The sum of the features: nothing is learned."""
    return np.broadcast_to(X.sum(axis=1), counts.shape)


def centroid(X, y, counts, tested):
    """The class with the nearer mean, which is taken as 0 for a class without rows."""
    marks = np.array([1.0 - y, y])[:, :, None]
    zero, one = counts @ (X * marks) / np.maximum(counts @ marks, 1)
    return (one - zero) @ X.T - (one**2 - zero**2).sum(axis=1, keepdims=True) / 2


def stump(X, y, counts, tested):
    """The feature, cut and side with the fewest training errors."""
    margins = (X.T[:, None] - STUMP_CUTS[:, None]).reshape(-1, len(X))
    margins = np.vstack([margins, -margins])
    return margins[(counts @ ((margins > 0) != y).T.astype(float)).argmin(axis=1)]


@lru_cache(2)
def _neighbours(features, n_rows):
    X = np.frombuffer(features).reshape(n_rows, -1)
    return cdist(X, X).argsort(axis=1).T[1:]


def nearest(X, y, counts, tested):
    """The class of the nearest training row."""
    margins = np.zeros(counts.shape)
    split, row = np.nonzero(tested)
    for neighbour_of in _neighbours(X.tobytes(), len(X)):
        neighbour = neighbour_of[row]
        margins[split, row] = 2 * y[neighbour] - 1
        still_looking = counts[split, neighbour] == 0
        split, row = split[still_looking], row[still_looking]
        if not len(row):
            break
    return margins


def ridge(X, y, counts, tested):
    """Least squares on ±1, with a penalty of 1 on all but the intercept."""
    X = np.c_[X, np.ones(len(X))]
    width = X.shape[1]
    products = (X[:, :, None] * X[:, None]).reshape(len(X), -1)
    gram = (counts @ products).reshape(-1, width, width) + np.diag([1.0] * (width - 1) + [0.0])
    moments = counts @ (X * (2 * y - 1)[:, None])
    return np.linalg.solve(gram, moments[..., None])[..., 0] @ X.T


def needing(rows, learner):
    """The learner, but guessing the commoner class when it has fewer training rows than this."""

    def fit(X, y, counts, tested):
        enough = counts.sum(axis=1, keepdims=True) >= rows
        return np.where(enough, learner(X, y, counts, tested), counts @ (2 * y[:, None] - 1))

    return fit
