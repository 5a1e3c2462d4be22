import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from probes import Probe, calls, scores_of, values
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import ExtraTreeClassifier

import modelcmp as mc
from modelcmp.cli.main import main
from modelcmp.splits import FixedSplit, Holdout


def labels(X_train, y_train, X_test):
    return GaussianNB().fit(X_train, y_train).predict(X_test)


def probabilities(X_train, y_train, X_test):
    return GaussianNB().fit(X_train, y_train).predict_proba(X_test)


def first_column(X_train, y_train, X_test):
    return probabilities(X_train, y_train, X_test)[:, :1]


def logits(X_train, y_train, X_test):
    return GaussianNB().fit(X_train, y_train).predict_joint_log_proba(X_test)


def named_columns(X_train, y_train, X_test):
    table = pd.DataFrame(probabilities(X_train, y_train, X_test), columns=["ill", "well"])
    return table[["well", "ill"]]


@pytest.mark.parametrize(
    ("function", "scoring"),
    [
        (labels, ["accuracy", "f1"]),
        (probabilities, ["f1", "brier", "roc_auc"]),
        (first_column, ["f1", "brier", "roc_auc"]),
        (named_columns, ["f1", "brier"]),
        (logits, ["f1", "roc_auc"]),
    ],
)
def test_a_function_scores_as_its_estimator_does(cancer, function, scoring):
    X, y = cancer[0][:, :2], np.array(["ill", "well"])[cancer[1]]
    options = {"cv": 3, "scoring": scoring, "pos_label": "ill"}
    found, expected = (mc.evaluate({"m": m}, X, y, **options) for m in (function, GaussianNB()))
    assert_frame_equal(values(found), values(expected))


def test_the_task_of_a_function_is_found():
    def numbers(X_train, y_train, X_test):
        return Ridge().fit(X_train, y_train).predict(X_test)

    for function, model, load in [
        (numbers, Ridge(), load_diabetes),
        (logits, GaussianNB(), load_iris),
    ]:
        found, expected = (mc.evaluate(m, *load(return_X_y=True), cv=3) for m in (function, model))
        assert found.models == (function.__name__,)
        assert scores_of(found) == pytest.approx(scores_of(expected))


def test_a_function_is_called_once_a_run_with_a_new_seed(cancer):
    seeds = []

    def train(X_train, y_train, X_test, random_state):
        seeds.append(random_state)
        return probabilities(X_train, y_train, X_test)

    mc.evaluate([train], *cancer, cv=FixedSplit(0.3, n_runs=4), scoring=["f1", "brier", "roc_auc"])
    assert len(seeds) == len(set(seeds)) == 4


@pytest.mark.parametrize(
    ("model", "scoring", "message"),
    [
        (labels, "roc_auc", "returns labels"),
        (logits, "log_loss", "needs class probabilities"),
        (lambda X_train, y_train, X_test: y_train, None, "for the 40 test rows"),
        (lambda X, y: y, None, "f.X_train, y_train, X_test."),
    ],
)
def test_what_cannot_be_scored_is_refused(cancer, model, scoring, message):
    with pytest.raises(mc.InputError, match=message):
        mc.evaluate([model], *cancer, cv=3, scoring=scoring)


def test_a_share_positions_and_a_mask_give_one_split(cancer):
    ((train, test),) = Holdout(0.25).split(*cancer)
    for given in (0.25, test[::-1], np.isin(np.arange(120), test)):
        pairs = [(a.tolist(), b.tolist()) for a, b in FixedSplit(given, 3).split(*cancer)]
        assert pairs == [(train.tolist(), test.tolist())] * 3


@pytest.mark.parametrize(
    "test", [1.5, 20, [], [0, 1, 1], [120], [-1], [True] * 5, [True] * 120, [0.5], [0]], ids=repr
)
def test_bad_test_rows_are_refused(cancer, test):
    with pytest.raises(mc.InputError):
        list(FixedSplit(test).split(*cancer, groups=np.arange(120) // 2))


def test_runs_have_their_own_seeds_and_keep_their_predictions(cancer):
    models = {"seeded": ExtraTreeClassifier(random_state=0), "fixed": GaussianNB()}
    scores = mc.evaluate(models, *cancer, cv=FixedSplit(0.5, n_runs=3))
    assert scores.design.is_runs and scores.design.n_repeats == 3
    for name, n_distinct in [("seeded", 3), ("fixed", 1)]:
        runs = scores.predictions(name).pivot(index="repeat", columns="row", values="y_pred")
        assert runs.shape == (3, 60) and len(runs.drop_duplicates()) == n_distinct


def test_adding_runs_repeats_no_fit(cancer, log, tmp_path):
    models = {"probe": Probe(log), "tree": ExtraTreeClassifier(), "function": labels}
    options = {"checkpoint": tmp_path / "run.jsonl", "verify": False}
    mc.evaluate(models, *cancer, cv=FixedSplit(0.3, n_runs=2), **options)
    mc.evaluate(models, *cancer, cv=FixedSplit(0.3, n_runs=5), **options)
    assert len(calls(log)) == 5
    scratch = mc.evaluate(models, *cancer, cv=FixedSplit(0.3, n_runs=5), n_jobs=1)
    assert_frame_equal(values(mc.read_scores(options["checkpoint"])), values(scratch))
    mc.evaluate(models, *cancer, cv=FixedSplit(0.3, n_runs=5), reuse=scratch)  # passes the check


def test_each_dataset_of_a_benchmark_can_have_its_own_test_rows(cancer):
    datasets, first = dict.fromkeys("ab", cancer), FixedSplit(range(30), 2)
    scores = mc.benchmark([labels], datasets, cv={"a": first, "b": FixedSplit(range(50), 2)})
    assert scores.to_frame()["n_test"].tolist() == [30, 30, 50, 50]
    with pytest.raises(mc.InputError, match="same design"):
        mc.benchmark([labels], datasets, cv={"a": first, "b": 3})


SHUFFLED = load_iris(as_frame=True).frame.sample(frac=1, random_state=0)


def test_a_series_of_predictions_is_paired_by_its_index():
    def sorted_series(X_train, y_train, X_test):
        return pd.Series(labels(X_train, y_train, X_test), X_test.index).sort_values()

    def plain_series(X_train, y_train, X_test):
        return pd.Series(labels(X_train, y_train, X_test))

    X, y = SHUFFLED.iloc[:, :4], SHUFFLED["target"]
    found = mc.evaluate([labels, sorted_series, plain_series], X, y, cv=Holdout())
    assert len(set(scores_of(found))) == 1


def test_fixed_rows_must_be_the_same_by_index_and_by_position():
    X, y = SHUFFLED.iloc[:, :4], SHUFFLED["target"]
    mask = X.iloc[:, 1] > 3.2
    for test in (mask.sort_index(), X.index[mask]):
        with pytest.raises(mc.InputError, match="by their index"):
            mc.evaluate([labels], X, y, cv=FixedSplit(test))
    for test in (mask, mask.to_numpy()):
        assert len(next(FixedSplit(test).split(X))[1]) == mask.sum()
    assert repr(FixedSplit(mask)) == repr(FixedSplit(mask.to_numpy()))
    assert len(next(FixedSplit(X.index[mask]).split(X.sort_index()))[1]) == mask.sum()


def high(X_train, y_train, X_test):
    return np.full(len(X_test), 0.3)


def low(X_train, y_train, X_test):
    return np.full(len(X_test), -0.3)


@pytest.mark.parametrize("keys", [["shop", "date"], ["shop_id", "date"], ["date"], None])
def test_a_fixed_split_of_a_panel_is_tested_over_its_dates(keys, tmp_path):
    rng, days = np.random.default_rng(0), pd.date_range("2024", periods=100)
    shops, dates = np.arange(30).repeat(100), pd.DatetimeIndex(np.tile(days, 30))
    y, is_test = np.tile(rng.normal(size=100), 30) + rng.normal(size=3000), dates >= days[40]
    X = pd.DataFrame({"shop" if keys and "shop" in keys else "shop_id": shops, "date": dates})
    X = X.assign(x=rng.normal(size=3000))
    X = X if keys is None else X.set_index(keys)
    result = mc.compare([high, low], X, y, cv=FixedSplit(is_test, 1), scoring="mae")
    forecasts = {"high": np.full(1800, 0.3), "low": np.full(1800, -0.3)}
    truth = pd.Series(y, pd.MultiIndex.from_arrays([shops, dates]))[is_test]
    expected = mc.compare_predictions(truth, forecasts, scoring="mae")
    as_rows = mc.compare_predictions(y[is_test], forecasts, scoring="mae", ordered=False)
    assert result.pvalue == pytest.approx(expected.pvalue) and result.pvalue > as_rows.pvalue
    result.scores.save(tmp_path / "run.jsonl")
    assert mc.compare_scores(mc.read_scores(tmp_path / "run.jsonl")).pvalue == result.pvalue
    with_runs = mc.compare([high, low], X, y, cv=FixedSplit(is_test, 3), scoring="mae")
    assert with_runs.pvalue == pytest.approx(expected.pvalue, rel=0.05)


def test_a_panel_whose_series_share_their_rows_is_still_tested_over_its_dates():
    rng, days = np.random.default_rng(0), pd.date_range("2024", periods=100).repeat(5)
    X = pd.DataFrame(rng.normal(size=(100, 4)).repeat(5, axis=0), days)
    y, is_test = pd.Series(rng.normal(size=100).repeat(5), days), np.arange(500) >= 200
    result = mc.compare([high, low], X, y, cv=FixedSplit(is_test, 1), scoring="mae")
    forecasts = {"high": np.full(60, 0.3), "low": np.full(60, -0.3)}
    expected = mc.compare_predictions(y[200::5], forecasts, scoring="mae")
    assert result.pvalue == pytest.approx(expected.pvalue)


def test_a_fixed_split_of_new_shops_is_tested_over_the_shops():
    rng, shops = np.random.default_rng(0), np.arange(60).repeat(20)
    X = pd.DataFrame({"shop_id": shops, "x": rng.normal(size=1200)})
    X.index, y = np.tile(pd.date_range("2024", periods=20), 60), rng.normal(size=1200)
    result = mc.compare([high, low], X, y, cv=FixedSplit(shops >= 20, 1), scoring="mae")
    forecasts = {"high": np.full(800, 0.3), "low": np.full(800, -0.3)}
    expected = mc.compare_predictions(y[400:], forecasts, scoring="mae", groups=shops[400:])
    assert result.pvalue == pytest.approx(expected.pvalue)
    with pytest.raises(mc.InputError, match="both sides"):
        mc.evaluate([high], X, y, cv=FixedSplit(np.arange(1200) % 3 == 0))


def test_the_command_tests_a_fixed_split_over_dates_that_are_no_feature(tmp_path, capsys):
    rng, dates = np.random.default_rng(0), np.tile(pd.date_range("2024", periods=70), 12)
    table = pd.DataFrame(rng.normal(size=(840, 2)), columns=["x", "sales"])
    table = table.assign(shop_id=np.arange(840) // 70, date=dates, late=1 * (dates >= dates[30]))
    table.to_csv(path := tmp_path / "shops.csv", index=False)
    flags = "--target sales --drop date --cv fixed --test-rows late=1 --models ridge tree"
    assert main(["compare", str(path), *flags.split()]) == 0
    assert "40 dates" in capsys.readouterr().out
