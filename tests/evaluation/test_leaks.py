import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from probes import scores_of, values
from scipy import sparse
from sklearn import model_selection
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import modelcmp as mc
from modelcmp.cli.main import main
from modelcmp.evaluation.leaks import find_copies, find_dates, find_identifiers

RNG = np.random.default_rng(0)
PATIENT = np.repeat(np.arange(60), 5)
# Noise that is all but the same for one patient's rows.
X = pd.DataFrame(
    RNG.normal(size=(60, 3))[PATIENT] + RNG.normal(0, 0.01, (300, 3)), columns=[*"abc"]
)
Y = RNG.permutation(np.arange(60) % 2)[PATIENT]
HASHES = np.array([RNG.bytes(6).hex() for _ in range(60)])[PATIENT]
NEAREST = {"m": KNeighborsClassifier(1)}
DAYS = pd.date_range("2020-01-01", periods=300)


@pytest.mark.parametrize(
    "features",
    [
        X.assign(patient_id=PATIENT),
        X.assign(PatientID=[f"p{n}" for n in PATIENT]),
        X.assign(patient_id=PATIENT, visit_id=np.arange(300) // 5 * 2 + (np.arange(300) % 5 > 2)),
        X.set_axis(pd.Index(PATIENT, name="patient")),
        X.set_axis(pd.Index(PATIENT, name="subject")),
        X.assign(**{"subject#": PATIENT}),
        X.assign(patient_nbr=PATIENT),
        *(X.assign(**{name: PATIENT}) for name in ("user", "Customer", "userid", "movieid")),
        *(X.assign(**{name: [f"u{n}" for n in PATIENT]}) for name in ("user", "account_no")),
        X.assign(customer_name=[f"Ann Lee{n}" for n in PATIENT]),
        X.assign(cow=PATIENT + 101),
        X.assign(unit_nr=PATIENT),
        X.assign(id_student=PATIENT * 37),
        X.assign(Engine=[f"E-{n}" for n in PATIENT]),
        X.assign(ear_tag=[f"T{n}" for n in PATIENT]),
        X.assign(ear_tag=PATIENT),
        X.assign(device_key=HASHES),
        X.assign(patient_id=[bytes([200, n]) for n in PATIENT]),
        X.assign(device=pd.Categorical(HASHES)),
        pl.DataFrame({**X, "patient_id": PATIENT}),
        pa.table({**X, "cow": PATIENT}),
        X.set_axis(pd.Index(PATIENT, name="mouse")),
        X.set_axis([f"p{n}" for n in PATIENT]),
        X.assign(patientid=[f"p{n}" for n in PATIENT]),
        X.assign(patient_id=PATIENT).set_index("patient_id", append=True),
    ],
)
def test_a_recurring_id_is_the_groups_and_no_feature(features, tmp_path):
    scores = mc.evaluate(NEAREST, features, Y, cv=5, checkpoint=tmp_path / "run.jsonl")
    assert_frame_equal(values(scores), values(mc.evaluate(NEAREST, X, Y, cv=5, groups=PATIENT)))
    assert scores.notes and scores.notes == mc.read_scores(tmp_path / "run.jsonl").notes


@pytest.mark.parametrize(
    "labels",
    [
        ["".join(np.random.default_rng(n).choice([*"uvwxyz"], 9)) for n in PATIENT],
        np.random.default_rng(0).integers(10**6, 10**7, 60)[PATIENT],
    ],
)
def test_labels_that_may_also_be_a_feature_are_the_groups_and_stay(labels):
    found = find_identifiers(X.assign(farm=labels), Y, None)
    assert found.groups.tolist() == list(labels) and not found.columns


@pytest.mark.parametrize("finer", ["visit", "visit_id"])
@pytest.mark.parametrize("step", [1, -1])
def test_the_coarsest_subject_is_taken_in_any_order_of_the_columns(finer, step):
    visits = PATIENT * 2 + (np.arange(300) % 5 > 2)
    found = find_identifiers(X.assign(**{finer: visits}, device=HASHES).iloc[:, ::step], Y, None)
    assert found.groups.name == "device" and set(found.columns) == {finer, "device"}


def test_a_hash_with_a_gap_is_refused_like_any_id():
    with pytest.raises(mc.InputError, match="'device'"):
        find_identifiers(X.assign(device=[None, *HASHES[1:]]), Y, None)


@pytest.mark.parametrize("cells", [X.to_numpy(), X.to_dict("records"), [b"\xff"] * 300])
def test_a_polars_frame_may_hold_arrays_records_and_bytes(cells):
    def guess(X_train, y_train, X_test):
        return np.zeros(len(X_test), dtype=int)

    features = pl.DataFrame({**X, "cells": cells, "patient_id": PATIENT})
    assert mc.evaluate([guess], features, Y, cv=3).design.grouped


def test_hashes_are_found_in_shuffled_rows_of_unequal_groups():
    rows = np.random.default_rng(0).permutation(300)[:250]
    found = find_identifiers(X.assign(device=HASHES).iloc[rows], Y[rows], None)
    assert found.columns == ["device"] and found.groups.tolist() == HASHES[rows].tolist()


def test_a_category_with_many_rows_for_each_level_makes_no_groups():
    rng, level = np.random.default_rng(0), np.repeat(np.arange(25), 40)
    product = [chr(ord("a") + n) for n in level]
    features = pd.DataFrame({"product": product, "price": rng.normal(size=25)[level]})
    assert find_identifiers(features, rng.normal(size=1000), None).groups is None


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_other_frames_keep_their_type_and_are_checked_for_dates(frame):
    def model(X_train, y_train, X_test):
        assert type(X_train) is type(features) and len(np.unique(X_train["patient_id"])) == 1
        return np.zeros(len(X_test), dtype=int)

    features = frame({**X, "patient_id": PATIENT})
    assert mc.evaluate([model], features, Y, cv=3).design.grouped
    with pytest.raises(mc.InputError, match="time-series"):
        mc.evaluate(NEAREST, frame({**X, "date": DAYS.to_numpy()}), Y)


def test_the_rows_can_be_declared_independent():
    scores = mc.evaluate(NEAREST, X.assign(patient_id=PATIENT), Y, cv=5, groups=False)
    assert not scores.design.grouped and not scores.notes


@pytest.mark.parametrize(
    "cv",
    [model_selection.StratifiedKFold(3), model_selection.ShuffleSplit(2, test_size=0.3)],
    ids=repr,
)
def test_a_splitter_of_scikit_learn_keeps_found_groups_whole(cv):
    options = {"cv": cv, "keep_predictions": True, "confirm": False}
    kept = mc.evaluate(NEAREST, X.assign(patient_id=PATIENT), Y, **options).predictions("m")
    assert set(kept.groupby(["repeat", "fold", PATIENT[kept["row"]]]).size()) == {5}


def test_a_model_that_picks_columns_still_finds_them():
    model = make_pipeline(
        make_column_transformer(("drop", [0]), remainder="passthrough"), GaussianNB()
    )
    with_id = pd.concat([pd.Series(PATIENT, name="patient_id"), X], axis=1)
    expected = mc.evaluate([GaussianNB()], X, Y, cv=3, groups=PATIENT)
    assert scores_of(mc.evaluate([model], with_id, Y, cv=3)) == pytest.approx(scores_of(expected))


def by_name(X_train, y_train, X_test):
    assert X_train["patient_id"].nunique() == 1
    return GaussianNB().fit(X_train[[*"abc"]], y_train).predict(X_test[[*"abc"]])


def test_own_code_finds_the_columns_where_it_expects_them():
    by_place = make_pipeline(FunctionTransformer(lambda table: table.iloc[:, 1:]), GaussianNB())
    with_id = pd.concat([pd.Series(PATIENT, name="patient_id"), X], axis=1)
    expected = scores_of(mc.evaluate([GaussianNB()], X, Y, cv=3, groups=PATIENT))
    for model in (by_name, by_place):
        assert scores_of(mc.evaluate([model], with_id, Y, cv=3)) == pytest.approx(expected)


def test_a_setting_for_each_column_stays_with_its_column():
    table = pd.DataFrame({"id": range(300), "a": X["a"], "b": X["b"]})
    model = DecisionTreeRegressor(monotonic_cst=[0, -1, 0])
    assert scores_of(mc.evaluate([model], table, X["a"], cv=3)).mean() > 0.5


def test_the_decomposition_says_what_it_left_out():
    parts = mc.bias_variance(GaussianNB(), X.assign(No=range(300)), Y, n_repeats=2)
    assert "'No'" in parts.notes[0] and parts.notes[0] in str(parts)


def test_time_splits_do_not_train_on_a_date_that_they_test():
    date = 45_000 + np.arange(300) // 12
    features = pd.DataFrame({"date": date, "a": X["a"]})
    options = {"cv": "time-series", "keep_predictions": True}
    scores = mc.evaluate({"m": seen_before}, features, Y > 0, **options)
    assert not scores.predictions("m")["y_pred"].any()
    few_dates = X.set_axis(DAYS[np.arange(300) // 60])
    with pytest.raises(mc.InputError, match="fewer splits"):
        mc.evaluate(NEAREST, few_dates, Y, cv="time-series")
    scores = mc.evaluate(NEAREST, few_dates, Y, cv=model_selection.TimeSeriesSplit(3))
    assert scores.to_frame()["n_train"].tolist() == [60, 120, 180]


@pytest.mark.parametrize(
    "as_cv",
    [
        lambda is_test: mc.splits.FixedSplit(is_test, 1),
        lambda is_test: [(~is_test, is_test)],
        lambda is_test: iter([(~is_test, is_test)]),
        lambda is_test: model_selection.PredefinedSplit(is_test - 1),
    ],
)
def test_an_id_names_the_series_only_if_listed_splits_test_the_future(as_cv):
    panel = X.assign(year=np.tile(range(2000, 2020), 15), shop_id=np.arange(300) // 20)
    panel = panel.sample(frac=1, random_state=0).reset_index(drop=True)
    result = mc.compare(NEAREST, panel, Y, cv=as_cv(panel["year"].to_numpy() > 2009))
    # The rows of a year share its shocks.
    assert not result.design.grouped and result._data.rows.ordered and result._data.n_units == 10
    with pytest.raises(mc.InputError, match="both sides"):
        mc.evaluate(NEAREST, panel, Y, cv=as_cv(panel["year"].to_numpy() < 2004))


def test_ids_that_cut_across_each_other_need_a_choice():
    features = X.assign(user_id=PATIENT, item_id=np.arange(300) % 11)
    with pytest.raises(mc.InputError, match="groups="):
        mc.evaluate(NEAREST, features, Y, cv=3)
    assert find_identifiers(features, Y, PATIENT).columns == ["user_id"]


@pytest.mark.parametrize(
    "column",
    [
        {"uv_index": PATIENT % 12},
        {"refractive_index": RNG.random(300)},
        {"segment": PATIENT % 3},
        {"customer_segment": PATIENT % 12},
        {"new_cases": PATIENT},
        {"subject": [f"Re: {n}" if n else None for n in PATIENT]},
        {"num_images": PATIENT},
        *({name: PATIENT} for name in ("user_age", "amount_paid")),
        *({name: PATIENT**2 % 53} for name in ("users", "uricacid", "bid")),
        {"dose": np.arange(300) % 25},
        {"customer": np.array(["new", "regular", "lapsed"])[PATIENT % 3]},
        {"words_per_sentence": PATIENT},
        {"price_index": np.random.default_rng(1).choice(10**5, 300, replace=False)},
        {"class_id": Y},
        *({name: PATIENT % 12} for name in ("payment_type_id", "id_status", "id_01")),
        {"ratio": np.r_[np.inf, np.ones(299)]},
        {"price": np.sort(RNG.choice(10**5, 300, replace=False))},
        {"month": np.arange(300) % 12},
        {"born": RNG.permutation(DAYS)},
    ],
    ids=lambda column: next(iter(column)),
)
def test_an_ordinary_column_stays_a_feature(column):
    found = find_identifiers(X.assign(**column), Y, None)
    assert found.groups is None and not found.columns and find_dates(X.assign(**column)) is None


def test_numbered_days_are_not_ids():
    assert find_identifiers(X.assign(day=PATIENT), Y, None).groups is None


def test_an_id_of_any_name_is_found_in_shuffled_rows():
    order = np.random.default_rng(0).permutation(300)
    found = find_identifiers(X.assign(cow=PATIENT).iloc[order], Y[order], None)
    assert found.columns == ["cow"] and found.groups.tolist() == PATIENT[order].tolist()


@pytest.mark.parametrize("effect", [np.sqrt, np.square, lambda age: np.sin(age / 4)])
def test_a_sorted_quantity_that_the_other_features_follow_is_not_an_id(effect):
    noise = np.random.default_rng(0).normal(0, 0.01, 300)
    features = pd.DataFrame({"age": PATIENT, "size": effect(PATIENT) + noise})
    found = find_identifiers(features, Y, None)
    assert found.groups is None and not found.columns


@pytest.mark.parametrize(
    "numbers",
    [
        np.arange(300),
        np.arange(450.0)[np.arange(450) % 3 > 0][::-1],
        np.sort(np.random.default_rng(2).choice(3000, 300, replace=False)),
        np.r_[:250, :50],
    ],
)
@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_row_numbers_are_no_feature(numbers, form):
    noise, y = np.random.default_rng(1).normal(size=300), np.repeat([0, 1], 150)
    features = form(pd.DataFrame({"No": numbers, "a": noise}))
    assert scores_of(mc.evaluate([DecisionTreeClassifier()], features, y, cv=3)).mean() < 0.65


def test_row_numbers_are_found_after_sampling_and_oversampling():
    table, y = X.assign(No=np.arange(300)), np.arange(300) >= 240
    rows = np.r_[:300, np.random.default_rng(0).integers(240, 300, 180)]
    assert find_identifiers(table.iloc[rows], y[rows], None).columns == ["No"]
    sample = table.rename(columns={"No": "Unnamed: 0"}).sample(60, random_state=0)
    assert find_identifiers(sample, y[sample.index], None).columns == ["Unnamed: 0"]


def test_a_sorted_amount_stays_a_feature_beside_a_rare_class():
    table = X.assign(amount=np.arange(300) ** 2)
    assert not find_identifiers(table, np.arange(300) % 50 == 7, None).columns


@pytest.mark.parametrize("name", ["Year", "day_of_year", "t"])
def test_a_trend_stays_a_feature(name):
    features, cv = X.assign(**{name: np.arange(300)}), mc.splits.FixedSplit(np.arange(300) > 250, 1)
    scores = mc.evaluate([LinearRegression()], features, 0.5 * np.arange(300), cv=cv)
    assert scores_of(scores).mean() == pytest.approx(0, abs=1e-6)


def test_a_measurement_taken_for_a_row_number_can_be_kept():
    taken = find_identifiers(X.assign(speed=np.arange(300)), Y, None)
    assert taken.columns == ["speed"] and "rescale" in taken.notes[0]
    assert not find_identifiers(X.assign(speed=np.arange(300) / 3.6), Y, None).columns


@pytest.mark.parametrize("effect", [np.square, lambda x: np.sin(x / 9)])
def test_whole_numbers_that_predict_an_amount_are_not_dropped_on_a_guess(effect):
    x = np.random.default_rng(0).permutation(300)
    y = effect(x) + np.random.default_rng(1).normal(0, 0.1, 300)
    for name in ("speed", "atomic_number", "n"):
        with pytest.raises(mc.InputError, match=repr(name)):
            find_identifiers(X.assign(**{name: x}), y, None)
    assert not find_identifiers(X.assign(speed=x + 0.5), y, None).columns
    assert find_identifiers(X.assign(speed=x), X["a"], None).columns == ["speed"]
    for name in ("No", "#", "Sl. No.", "row_id", "rownames", "__index_level_0__", "S/N"):
        assert find_identifiers(X.assign(**{name: x}), y, None).columns == [name]


def test_a_column_that_is_both_an_id_and_a_counter_is_left_out_once():
    features = X[["a"]].assign(user=np.arange(300) % 100)
    assert find_identifiers(features, np.arange(300) < 150, None).columns == ["user"]


@pytest.mark.parametrize("name", ["image", "tags", "item_id"])
@pytest.mark.parametrize("cell", [np.asarray, list, lambda row: {"a": row[0]}])
def test_cells_may_hold_arrays_and_do_not_hide_copies(name, cell):
    features, _, y = oversampled()
    table = pd.DataFrame(features, columns=[*"abcd"]).assign(**{name: list(map(cell, features))})
    model = make_pipeline(make_column_transformer(("passthrough", [*"abcd"])), NEAREST["m"])
    assert scores_of(mc.evaluate([model], table, y, cv=3, scoring="recall")).mean() < 0.4


def test_a_lone_column_of_whole_numbers_is_the_variable():
    assert not find_identifiers(pd.DataFrame({"x": range(50)}), np.arange(50) ** 2, None).columns


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize(
    "cv", [3, model_selection.KFold(3), model_selection.PredefinedSplit(np.arange(450) % 7)]
)
def test_copies_stay_on_one_side(form, cv):
    rng = np.random.default_rng(1)
    features, y = rng.normal(size=(250, 4)), np.arange(250) < 25
    rows = rng.permutation(np.r_[np.arange(250), rng.integers(25, size=200)])
    scores = mc.evaluate(NEAREST, form(features[rows]), y[rows], cv=cv, scoring="recall")
    assert scores.design.grouped and scores_of(scores).mean() < 0.4


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_rounded_data_have_copies_only_once_they_are_oversampled(load):
    features, y = load(return_X_y=True)
    rows = np.r_[np.arange(len(y)), np.flatnonzero(y == 1)]
    assert find_copies(features, y) is None
    assert find_copies(features[rows], y[rows]) is not None


def oversampled():
    """Noise whose rare class was copied; each row's original; and the labels."""
    rng = np.random.default_rng(1)
    rows = rng.permutation(np.r_[np.arange(250), rng.integers(25, size=200)])
    return rng.normal(size=(250, 4))[rows], rows, rows < 25


@pytest.mark.parametrize("as_column", [False, True])
@pytest.mark.parametrize(
    "cv",
    [3, model_selection.GroupKFold(3), model_selection.PredefinedSplit(np.arange(450) // 150)],
    ids=["ours", "scikit-learn's", "listed"],
)
def test_copies_in_different_groups_do_not_leak(cv, as_column):
    features, _, y = oversampled()
    groups = np.arange(450) // 5
    if as_column:
        features, groups = pd.DataFrame(features).assign(user_id=groups).rename(columns=str), None
    scores = mc.evaluate(NEAREST, features, y, cv=cv, groups=groups, scoring="recall")
    assert scores_of(scores).mean() < 0.4


def test_groups_that_share_copies_are_joined():
    # Half of the patients are registered a second time, with two of their five rows.
    again = np.flatnonzero((PATIENT < 30) & (np.arange(300) % 5 < 2))
    rows, ids = np.r_[again, :300], np.r_[PATIENT[again] + 100, PATIENT]
    options = {"cv": 5, "keep_predictions": True}
    kept = mc.evaluate(NEAREST, X.iloc[rows], Y[rows], groups=ids, **options).predictions("m")
    assert set(kept.groupby(PATIENT[rows][kept["row"]])["fold"].nunique()) == {1}


@pytest.mark.parametrize("cv", [3, model_selection.GroupKFold(3), mc.splits.LeaveOneOut()])
def test_copies_filed_under_other_groups_do_not_divide_their_own(cv):
    rng, patient = np.random.default_rng(0), np.arange(600) // 50
    features = patient[:, None] + rng.uniform(-0.4, 0.4, (600, 4))
    rows = np.r_[:600, rng.choice(600, 40, replace=False)]
    groups = np.r_[patient, rng.integers(12, size=40)]
    options = {"cv": cv, "groups": groups, "keep_predictions": True}
    tested = mc.evaluate(NEAREST, features[rows], rows % 2, **options).predictions("m")
    assert tested.groupby(groups[tested["row"]])["fold"].nunique().max() == 1
    assert set(tested["row"]) >= set(range(600))


def test_groups_stay_as_they_are_if_copies_lie_within_them_or_repeat_by_chance():
    copied, rows, y = oversampled()
    coarse = np.random.default_rng(0).integers(4, size=(450, 4))
    for features, groups in [(copied, rows // 5), (coarse, np.arange(450) // 5)]:
        scores = mc.evaluate(NEAREST, features, y, cv=3, groups=groups, keep_predictions=True)
        tested = scores.predictions("m").groupby("fold")["row"].agg(list).tolist()
        expected = mc.splits.KFold(3).split(features, y, groups)
        assert not scores.notes and tested == [test.tolist() for _, test in expected]


def with_column(**column):
    return lambda rows: pd.DataFrame(rows, columns=[*"abcd"]).assign(**column)


@pytest.mark.parametrize(
    "form", [with_column(site=np.arange(450) // 5), lambda rows: np.c_[rows, np.arange(450) // 5]]
)
def test_copies_are_found_although_the_group_is_a_feature(form):
    features, rows, y = oversampled()
    options = {"cv": 3, "groups": np.arange(450) // 5, "keep_predictions": True}
    tested = mc.evaluate(NEAREST, form(features), y, **options).predictions("m")
    assert set(tested.groupby(rows[tested["row"]])["fold"].nunique()) == {1}


def test_rows_that_every_group_shares_are_not_all_put_in_one():
    images = np.tile(np.random.default_rng(0).normal(size=(60, 4)), (5, 1))
    y, rater = images[:, 0] > 0, np.arange(300) // 60
    y[:20] = ~y[:20]
    scores = mc.evaluate(NEAREST, images, y, cv=5, groups=rater, keep_predictions=True)
    tested = scores.predictions("m")
    assert set(tested.groupby(tested["row"] % 60)["fold"].nunique()) == {1}
    assert scores.to_frame()["n_test"].max() < 120


def seen_before(X_train, y_train, X_test):
    train, test = (pd.DataFrame(rows).iloc[:, 0] for rows in (X_train, X_test))
    return test.isin(train).to_numpy()


@pytest.mark.parametrize("cv", ["time-series", mc.splits.FixedSplit(np.arange(450) >= 300, 1)])
@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        lambda rows: np.c_[rows, np.arange(450) // 2],
        lambda rows: pd.DataFrame(rows, pd.date_range("2020", periods=450)[::-1]),
        with_column(date=45_000 + np.arange(450) // 3),
        with_column(date=45_000 + np.arange(450) // 9, shop_id=np.arange(450) % 9),
    ],
)
def test_copies_do_not_leak_across_a_time_split(form, cv):
    features, _, y = oversampled()
    options = {"cv": cv, "keep_predictions": True}
    safe, leaky = (
        mc.evaluate({"m": seen_before}, form(features), y, groups=groups, **options)
        for groups in (None, False)
    )
    assert not safe.predictions("m")["y_pred"].any() and leaky.predictions("m")["y_pred"].any()
    assert safe.predictions("m")["row"].equals(leaky.predictions("m")["row"])


def test_the_constant_attributes_of_a_series_are_not_copies():
    rng = np.random.default_rng(0)
    shops = pd.DataFrame(rng.normal(size=(30, 4)), columns=[*"abcd"]).assign(shop_id=range(30))
    panel = pd.concat([shops.assign(date=45_000 + day) for day in range(22)], ignore_index=True)
    scores = mc.evaluate(NEAREST, panel, rng.random(660) < 0.02, cv="time-series")
    assert not scores.notes and scores.to_frame()["n_train"].max() == 600


def test_features_that_all_groups_share_are_not_copies_even_if_events_are_rare():
    rng, shop, day = np.random.default_rng(0), np.arange(3000) % 10, np.arange(3000) // 10
    features = np.c_[rng.normal(size=(300, 4))[day], rng.normal(size=(10, 4))[shop]]
    assert find_copies(features, np.arange(3000) % 499 == 0, shop) is None


def test_a_time_split_of_unsorted_rows_keeps_groups_whole():
    features = X.set_axis(DAYS[::-1])
    with pytest.raises(mc.InputError, match="both sides"):
        mc.evaluate(NEAREST, features, Y, cv="time-series", groups=PATIENT)
    cv = model_selection.TimeSeriesSplit(2)
    assert mc.evaluate(NEAREST, features, Y, cv=cv, groups=PATIENT).design.grouped


def test_a_time_split_keeps_rows_that_repeat_by_chance():
    coarse = np.random.default_rng(0).integers(4, size=(330, 4))
    scores = mc.evaluate(NEAREST, coarse[:, 1:], coarse[:, 0], cv="time-series")
    assert not scores.notes and scores.to_frame()["n_test"].sum() == 300


def test_a_rounded_measurement_repeats_by_chance():
    rng = np.random.default_rng(0)
    wage, kind = rng.lognormal(7, size=2000).round(), rng.integers(3, size=2000)
    assert find_copies(kind[:, None], wage) is None


def test_categories_repeat_by_chance():
    answers = pd.DataFrame(np.random.default_rng(0).integers(4, size=(800, 5)))
    for features in (answers, pd.get_dummies(answers.astype(str))):
        assert find_copies(features, answers[0].to_numpy() > 1) is None


@pytest.mark.parametrize(("name", "target"), [("letter", "letter"), ("turkiye", "difficulty")])
def test_real_data_repeat_by_chance(reference_data, name, target):
    table = pd.read_csv(reference_data / "datasets" / f"{name}.csv.gz")
    assert find_copies(table.drop(columns=target), table[target].to_numpy()) is None


@pytest.mark.parametrize(
    "features",
    [
        X.set_axis(DAYS),
        X.set_axis(RNG.permutation(DAYS)),
        X.set_axis(DAYS.strftime("%Y-%m-%d")),
        X.assign(sold=DAYS),
        X.assign(sold=np.tile(DAYS[:50], 6)),
    ],
)
def test_dated_rows_have_no_default_splits(features):
    models = {"a": GaussianNB(), "b": GaussianNB()}
    for options in ({}, {"sequential": True}):
        with pytest.raises(mc.InputError, match="time-series"):
            mc.compare(models, features, Y, **options)


def test_dated_rows_are_shuffled_on_request():
    assert mc.evaluate(NEAREST, X.set_axis(DAYS), Y, cv=3).design.is_kfold


@pytest.mark.parametrize("order", [np.arange(300)[::-1], RNG.permutation(300)])
def test_time_splits_follow_the_dates(order):
    features, y, models = X.set_axis(DAYS), np.arange(300.0) ** 0.5, [KNeighborsRegressor(1)]
    options = {"cv": "time-series", "keep_predictions": True}
    expected = mc.evaluate(models, features, y, **options)
    found = mc.evaluate(models, features.iloc[order], y[order], **options)
    assert_frame_equal(values(found), values(expected))
    kept, rows = (s.predictions("KNeighborsRegressor")["row"] for s in (found, expected))
    assert order[kept].tolist() == rows.tolist()


@pytest.mark.parametrize("name", ["date", "Timestamp"])
def test_time_splits_follow_dates_that_are_numbers(name):
    features, order = X.assign(**{name: 45_000 + 7 * np.arange(300)}), RNG.permutation(300)
    expected = mc.evaluate([GaussianNB()], features, Y, cv="time-series")
    found = mc.evaluate([GaussianNB()], features.iloc[order], Y[order], cv="time-series")
    assert_frame_equal(values(found), values(expected))


def test_an_index_in_another_order_is_refused_and_a_new_one_is_not():
    y = pd.Series(Y)
    with pytest.raises(mc.InputError, match=r"y\.loc\[X\.index\]"):
        mc.evaluate(NEAREST, X[::-1], y, cv=2)
    assert len(mc.evaluate(NEAREST, X, y.set_axis(y.index + 1000), cv=2).to_frame()) == 2


@pytest.mark.parametrize("index", [np.arange(300) % 100, pd.Index(PATIENT, name="week")])
def test_an_index_of_restarting_numbers_or_of_times_makes_no_groups(index):
    assert find_identifiers(X.set_axis(index), Y, None).groups is None


@pytest.mark.parametrize("years", [2020 - np.arange(300) // 25, 2000 + np.arange(300) % 12])
def test_time_splits_follow_the_years(years):
    options = {"cv": model_selection.TimeSeriesSplit(2), "keep_predictions": True}
    for features in (X.assign(year=years), X.set_axis(pd.Index(years, name="year"))):
        tested = mc.evaluate(NEAREST, features, Y, **options).predictions("m")["row"]
        assert years[tested].min() > np.delete(years, tested).max()


def test_timestamps_with_fractions_of_a_second_are_dates_and_durations_are_not():
    seconds = 1.7e9 + np.cumsum(np.random.default_rng(0).exponential(60, 300))
    with pytest.raises(mc.InputError, match="time-series"):
        mc.evaluate(NEAREST, X.assign(timestamp=seconds), Y)
    assert find_dates(X.assign(time=seconds - 1.7e9)) is None


def test_an_index_of_two_levels_goes_with_a_plain_one():
    features = X.set_index([np.arange(300), np.arange(300) % 2])
    assert mc.evaluate(NEAREST, features, pd.Series(Y), cv=3).models == ("m",)


def test_the_command_line_takes_the_latest_year_as_a_forecast(tmp_path, capsys):
    panel = X.assign(year=2000 + np.arange(300) % 5, patient_id=PATIENT, target=Y)
    panel.to_csv(path := tmp_path / "panel.csv", index=False)
    command = ["compare", str(path), "--target", "target", "--models", "bayes", "lda", "--json"]
    assert main([*command, "--cv", "fixed", "--test-rows", "year=2004"]) == 0
    assert not json.loads(capsys.readouterr().out)["design"]["grouped"]
    assert main([*command, "--cv", "fixed", "--test-rows", "year=2000"]) == 2


def test_a_random_part_of_the_last_year_is_no_forecast():
    panel = X.assign(patient_id=PATIENT, year=np.where(np.arange(300) < 30, 2022, 2023))
    is_test = (np.arange(300) >= 30) & (np.arange(300) % 4 == 0)
    with pytest.raises(mc.InputError, match="both sides"):
        mc.evaluate(NEAREST, panel, Y, cv=[(~is_test, is_test)])


@pytest.mark.parametrize("as_cv", [lambda m: [(~m, m)], lambda m: mc.splits.FixedSplit(m, 1)])
def test_dated_duplicates_stay_groups_unless_the_split_is_a_forecast(as_cv):
    features = X.groupby(PATIENT).transform("first").set_axis(DAYS)
    assert mc.compare(NEAREST, features, Y, cv=as_cv(PATIENT % 2 == 0))._data.n_units == 30


def test_a_number_for_each_patient_stays_a_feature_beside_the_id():
    weight = 50 + np.random.default_rng(0).permutation(90)[PATIENT]
    found = find_identifiers(X.assign(patient_id=PATIENT, weight=weight), Y, None)
    assert found.columns == ["patient_id"]
