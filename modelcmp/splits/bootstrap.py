"""Training sets drawn with replacement, tested on the rows left out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.splits.splitter import Draw, Splitter
from modelcmp.splits.units import Units


@dataclass(frozen=True, repr=False)
class Bootstrap(Splitter):
    """Train on n rows drawn with replacement, and test on the rest: 36.8% on average.

    A draw that leaves no row out is made again. When stratified, each class is drawn from its
    own rows, and drawn again until it leaves one out. Given groups, whole groups are drawn.

    Parameters
    ----------
    n_repeats : int, default 200
        The number of resamples, at most 100,000.
    stratify : bool or "auto", default "auto"
        Whether training sets keep the class shares; `"auto"` does so only for rare classes.
    random_state : int, generator or None, default 0
        The seed. From a generator or None, one is drawn when the splitter is made.

    References
    ----------
    Efron, B. and Tibshirani, R. (1997). Improvements on cross-validation: the .632+ bootstrap
    method. Journal of the American Statistical Association 92(438), 548–560.

    Examples
    --------
    >>> train, test = next(Bootstrap().split(range(100)))
    >>> len(train), len(set(train)) + len(test)
    (100, 100)
    """

    n_repeats: int = 200

    @property
    def design(self) -> Design:
        # A share 1/e of the rows is left out, and the others are the distinct training rows.
        return self._design("bootstrap", self.n_repeats, 1, ratio=1 / (math.e - 1))

    def _check_enough(self, units: Units) -> None:
        super()._check_enough(units)
        if units.sizes.max() == 1:
            raise InputError(
                f"Each of the {units} has a class of its own, so a stratified bootstrap leaves "
                "nothing to test on. Use `stratify=False`."
            )

    def _draw(self, units: Units, rng: np.random.RandomState) -> Iterator[Draw]:
        draw_once = _draw_within_strata if units.stratified else _draw_from_all
        return (draw_once(units, rng) for _ in range(self.n_repeats))


def _draw_from_all(units: Units, rng: np.random.RandomState) -> Draw:
    n = len(units)
    while True:
        times = np.bincount(rng.randint(n, size=n, dtype=np.int64), minlength=n)
        if not times.all():
            return times


def _draw_within_strata(units: Units, rng: np.random.RandomState) -> Draw:
    n, sizes = len(units), units.sizes
    members, starts = units.by_stratum(np.arange(n)), sizes.cumsum() - sizes
    times = np.ones(n, dtype=np.intp)
    unfinished = sizes > 1
    while unfinished.any():
        again = unfinished[units.strata]
        strata = units.strata[again]
        drawn = members[starts[strata] + rng.randint(sizes[strata], dtype=np.int64)]
        times[again] = np.bincount(drawn, minlength=n)[again]
        unfinished &= np.bincount(units.strata[times == 0], minlength=len(sizes)) == 0
    return times
