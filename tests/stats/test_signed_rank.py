import itertools

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from modelcmp import stats
from modelcmp.errors import InputError
from modelcmp.stats.ranks.signed_rank import pair_effects, wilcoxon_pairs

SIDES = {"two-sided": "p_two_sided", "greater": "p_a_greater", "less": "p_a_less"}


@pytest.mark.parametrize(
    ("case", "method"), [("Wilcoxon: subtraction", "auto"), ("Wilcoxon, method", "exact")]
)
def test_edge_cases(edge_case, case, method):
    scores, expected = edge_case(case)
    for alternative, key in SIDES.items():
        result = stats.wilcoxon(scores["a"], scores["b"], method=method, alternative=alternative)
        assert result.pvalue == pytest.approx(expected[key], rel=1e-12, abs=0)
        assert (result.statistic, result.w_minus) == (expected["w_plus"], expected["w_minus"])


def test_identical_scores(edge_case):
    scores, expected = edge_case("Wilcoxon: identical")
    result = stats.wilcoxon(scores["a"], scores["b"])
    assert (result.pvalue, result.effect_size) == (expected["p_two_sided"], 0)


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=10).filter(any))
def test_the_exact_pvalue_against_every_sign_pattern(points):
    signed = np.array([point for point in points if point])
    ranks = scipy.stats.rankdata(abs(signed))
    sums = np.array(list(itertools.product([0, 1], repeat=len(ranks)))) @ ranks
    w_plus = ranks[signed > 0].sum()
    b = np.linspace(0.5, 0.9, len(points))
    result = stats.wilcoxon(b + np.array(points) / 100, b, alternative="greater")
    assert (result.w_plus, result.pvalue) == (w_plus, np.mean(sums >= w_plus))
    assert result.effect_size == pytest.approx(2 * w_plus / ranks.sum() - 1)


@pytest.mark.parametrize("alternative", SIDES)
def test_against_scipy_on_both_sides_of_fifty(alternative):
    rng = np.random.default_rng(1)
    untied, tied = np.append(rng.normal(0.3, 1, 50), [0, 0]), rng.integers(-4, 6, 90)
    for d, method, theirs in [(untied, "exact", "exact"), (tied, "normal", "asymptotic")]:
        result = stats.wilcoxon(d, 0 * d, alternative=alternative)
        expected = scipy.stats.wilcoxon(d[d != 0], alternative=alternative, method=theirs)
        assert (result.method, result.pvalue) == (method, pytest.approx(expected.pvalue))


@given(
    st.lists(st.integers(-99, 99).map(lambda x: x / 7) | st.floats(-9, 9), min_size=1, max_size=40)
)
def test_the_estimate_is_the_median_pairwise_mean(d):
    means = [(x + y) / 2 for x, y in itertools.combinations_with_replacement(d, 2)]
    estimate = stats.wilcoxon(d, np.zeros(len(d))).estimate
    assert estimate == pytest.approx(np.median(means), abs=1e-10)


def test_the_interval_of_hollander_and_wolfes_depression_scores():
    first = [1.83, 0.50, 1.62, 2.48, 1.68, 1.88, 1.55, 3.06, 1.30]
    second = [0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06, 3.14, 1.29]
    result = stats.wilcoxon(first, second)
    assert (result.statistic, result.pvalue, result.estimate) == pytest.approx((40, 20 / 512, 0.46))
    assert result.confidence_interval() == pytest.approx((0.01, 0.786))


def test_five_pairs_cannot_bound_a_95_percent_interval():
    assert stats.wilcoxon([1, 2, 3, 4, 5], [0] * 5).confidence_interval() == (-np.inf, np.inf)


def test_a_large_sample_never_lists_its_pairwise_means():
    d = np.arange(100_001.0)
    assert stats.wilcoxon(d, 0 * d).estimate == 50_000
    with pytest.raises(InputError, match="up to 500 pairs"):
        stats.wilcoxon(d, 0 * d, method="exact")


@pytest.mark.parametrize(("n_datasets", "n_models"), [(12, 22), (66, 40)])
def test_many_pairs_equal_one_at_a_time(n_datasets, n_models):
    rng = np.random.default_rng(0)
    table = rng.normal(0.8, 0.04, (n_datasets, n_models)).round(2)
    table[rng.random(table.shape) < 0.08] = np.nan
    first, second = np.triu_indices(n_models, 1)
    together = wilcoxon_pairs(table, first, second)
    np.testing.assert_array_equal(together[1:], pair_effects(table, first, second))
    for pair in range(0, len(first), 3):
        columns = table[:, [first[pair], second[pair]]]
        a, b = columns[~np.isnan(columns).any(axis=1)].T
        alone = stats.wilcoxon(a, b)
        expected = alone.pvalue, alone.effect_size, sum(a > b), sum(a == b), sum(a < b)
        assert [column[pair] for column in together] == pytest.approx(expected)


@pytest.mark.parametrize("n_datasets", [1, 12, 66])
def test_pairs_of_unrounded_scores_agree_with_scipy(n_datasets):
    table = np.random.default_rng(0).normal(size=(n_datasets, 5))
    first, second = np.triu_indices(5, 1)
    found, gaps = wilcoxon_pairs(table, first, second), table[:, first] - table[:, second]
    ranks = scipy.stats.rankdata(abs(gaps), axis=0)
    assert found.effect_size == pytest.approx((ranks * np.sign(gaps)).sum(0) / ranks.sum(0))
    assert found.pvalue == pytest.approx([scipy.stats.wilcoxon(d).pvalue for d in gaps.T])
    np.testing.assert_array_equal(found[2:], [sum(gaps > 0), sum(gaps == 0), sum(gaps < 0)])


def test_distinct_scores_can_still_give_zeros_and_ties():
    zero = pair_effects([[0.3, 0.1 + 0.2], [0.9, 0.5], [0.6, 0.7]], [0], [1])
    assert np.ravel(zero) == pytest.approx([1 / 3, 1, 1, 1])
    tie = pair_effects([[0.3, 0.1], [0.6, 0.8], [0.9, 0.4]], [0], [1])
    assert np.ravel(tie) == pytest.approx([0.5, 2, 0, 1])


def test_a_failed_run_is_the_largest_loss():
    table = np.array([[0.9, -np.inf], [-np.inf, -np.inf], [0.1, 0.8], [0.5, -np.inf]])
    np.testing.assert_array_equal(
        wilcoxon_pairs(table, [0], [1]), wilcoxon_pairs([[9, 0], [0, 0], [1, 2], [9, 0]], [0], [1])
    )


def test_no_shared_rows_and_no_pairs():
    table = [[1, np.nan], [np.nan, 2]]
    np.testing.assert_array_equal(
        np.ravel(wilcoxon_pairs(table, [0], [1])), [np.nan, np.nan, 0, 0, 0]
    )
    assert wilcoxon_pairs(table, [], []).pvalue.shape == (0,)
