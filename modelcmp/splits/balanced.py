"""Repeated two-fold cross-validation on halvings that overlap evenly."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from modelcmp.design import Design
from modelcmp.errors import InputError, check_count
from modelcmp.splits.coverage import cover_classes
from modelcmp.splits.orthogonal import halvings
from modelcmp.splits.splitter import Draw, Splitter
from modelcmp.splits.units import Indices, Units

MOST_HALVINGS = 4095  # balancing m halvings takes memory in proportion to m²


@dataclass(frozen=True, repr=False)
class BalancedMx2(Splitter):
    """Halve the rows m times, so that halves from different repetitions share a quarter of them.

    This is the block-regularized m×2 cross-validation of Wang, Li and colleagues. Each half
    trains once and tests once. With n rows, or groups, and B the smallest power of two above m:

    - the halves differ in size by at most one, and when stratified so do those of each class;
    - overlaps are within B/8 + 1/4 of n/4, which very small strata can make impossible;
    - overlaps are exactly n/4 if B divides n or, when stratified, the size of each class;
    - B may not exceed n.

    With groups and strata, a group changes sides where a half would otherwise lack a class, and
    that moves an overlap by one.

    Parameters
    ----------
    m : int, default 15
        The number of halvings, at most 4,095.
    shuffle : bool, default True
        If False, the halves are made of blocks of consecutive rows.
    stratify : bool or "auto", default "auto"
        Whether halves keep the class shares; `"auto"` does so only for rare classes.
    random_state : int, generator or None, default 0
        The seed. From a generator or None, one is drawn when the splitter is made.

    References
    ----------
    Wang, R., Wang, Y., Li, J., Yang, X. and Yang, J. (2017). Block-regularized m×2
    cross-validated estimator of the generalization error. Neural Computation 29(2), 519–554.

    Examples
    --------
    >>> splits = list(BalancedMx2(3, shuffle=False).split(range(8)))
    >>> [train.tolist() for train, test in splits[::2]]
    [[0, 1, 2, 3], [0, 1, 4, 5], [0, 1, 6, 7]]
    """

    m: int = 15
    shuffle: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        check_count("m", self.m)
        if self.m > MOST_HALVINGS:
            raise InputError(
                f"`m={self.m}` is over the limit of {MOST_HALVINGS:,} balanced halvings. "
                "Ask for fewer: beyond a few dozen, more add almost nothing."
            )
        super().__post_init__()
        if not isinstance(self.shuffle, bool | np.bool_):
            raise InputError(f"`shuffle=` must be True or False; got {self.shuffle!r}.")

    @property
    def design(self) -> Design:
        return self._design("balanced-mx2", self.m, 2, ratio=1)

    def extend(self, more: int) -> Self:
        """A new splitter with this one's repetitions, followed by `more` further ones.

        Parameters
        ----------
        more : int
            The number of halvings to add.

        Returns
        -------
        BalancedMx2
            The longer splitter. This one is unchanged.

        Examples
        --------
        >>> BalancedMx2(3).extend(2)
        BalancedMx2(m=5)
        """
        check_count("more", more, minimum=0)
        return replace(self, m=self.m + more)

    def _check_enough(self, units: Units) -> None:
        super()._check_enough(units)
        largest = 2 ** (len(units).bit_length() - 1) - 1
        if self.m > largest:
            raise InputError(
                f"Too few for balanced {self.m}x2 cross-validation: it needs "
                f"{2 ** self.m.bit_length():,} and got {units}. "
                f"The largest m for them is {largest}; use that many repetitions or fewer."
            )

    def _draw(self, units: Units, rng: np.random.RandomState) -> Iterator[Draw]:
        n = len(units)
        numbers = np.empty(n, dtype=np.intp)
        if self.shuffle:
            numbers[units.by_stratum(rng.permutation(n))] = np.arange(n)
        else:
            numbers[units.by_stratum(np.arange(n))] = _bit_reversed(units.sizes)
        for in_first_half in halvings(tuple(units.sizes.tolist()), self.m):
            trains = cover_classes(in_first_half[numbers].astype(np.intp), units) == 1
            yield trains
            yield ~trains


def _bit_reversed(sizes: Indices) -> Indices:
    """Each stratum's numbers, sorted from the lowest bit up, which makes blocks consecutive."""
    numbers = np.arange(sizes.sum())
    mirrored = np.zeros_like(numbers)
    for bit in range(len(numbers).bit_length()):
        mirrored = 2 * mirrored + (numbers >> bit & 1)
    return np.lexsort((mirrored, np.repeat(np.arange(len(sizes)), sizes)))
