"""With groups and strata, every fold gets each class that enough groups hold."""

import hashlib
from itertools import product

import numpy as np
import pytest

from modelcmp.splits import BalancedMx2, Holdout, KFold, RandomMx2


def rows_of(counts):
    """The target and the groups for a table of row counts, groups by classes."""
    counts = np.asarray(counts)
    groups, y = (index.ravel().repeat(counts.ravel()) for index in np.indices(counts.shape))
    return y, groups


def random_counts(rng, n_groups, n_classes):
    counts = rng.randint(1, 20, (n_groups, n_classes)) * (rng.rand(n_groups, n_classes) < 0.45)
    counts[counts.sum(axis=1) == 0, 0] = 5
    return counts


def common_classes(counts, n_folds):
    return set(np.flatnonzero((counts > 0).sum(axis=0) >= n_folds))


def can_be_covered(counts, n_folds, size_of_first=None):
    """By trying every way to put the groups in folds."""
    ways = np.array(list(product(range(n_folds), repeat=len(counts))))
    if size_of_first is not None:
        ways = ways[(ways == 0).sum(axis=1) == size_of_first]
    needed = counts[:, sorted(common_classes(counts, n_folds))]
    covers = [((ways == fold) @ needed > 0).all(axis=1) for fold in range(n_folds)]
    return np.all(covers, axis=0).any()


POSITIVES = np.array([0, 3, 5, 2, 4, 3, 1, 22, 6, 16, 13, 6, 0, 7])
UNEVEN = rows_of(np.c_[50 - POSITIVES, POSITIVES])


@pytest.mark.parametrize("seed", range(20))
def test_twelve_groups_with_positives_reach_ten_folds(seed):
    y, groups = UNEVEN
    tests = [test for _, test in KFold(10, stratify=True, random_state=seed).split(y, y, groups)]
    assert all(y[test].any() for test in tests)
    assert sorted(map(len, tests)) == [50] * 6 + [100] * 4
    assert sorted(np.concatenate(tests)) == list(range(700))


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_folds_get_every_class_whenever_that_is_possible(n_classes):
    rng = np.random.RandomState(n_classes)
    for seed in range(60):
        n_folds = rng.randint(2, 5)
        counts = random_counts(rng, rng.randint(n_folds, 8), n_classes)
        y, groups = rows_of(counts)
        cv = KFold(n_folds, stratify=True, random_state=seed)
        tests = [test for _, test in cv.split(y, y, groups)]
        covered = all(common_classes(counts, n_folds) <= set(y[test]) for test in tests)
        assert covered == can_be_covered(counts, n_folds)
        sizes = [len(set(groups[test])) for test in tests]
        assert sum(sizes) == len(counts)
        assert min(sizes) > 0
        assert n_classes > 2 or np.ptp(sizes) <= 1


@pytest.mark.parametrize("cv", [Holdout(0.3, 3, stratify=True), BalancedMx2(3, stratify=True)])
def test_both_sides_get_every_class_whenever_their_sizes_allow(cv):
    rng = np.random.RandomState(0)
    for _ in range(40):
        counts = random_counts(rng, rng.randint(4, 10), rng.randint(2, 5))
        y, groups = rows_of(counts)
        for (train, test), (_, plain) in zip(
            cv.split(y, y, groups), cv.split(counts, np.zeros(len(counts))), strict=True
        ):
            size = len(set(groups[test]))
            assert size == len(plain) or (
                cv.design.n_folds == 2 and abs(2 * size - len(counts)) == 1
            )
            covered = common_classes(counts, 2) <= set(y[train]) & set(y[test])
            assert covered == can_be_covered(counts, 2, size)


def test_a_fold_takes_more_groups_if_only_that_gives_it_every_class():
    y, groups = rows_of([[1, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    for _, test in RandomMx2(stratify=True).split(y, y, groups):
        assert set(y[test]) == {0, 1, 2}


def test_many_classes_that_just_reach_every_fold():
    rng = np.random.RandomState(0)
    counts = np.zeros((60, 12), dtype=int)
    counts[:, 0] = 30
    for label in range(1, 12):  # one group from each of ten hidden folds
        counts[np.arange(0, 60, 6) + rng.randint(6, size=10), label] = rng.randint(1, 9, 10)
    y, groups = rows_of(rng.permutation(counts))
    for _, test in KFold(10, 3, stratify=True).split(y, y, groups):
        assert len(set(y[test])) == 12


def test_more_repetitions_leave_the_earlier_ones_alone():
    y, groups = UNEVEN
    short, long = (list(KFold(10, n, stratify=True).split(y, y, groups)) for n in (2, 4))
    assert all(np.array_equal(a[1], b[1]) for a, b in zip(short, long, strict=False))


def digest(cv, repetitions):
    y, groups = UNEVEN
    tests = [test.astype("<i8").tobytes() for _, test in cv.split(y, y, groups)]
    k = cv.design.n_folds
    chosen = b"".join(test for r in repetitions for test in tests[r * k : (r + 1) * k])
    return hashlib.sha256(chosen).hexdigest()[:12]


def test_the_splits_of_saved_runs_stay_the_same():
    """Version 0.1 drew these repetitions just so; the others had a fold without a positive."""
    assert digest(KFold(10, 20, stratify=True), [18]) == "689e90c8b966"


def test_the_swaps_are_the_same_everywhere():
    """Saved runs hold these splits too."""
    assert digest(KFold(10, 20, stratify=True), range(20)) == "015e017024ba"
