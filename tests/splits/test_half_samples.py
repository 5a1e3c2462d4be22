"""The halves are disjoint and unstratified, and each holds a whole cross-validation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from modelcmp import InputError
from modelcmp.splits import KFold
from modelcmp.splits.half_samples import draw_halves, half_sample_pairs
from modelcmp.splits.splitter import numbered


def make(y, groups=None, *, stratified=False, seed=0):
    return numbered(half_sample_pairs(y, groups, stratified=stratified, random_state=seed), 5)


def halves(splits):
    return [np.union1d(split.train, split.test) for split in splits[::5]]


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize(("n", "group_size"), [(10, None), (37, None), (30, 3), (53, 4)])
def test_each_half_is_cross_validated_on_its_own(n, group_size, stratified):
    unit = np.arange(n) // (group_size or 1)
    splits = make(np.arange(n) % 7 == 0, unit if group_size else None, stratified=stratified)
    assert [(each.repeat, each.fold) for each in splits] == list(np.ndindex(40, 5))
    rows = halves(splits)
    for first, second in zip(rows[::2], rows[1::2], strict=True):
        assert sorted([*first, *second]) == list(range(n))
        assert not set(unit[first]) & set(unit[second])
        assert len(set(unit[first])) == len(set(unit)) // 2
    for repeat, half in enumerate(rows):
        folds = splits[5 * repeat : 5 * repeat + 5]
        assert sorted(np.concatenate([fold.test for fold in folds])) == list(half)
        for fold in folds:
            assert sorted([*fold.train, *fold.test]) == list(half)
            assert not set(unit[fold.train]) & set(unit[fold.test])


def test_stratified_folds_share_out_the_rare_rows_of_their_half():
    y = np.arange(150) < 15
    counts = np.reshape([y[each.test].sum() for each in make(y, stratified=True)], (40, 5))
    assert counts.min() == 1
    assert np.ptp(counts, axis=1).max() == 1


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(1, 14), min_size=1, max_size=12), st.integers(0, 99))
def test_each_half_keeps_a_few_of_each_class(sizes, seed):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    half_of = draw_halves(strata, np.random.RandomState(seed))
    assert (half_of == 0).sum() == len(strata) // 2
    for half in (0, 1):
        kept = np.bincount(strata[half_of == half], minlength=len(sizes))
        assert (kept >= np.minimum(5, np.array(sizes) // 2)).all()


def test_class_counts_are_hypergeometric_but_for_the_few_that_are_kept():
    strata, rng = (np.arange(100) < 16).astype(int), np.random.RandomState(0)
    found = np.bincount([draw_halves(strata, rng) @ strata for _ in range(2000)])
    expected = np.bincount(np.arange(17).clip(5, 11), stats.hypergeom.pmf(range(17), 100, 16, 50))
    assert stats.chisquare(found[5:], 2000 * expected[5:]).pvalue > 0.01


def test_the_seed_fixes_the_splits_and_they_are_unrelated_to_the_k_folds():
    y = np.zeros(400)
    first, again, other = ([each.fingerprint for each in make(y, seed=seed)] for seed in (3, 3, 4))
    assert first == again
    assert not set(first) & set(other)
    half = np.isin(np.arange(400), halves(make(y, seed=3))[0])
    shuffle = np.random.RandomState(3).permutation(400)
    assert half[shuffle < 200].mean() == pytest.approx(0.5, abs=0.1)
    assert half[next(KFold(2, random_state=3).split(y))[1]].mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    "y",
    [
        list("ab" * 10),
        pd.Series(list("ab" * 10), index=range(50, 30, -1), dtype="category"),
        np.tile(np.eye(2, dtype=int), (10, 1)),
        sparse.csr_matrix(np.tile(np.eye(2, dtype=int), (10, 1))),
    ],
    ids=["list", "series", "multi-label", "sparse"],
)
def test_any_kind_of_target_is_stratified(y):
    assert all(sorted(each.test % 2) == [0, 1] for each in make(y, stratified=True))


@pytest.mark.parametrize(
    ("n", "groups", "got"), [(9, None, "9 rows"), (90, np.arange(90) % 9, "9 groups")]
)
def test_too_few_units_are_refused(n, groups, got):
    with pytest.raises(InputError, match=f"at least 10 .* got {got}"):
        make(np.zeros(n), groups)
