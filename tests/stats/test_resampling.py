import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from modelcmp.rows import Rows
from modelcmp.stats.one_test_set.cells import collapse
from modelcmp.stats.one_test_set.percentile import percentile_interval, percentile_pvalue
from modelcmp.stats.one_test_set.resampling import (
    bootstrap,
    by_repeating_rows,
    jackknife,
    permutation,
)


def mean_output(y_true, output):
    return lambda weights: output @ weights / weights.sum(axis=0)


@given(
    st.integers(2, 400),
    st.sampled_from([0.01, 0.05, 0.1]),
    st.sampled_from(["two-sided", "greater", "less"]),
)
def test_the_interval_holds_the_nulls_that_are_not_rejected(size, alpha, alternative):
    draws = np.random.default_rng(size).normal(size=size).round(1)
    low, high = percentile_interval(draws, 1 - alpha, alternative)
    for null in np.arange(-35, 36) / 10:
        assert (percentile_pvalue(draws, null, alternative) < alpha) != (low <= null <= high)


@pytest.mark.parametrize("decimals", [0, 2, 9])
def test_the_bootstrap_of_a_mean_has_the_textbook_spread(decimals):
    a = np.random.default_rng(0).normal(size=400).round(decimals)
    draws = bootstrap(mean_output, collapse(Rows(np.zeros(400)), {"a": a}), n_resamples=4000).draws[
        "a"
    ]
    assert draws.mean() == pytest.approx(a.mean(), abs=0.003)
    assert draws.std() == pytest.approx(a.std() / 20, rel=0.04)


def test_the_jackknife_of_equal_groups_is_a_t_test_of_their_means():
    a, b = np.random.default_rng(0).integers(4, size=(2, 8, 10))
    cells = collapse(Rows(np.zeros(80), np.arange(80) // 10), {"a": a.ravel(), "b": b.ravel()})
    result = jackknife(by_repeating_rows(lambda y, x: x.mean()), cells).test("a", "b", "two-sided")
    expected = stats.ttest_rel(a.mean(axis=1), b.mean(axis=1))
    assert (result.pvalue, result.df) == pytest.approx((expected.pvalue, 7))
    assert result.confidence_interval() == pytest.approx(tuple(expected.confidence_interval()))


@pytest.mark.parametrize("groups", [None, np.arange(10) // 2])
@pytest.mark.parametrize("step", [0, 0.01])
def test_permutations_equal_full_enumeration(groups, step):
    gaps = np.array([2, 2, 1, 1, 1, -1, 2, -2, 1, 0]) + step * np.arange(10)
    units = gaps if groups is None else np.bincount(groups, gaps)
    sums = np.array([*itertools.product([1, -1], repeat=len(units))]) @ units
    cells = collapse(Rows(np.zeros(10), groups), {"a": gaps, "b": np.zeros(10)})
    basis = bootstrap(mean_output, cells).test("a", "b", "greater")
    result = permutation(mean_output, cells, basis, n_resamples=20_000)
    assert result.pvalue == pytest.approx(np.mean(sums >= gaps.sum() - 1e-9), abs=0.008)
    assert result.pvalue_against(0.1, "less") == basis.pvalue_against(0.1, "less")


def test_memory_does_not_grow_with_the_resamples():
    cells = collapse(Rows(np.zeros(10_000)), {"a": np.arange(10_000.0)})
    peaks = []
    for n_resamples in (200, 1000):
        tracemalloc.start()
        bootstrap(mean_output, cells, n_resamples=n_resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
