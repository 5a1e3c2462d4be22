"""Repeated two-fold cross-validation on halvings that overlap evenly.

Halvings of the numbers 0 to n − 1 that are as nearly orthogonal as n allows.

Halving j puts i in the first half when `i & j` has an even number of one bits. With B the
smallest power of two above j, that cuts every aligned block of B numbers evenly, and
orthogonally to all earlier halvings. Only a block that is cut short, by n or by the end of a
stratum, can leave a surplus. Its numbers are called loose, and only they are ever moved. So
without strata the overlaps' distance from n/4 depends on n mod B alone, and a test that covers
every remainder covers every n.

A halving is handled as a vector of signs, +1 for the first half. Two halvings overlap evenly
when their inner product is zero. Each stratum leaves a small error, and over many strata these
would add up, so a local search evens them out. All arithmetic is on whole numbers, so the result
is the same on every platform.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import NDArray

from modelcmp.design import Design
from modelcmp.errors import InputError, check_count
from modelcmp.splits.splitter import Draw, Splitter
from modelcmp.splits.units import Indices, Units, cover_classes

MOST_HALVINGS = 4095  # balancing m halvings takes memory in proportion to m²

Signs = NDArray[np.float64]

WINDOW = 256  # numbers searched in one step, so that many strata cost linear time
PATIENCE = 200  # steps without progress before an unmet tolerance is given up
LONGEST_REST = 8  # steps for which a swapped number stays put, which leads out of local minima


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
                f"Balanced {self.m}x2 cross-validation needs {2 ** self.m.bit_length():,} rows or "
                f"groups; got {units}. "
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


def halvings(sizes: tuple[int, ...], m: int) -> Iterator[NDArray[np.bool_]]:
    """Whether each number is in the first half, for m halvings of consecutive strata."""
    numbers = np.arange(sum(sizes))
    for j, moved in enumerate(_moves(sizes, m), start=1):
        in_first_half = _even_parity(numbers & j)
        in_first_half[moved] ^= True
        yield in_first_half


def _even_parity(numbers: Indices) -> NDArray[np.bool_]:
    return np.bitwise_count(numbers) & 1 == 0


@lru_cache(maxsize=256)
def _moves(sizes: tuple[int, ...], m: int) -> list[Indices]:
    """The numbers that change sides in each halving."""
    ends = np.cumsum(sizes)
    moves: list[Indices] = []
    for level in range(1, m.bit_length() + 1):
        block = 2**level
        loose = _loose_numbers(ends, block)
        strata = np.searchsorted(ends, loose, side="right")
        # An inner product up to this keeps all four overlaps within B/8 + 1/4 of n/4.
        tolerance = block // 2 - sum(sizes) % 2
        columns = np.arange(1, min(block, m + 1))
        signs = np.where(_even_parity(columns[:, None] & loose), 1.0, -1.0)
        for row, moved in zip(signs, moves, strict=False):
            row[np.searchsorted(loose, moved)] *= -1
        for j in range(len(moves), len(columns)):
            before = signs[j].copy()
            _even_out(signs[j], signs[:j], strata)
            if len(sizes) > 1:
                signs[j, _find_swaps(signs[j], signs[:j], strata, tolerance)] *= -1
            moves.append(loose[signs[j] != before])
    return moves


def _loose_numbers(ends: Indices, block: int) -> Indices:
    blocks = ends[ends % block > 0] // block
    if len(ends) > 1:  # Strata need the room of the neighbouring blocks too.
        blocks = np.concatenate([blocks - 1, blocks, blocks + 1])
    numbers = (np.unique(blocks)[:, None] * block + np.arange(block)).ravel()
    return numbers[(numbers >= 0) & (numbers < ends[-1])]


def _even_out(signs: Signs, earlier: Signs, strata: Indices) -> None:
    """Move each stratum's surplus across, each time the number that least disturbs the overlaps."""
    products = earlier @ signs
    carried = 0.0
    start = 0
    for size, surplus in zip(np.bincount(strata), np.bincount(strata, signs), strict=True):
        # An odd stratum keeps one extra number, on the side that the strata before it left short.
        kept = (-carried or np.sign(surplus)) if size % 2 else 0
        carried += kept
        side = np.sign(surplus - kept)
        for _ in range(int(abs(surplus - kept)) // 2):
            candidates = start + (signs[start : start + size] == side).nonzero()[0]
            moved = candidates[(side * products @ earlier[:, candidates]).argmax()]
            signs[moved] = -side
            products -= 2 * side * earlier[:, moved]
        start += size


def _find_swaps(signs: Signs, earlier: Signs, strata: Indices, tolerance: int) -> Indices:
    """The places whose signs to flip, to bring the inner products with `earlier` near zero.

    Every stratum stays halved, and so does the whole. The search ends at the first step that
    does not help, unless a product is still above `tolerance`.
    """
    signs, products = signs.copy(), earlier @ signs
    surplus = np.bincount(strata, weights=signs).astype(float)
    free_from = np.zeros(len(signs), dtype=np.intp)
    flips: list[int] = []
    best, best_step, n_best_flips = (np.inf, np.inf), 0, 0
    for step in count():
        if (score := (np.abs(products).max(initial=0), float(products @ products))) < best:
            best, best_step, n_best_flips = score, step, len(flips)
        if best[0] == 0 or step - best_step > (PATIENCE if best[0] > tolerance else 0):
            break
        window = (step * WINDOW + np.arange(min(WINDOW, len(signs)))) % len(signs)
        window = window[free_from[window] <= step]
        for place in _best_swap(window, signs, earlier, products, strata, surplus):
            signs[place] *= -1
            products += 2 * signs[place] * earlier[:, place]
            surplus[strata[place]] += 2 * signs[place]
            free_from[place] = step + 2 + step % LONGEST_REST
            flips.append(place)
    return np.flatnonzero(np.bincount(np.array(flips[:n_best_flips], dtype=np.intp)) % 2)


def _best_swap(
    window: Indices, signs: Signs, earlier: Signs, products: Signs, strata: Indices, surplus: Signs
) -> tuple[int, ...]:
    """The pair whose swap leaves the least sum of squared products; empty if none may swap."""
    first, second = window[signs[window] > 0], window[signs[window] < 0]
    a, b = earlier[:, first], earlier[:, second]
    unlikeness = len(products) - a.T @ b
    gain = (products @ a)[:, None] - products @ b - 2 * unlikeness
    same_stratum = strata[first, None] == strata[second]
    both_spare = (surplus[strata[first], None] > 0) & (surplus[strata[second]] < 0)
    allowed = (same_stratum | both_spare) & (unlikeness > 0)
    if not allowed.any():
        return ()
    row, column = np.unravel_index(np.where(allowed, gain, -np.inf).argmax(), gain.shape)
    return first[row], second[column]
