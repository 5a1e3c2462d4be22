"""Repeated two-fold cross-validation on independent halvings."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from modelcmp.design import Design
from modelcmp.splits.kfold import draw_folds
from modelcmp.splits.splitter import Draw, Splitter
from modelcmp.splits.units import Units


@dataclass(frozen=True, repr=False)
class RandomMx2(Splitter):
    """Halve the rows m times at random; each half trains once and tests once.

    The default is the 5×2 design of Dietterich (1998).

    Parameters
    ----------
    m : int, default 5
        The number of halvings, at most 50,000.
    stratify : bool or "auto", default "auto"
        Whether halves keep the class shares; `"auto"` does so only for rare classes.
    random_state : int, generator or None, default 0
        The seed. From a generator or None, one is drawn when the splitter is made.

    References
    ----------
    Dietterich, T. G. (1998). Approximate statistical tests for comparing supervised
    classification learning algorithms. Neural Computation 10(7), 1895–1923.

    Examples
    --------
    >>> RandomMx2().get_n_splits()
    10
    """

    m: int = 5

    @property
    def design(self) -> Design:
        return self._design("random-mx2", self.m, 2, ratio=1)

    def _draw(self, units: Units, rng: np.random.RandomState) -> Iterator[Draw]:
        return draw_folds(units, rng, 2, self.m)
