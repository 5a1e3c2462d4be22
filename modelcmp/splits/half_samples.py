"""Cross-validation inside disjoint halves of the data, for the half-sample t-test."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from modelcmp.errors import InputError
from modelcmp.splits.kfold import draw_folds
from modelcmp.splits.split import Split
from modelcmp.splits.splitter import Draw, fixed_seed
from modelcmp.splits.units import Indices, Units, find_units

N_HALVINGS = 20
N_FOLDS = 5
FEWEST_UNITS = 2 * N_FOLDS

# Seeding with a pair gives a stream unrelated to that of the k-fold design with the same seed.
_STREAM = 1


def half_sample_splits(y: Any, groups: Any, *, stratified: bool, random_state: int) -> list[Split]:
    """Halve the rows, or the groups, 20 times, and make 5 folds inside each half.

    A split's `repeat` is 2 × halving + half. Its training and test rows both lie in that half.
    Rows that share one of the `groups` stay together. If `stratified`, the folds keep the class
    shares of their half; otherwise the values of `y` are not read.
    """
    pairs = half_sample_pairs(y, groups, stratified=stratified, random_state=random_state)
    return [Split(*divmod(number, N_FOLDS), *pair) for number, pair in enumerate(pairs)]


def half_sample_pairs(
    y: Any, groups: Any, *, stratified: bool, random_state: int
) -> Iterator[tuple[Indices, Indices]]:
    """The training and test rows of each of `half_sample_splits`, in order."""
    find = partial(find_units, stratify=stratified, test_share=1 / N_FOLDS)
    units = find(y, y, groups)
    if len(units) < FEWEST_UNITS:
        raise InputError(
            f"The half-sample t-test needs at least {FEWEST_UNITS} rows or groups, to make "
            f"{N_FOLDS} folds in each half; got {units}. Use more data, or another `test=`."
        )
    classes = find(y, y, None).strata
    rng = np.random.RandomState([fixed_seed(random_state), _STREAM])
    for _ in range(N_HALVINGS):
        half_of = _by_row(draw_halves(units.strata, rng), units)
        for half in range(2):
            rows = np.flatnonzero(half_of == half)
            inside = find(rows, classes[rows], None if units.of_row is None else units.of_row[rows])
            for draw in draw_folds(inside, rng, N_FOLDS, 1):
                trains = _by_row(draw, inside)
                yield rows[trains], rows[~trains]


def _by_row(values: Draw, units: Units) -> Draw:
    return values if units.of_row is None else values[units.of_row]


def draw_halves(strata: Indices, rng: np.random.RandomState) -> Indices:
    """Each unit's half, 0 or 1: a shuffle cut in two, changed only where a half lacks a stratum.

    The class shares of the halves must vary as those of fresh samples do, so they are not evened.
    """
    place = rng.permutation(len(strata))
    sizes = np.bincount(strata)
    rank_in_stratum = np.argsort(np.lexsort((place, strata))) - (sizes.cumsum() - sizes)[strata]
    kept = np.minimum(N_FOLDS, sizes // 2)[strata]
    # A stratum's first few units go to the front of the shuffle, and its last few to the back.
    end = (rank_in_stratum >= sizes[strata] - kept).astype(int) - (rank_in_stratum < kept)
    return (np.argsort(np.lexsort((place, end))) >= len(strata) // 2).astype(np.intp)
