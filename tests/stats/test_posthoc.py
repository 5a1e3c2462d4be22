import math

import numpy as np
import pytest
import scipy.stats

from modelcmp import stats
from modelcmp.errors import InputError
from modelcmp.stats.ranks.posthoc import nemenyi_pvalues, rank_standard_error, rank_z_pvalues


def test_the_small_example():
    assert stats.critical_difference(3, 4) == pytest.approx(1.657, abs=5e-4)


@pytest.mark.parametrize("k", [2, 3, 10, 100, 2000])
def test_against_scipys_studentized_range(k):
    z = np.array([0, 0.5, 2, 3.5, 4.5, 5.5])
    expected = scipy.stats.studentized_range.sf(z * math.sqrt(2), k, np.inf)
    np.testing.assert_allclose(nemenyi_pvalues(z, k), expected, atol=1e-9)


def test_the_far_tail_meets_bonferronis_bound():
    z = np.array([15, 25, 37])
    np.testing.assert_allclose(nemenyi_pvalues(z, 10), 45 * rank_z_pvalues(z), rtol=1e-9)
    assert nemenyi_pvalues([50, np.inf], 10).tolist() == [0, 0]


@pytest.mark.parametrize("k", [2, 40, 2000])
def test_many_values_at_once_equal_a_few_at_a_time(k):
    z = np.append(np.nan, np.linspace(0, 37, 3000))
    few = np.concatenate([nemenyi_pvalues(part, k) for part in np.array_split(z, 10)])
    assert np.isnan(few[0])
    np.testing.assert_allclose(nemenyi_pvalues(z, k), few, rtol=1e-8)


@pytest.mark.parametrize(("k", "alpha"), [(2, 0.05), (7, 0.9), (500, 1e-20)])
def test_the_critical_difference_is_where_p_equals_alpha(k, alpha):
    error = rank_standard_error(k, 20)
    z = stats.critical_difference(k, 20, alpha=alpha) / error
    assert nemenyi_pvalues(z, k) == pytest.approx(alpha, rel=1e-9, abs=0)
    z = stats.critical_difference(k, 20, alpha=alpha, method="bonferroni-dunn") / error
    assert rank_z_pvalues(z) * (k - 1) == pytest.approx(alpha, rel=1e-9, abs=0)


def test_the_standard_error_for_each_number_of_datasets():
    assert [rank_standard_error(3, n) for n in (2, 8)] == [1, 0.5]


@pytest.mark.parametrize(
    "bad", [{"n_models": 1}, {"n_datasets": 0}, {"alpha": 5}, {"method": "tukey"}]
)
def test_bad_input_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        stats.critical_difference(**{"n_models": 3, "n_datasets": 9} | bad)
