import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.stats import contingency_tables

from modelcmp.errors import InputError
from modelcmp.stats import cochran_q, mcnemar, mcnemar_power, mcnemar_sample_size
from modelcmp.stats.one_test_set.planning import sample_size_for

METHODS = ["exact", "midp", "chi2", "corrected"]


def from_counts(only_a, only_b, both, **options):
    a = [1] * only_a + [0] * only_b + [1] * both
    b = [0] * only_a + [1] * only_b + [1] * both
    return mcnemar([1] * len(a) + [0], [*a, 0], [*b, 0], **options)


@pytest.mark.parametrize("counts", [(7, 1, 4), (12, 30, 100), (0, 5, 3), (400, 3, 0)])
@pytest.mark.parametrize("method", ["exact", "chi2", "corrected"])
def test_mcnemar_equals_statsmodels(counts, method):
    result = from_counts(*counts, method=method)
    expected = contingency_tables.mcnemar(result.table, method == "exact", method == "corrected")
    assert result.statistic == pytest.approx(expected.statistic)
    assert result.pvalue == pytest.approx(expected.pvalue, rel=1e-9, abs=0)


def test_midp():
    assert from_counts(7, 1, 4, method="midp").pvalue == pytest.approx(2 * (1 + 8 / 2) / 256)


@pytest.mark.parametrize("start", ["McNemar: identical", "McNemar: text labels"])
def test_edge_cases(edge_case, start):
    given, expected = edge_case(start)
    columns = given["y_true"], given["pred_a"], given["pred_b"]
    result = mcnemar(*columns)
    found = {
        "only_a_right": result.only_a,
        "only_b_right": result.only_b,
        "p_exact": pytest.approx(result.pvalue),
        "p_a_greater": pytest.approx(mcnemar(*columns, alternative="greater").pvalue),
        "chi2": mcnemar(*columns, method="chi2").statistic,
        "table": result.table.tolist(),
    }
    assert expected == {key: found[key] for key in expected}


@pytest.mark.parametrize("method", METHODS)
def test_identical_models_still_leave_room_for_a_difference(method):
    result = from_counts(0, 0, 50, method=method)
    low, high = result.confidence_interval()
    assert result.pvalue == 1
    assert low == -high < -0.03
    assert result.pvalue_against(0.01, "less") > 0.05 > result.pvalue_against(0.2, "less")


@given(*[st.integers(0, 25)] * 3, st.sampled_from(METHODS))
def test_the_interval_inverts_the_test_and_mirrors(only_a, only_b, both, method):
    result = from_counts(only_a, only_b, both, method=method)
    mirrored = from_counts(only_b, only_a, both, method=method)
    low, high = result.confidence_interval()
    assert low <= result.estimate <= high
    assert (result.pvalue < 0.05) == (low > 0 or high < 0)
    assert result.pvalue_against(low, "greater") == pytest.approx(0.025, abs=1e-4)
    assert mirrored.pvalue == result.pvalue
    assert mirrored.confidence_interval() == (-high, -low)


@pytest.mark.parametrize("shares", [(0.05, 0.0), (0.1, 0.05), (0.1, 0.4), (0.7, 0.29), (0.0, 0.2)])
def test_the_margin_test_holds_its_level(shares):
    n, null = 25, shares[0] - shares[1]
    tables = [(b, c, n - b - c) for b in range(n) for c in range(n - b)]
    chances = stats.multinomial.pmf(tables, n, [*shares, 1 - sum(shares)])
    level = sum(
        chance
        for (b, c, rest), chance in zip(tables, chances, strict=True)
        if chance > 1e-7 and from_counts(b, c, rest - 1).pvalue_against(null, "greater") < 0.05
    )
    assert level <= 0.05


@pytest.mark.parametrize("null", [-0.05, 0.03, 0.2])
def test_the_melded_tail_equals_a_simulation(null):
    rng, size = np.random.default_rng(0), 200_000
    share = rng.beta(13, 48, size) if null > 0 else rng.beta(14, 47, size)
    expected = np.mean(share * (2 * rng.beta(9, 5, size) - 1) <= null)
    assert from_counts(9, 4, 46).pvalue_against(null, "greater") == pytest.approx(
        expected, abs=3e-3
    )


def test_the_score_test_uses_the_constrained_likelihood():
    def deviance(q):
        return -stats.multinomial.logpmf([9, 4, 47], 60, [q + 0.2, q, 0.8 - 2 * q])

    q = optimize.minimize_scalar(deviance, bounds=(1e-6, 0.39)).x
    z = (5 - 60 * 0.2) / np.sqrt(60 * (2 * q + 0.2 - 0.2**2))
    pvalue = from_counts(9, 4, 46, method="chi2").pvalue_against(0.2, "less")
    assert pvalue == pytest.approx(stats.norm.cdf(z), rel=1e-3)


def test_cochran_q():
    y, *models = np.random.default_rng(0).integers(3, size=(5, 60))
    expected = contingency_tables.cochrans_q((np.array(models) == y).T)
    result = cochran_q(y, *models)
    assert (result.statistic, result.pvalue) == pytest.approx((expected.statistic, expected.pvalue))
    two = models[:2]
    assert cochran_q(y, *two).pvalue == pytest.approx(mcnemar(y, *two, method="chi2").pvalue)
    assert cochran_q(y, *[models[0]] * 3).pvalue == 1


@pytest.mark.parametrize(
    ("a", "message"),
    [
        ([0, 1], "lengths differ"),
        (["0", "1", "1"], "shares no label"),
        ([0.2, 0.9, 1.0], "probabilities"),
        ([0, None, 1], "row 1"),
        (pd.Series([0, 1, 1], index=[2, 1, 0]), "indexes"),
    ],
)
def test_bad_input(a, message):
    with pytest.raises(InputError, match=message):
        mcnemar(pd.Series([0, 1, 1]), a, [0, 1, 0])


@pytest.mark.parametrize(
    ("n", "difference", "disagreement"), [(60, 0.15, 0.3), (1000, -0.02, 0.1), (10**7, 3e-4, 0.2)]
)
def test_power_equals_a_simulation(n, difference, disagreement):
    shares = [(disagreement + difference) / 2, (disagreement - difference) / 2, 1 - disagreement]
    b, c, _ = np.random.default_rng(0).multinomial(n, shares, 20_000).T
    rejected = 2 * stats.binom.cdf(np.minimum(b, c), b + c, 0.5) < 0.05
    assert mcnemar_power(n, difference, disagreement) == pytest.approx(rejected.mean(), abs=0.012)


def test_the_sample_size_is_just_enough():
    n = mcnemar_sample_size(0.02, 0.1, power=0.9)
    assert mcnemar_power(n - 1, 0.02, 0.1) < 0.9 <= mcnemar_power(n, 0.02, 0.1)
    assert mcnemar_sample_size(1, 1) == 6


@pytest.mark.parametrize("shares", [(0, 0.1), (0.2, 0.1), (2, 10), (np.nan, 0.1)])
def test_impossible_plans(shares):
    with pytest.raises(InputError, match="`difference=`"):
        mcnemar_sample_size(*shares)


def test_sample_size_from_a_standard_error():
    assert sample_size_for(0.01, 500, -0.01, power=0.5, alpha=2 * stats.norm.sf(1.9999)) == 2000
    one_sided = sample_size_for(0.01, 500, 0.01, alternative="greater")
    assert one_sided == sample_size_for(0.01, 500, 0.01, alpha=0.1)


@pytest.mark.parametrize(
    ("error", "difference", "power", "message"),
    [
        (0, 1, 0.8, "standard error of 0"),
        (1, 0, 0.8, "`difference=` of 0"),
        (1, 1e-200, 0.8, "takes over"),
        (1, 1, 0.01, "`power=`"),
    ],
)
def test_a_sample_size_that_cannot_be_told(error, difference, power, message):
    with pytest.raises(InputError, match=message):
        sample_size_for(error, 100, difference, power=power)
