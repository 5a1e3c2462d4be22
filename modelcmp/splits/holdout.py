"""Designs that hold out a test set: a new one for each repetition, or always the same."""

import math
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.splits.rows import as_indices, is_indexed
from modelcmp.splits.splitter import Draw, Splitter
from modelcmp.splits.units import Indices, Units, cover_classes


@dataclass(frozen=True, repr=False)
class Holdout(Splitter):
    """Hold out a random share of the rows, once or repeatedly.

    Without strata or groups, the test sets are those of scikit-learn's `ShuffleSplit` for the
    same seed.

    Parameters
    ----------
    test_size : float, default 1/3
        The share of the rows, or of the groups, to test on; rounded up.
    n_repeats : int, default 1
        The number of independent holdouts, at most 100,000.
    stratify : bool or "auto", default "auto"
        Whether both sides keep the class shares; `"auto"` does so only for rare classes.
    random_state : int, generator or None, default 0
        The seed. From a generator or None, one is drawn when the splitter is made.

    References
    ----------
    Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. Machine Learning
    52(3), 239–281.

    Examples
    --------
    >>> [(len(train), len(test)) for train, test in Holdout(0.25).split(range(100))]
    [(75, 25)]
    """

    test_size: float = 1 / 3
    n_repeats: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.test_size, Real) or not 0 < float(self.test_size) < 1:
            raise InputError(
                "`test_size=` is a share of the rows, strictly between 0 and 1; "
                f"got {self.test_size!r}."
            )

    @property
    def design(self) -> Design:
        ratio = self.test_size / (1 - self.test_size)
        return self._design("holdout", self.n_repeats, 1, ratio=ratio)

    def _n_test(self, units: Units) -> int:
        return math.ceil(self.test_size * len(units))

    def _check_enough(self, units: Units) -> None:
        super()._check_enough(units)
        if self._n_test(units) == len(units):
            raise InputError(
                f"`test_size={self.test_size:g}` leaves none of the {units} to train on. "
                "Hold out a smaller share."
            )

    def _draw(self, units: Units, rng: np.random.RandomState) -> Iterator[Draw]:
        sizes, n_test = units.sizes, self._n_test(units)
        place_in_stratum = np.arange(len(units)) - np.repeat(sizes.cumsum() - sizes, sizes)
        for _ in range(self.n_repeats):
            order = units.by_stratum(rng.permutation(len(units)))
            quotas = _apportion(n_test, sizes, rng) if units.stratified else n_test
            trains = np.empty(len(units), dtype=np.intp)
            trains[order] = place_in_stratum >= np.repeat(quotas, sizes)
            yield cover_classes(trains, units) == 1


@dataclass(frozen=True, repr=False)
class FixedSplit(Splitter):
    """One split, on which each model is trained several times, with a new seed for each run.

    The seeds replace any `random_state` that a model has. Predictions are always kept.

    Parameters
    ----------
    test : float or array-like
        The test rows: a share to draw as `Holdout` does, their positions, or a boolean mask.
    n_runs : int, default 5
        The number of times that each model is trained.
    stratify : bool or "auto", default "auto"
        For a share: whether both sides keep the class shares.
    random_state : int, generator or None, default 0
        For a share: the seed of the split. That of the models is the evaluator's.

    Examples
    --------
    >>> [test.tolist() for train, test in FixedSplit([3, 4], n_runs=2).split(range(5))]
    [[3, 4], [3, 4]]
    """

    test: Any
    n_runs: int = 5
    # The labels that the test rows have in pandas, if they were given as an Index or a mask.
    _labels: pd.Index | None = field(default=None, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        rows = np.asarray(self.test)
        is_share = rows.ndim == 0 and rows.dtype.kind == "f" and 0 < rows < 1
        if not (is_share or (rows.ndim == 1 and rows.dtype.kind in "biu")):
            raise InputError(
                "FixedSplit takes the test rows as a share between 0 and 1, as whole positions or "
                f"as a boolean mask; got {reprlib.repr(self.test)}."
            )
        if rows.dtype.kind in "iu" and len(np.unique(rows)) < len(rows):
            raise InputError(
                "FixedSplit got a row's position twice. If this is a mask of 0 and 1, convert it "
                "with .astype(bool)."
            )
        if isinstance(self.test, pd.Index) and rows.dtype != bool:
            object.__setattr__(self, "_labels", self.test)
        elif isinstance(self.test, pd.Series) and rows.dtype == bool:
            object.__setattr__(self, "_labels", self.test.index[rows])
        object.__setattr__(self, "test", float(rows) if is_share else tuple(rows.tolist()))

    @property
    def names_its_rows(self) -> bool:
        """Whether the test rows were given, and are not drawn."""
        return isinstance(self.test, tuple)

    @property
    def design(self) -> Design:
        if self.names_its_rows:
            return Design("runs", self.n_runs)
        return self._design("runs", self.n_runs, 1, ratio=self.test / (1 - self.test))

    def _is_test(self, n_rows: int) -> NDArray[np.bool_]:
        test = as_indices(np.array(self.test), n_rows, "The test set of FixedSplit")
        return np.isin(np.arange(n_rows), test)

    def _units(self, X: Any, y: Any, groups: Any) -> Units:
        has_labels = self._labels is not None and is_indexed(X) and self._labels.isin(X.index).all()
        if has_labels and not X.index[self._is_test(len(X))].isin(self._labels).all():
            raise InputError(
                "FixedSplit's test rows differ, depending on whether they are picked by position "
                "or by their index. To go by the index, pass X.index.isin(labels) or "
                "mask.loc[X.index]; to go by position, convert them with .to_numpy()."
            )
        return super()._units(X, y, groups)

    def _draw(self, units: Units, rng: np.random.RandomState) -> Iterator[Draw]:
        if self.names_its_rows:
            return repeat(self._training_units(units), self.n_runs)
        holdout = Holdout(self.test)
        holdout._check_enough(units)
        return repeat(next(holdout._draw(units, rng)), self.n_runs)

    def _training_units(self, units: Units) -> Draw:
        of_row = np.arange(len(units)) if units.of_row is None else units.of_row
        is_test = self._is_test(len(of_row))
        trains = np.ones(len(units), dtype=bool)
        trains[of_row[is_test]] = False
        if not trains[of_row[~is_test]].all():
            raise InputError(
                "FixedSplit has rows of one group on both sides, which inflates the scores. "
                "Give it whole groups as test rows, or a share."
            )
        if not trains.any():
            raise InputError("FixedSplit tests on every row. Leave some to train on.")
        return trains


def names_its_rows(cv: Any) -> bool:
    return isinstance(cv, FixedSplit) and cv.names_its_rows


def _apportion(n_test: int, sizes: Indices, rng: np.random.RandomState) -> Indices:
    """Round each stratum's share of the test set down or up, keeping it on both sides if possible.

    Apart from that, the largest remainders are rounded up, and ties are drawn.
    """
    quotas, remainders = np.divmod(sizes * n_test, sizes.sum())
    priority = (rng.random_sample(len(sizes)), -remainders, quotas > 0, quotas + 1 == sizes)
    round_up = np.lexsort((*priority, remainders == 0))[: n_test - quotas.sum()]
    quotas[round_up] += 1
    return quotas
