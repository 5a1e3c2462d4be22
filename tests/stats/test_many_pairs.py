"""All pairs at once give what each gives alone."""

import numpy as np
import pytest

from modelcmp import stats
from modelcmp.errors import ZeroVarianceError
from modelcmp.stats.one_test_set.mcnemar import mcnemar_pairs
from modelcmp.stats.over_splits.t_tests import paired_t_pairs
from modelcmp.stats.ranks.signed_rank import wilcoxon_pairs
from modelcmp.stats.result import confidence_intervals

SIDES = ["two-sided", "greater", "less"]


@pytest.mark.parametrize("alternative", SIDES)
@pytest.mark.parametrize("shared", [0.5, 1e12, 1e200])
def test_t_pairs(alternative, shared):
    a, b, c = np.random.default_rng(0).random((3, 30))
    a[0] = b[0] = c[0] = shared
    table = np.column_stack([a, b, c, a * (1 + 1e-15), a + 0.1, a + 1e-7 * b, a[::-1], c * 1e9])
    first, second = np.nonzero(~np.eye(8, dtype=bool))
    options = {"test_train_ratio": 0.25, "alternative": alternative}
    results = paired_t_pairs(table, first, second, **options)
    for i, j, result in zip(first, second, results, strict=True):
        if result is None:
            with pytest.raises(ZeroVarianceError):
                stats.corrected_t(table[:, i], table[:, j], **options)
        else:
            expected = stats.corrected_t(table[:, i], table[:, j], **options)
            for field in ("statistic", "pvalue", "df", "estimate", "standard_error"):
                assert vars(result)[field] == pytest.approx(vars(expected)[field], rel=1e-9, abs=0)
            assert result.alternative == alternative
    assert (None in results) == (shared < 1)


@pytest.mark.parametrize("alternative", SIDES)
def test_mcnemar_pairs_and_their_intervals(alternative):
    hits = np.random.default_rng(0).random((300, 5)) < [1, 0.99, 0.96, 0.7, 0]
    first, second = np.triu_indices(5)
    results = mcnemar_pairs(hits, first, second, alternative=alternative)
    for i, j, result, ends in zip(first, second, results, results.intervals(0.9), strict=True):
        a, b = hits[:, i], hits[:, j]
        assert result.table.tolist() == [[sum(a & b), sum(a & ~b)], [sum(~a & b), sum(~a & ~b)]]
        assert result.standard_error == pytest.approx(np.std(1 * a - b) / np.sqrt(300))
        assert result.confidence_interval(0.9) == pytest.approx(ends)
        for end in ends[np.abs(ends) < 1]:
            assert result.pvalue_against(end, alternative) == pytest.approx(0.1)


def test_intervals_of_unlike_results_keep_their_places():
    y, a, b = [0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1], [1, 1, 0, 0, 1, 0]
    results = [
        stats.mcnemar(y, a, b, method="chi2"),
        stats.delong(y, a, b),
        stats.mcnemar(y, a, b, alternative="less"),
        stats.paired_t(a, b),
    ]
    expected = [(np.nan, np.nan), *(result.confidence_interval(0.99) for result in results)]
    np.testing.assert_array_equal(confidence_intervals([None, *results], 0.99), expected)


def test_no_pairs():
    assert (
        paired_t_pairs(np.ones((3, 1)), [], []) == [*mcnemar_pairs(np.ones((3, 1)), [], [])] == []
    )
    assert confidence_intervals([], 0.95).shape == (0, 2)


@pytest.mark.parametrize("n", [1, 9, 55, 200])
@pytest.mark.parametrize("decimals", [0, 1, 3, 8, 12])
def test_wilcoxon_pairs_on_rounded_scores(n, decimals):
    table = np.random.default_rng(0).normal([0, 0, 0.5, 1], 0.5, (n, 4)).round(decimals)
    first, second = np.triu_indices(4)
    found = wilcoxon_pairs(table, first, second)
    for i, j, (pvalue, size, *counts) in zip(first, second, np.transpose(found), strict=True):
        alone, gaps = stats.wilcoxon(table[:, i], table[:, j]), table[:, i] - table[:, j]
        assert (pvalue, size) == pytest.approx((alone.pvalue, alone.effect_size))
        assert counts == [sum(gaps > 0), sum(gaps == 0), sum(gaps < 0)]
