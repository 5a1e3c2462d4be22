import numpy as np
import pytest

from modelcmp import stats
from modelcmp.errors import InputError


@pytest.mark.parametrize("scale", [1e-200, -1, 1e200])
def test_two_subgroups_are_a_z_test_on_any_scale(scale):
    result = stats.heterogeneity(np.array([1, 11]) * scale, np.array([3, 4]) * abs(scale))
    assert (result.statistic, result.df) == pytest.approx((4, 1))


@pytest.mark.parametrize(
    ("errors", "message"), [([1, 0], "above zero"), ([1, np.nan], "missing"), ([1] * 3, "lengths")]
)
def test_bad_standard_errors(errors, message):
    with pytest.raises(InputError, match=message):
        stats.heterogeneity([1, 2], errors)
