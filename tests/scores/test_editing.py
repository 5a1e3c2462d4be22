import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from probes import Probe, calls, values
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import modelcmp as mc
from modelcmp.scores.record import half_sample_scores
from modelcmp.scores.scores import record_of
from modelcmp.splits import BalancedMx2, Holdout, KFold


def assert_same_run(found, expected):
    assert_frame_equal(values(found), values(expected))
    assert str(found) == str(expected) and found.design == expected.design
    ours, theirs = record_of(found), record_of(expected)
    assert (ours.models, ours.metrics, ours.seed) == (theirs.models, theirs.metrics, theirs.seed)


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
@pytest.mark.parametrize("cv", [KFold(3), BalancedMx2(3), Holdout()], ids=repr)
def test_selected_and_merged_scores_are_tested_as_if_run_so(cancer, two_models, cv):
    def run(models, scoring="accuracy"):
        return mc.evaluate(models, *cancer, cv=cv, scoring=scoring, keep_predictions=True)

    direct = run(two_models)
    more = run({"third": GaussianNB(var_smoothing=1), **two_models}, ["f1", "accuracy"])
    first, second = (run({name: model}) for name, model in two_models.items())
    for scores in (more.select(models=two_models, metrics="accuracy"), first.merge(second)):
        assert_same_run(scores, direct)
        assert_frame_equal(scores.predictions("tree"), direct.predictions("tree"))
        assert str(mc.compare_scores(scores)) == str(mc.compare_scores(direct))


def test_half_fits_and_fingerprints_follow_every_edit(cancer, log, tmp_path):
    options = {"cv": 2, "confirm": True, "verify": False}
    one = mc.evaluate({"a": Probe(log)}, *cancer, **options)
    other = mc.benchmark([GaussianNB()], {"data": cancer, "more": cancer}, cv=2)
    edited = one.merge(other).select(models="a", datasets="data")
    edited.rename(models={"a": "b"}, datasets={"data": "lab"}).save(tmp_path / "run.jsonl")
    again = mc.benchmark(
        {"b": Probe(log)}, {"lab": cancer}, reuse=tmp_path / "run.jsonl", **options
    )
    assert len(calls(log)) == 202
    assert np.array_equal(
        half_sample_scores(record_of(again), "lab", "b", "accuracy"),
        half_sample_scores(record_of(one), "data", "a", "accuracy"),
    )


def test_a_run_is_called_stratified_only_if_all_of_it_is(cancer):
    rare = (cancer[0], np.arange(120) < 6)
    even = (cancer[0], np.arange(120) % 2)
    scores = mc.benchmark([GaussianNB()], {"rare": rare, "even": even}, cv=2)
    assert "(stratified)" not in str(scores) and scores.select(datasets="rare").design.stratified


def test_selecting_a_metric_leaves_another_metrics_failure_behind(cancer):
    scoring = ["accuracy", mc.metrics.Metric("loss", lambda y, p: np.nan)]
    with pytest.warns(mc.ModelcmpWarning):
        scores = mc.evaluate([GaussianNB()], *cancer, cv=2, scoring=scoring, error_score=np.nan)
    assert scores.select(metrics="accuracy").failures().empty
    assert len(scores.select(metrics="loss").failures()) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.arange(120) % 2}, "data .* differ on dataset 'data'"),
        ({"cv": KFold(3, random_state=1)}, "splits differ on dataset 'data'"),
        ({"cv": KFold(4)}, "splits differ, .* 3-fold .* 4-fold"),
        ({"cv": KFold(3, n_repeats=2)}, "one has 3 and the other 6"),
        ({"models": {"a": GaussianNB(var_smoothing=1)}}, "model 'a' differs"),
        ({"scoring": {"accuracy": "f1"}}, "metric 'accuracy' differs"),
        ({"scoring": "f1"}, "share no metric"),
    ],
)
def test_merge_says_what_differs(cancer, change, message):
    arguments = {"models": {"a": GaussianNB()}, "X": cancer[0], "y": cancer[1], "cv": KFold(3)}
    other = mc.evaluate(**arguments | {"models": {"b": GaussianNB()}} | change)
    with pytest.raises(mc.InputError, match=message):
        mc.evaluate(**arguments).merge(other)


def test_tables_merge_by_model_and_by_dataset_but_never_over_each_other():
    wide = pd.DataFrame(np.arange(12).reshape(4, 3) / 20, list("wxyz"), ["svm", "knn", "tree"])
    whole, read = mc.Scores.from_frame(wide).to_frame(), mc.Scores.from_frame
    assert_frame_equal(read(wide[:2]).merge(read(wide[2:])).to_frame(), whole)
    assert_frame_equal(read(wide.iloc[:, :2]).merge(read(wide.iloc[:, 1:])).to_frame(), whole)
    with pytest.raises(mc.InputError, match="'svm' on dataset 'w'.* as 0 and 0.1"):
        read(wide).merge(read(wide + 0.1))


def test_a_table_of_folds_joins_a_run_under_a_stated_assumption(cancer):
    table = pd.DataFrame({"model": "theirs", "fold": [0, 1, 2], "accuracy": [0.7, 0.8, 0.75]})
    ours, theirs = mc.evaluate([GaussianNB()], *cancer, cv=3), mc.Scores.from_frame(table)
    for merged in (ours.merge(theirs), theirs.merge(ours)):
        assert len(merged.to_frame()) == 6 and "unfinished" not in str(merged)
        assert "assumed to come from the same data and splits" in str(mc.compare_scores(merged))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda scores: scores.select(models="c"), "Unknown value 'c' for `models=`"),
        (lambda scores: scores.select(datasets=[]), "`datasets=` is empty"),
        (lambda scores: scores.rename(models={"a": "b"}), "Two models would be named 'b'"),
        (lambda scores: scores.rename(models=["x"]), "must map old names"),
        (lambda scores: scores.merge("file.csv"), "merge takes Scores"),
    ],
)
def test_a_bad_edit_is_named(edit, message):
    with pytest.raises(mc.InputError, match=message):
        edit(mc.Scores.from_frame(pd.DataFrame({"a": [1, 2], "b": [2, 3]})))


def test_best_params_are_each_searchs_own_and_are_saved(cancer, tmp_path):
    X, y = cancer
    tree = DecisionTreeClassifier(random_state=0)
    search = GridSearchCV(tree, {"max_depth": np.array([1, 3]), "max_features": [None]}, cv=2)
    models = {
        "plain": GaussianNB(),
        "search": search,
        "step": make_pipeline(StandardScaler(), search),
        "swap": GridSearchCV(Pipeline([("model", tree)]), {"model": [GaussianNB()]}, cv=2),
    }
    scores = mc.evaluate(models, X, y, cv=KFold(3))
    chosen = scores.best_params().set_index("model")
    expected = [search.fit(X[a], y[a]).best_params_["max_depth"] for a, _ in KFold(3).split(X, y)]
    assert chosen.loc["search", "max_depth"].tolist() == expected
    assert chosen.loc["step", "gridsearchcv__max_features"].tolist() == [None] * 3
    assert set(chosen.loc["swap", "param_model"]) == {"GaussianNB()"} and len(chosen) == 9
    scores.save(tmp_path / "run.jsonl")
    assert_frame_equal(mc.read_scores(tmp_path / "run.jsonl").best_params(), scores.best_params())
    assert scores.select(models="plain").best_params().empty


def test_best_params_reach_into_a_stack(cancer):
    member, final = (GridSearchCV(GaussianNB(), {"var_smoothing": [v]}, cv=2) for v in (0.1, 0.2))
    stack = StackingClassifier([("bayes", member)], final, cv=2)
    chosen = mc.evaluate([stack], *cancer, cv=2).best_params()
    assert chosen["bayes__var_smoothing"].tolist() == [0.1, 0.1]
    assert chosen["final_estimator__var_smoothing"].tolist() == [0.2, 0.2]
