"""ML-kNN: nearest neighbours and Bayes' rule, one label at a time."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from modelcmp.errors import InputError, check_count
from modelcmp.wording import counted


class MLkNN(MultiOutputMixin, ClassifierMixin, BaseEstimator):
    """The multi-label nearest-neighbour classifier of Zhang and Zhou (2007).

    For each label it counts how many of a row's k nearest training rows carry it, and turns
    the count into a probability by Bayes' rule. With smoothing s and n training rows, the prior
    is (s + rows with the label) / (2s + n). Among the rows with the label, and again among those
    without, a count has the likelihood (s + rows with that count) / (s(k + 1) + rows).
    A training row is never its own neighbour, though a copy of it may be.

    A one-dimensional target is taken as one label per class, and the likeliest is predicted.

    Parameters
    ----------
    n_neighbors : int, default 10
        k. The distance is Euclidean, so scale the features first.
    smoothing : float, default 1.0
        s, above zero; 1 is Laplace smoothing.

    Attributes
    ----------
    classes_ : ndarray
        The classes; for a multi-label target, a row `[0, 1]` per label.
    posterior_ : ndarray
        The probability of each label (column) given each count from 0 to k (row).

    References
    ----------
    Zhang and Zhou (2007). ML-KNN: A lazy learning approach to multi-label learning. Pattern
    Recognition 40(7), 2038–2048.

    Examples
    --------
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> Y = [[1, 0], [1, 0], [1, 0], [0, 1], [0, 1], [0, 1]]
    >>> MLkNN(n_neighbors=2).fit(X, Y).predict_proba([[3]]).round(2)
    array([[0.8, 0.2]])
    """

    def __init__(self, n_neighbors: int = 10, smoothing: float = 1.0) -> None:
        self.n_neighbors = n_neighbors
        self.smoothing = smoothing

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn each label's probability given each count of neighbours.

        Parameters
        ----------
        X : array-like or sparse matrix
            The rows.
        y : array-like or sparse matrix
            0 and 1, a column per label; or one column of classes.

        Returns
        -------
        MLkNN
            This classifier.
        """
        rows, target = self._validated(X, y, multi_output=True)
        self._check_settings(rows.shape[0])
        labels = self._learn_labels(target)
        self._labels = sparse.csr_array(labels)
        # A brute-force search loses the digits of rows that lie far from the origin.
        self._origin = None if sparse.issparse(rows) else np.median(rows, axis=0)
        self._search = NearestNeighbors(n_neighbors=self.n_neighbors).fit(self._centred(rows))
        self.posterior_ = _posterior(self._counts(None), labels, self.n_neighbors, self.smoothing)
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The probability of each label.

        Parameters
        ----------
        X : array-like or sparse matrix
            The rows.

        Returns
        -------
        ndarray of shape (rows, labels)
        """
        check_is_fitted(self, "posterior_")
        counts = self._counts(self._centred(self._validated(X, reset=False)))
        proba = np.take_along_axis(self.posterior_, counts, axis=0)
        return proba if self.classes_.ndim == 2 else proba / proba.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The labels whose probability is above one half, or the likeliest class.

        Parameters
        ----------
        X : array-like or sparse matrix
            The rows.

        Returns
        -------
        ndarray
            Dense 0 and 1, a column per label; or a class for each row.
        """
        proba = self.predict_proba(X)
        if self.classes_.ndim == 2:
            return (proba > 0.5).astype(self.classes_.dtype)
        return self.classes_[proba.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def _validated(self, *data: ArrayLike, **options: bool) -> Any:
        try:
            return validate_data(self, *data, accept_sparse="csr", dtype=np.float64, **options)
        except ValueError as error:
            raise InputError(str(error)) from error

    def _check_settings(self, n_rows: int) -> None:
        check_count("n_neighbors", self.n_neighbors)
        if not (isinstance(self.smoothing, Real) and 0 < float(self.smoothing) < np.inf):
            raise InputError(f"`smoothing=` must be a number above 0; got {self.smoothing!r}.")
        if n_rows <= self.n_neighbors:
            raise InputError(
                f"`n_neighbors={self.n_neighbors}` needs more training rows than that, as no row "
                f"is its own neighbour; got {counted(n_rows, 'sample')}. Lower it or add rows."
            )

    def _learn_labels(self, y: Any) -> NDArray[np.bool_]:
        """Set `classes_`, and return which rows carry which labels."""
        y = y.toarray() if sparse.issparse(y) else y
        if y.ndim == 2:
            stray = np.argwhere((y != 0) & (y != 1))
            if not len(stray):
                # Given [0, 1] alone, scikit-learn's scorers would take two labels for two classes.
                self.classes_ = np.tile([0, 1], (y.shape[1], 1)).astype(y.dtype)
                return y == 1
            if y.shape[1] > 1:
                row, column = stray[0]
                raise InputError(
                    f"y holds {y.item(row, column)!r} at row {row}, column {column}. "
                    "Give a matrix of 0 and 1, with a column per label."
                )
            y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        return y[:, None] == self.classes_

    def _centred(self, rows: Any) -> Any:
        if self._origin is None:
            return rows
        return (rows.toarray() if sparse.issparse(rows) else rows) - self._origin

    def _counts(self, rows: Any) -> NDArray[np.intp]:
        """How many neighbours carry each label; for `None`, of each training row, left out."""
        neighbours = self._search.kneighbors_graph(rows)
        return (neighbours @ self._labels).toarray().astype(np.intp)


def _posterior(
    counts: NDArray[np.intp], labels: NDArray[np.bool_], k: int, smoothing: float
) -> NDArray[np.float64]:
    n_rows, n_labels = labels.shape
    tally = np.zeros((2, k + 1, n_labels))
    np.add.at(tally, (labels.astype(np.intp), counts, np.arange(n_labels)), 1)
    totals = tally.sum(axis=1, keepdims=True)
    prior = (smoothing + totals) / (2 * smoothing + n_rows)
    absent, present = prior * (smoothing + tally) / (smoothing * (k + 1) + totals)
    return present / (absent + present)
