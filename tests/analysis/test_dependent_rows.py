"""Rows in time order or in groups, whether that is stated or shows in the data."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit

import modelcmp as mc
from modelcmp import compare_predictions

N = 300
RNG = np.random.default_rng(0)
Y = RNG.normal(size=N)
FORECASTS = {name: Y + signal.lfilter([1], [1, -0.9], RNG.normal(size=N)) for name in "ab"}
GAPS = np.abs(Y - FORECASTS["a"]) - np.abs(Y - FORECASTS["b"])


def cosine_pvalue(gaps):
    n = len(gaps)
    terms = np.arange(1, mc.stats.cosine_t(gaps).df + 1)
    waves = np.sqrt(2 / n) * np.cos(np.pi * terms[:, None] * (np.arange(n) + 0.5) / n)
    return 2 * stats.t.sf(abs(gaps.mean()) / np.sqrt(np.mean((waves @ gaps) ** 2) / n), len(terms))


def indexed(index, **options):
    frame = pd.DataFrame(FORECASTS, index)
    return compare_predictions(pd.Series(Y, index), frame, **{"scoring": "mae"} | options)


def test_time_order_gets_the_cosine_t():
    result = compare_predictions(Y, FORECASTS, scoring="mae", ordered=True)
    assert (result.test, result.pvalue) == ("cosine-t", pytest.approx(cosine_pvalue(GAPS)))


def test_a_sorted_date_index_means_time_order():
    hours = pd.date_range("2020-01-01", periods=N, freq="h")
    assert indexed(hours).test == "cosine-t"
    assert indexed(hours, ordered=False).test == "paired-t"
    assert "consecutive blocks" in indexed(hours, scoring="rmse", test="jackknife").test_title
    rows = np.random.default_rng(0).permutation(N)
    shuffled = pd.DataFrame(FORECASTS, hours).iloc[rows]
    result = compare_predictions(pd.Series(Y, hours).iloc[rows], shuffled, scoring="mae")
    assert result.pvalue == pytest.approx(cosine_pvalue(GAPS))


def test_correlated_neighbours_get_the_test_for_ordered_rows():
    assert compare_predictions(Y, FORECASTS, scoring="mae").pvalue == pytest.approx(
        cosine_pvalue(GAPS)
    )
    assert compare_predictions(Y, FORECASTS, scoring="mae", ordered=False).test == "paired-t"
    with pytest.warns(mc.ModelcmpWarning, match="their order"):
        named = compare_predictions(Y, FORECASTS, scoring="mae", test="paired-t")
    assert named.pvalue == pytest.approx(stats.ttest_1samp(GAPS, 0).pvalue)
    rows = np.random.default_rng(0).permutation(N)
    shuffled = pd.DataFrame(FORECASTS).iloc[rows]
    assert compare_predictions(Y[rows], shuffled, scoring="mae").test == "paired-t"


def test_rows_that_are_sorted_by_class_or_subgroup_are_independent():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 300)
    right = {"a": rng.random(600) < 0.6 + 0.35 * y, "b": rng.random(600) < 0.95 - 0.35 * y}
    labels = {name: np.where(hits, y, 1 - y) for name, hits in right.items()}
    assert compare_predictions(y, labels).test == "mcnemar"
    assert mc.compare_items(right, metric="accuracy", by=y).test == "mcnemar"
    assert mc.compare_items(right, metric="accuracy").test != "mcnemar"


@pytest.fixture(scope="module")
def panel():
    """Ten stores on the same 120 days, with shocks that they share."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=120)
    index = pd.MultiIndex.from_product([list("ABCDEFGHIJ"), days], names=["store_id", "date"])
    y = pd.Series((rng.normal(size=120) + rng.normal(size=(10, 120))).ravel(), index)
    return y, pd.DataFrame({"high": 0.3, "low": -0.3}, index)


def test_series_on_the_same_dates_are_tested_over_time(panel):
    y, forecasts = panel
    stores = y.index.get_level_values("store_id")
    daily = forecasts.sub(y, axis=0).abs().groupby("date").mean()
    expected = mc.stats.cosine_t(daily["high"], daily["low"]).pvalue
    for options in ({}, {"by": stores}):
        result = compare_predictions(y, forecasts, scoring="mae", **options)
        assert result.pvalue == pytest.approx(expected)
    assert result.subgroups["pvalue"].notna().all()
    assert mc.compare_scores(result.scores).pvalue == result.pvalue
    new_series = compare_predictions(y, forecasts, scoring="mae", groups=stores)
    assert new_series.design.grouped and new_series.pvalue != pytest.approx(expected)


def test_patients_with_visits_on_their_own_days_are_groups():
    patients = np.arange(N) // 5
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(365, size=N), "D")
    index = pd.MultiIndex.from_arrays([patients, days], names=["patient", "date"])
    stated = compare_predictions(Y, FORECASTS, scoring="mae", groups=patients)
    assert indexed(index).pvalue == stated.pvalue


def test_a_task_is_not_a_cluster_and_a_passage_is():
    outer, inner = np.divmod(np.arange(N), 5)

    def is_grouped_by_outer(name):
        index = pd.MultiIndex.from_arrays([outer, inner], names=[name, "question_id"])
        stated = compare_predictions(Y, FORECASTS, scoring="mae", groups=outer)
        result = indexed(index, ordered=False)
        assert result.design.grouped == (result.pvalue == stated.pvalue)
        return result.design.grouped

    assert is_grouped_by_outer("passage_id") and not is_grouped_by_outer("task_id")


def test_several_columns_make_a_subgroup_of_each_combination():
    by = pd.DataFrame({"site": np.tile(["n", "s"], N // 2), "age": np.arange(N) // 150})
    for given in (by, [by["site"], by["age"]], by.to_numpy()):
        parts = compare_predictions(Y, FORECASTS, scoring="mae", by=given, ordered=False).subgroups
        assert parts["subgroup"].tolist() == ["n, 0", "n, 1", "s, 0", "s, 1"]
        expected = pd.Series(GAPS).groupby([by["site"], by["age"]]).mean()
        assert parts["difference"].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("metric", ["mae", "rmse"])
def test_a_season_leaves_fewer_degrees_of_freedom(metric):
    shocks = np.random.default_rng(1).normal(size=(2, 960))

    def df(feedback):
        errors = dict(zip("ab", 10 + signal.lfilter([1], feedback, shocks), strict=True))
        result = compare_predictions(np.zeros(960), errors, scoring=metric, ordered=True)
        assert not result.cautions
        return result._evidence.results[0].df

    assert df([1, *[0] * 23, -0.5]) <= 960 / (6 * 24) < df([1])


@pytest.mark.parametrize("test", [None, "cosine-t", "jackknife"])
@pytest.mark.parametrize("metric", ["mae", "rmse"])
def test_a_series_that_is_short_against_its_memory_gets_no_pvalue(metric, test):
    walks = dict(
        zip("ab", 100 + np.random.default_rng(0).normal(size=(2, N)).cumsum(1), strict=True)
    )
    result = compare_predictions(Y, walks, scoring=metric, ordered=True, test=test)
    assert np.isnan(result.pvalue) and result.winner is None
    assert "too short" in str(result)


def test_an_id_that_recurs_names_the_groups():
    patients = pd.Index(np.arange(N) // 10, name="patient_id")
    stated = compare_predictions(Y, FORECASTS, scoring="mae", groups=patients.to_numpy())
    assert indexed(patients).pvalue == stated.pvalue and "30 groups" in str(indexed(patients))


def test_diebold_mariano_one_step_ahead_is_the_paired_t():
    options = {"scoring": "mae", "test": "diebold-mariano"}
    result = compare_predictions(Y, FORECASTS, **options)
    assert result.pvalue == pytest.approx(stats.ttest_1samp(GAPS, 0).pvalue)
    assert compare_predictions(Y, FORECASTS, horizon=6, **options).pvalue > result.pvalue
    with pytest.raises(mc.InputError, match="diebold-mariano"):
        compare_predictions(Y, FORECASTS, horizon=6, ordered=True)


def test_unequal_groups_have_fewer_degrees_of_freedom():
    sizes = np.array([150, 50, 30, 20, 20, 10, 10, 5, 3, 2])
    groups = np.repeat(np.arange(10), sizes)
    result = compare_predictions(Y, FORECASTS, scoring="mae", groups=groups)
    df = N**2 / (sizes @ sizes) - 1
    assert result.pvalue == pytest.approx(2 * stats.t.sf(abs(result.statistic), df))
    assert "effective sample size is 3.3 of 10 groups" in str(result)


def test_the_cosine_t_takes_the_predictions_of_time_series_splits():
    X, models = np.transpose([FORECASTS["a"]]), {"a": Ridge(), "b": DummyRegressor()}
    result = mc.compare(models, X, Y, cv=TimeSeriesSplit(), scoring="mae", test="cosine-t")
    a, b = (result.scores.predictions(name).eval("abs(y_true - y_pred)") for name in models)
    assert result.pvalue == pytest.approx(cosine_pvalue((a - b).to_numpy()))


def test_sentences_with_an_own_metric_are_no_classes():
    def overlap(truth, texts):
        return np.mean([len(set(a) & set(b)) for a, b in zip(truth, texts, strict=True)])

    truth = [f"sentence {at}" for at in range(60)]
    texts = {
        "a": [text[at % 4 :] for at, text in enumerate(truth)],
        "b": [text.upper() for text in truth],
    }
    metric = mc.metrics.Metric("overlap", overlap, higher_is_better=True)
    result = compare_predictions(truth, texts, scoring=metric, n_resamples=100, ordered=False)
    assert result.winner == "a" and "class" not in str(result)


def test_a_named_test_that_ignores_time_still_keeps_each_series_whole():
    index = pd.MultiIndex.from_product([range(60), pd.date_range("2020", periods=5)])
    truth, options = pd.Series(Y, index), {"scoring": "mae", "test": "bootstrap"}
    with pytest.warns(UserWarning):
        result = compare_predictions(truth, FORECASTS, **options)
    by_series = compare_predictions(Y, FORECASTS, groups=index.codes[0], **options)
    assert result.confidence_interval() == by_series.confidence_interval()


@pytest.mark.parametrize("test", [None, "two-way-t"])
def test_correlated_neighbours_are_found_however_many_runs_there_are(test):
    noise = np.random.default_rng(1).normal(0, 0.3, (2, 8, N))
    runs = {"steady": Y + noise[0], "drifting": FORECASTS["a"] + noise[1]}
    found = compare_predictions(Y, runs, scoring="mae", runs=True, test=test)
    stated = compare_predictions(Y, runs, scoring="mae", runs=True, ordered=True)
    assert found.pvalue == stated.pvalue


@pytest.mark.parametrize("n_runs", [1, 3])
@pytest.mark.parametrize("kind", ["dates", "neighbours", "shuffled"])
def test_a_fixed_split_is_tested_as_its_predictions_would_be(kind, n_runs):
    X, y = pd.DataFrame(FORECASTS), pd.Series(Y)
    if kind != "neighbours":
        rows = np.random.default_rng(0).permutation(N)
        index = pd.date_range("2020", periods=N) if kind == "dates" else range(N)
        X, y = X.iloc[rows].set_axis(index), y.iloc[rows].set_axis(index)
    models = {
        "a": lambda X_train, y_train, X_test: X_test["a"],
        "b": lambda X_train, y_train, X_test: X_test["b"],
    }
    split = mc.splits.FixedSplit(np.arange(20, N), n_runs=n_runs)
    fitted = mc.compare(models, X, y, cv=split, scoring="mae")
    runs = {name: [X[name].iloc[20:]] * n_runs for name in models}
    given = compare_predictions(y.iloc[20:], runs, scoring="mae", runs=True)
    assert ("time order" in given.description) == (kind != "shuffled")
    assert fitted.pvalue == pytest.approx(given.pvalue)


def stored_forecast(column):
    return lambda X_train, y_train, X_test: X_test[:, column]


@pytest.mark.parametrize("is_series", [True, False])
def test_one_listed_split_is_tested_as_its_predictions_are(is_series):
    rows = np.arange(N) if is_series else np.random.default_rng(0).permutation(N)
    X, y = np.column_stack([*FORECASTS.values()])[rows], Y[rows]
    models = {"a": stored_forecast(0), "b": stored_forecast(1)}
    options = {"cv": [(np.arange(20), np.arange(20, N))], "scoring": "mae"}
    result = mc.compare(models, X, y, **options)
    expected = compare_predictions(y[20:], {"a": X[20:, 0], "b": X[20:, 1]}, scoring="mae")
    assert (result.test, result.pvalue) == (expected.test, pytest.approx(expected.pvalue))
    plain = stats.ttest_1samp(GAPS[rows][20:], 0).pvalue
    assert (result.pvalue == pytest.approx(cosine_pvalue(GAPS[20:]))) == is_series
    with pytest.warns(UserWarning) if is_series else nullcontext():
        named = mc.compare(models, X, y, test="paired-t", **options)
    assert named.pvalue == pytest.approx(plain) and bool(named.cautions) == is_series


def test_a_stated_order_does_not_excuse_dates_that_cannot_be_sorted():
    days = [f"{day:02}/{month:02}/2020" for day in range(1, 13) for month in range(1, 13)]
    index = pd.Index(np.random.default_rng(0).permutation(days), name="date")
    frame = pd.DataFrame(FORECASTS).abs().iloc[: len(index)].set_axis(index)
    with pytest.raises(mc.InputError, match="two ways"):
        mc.compare_items(frame, metric="mae", ordered=True)


def test_ids_with_dots_are_not_dates_and_fractional_timestamps_are(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).random((100, 2)), columns=["a", "b"])
    ids = [f"{first}.{second}.10" for first in range(1, 11) for second in range(1, 11)]
    shuffled = frame.assign(question_id=ids).sample(frac=1, random_state=0)
    assert mc.compare_items(shuffled, metric="mae").test == "paired-t"
    frame.assign(timestamp=1.7e9 + np.arange(100) / 4).to_csv(tmp_path / "t.csv", index=False)
    assert mc.compare_items(tmp_path / "t.csv", metric="mae").test == "cosine-t"


@pytest.mark.parametrize("index", [None, pd.date_range("2020", periods=N)])
@pytest.mark.parametrize("order", [np.sort, np.random.default_rng(0).permutation])
def test_a_listed_series_stays_one_despite_filled_gaps_and_shuffled_positions(index, order):
    rows = np.arange(N)
    rows[[3, 8, 13]] -= 1
    X = pd.DataFrame(np.column_stack([*FORECASTS.values()])[rows], index)
    models = {name: lambda A, y, B, at=at: B[at].to_numpy() for at, name in enumerate("ab")}
    cv = [(np.arange(20), order(np.arange(20, N)))]
    result = mc.compare(models, X, Y[rows], cv=cv, scoring="mae")
    assert result.pvalue == pytest.approx(cosine_pvalue(GAPS[20:]))
