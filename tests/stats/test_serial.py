import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from modelcmp import stats
from modelcmp.errors import InputError, ZeroVarianceError
from modelcmp.stats.one_test_set.serial import lag_one_autocorrelation, looks_serial, time_blocks


def drifting(shape, persistence=0.5):
    return signal.lfilter([1], [1, -persistence], np.random.default_rng(0).normal(size=shape))


def test_hourly_prices(reference_data):
    prices = pd.read_csv(reference_data / "items/nordpool_hourly.csv", index_col="time")
    errors = prices.sub(prices["Real price"], axis=0).abs()
    result = stats.cosine_t(
        errors["DNN 3"], errors["DNN Ensemble"], df=math.floor(0.4 * len(errors) ** (2 / 3))
    )
    assert result.pvalue == pytest.approx(0.05799, abs=5e-6)
    for r in json.loads((reference_data / "expected/nordpool_hourly.json").read_text())["results"]:
        if r["varestimator"] == "acf":
            a, b = errors[r["first"]] ** r["power"], errors[r["second"]] ** r["power"]
            assert stats.diebold_mariano(a, b, horizon=r["h"]).pvalue == pytest.approx(r["p"])


def test_the_cosine_t_holds_its_level_on_drifting_differences():
    assert 0.03 < np.mean([stats.cosine_t(d).pvalue < 0.05 for d in drifting((1000, 200))]) < 0.075


@pytest.mark.parametrize(
    ("feedback", "n"), [([1, -0.9], 200), ([1, -0.97], 500), ([1, *[0] * 23, -0.5], 1000)]
)
def test_the_cosine_t_holds_its_level_on_long_memory_and_seasons(feedback, n):
    shocks = np.random.default_rng(0).normal(size=(500, 300 + n))
    series = signal.lfilter([1], feedback, shocks)[:, 300:]
    assert np.mean([stats.cosine_t(d).pvalue < 0.05 for d in series]) < 0.08
    most = math.floor(0.4 * n ** (2 / 3))
    assert np.mean([stats.cosine_t(d, df=most).pvalue < 0.05 for d in series]) > 0.12


@pytest.mark.parametrize("season", [3, 4, 5, 6, 7, 10])
def test_any_season_is_allowed_for_when_it_recurs_ten_times(season):
    shocks = np.random.default_rng(0).normal(size=(1000, 30 * season))
    series = signal.lfilter([1], [1, *[0] * (season - 1), -0.5], shocks)[:, -10 * season :]
    assert np.mean([stats.cosine_t(d).pvalue < 0.05 for d in series]) < 0.08


def test_most_independent_series_keep_their_degrees_of_freedom():
    ordinary = [stats.cosine_t(d) for d in np.random.default_rng(0).normal(size=(200, 70))]
    assert np.mean([result.df == 6 for result in ordinary]) > 0.6
    assert np.mean([math.isnan(result.pvalue) for result in ordinary]) < 0.01


def test_a_few_bursts_lower_the_degrees_of_freedom_but_not_the_variance():
    gaps = np.random.default_rng(0).normal(size=1000)
    assert stats.cosine_t(gaps).df == 40
    gaps[500:550] *= 20
    result = stats.cosine_t(gaps)
    assert result.df == 10
    assert result.standard_error == pytest.approx(stats.cosine_t(gaps, df=40).standard_error)


def test_two_outliers_are_no_season():
    gaps = np.zeros(1000)
    gaps[[400, 600]] = 1
    assert stats.cosine_t(gaps).df >= 10


@pytest.mark.parametrize(("n", "df"), [(3, 2), (20, 2), (125, 10), (999, 39), (1000, 40)])
def test_degrees_of_freedom_and_blocks(n, df):
    assert stats.cosine_t(np.zeros(n)).df == df
    blocks = time_blocks(n)
    assert (blocks[0], blocks[-1]) == (0, df)
    assert np.all(np.diff(blocks) >= 0)
    assert np.ptp(np.bincount(blocks)) <= 1


def test_one_models_interval_moves_with_its_scores():
    scores = drifting(80)
    low, high = stats.cosine_t(scores, np.zeros(80)).confidence_interval()
    assert stats.cosine_t(scores + 7).confidence_interval() == pytest.approx((low + 7, high + 7))
    constant = stats.cosine_t([0.1] * 9)
    assert constant.confidence_interval() == pytest.approx((0.1, 0.1))
    assert np.isnan(constant.pvalue)


@pytest.mark.parametrize("run", [stats.cosine_t, stats.diebold_mariano])
def test_a_constant_difference_has_no_pvalue(run):
    with pytest.raises(ZeroVarianceError):
        run(drifting(50) + 0.1, drifting(50))


@pytest.mark.parametrize("horizon", [0, 1.5, 10])
def test_an_impossible_horizon(horizon):
    with pytest.raises(InputError, match="`horizon=`"):
        stats.diebold_mariano(drifting(10), np.zeros(10), horizon=horizon)


def test_autocorrelation_must_be_both_large_and_clear():
    assert looks_serial(drifting(200))
    assert not looks_serial(drifting(200, -0.5))
    assert not looks_serial(drifting(100_000, 0.05))
    # R's acf(1:n) is 1 − 3/n at lag 1, which passes 3/√n between these two.
    assert not looks_serial(np.arange(14))
    assert looks_serial(np.arange(15))
    assert lag_one_autocorrelation([0.3, 0.1 + 0.2, 0.3]) == lag_one_autocorrelation([1]) == 0
