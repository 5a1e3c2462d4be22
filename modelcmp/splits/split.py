"""One train and test split, small enough to keep thousands of."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelcmp.splits.units import Indices


class Split:
    """The rows of one split, and its place in the design.

    Attributes
    ----------
    repeat, fold
        The repetition, and the split's place in it, from 0.
    n_train, n_test
        The numbers of distinct training rows, and of test rows.
    fingerprint
        16 hex digits that identify both index arrays, order included, on any platform. Saved runs
        hold it, so its recipe must never change.
    """

    __slots__ = ("_test", "_train", "fingerprint", "fold", "n_test", "n_train", "repeat")

    def __init__(self, repeat: int, fold: int, train: Indices, test: Indices) -> None:
        self.repeat, self.fold, self.n_test = repeat, fold, len(test)
        self._test = _compact(test)
        self._train = None if _is_sorted_complement(train, test) else _compact(train)
        self.n_train = len(train) if self._train is None else int(np.sum(np.bincount(train) > 0))
        digest = hashlib.sha256()
        for part in ([len(train), len(test)], test, [] if self._train is None else train):
            digest.update(np.asarray(part, dtype="<i8").tobytes())
        self.fingerprint = digest.hexdigest()[:16]

    def __repr__(self) -> str:
        sizes = f"n_train={self.n_train}, n_test={self.n_test}"
        return f"Split(repeat={self.repeat}, fold={self.fold}, {sizes})"

    @property
    def train(self) -> Indices:
        """The training rows, in a new array; a row that was drawn twice appears twice."""
        if self._train is None:
            return _complement(self._test, self.n_train + self.n_test)
        return self._train.astype(np.intp)

    @property
    def test(self) -> Indices:
        """The test rows, in a new array."""
        return self._test.astype(np.intp)


def _compact(indices: Indices) -> NDArray[Any]:
    return indices.astype(np.min_scalar_type(indices.max()))


def _complement(test: NDArray[Any], n_rows: int) -> Indices:
    trains = np.ones(n_rows, dtype=bool)
    trains[test] = False
    return trains.nonzero()[0]


def _is_sorted_complement(train: Indices, test: Indices) -> bool:
    n_rows = len(train) + len(test)
    return bool(test.max() < n_rows) and np.array_equal(train, _complement(test, n_rows))
