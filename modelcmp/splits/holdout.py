"""One random test set, or several."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

import numpy as np

from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.splits.coverage import cover_classes
from modelcmp.splits.splitter import Draw, Splitter
from modelcmp.splits.units import Indices, Units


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


def _apportion(n_test: int, sizes: Indices, rng: np.random.RandomState) -> Indices:
    """Round each stratum's share of the test set down or up, keeping it on both sides if possible.

    Apart from that, the largest remainders are rounded up, and ties are drawn.
    """
    quotas, remainders = np.divmod(sizes * n_test, sizes.sum())
    priority = (rng.random_sample(len(sizes)), -remainders, quotas > 0, quotas + 1 == sizes)
    round_up = np.lexsort((*priority, remainders == 0))[: n_test - quotas.sum()]
    quotas[round_up] += 1
    return quotas
