"""Cross-validation inside disjoint halves of the data, for the half-sample t-test."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.splits.kfold import draw_folds
from modelcmp.splits.splitter import Draw, fixed_seed
from modelcmp.splits.units import Indices, Units, find_units

# The number of halvings, and the number of folds in each half.
HalfShape = tuple[int, int]
N_HALVINGS, N_FOLDS = FULL_SHAPE = (20, 5)
SMALL_SHAPE = (10, 3)
_SEQUENTIAL_SHAPES = ((5, 3), (10, 3), (20, 3))
_MANY_SPLITS = 50

# Seeding with a pair gives a stream unrelated to that of the k-fold design with the same seed.
_STREAM = 1


def half_shape_for(design: Design, confirm: bool | None = None) -> HalfShape | None:
    """The half-sample fits that a design gets, as (halvings, folds), or None if it gets none."""
    can_be_halved = not design.has_one_split and (
        design.is_kfold or design.is_holdout or design.is_bootstrap or design.is_twofold
    )
    if confirm and not can_be_halved:
        raise InputError(
            "`confirm=True` makes the half-sample fits for k-fold, repeated holdout, bootstrap "
            f"and m×2 designs, not for {design}. Leave it out, or choose one of those as `cv=`."
        )
    if confirm is not None:
        return FULL_SHAPE if confirm else None
    # The corrected t-test holds its level on one short k-fold. 5×2 exists for its published test.
    is_short_kfold = design.is_kfold and design.n_repeats == 1 and design.n_folds <= 5
    is_5x2 = design.kind == "random-mx2" and design.n_repeats == 5
    if not can_be_halved or is_short_kfold or is_5x2:
        return None
    if design.n_repeats in design.looks:
        return _SEQUENTIAL_SHAPES[design.looks.index(design.n_repeats)]
    return FULL_SHAPE if design.n_repeats * design.n_folds >= _MANY_SPLITS else SMALL_SHAPE


def half_sample_pairs(
    y: Any,
    groups: Any,
    *,
    stratified: bool,
    random_state: int,
    n_halvings: int = N_HALVINGS,
    n_folds: int = N_FOLDS,
) -> Iterator[tuple[Indices, Indices]]:
    """Halve the rows, or the groups, several times, and make folds inside each half.

    It yields the training and test rows by halving, half and fold. Rows that share one of the
    `groups` stay together. If `stratified`, the folds keep the class shares of their half;
    otherwise the values of `y` are not read. More halvings leave the earlier ones unchanged.
    """
    find = partial(find_units, stratify=stratified, test_share=1 / n_folds)
    units = find(y, y, groups)
    if len(units) < 2 * n_folds:
        raise InputError(
            f"The half-sample t-test needs at least {2 * n_folds} rows or groups, to make "
            f"{n_folds} folds in each half; got {units}. Use more data, or another `test=`."
        )
    classes = find(y, y, None).strata
    rng = np.random.RandomState([fixed_seed(random_state), _STREAM])
    for _ in range(n_halvings):
        half_of = _by_row(draw_halves(units.strata, rng, n_folds), units)
        for half in range(2):
            rows = np.flatnonzero(half_of == half)
            inside = find(rows, classes[rows], None if units.of_row is None else units.of_row[rows])
            for draw in draw_folds(inside, rng, n_folds, 1):
                trains = _by_row(draw, inside)
                yield rows[trains], rows[~trains]


def _by_row(values: Draw, units: Units) -> Draw:
    return values if units.of_row is None else values[units.of_row]


def draw_halves(strata: Indices, rng: np.random.RandomState, n_folds: int = N_FOLDS) -> Indices:
    """Each unit's half, 0 or 1: a shuffle cut in two, changed only where a half lacks a stratum.

    The class shares of the halves must vary as those of fresh samples do, so they are not evened.
    """
    place = rng.permutation(len(strata))
    sizes = np.bincount(strata)
    rank_in_stratum = np.argsort(np.lexsort((place, strata))) - (sizes.cumsum() - sizes)[strata]
    kept = np.minimum(n_folds, sizes // 2)[strata]
    # A stratum's first few units go to the front of the shuffle, and its last few to the back.
    end = (rank_in_stratum >= sizes[strata] - kept).astype(int) - (rank_in_stratum < kept)
    return (np.argsort(np.lexsort((place, end))) >= len(strata) // 2).astype(np.intp)
