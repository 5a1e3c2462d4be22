"""What every test of two paired lists of scores promises."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from modelcmp import stats
from modelcmp.errors import InputError

FREQUENTIST = {
    "paired": stats.paired_t,
    "corrected": partial(stats.corrected_t, test_train_ratio=0.25),
    "wilcoxon": stats.wilcoxon,
    "wilcoxon-normal": partial(stats.wilcoxon, method="normal"),
    "sign": stats.sign_test,
    "permutation": partial(stats.permutation_test, n_resamples=499),
    "cosine": stats.cosine_t,
    "diebold-mariano": stats.diebold_mariano,
}
BAYESIAN = {
    "bayes-t": partial(stats.bayes_correlated_t, test_train_ratio=0.25),
    "bayes-sign": partial(stats.bayes_sign, n_resamples=500),
    "bayes-signed-rank": partial(stats.bayes_signed_rank, n_resamples=500),
}


def over(tests):
    return pytest.mark.parametrize("run", tests.values(), ids=tests)


percents = st.integers(60, 75).map(lambda count: count / 100)
pairs = st.lists(st.tuples(percents, percents), min_size=3, max_size=12).map(np.transpose)


@over(FREQUENTIST)
@settings(max_examples=15)
@given(pairs)
def test_swapping_mirrors_and_row_order_changes_nothing(run, scores):
    a, b = scores
    assume(np.ptp(a - b) > 1e-6)
    forth, back = run(a, b), run(b[::-1], a[::-1])
    assert forth.pvalue == pytest.approx(back.pvalue)
    assert forth.estimate == pytest.approx(-back.estimate)
    low, high = back.confidence_interval(0.8)
    assert forth.confidence_interval(0.8) == pytest.approx((-high, -low))
    greater, less = run(a, b, alternative="greater"), run(b, a, alternative="less")
    assert greater.pvalue == pytest.approx(less.pvalue)


@over(BAYESIAN)
@settings(max_examples=15)
@given(pairs, st.sampled_from([0, 0.01]))
def test_swapping_mirrors_the_posterior(run, scores, rope):
    a, b = scores
    assume(abs(np.mean(a - b)) > 1e-6)
    forth, back = run(a, b, rope=rope), run(b[::-1], a[::-1], rope=rope)
    assert (forth.p_less, forth.p_greater) == pytest.approx((back.p_greater, back.p_less))
    assert forth.p_less + forth.p_equivalent + forth.p_greater == pytest.approx(1)


@over(FREQUENTIST)
@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("n", [9, 70])
@pytest.mark.parametrize("digits", [2, 9])
def test_the_interval_holds_the_values_that_are_not_rejected(run, alternative, n, digits):
    a, b = np.random.default_rng(n).normal(0.8, 0.03, (2, n)).round(digits)
    result = run(a, b, alternative=alternative)
    assert result.pvalue_against(0, alternative) == pytest.approx(result.pvalue)
    low, high = result.confidence_interval(0.9)
    assert (np.isinf(low), np.isinf(high)) == (alternative == "less", alternative == "greater")
    for end, outward in [(low, -1e-10), (high, 1e-10)]:
        if np.isfinite(end):
            assert result.pvalue_against(end + outward, alternative) < 0.1
            assert result.pvalue_against(end - outward, alternative) >= 0.1


@over(FREQUENTIST)
@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("n", [4, 60])
def test_rounding_noise_is_no_difference(run, alternative, n):
    result = run([0.1 + 0.2] * n, [0.3] * n, alternative=alternative)
    assert (result.statistic, result.pvalue, result.estimate) == (0, 1, 0)


@over(FREQUENTIST)
@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e200])
def test_the_scale_of_the_scores_does_not_matter(run, scale):
    a, b = np.random.default_rng(0).integers(1, 9, (2, 12))
    assert run(a * scale, b * scale).pvalue == pytest.approx(run(a, b).pvalue)


@over(FREQUENTIST | BAYESIAN)
def test_lists_arrays_and_series_agree(run):
    a, b = [3, 5, 9, 4], [1, 6, 2, 2]
    series = [pd.Series(x, index=list("wxyz"), dtype="Int64") for x in (a, b)]
    assert run(a, b) == run(np.uint8(a), np.uint8(b)) == run(*series) == run(series[0], b)


@over(FREQUENTIST | BAYESIAN)
@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([1, 2, 3, 4], [1, 2, 3], "lengths differ: `a` has 4 rows and `b` has 3"),
        ([], [], "too few scores"),
        ([1, 2, 3], [1, np.nan, 3], "`b` has a missing score .* position 1"),
        ([1, None, 3], [1, 2, 3], "`a` has a missing score .* position 1"),
        (np.ma.masked_equal([1, 2, 3], 2), [1, 2, 3], "`a` has a missing score .* position 1"),
        (pd.Series([1, None, 3], [*"xyz"], "Float64"), [1, 2, 3], "missing score .* index 'y'"),
        ([1, 2, np.inf], [1, 2, 3], "infinite score at position 2"),
        (["high", "low"], [1, 2], "only numbers"),
        ([[1, 2], [3, 4]], [1, 2], "flat list"),
        (pd.Series([1, 2, 3], [*"xyz"]), pd.Series([1, 3, 3], [*"yxz"]), "indexes .* disagree"),
    ],
)
def test_bad_input_is_named(run, a, b, message):
    with pytest.raises(InputError, match=message):
        run(a, b)


@over(FREQUENTIST)
def test_an_unknown_alternative_is_refused(run):
    with pytest.raises(InputError, match="alternative"):
        run([1, 2, 4], [0, 0, 0], alternative="larger")
