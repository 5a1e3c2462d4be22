"""All pairs at once give what each gives alone."""

import numpy as np
import pytest

from modelcmp import stats
from modelcmp.errors import ZeroVarianceError
from modelcmp.stats.one_test_set.discordance import mcnemar_pairs
from modelcmp.stats.over_splits.t_tests import paired_t_pairs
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
    for i, j, result, ends in zip(
        first, second, results, confidence_intervals(results, 0.9), strict=True
    ):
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
    assert paired_t_pairs(np.ones((3, 1)), [], []) == mcnemar_pairs(np.ones((3, 1)), [], []) == []
    assert confidence_intervals([], 0.95).shape == (0, 2)
