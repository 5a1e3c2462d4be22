import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from modelcmp.rows import Rows
from modelcmp.stats.one_test_set.resampling import (
    bootstrap,
    by_repeating_rows,
    by_weighting_rows,
    collapse,
    jackknife,
    percentile_interval,
    percentile_pvalue,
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


@pytest.mark.parametrize(
    ("alternative", "pvalue"), [("greater", 0.01), ("two-sided", 0.02), ("less", 1)]
)
def test_the_observed_order_counts_as_a_permutation(alternative, pvalue):
    # scipy.stats.permutation_test(
    #     [gaps], np.mean, permutation_type="samples", n_resamples=99, alternative=alternative
    # )
    gaps = np.arange(1.0, 41)
    cells = collapse(Rows(np.zeros(40)), {"a": gaps, "b": np.zeros(40)})
    basis = bootstrap(mean_output, cells).test("a", "b", alternative)
    assert permutation(mean_output, cells, basis, n_resamples=99).pvalue == pytest.approx(pvalue)


def test_memory_does_not_grow_with_the_resamples():
    cells = collapse(Rows(np.zeros(10_000)), {"a": np.arange(10_000.0)})
    peaks = []
    for n_resamples in (200, 1000):
        tracemalloc.start()
        bootstrap(mean_output, cells, n_resamples=n_resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_the_standard_error_is_the_spread_of_the_draws():
    a, b = np.random.default_rng(0).normal(size=(2, 400))
    cells = collapse(Rows(np.zeros(400)), {"a": a, "b": b})
    result = bootstrap(mean_output, cells).test("a", "b", "two-sided")
    assert result.standard_error == pytest.approx(np.std(a - b) / 20, rel=0.05)
    assert permutation(mean_output, cells, result).standard_error == result.standard_error


@pytest.mark.parametrize(("sizes", "df"), [([4, 4, 4], 2), ([1, 2, 3, 4], 7 / 3), ([50, 1, 1], 1)])
def test_unequal_groups_count_as_fewer(sizes, df):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    cells = collapse(Rows(0 * groups, groups), {"a": groups**2, "b": groups})
    assert jackknife(mean_output, cells).test("a", "b", "less").df == pytest.approx(df)


def weighted_results(a, b, weights, groups):
    cells = collapse(Rows(np.zeros(len(a)), groups, weights), {"a": a, "b": b})
    results = [bootstrap(mean_output, cells, n_resamples=199).test("a", "b", "two-sided")]
    results.append(permutation(mean_output, cells, results[0], n_resamples=199))
    if groups is not None:
        results.append(jackknife(mean_output, cells).test("a", "b", "two-sided"))
    return np.array([[r.estimate, r.pvalue, *r.confidence_interval()] for r in results])


@pytest.mark.parametrize("grouped", [False, True])
@given(st.integers(0, 99), st.sampled_from([1e-300, 0.3, 1e300]))
def test_weights_count_whatever_their_scale_order_and_zeros(grouped, seed, scale):
    rng = np.random.default_rng(seed)
    a, b, weights, groups = rng.integers([[3], [3], [5], [12]], size=(4, 60))

    def run(rows, weights):
        return weighted_results(a[rows], b[rows], weights[rows], groups[rows] if grouped else None)

    expected = run(np.flatnonzero(weights), weights)
    assert expected[:, 0] == pytest.approx(np.average(a - b, weights=weights))
    assert run(rng.permutation(60), weights * scale) == pytest.approx(expected)


@pytest.mark.parametrize("groups", [None, np.arange(60) // 4])
def test_equal_weights_are_no_weights(groups):
    a, b = np.random.default_rng(0).integers(3, size=(2, 60))
    expected = weighted_results(a, b, None, groups)
    assert np.array_equal(weighted_results(a, b, np.full(60, 0.1), groups), expected)


@pytest.mark.parametrize("levels", [2, 10**6])
def test_a_weighted_row_is_drawn_as_one_row(levels):
    a, steps = np.random.default_rng(0).integers(levels, size=(2, 900)) / levels
    w = 1 + 20 * steps * a
    cells = collapse(Rows(np.zeros(900), weights=w), {"a": a})
    metric = by_weighting_rows(lambda y, scores, weights: scores @ weights / weights.sum())
    linearised = np.linalg.norm(w * (a - np.average(a, weights=w))) / w.sum()
    assert bootstrap(metric, cells).draws["a"].std() == pytest.approx(linearised, rel=0.05)
    by_row = collapse(Rows(np.zeros(900), np.arange(900), w), {"a": a})
    assert jackknife(metric, by_row).df + 1 == pytest.approx(w.sum() ** 2 / (w @ w))


def test_weighted_permutations_equal_full_enumeration():
    gaps, w = np.array([2, 2, 1, 1, -1, 2, -2, 1]), np.array([1, 1, 3, 1, 6, 2, 1, 1]) / 10
    sums = np.array([*itertools.product([1, -1], repeat=8)]) @ (gaps * w)
    cells = collapse(Rows(np.zeros(8), weights=w), {"a": gaps, "b": np.zeros(8)})
    basis = bootstrap(mean_output, cells).test("a", "b", "greater")
    result = permutation(mean_output, cells, basis, n_resamples=20_000)
    assert result.pvalue == pytest.approx(np.mean(sums >= gaps @ w - 1e-9), abs=0.01)


def test_one_models_counts_per_item():
    def error_rate(y_true, counts):
        return lambda weights: np.divide(*(counts.T @ weights))

    counts = np.random.default_rng(0).integers([0, 5], [5, 30], size=(300, 2))
    replicates = bootstrap(error_rate, collapse(Rows(np.zeros(300)), {"a": counts}))
    expected = stats.bootstrap(
        counts.T, lambda x, y, axis: x.sum(axis) / y.sum(axis), paired=True, rng=0
    )
    assert replicates.interval("a", 0.95) == pytest.approx(expected.confidence_interval, abs=0.002)


def test_a_row_on_which_both_diverge_hides_no_difference():
    a = np.random.default_rng(0).normal(1, 0.1, 40)
    b = a - np.random.default_rng(1).normal(0.03, 0.03, 40)
    a[0] = b[0] = 3e10
    assert np.all(weighted_results(a, b, None, np.arange(40))[:, 1] < 0.05)
