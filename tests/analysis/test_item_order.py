"""The order, groups and weights of items reach the test, in whatever form they come."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import modelcmp as mc
from modelcmp.metrics import Metric

A = np.array([1.2, 0.8, 1.9, 2.4, 1.1, 0.7, 1.5, 2.2, 2.8, 1.6, 0.9, 1.3, 2.1, 2.6, 1.8, 1.0])
B = np.array([1.0, 0.9, 1.4, 1.7, 1.0, 0.9, 1.2, 1.5, 2.0, 1.5, 1.1, 1.2, 1.6, 1.9, 1.7, 1.1])
WEIGHTS = np.linspace(0.5, 2, 16)
IDS = [f"q{at}" for at in range(16)]
DAYS = pd.date_range("2024-01-25", periods=16)
SHUFFLE = np.arange(16) * 7 % 16
# R 4: t.test(a, b, paired=TRUE); the same of the means of fours; the cosine t from its definition.
PAIRED_P, GROUPED_P, COSINE_P = 0.00809995285377482, 0.00306952217419324, 0.0221632115601251


def compare(scores, **options):
    """Scores without the name of a metric are gains."""
    return mc.compare_items(scores, higher_is_better=True, **options)


def series(ids):
    return {"a": pd.Series(A, ids), "b": pd.Series(B, ids)}


def test_denying_time_order_keeps_the_groups():
    frame = pd.DataFrame({"passage_id": np.arange(16) // 4, "question_id": IDS, "a": A, "b": B})
    assert compare(frame, ordered=False, test="jackknife").pvalue == approx(GROUPED_P)


@pytest.mark.parametrize(
    "notation", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%Y%m%d"]
)
def test_sorted_dates_in_any_notation_are_time_order(tmp_path, notation):
    wide = pd.DataFrame({"date": DAYS.strftime(notation), "a": A, "b": B})
    for frame in (wide, wide.melt("date", var_name="model", value_name="score")):
        frame.to_csv(tmp_path / "days.csv", index=False)
        assert compare(tmp_path / "days.csv").pvalue == approx(COSINE_P)


@pytest.mark.parametrize("ids", [DAYS.date, DAYS.astype(str), DAYS.to_period()])
def test_ids_that_print_as_dates_are_put_in_order(ids):
    shuffled = {name: scores.iloc[SHUFFLE] for name, scores in series(ids).items()}
    assert compare(shuffled).pvalue == approx(COSINE_P)


def test_time_zones_and_quarters_are_time_order():
    hours = DAYS.tz_localize("UTC")
    zones = {"a": pd.Series(A, hours), "b": pd.Series(B, hours.tz_convert("Europe/Oslo"))}
    quarters = pd.DataFrame(series(pd.period_range("2020", periods=16, freq="Q")))
    assert [compare(each).pvalue for each in (zones, quarters)] == approx([COSINE_P] * 2)


@pytest.mark.parametrize("index", [DAYS[::-1], DAYS.date, DAYS.astype(str)])
def test_predictions_with_any_sorted_dates_are_in_time_order(index):
    result = mc.compare_predictions(pd.Series(0.0, index), {"a": A, "b": B}, scoring="mae")
    assert result.pvalue == approx(COSINE_P)


def test_an_item_that_the_first_model_lacks_keeps_its_place_in_time():
    expected = mc.stats.cosine_t(np.maximum(A, 0.8), B).pvalue  # the worst score that is left
    scores = series(IDS) | {"a": pd.Series(A, IDS).drop("q5")}
    assert compare(scores, ordered=True, missing="worst").pvalue == approx(expected)


@pytest.mark.parametrize("options", [{"ordered": True}, {"test": "diebold-mariano"}])
def test_a_time_order_that_the_data_contradict_is_refused(options):
    scores = series(IDS) | {"a": pd.Series(A, IDS).iloc[SHUFFLE]}
    with pytest.raises(mc.InputError, match="same order"):
        compare(scores, **options)
    frame = pd.DataFrame({"id": IDS, "date": DAYS, "a": A, "b": B})
    with pytest.raises(mc.InputError, match="'date' is not sorted"):
        compare(frame.iloc[SHUFFLE], **options)
    assert compare(frame, ordered=True).pvalue == approx(COSINE_P)


def test_a_stated_order_stands_beside_labels_that_are_no_dates():
    months = pd.Index(np.arange(16) % 12 + 1, name="month")
    truth, forecasts = pd.Series(0.0, months), {"a": A, "b": B}
    frame = pd.DataFrame({"id": IDS, "day": DAYS.day_name(), **forecasts})
    assert compare(frame, ordered=True).pvalue == approx(COSINE_P)
    result = mc.compare_predictions(truth, forecasts, scoring="mae", ordered=True)
    assert result.pvalue == approx(COSINE_P)


def test_frames_numbered_from_one_are_paired_by_their_index():
    a, b = (pd.DataFrame({"score": scores}, range(1, 17)) for scores in (A, B))
    assert compare({"a": a, "b": b.iloc[SHUFFLE]}).pvalue == approx(PAIRED_P)


def test_a_column_passed_by_its_values_is_no_model():
    frame = pd.DataFrame({"a": A, "b": B, "w": WEIGHTS, "hard": SHUFFLE > 7})
    result = compare(frame, sample_weight=frame["w"].to_numpy(), by=frame["hard"])
    assert dict(result.means) == approx({m: np.average(frame[m], weights=WEIGHTS) for m in "ab"})
    assert list(map(str, result.subgroups["subgroup"])) == ["False", "True"]


def test_weights_that_fit_both_ids_and_row_numbers_are_refused():
    frame = pd.DataFrame({"qid": SHUFFLE, "a": A, "b": B})
    weights = pd.Series(WEIGHTS, SHUFFLE).sort_index()
    with pytest.raises(mc.InputError, match=r"rename_axis\('qid'\)"):
        compare(frame, sample_weight=weights)
    result = compare(frame, sample_weight=weights.rename_axis("qid"))
    assert result.means["a"] == approx(np.average(A, weights=WEIGHTS))


def test_items_may_differ_in_their_number_of_samples():
    assert compare({"a": [[1, 0], [1], [0, 0, 0, 1]]}).means["a"] == approx(1.75 / 3)


def test_each_series_of_a_panel_is_tested_in_time_order():
    stores = [pd.DataFrame({"store": k, "date": DAYS, "a": A, "b": B}) for k in ("north", "south")]
    result = compare(pd.concat(s.iloc[SHUFFLE] for s in stores), by="store")
    assert list(result.subgroups["pvalue"]) == approx([COSINE_P] * 2)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_subgroup_of_one_class_is_tested_only_where_the_metric_keeps_its_meaning():
    truth, ward = np.r_[np.arange(60) % 2, np.zeros(30, int)], np.arange(90) // 60
    labels = {"a": truth ^ (np.arange(90) % 7 == 0), "b": truth ^ (np.arange(90) % 3 == 0)}
    own = Metric("agreement", lambda y, p: np.mean(y == p), higher_is_better=True)
    for scoring, n_tested in [("balanced_accuracy", 1), ("f1", 1), ("specificity", 2), (own, 1)]:
        result = mc.compare_predictions(truth, labels, scoring=scoring, by=ward, n_resamples=50)
        assert result.subgroups["pvalue"].count() == n_tested


def test_a_perfect_score_has_an_interval_with_width():
    truth = np.arange(80) % 2
    labels = {"sure": truth, "other": truth ^ (np.arange(80) % 3 == 0)}
    scores = {name: each + np.arange(80) / 100 for name, each in labels.items()}
    for scoring, outputs in [("sensitivity", labels), ("roc_auc", scores)]:
        result = mc.compare_predictions(truth, outputs, scoring=scoring, ordered=False)
        exact = 0.025 ** (1 / 40)
        assert tuple(result.intervals.loc["sure"]) == pytest.approx((exact, 1), abs=0.005)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_constant_score_without_limits_has_no_interval(ordered):
    result = compare({"sure": np.full(16, 7.0), "other": B}, ordered=ordered)
    assert result.intervals.loc["sure"].isna().all()


def test_unsorted_dates_that_could_be_read_in_two_ways_are_refused():
    dates = pd.Index([f"{day:02}/{month:02}/2024" for month in range(1, 5) for day in range(5, 9)])
    table = pd.DataFrame({"a": A, "b": B}, dates)
    assert compare(table).pvalue == approx(COSINE_P)
    with pytest.raises(mc.InputError, match="two ways"):
        compare(table.iloc[SHUFFLE])
    independent = compare(table.iloc[SHUFFLE], ordered=False, test="paired-t")
    assert independent.pvalue == approx(PAIRED_P)
