"""Gives every fold each class that enough groups hold.

A group belongs to one stratum but may hold several classes, so dealing out the strata evenly can
leave a fold without a class. Groups then change folds. With three classes or more that is a
colouring problem which may have no solution, hence a local search that can give up.
"""

import zlib

import numpy as np
from numpy.typing import NDArray

from modelcmp.splits.units import Indices, Units

# For each class: how many of the fold's groups hold it, and how much a gap there weighs.
_Fold = tuple[Indices, NDArray[np.float64]]

_CANDIDATES = 32  # groups tried on each side of one swap
_PATIENCE = 300  # swaps without progress before the search gives up


def cover_classes(fold_of: Indices, units: Units, *, may_resize: bool = False) -> Indices:
    """Each unit's fold, changed only if a fold lacks a class that has a group for every fold.

    The folds keep their numbers of groups, unless `may_resize` and only that fills every gap.
    """
    if units.classes_held is None:
        return fold_of
    group, label = units.classes_held
    n_folds = int(fold_of.max()) + 1
    is_common = np.bincount(label) >= n_folds
    folds_reached = np.bincount(np.unique(label * n_folds + fold_of[group]) // n_folds)
    if (folds_reached[is_common] == n_folds).all():
        return fold_of

    holds = np.zeros((len(units), is_common.sum()), dtype=bool)
    common = is_common[label]
    holds[group[common], (is_common.cumsum() - 1)[label[common]]] = True
    holds_scarce = np.bincount(group[~common], minlength=len(units)) > 0
    best, n_gaps = _search(fold_of, holds, units.strata, holds_scarce)
    if n_gaps and may_resize:
        # To swap with an empty place is to move.
        places = np.arange(n_folds).repeat(min(holds.shape[1], _CANDIDATES))
        resized, n_gaps = _search(
            np.append(best, places),
            np.pad(holds, [(0, len(places)), (0, 0)]),
            np.pad(units.strata, (0, len(places)), constant_values=-1),
            np.pad(holds_scarce, (0, len(places))),
        )
        if not n_gaps:
            return resized[: len(units)]
    return best


def _search(
    fold_of: Indices, holds: NDArray[np.bool_], strata: Indices, holds_scarce: NDArray[np.bool_]
) -> tuple[Indices, int]:
    """The folds with the fewest gaps that swaps led to, and the number of those gaps."""
    # A stream of its own, so that the repetitions that need no swap are drawn as without any.
    rng = np.random.RandomState(zlib.crc32(fold_of.astype("<i8").tobytes()))
    cover = np.zeros((fold_of.max() + 1, holds.shape[1]), dtype=np.intp)
    np.add.at(cover, fold_of, holds)
    weight = np.ones(cover.shape)  # a gap that keeps opening weighs more, which ends circling
    gaps = np.argwhere(cover == 0)
    best, fewest, idle = fold_of, len(gaps), 0
    while fewest and idle < _PATIENCE:
        fold, label = gaps[rng.randint(len(gaps))]
        coming = rng.permutation(np.flatnonzero(holds[:, label]))[:_CANDIDATES]
        going = rng.permutation(np.flatnonzero(fold_of == fold))[:_CANDIDATES]
        there = fold_of[coming]
        merit = 4 * _gain(
            holds[coming], holds[going], (cover[fold], weight[fold]), (cover[there], weight[there])
        )
        # Among equals, leave scarce classes where they are, and then the strata.
        merit -= 2 * (holds_scarce[coming, None] | holds_scarce[going])
        merit -= strata[coming, None] != strata[going]
        chosen = int(merit.argmax())
        weight[fold, label] += 1
        comes, goes = coming[chosen // len(going)], going[chosen % len(going)]

        change = holds[comes].astype(np.intp) - holds[goes]
        cover[fold] += change
        cover[fold_of[comes]] -= change
        fold_of = fold_of.copy()
        fold_of[goes], fold_of[comes] = fold_of[comes], fold
        gaps, idle = np.argwhere(cover == 0), idle + 1
        if len(gaps) < fewest:
            best, fewest, idle = fold_of, len(gaps), 0
    return best, fewest


def _gain(
    coming: NDArray[np.bool_], going: NDArray[np.bool_], here: _Fold, there: _Fold
) -> NDArray[np.float64]:
    """For each swap, the weight of the gaps that it closes less that of the gaps that it opens."""
    (cover_here, weight_here), (cover_there, weight_there) = here, there
    # What the coming group changes on its own, and then what each class of the going one adds.
    lost_there = coming & (cover_there == 1)
    alone = weight_here * (coming & (cover_here == 0)) - weight_there * lost_there
    added = weight_there * (lost_there | (cover_there == 0))
    added -= weight_here * (~coming & (cover_here == 1))
    return alone.sum(axis=1, keepdims=True) + added @ going.T
