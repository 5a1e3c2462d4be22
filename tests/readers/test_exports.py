from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from reading import import_file
from sklearn import model_selection as selection
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.tree import DecisionTreeClassifier

from modelcmp.cli.main import main
from modelcmp.design import Design
from modelcmp.scores.importing import import_frame, import_search

X, y = load_iris(return_X_y=True)


def tree_search(**options):
    tree = DecisionTreeClassifier(random_state=0)
    return selection.GridSearchCV(tree, {"max_depth": [1, None]}, **options).fit(X, y)


def test_every_reference_table_equals_what_pandas_reads(reference_data):
    paths = sorted((reference_data / "tables").glob("*.csv"))
    assert len(paths) >= 10
    for path in paths:
        record, plain = import_file(path), pd.read_csv(path, dtype=object)
        values = plain.drop(
            columns=["dataset", "task", "model", "method", "run", "seed", "fold", "metric"],
            errors="ignore",
        )
        np.testing.assert_array_equal(
            record.frame["value"], values.to_numpy().astype(float).T.ravel()
        )
        has_metric_in_name = path.stem.endswith(("auc", "accuracy"))
        assert len(record.notes) == 1 + ("fold" in plain or has_metric_in_name), path.name


def test_the_weka_export(reference_data):
    record = import_file(reference_data / "exports" / "weka_experimenter.csv")
    first = ["patient_data_labels", "ZeroR", 1, 1, "Percent_correct", 75, 175, 20]
    assert record.frame.iloc[0].tolist() == first
    assert list(record.frame["model"].unique()) == ["ZeroR", "OneR", "J48", "IBk", "NaiveBayes"]
    assert str(record.design) == "10x10 cross-validation"
    assert record.metrics["Percent_incorrect"].higher_is_better is False
    assert "Date_time" not in record.metrics


def test_a_weka_scheme_with_other_options_is_another_model(read, cells):
    record = read(
        "Key_Dataset,Key_Run,Key_Scheme,Key_Scheme_options,Root_mean_squared_error / "
        "'a,b',1,weka.trees.M5P,'-R 1,2 -F \\'x\\'  -M',.5 / 'a,b',1,weka.trees.M5P,'',.6"
    )
    assert cells(record) == {("a,b", "M5P -R 1,2 -F 'x'  -M"): 0.5, ("a,b", "M5P"): 0.6}


def test_the_wandb_export(reference_data, refusal):
    path = reference_data / "exports" / "wandb_export.csv"
    assert "'aggr'" in refusal(import_file, path)
    record = import_file(path, columns={"model": ["model", "bn", "aggr", "conv_layers"]})
    assert record.frame[["dataset", "model", "metric"]].nunique().tolist() == [3, 18, 4]
    assert record.frame.loc[0, ["metric", "value"]].tolist() == [
        "best_test_acc",
        0.7509999871253967,
    ]


@pytest.mark.parametrize(("name", "separator"), [("", ","), ("_semicolon", ";")])
def test_the_search_exports(reference_data, name, separator):
    path = reference_data / "exports" / f"gridsearch_cv_results{name}.csv"
    record = import_file(path)
    means = record.frame.groupby("model", sort=False)["value"].mean()
    # Old versions of scikit-learn weighted the mean by each fold's size.
    np.testing.assert_allclose(means, pd.read_csv(path, sep=separator)["mean_test_score"], 1e-6)
    assert record.metrics["score"].higher_is_better is True


def test_a_search_names_its_candidates_and_metric():
    search = tree_search(cv=3, return_train_score=True)
    record = import_search(search)
    means = record.frame.groupby("model", sort=False)["value"].mean()
    assert list(means.index) == ["max_depth=1", "max_depth=None"]
    np.testing.assert_allclose(means, search.cv_results_["mean_test_score"])
    assert list(record.metrics) == ["accuracy"]
    assert ["best of many" in note for note in record.notes] == [True]
    as_frame = import_frame(pd.DataFrame(search.cv_results_)).frame
    pd.testing.assert_frame_equal(as_frame.assign(metric="accuracy"), record.frame)


@pytest.mark.parametrize(
    ("cv", "expected"),
    [
        (None, Design("kfold", 1, 5, stratified=True, test_train_ratio=0.25)),
        (
            selection.RepeatedKFold(n_splits=3, n_repeats=2),
            Design("kfold", 2, 3, test_train_ratio=0.5),
        ),
        (
            selection.StratifiedShuffleSplit(3, test_size=0.2),
            Design("holdout", 3, stratified=True, test_train_ratio=0.25),
        ),
        (
            selection.TimeSeriesSplit(3),
            Design("other", 1, 3, splitter="TimeSeriesSplit", test_train_ratio=0.5),
        ),
    ],
)
def test_the_design_of_a_search(cv, expected):
    record = import_search(tree_search(cv=cv))
    assert record.design == expected
    assert record.frame[["repeat", "fold"]].nunique().tolist() == [
        expected.n_repeats,
        expected.n_folds,
    ]


@pytest.mark.parametrize(
    ("scoring", "refit", "expected"),
    [
        ("neg_mean_absolute_error", True, {"mean_absolute_error": False}),
        ({"r2": "r2", "off": "neg_mean_absolute_error"}, "off", {"off": False, "r2": True}),
    ],
)
def test_losses_come_in_natural_units(scoring, refit, expected):
    cv = selection.KFold(3, shuffle=True, random_state=0)
    search = selection.GridSearchCV(Ridge(), {"alpha": np.array([1.0, 1.0])}, cv=cv)
    record = import_search(search.set_params(scoring=scoring, refit=refit).fit(X, y))
    assert [(name, m.higher_is_better) for name, m in record.metrics.items()] == [*expected.items()]
    losses = -selection.cross_val_score(Ridge(), X, y, cv=cv, scoring="neg_mean_absolute_error")
    first = record.frame.query("model == 'alpha=1.0 (2)'")["value"][:3]
    np.testing.assert_allclose(first, losses)


def test_searches_that_are_refused(refusal):
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401

    grid = (DecisionTreeClassifier(), {"max_depth": [1, 2, 3]})
    assert "fitted search" in refusal(import_search, selection.GridSearchCV(*grid))
    halving = selection.HalvingGridSearchCV(*grid, cv=2).fit(X, y)
    assert "Successive halving" in refusal(import_search, halving)


def test_a_scorer_named_as_a_loss_is_one():
    def margin_loss(truth, predicted):
        return (truth != predicted).mean()

    record = import_search(tree_search(cv=3, scoring=make_scorer(margin_loss)))
    assert record.metrics["margin_loss"].higher_is_better is False
    assert "greater_is_better=False" in record.notes[-1]


def test_a_search_that_keeps_its_parameters_in_trials():
    results = {f"split{fold}_test_score": [0.9, 0.8] for fold in range(3)}
    trials = [SimpleNamespace(params={"C": value}) for value in (1, 2)]
    search = SimpleNamespace(cv_results_=results, cv=3, scoring="accuracy", trials_=trials)
    assert list(import_search(search).frame["model"].unique()) == ["C=1", "C=2"]


def test_wekas_averages(read):
    record = read(
        "Key_Dataset,Key_Run,Key_Scheme,Num_Fold,Avg_Date_time,Avg_Percent_correct,"
        "Dev_Percent_correct / iris,1,weka.J48,5.0,2.02E7,95.3,1.5"
    )
    assert list(record.metrics) == ["Avg_Percent_correct"]


@pytest.mark.parametrize("model", ["params.model", "tags.mlflow.runName"])
def test_mlflows_run_id_pairs_nothing(model):
    runs = pd.DataFrame({"run_id": [*"pqrs"], "status": "FINISHED", model: [*"aabb"]})
    record = import_frame(runs.assign(**{"params.fold": [*"0101"], "metrics.f1": 0.5}))
    assert str(record.design) == "2-fold cross-validation"
    assert record.frame["model"].tolist() == [*"aabb"]


def test_mlflow_escapes_a_minus_sign(read, cells):
    record = read("Run ID,Name,Status,neg_log_loss / p,a,FINISHED,'-0.1 / q,b,FINISHED,'-0.2")
    assert cells(record, ["model"]) == {"a": -0.1, "b": -0.2}


def test_mlr3s_iterations_are_folds(read):
    rows = "".join(f" / 1,iris,{m},cv,{fold},.1" for m in "ab" for fold in (1, 2, 3))
    record = read(f"nr,task_id,learner_id,resampling_id,iteration,classif.ce{rows}")
    assert (str(record.design), list(record.metrics)) == ("3-fold cross-validation", ["classif.ce"])


def test_mlflows_unfinished_runs_and_settings_are_left_out():
    runs = pd.DataFrame({"run_id": [*"pqr"], "status": ["FINISHED", "KILLED", "FINISHED"]})
    runs = runs.assign(**{"params.optimizer": "adam", "tags.mlflow.runName": [*"abc"]})
    assert import_frame(runs.assign(**{"metrics.f1": 0.5})).frame["model"].tolist() == [*"ac"]


@pytest.mark.parametrize(("n_splits", "kind"), [(5, "kfold"), (6, "unknown")])
def test_a_table_of_a_search_does_not_say_what_many_splits_are(n_splits, kind):
    results = pd.DataFrame({f"split{n}_test_score": [0.9, 0.8] for n in range(n_splits)})
    assert import_frame(results.assign(param_C=[1, 2])).design.kind == kind


@pytest.mark.parametrize(
    "logged",
    [
        {"experiment_id": 0, "params.min_gain": 0.5},
        {"params.bootstrap": [True, True, None, None]},
        {"params.algorithm": ["auto", "auto", None, None]},
        {"params.metric": "rmse"},
        {"params.model_type": [*"aabb"], "tags.mlflow.runName": [*"wxyz"]},
    ],
)
def test_mlflows_parameters_are_neither_scores_nor_keys_by_accident(logged):
    runs = {"run_id": [*"pqrs"], "status": "FINISHED", "tags.mlflow.runName": [*"aabb"]}
    runs |= {"params.seed": [1, 2, 1, 2], "metrics.yield": 0.5, "metrics.taste": 0.7}
    record = import_frame(pd.DataFrame(runs | logged))
    assert (list(record.models), list(record.datasets)) == (["a", "b"], ["data"])
    assert list(record.metrics) == ["metrics.yield", "metrics.taste"]
    assert record.design.n_repeats == 2


def test_wekas_random_splits_are_offered_as_holdouts(write, capsys):
    header = "Key_Dataset,Key_Run,Key_Scheme,Number_of_training_instances,"
    header += "Number_of_testing_instances,Percent_correct"
    rows = [f"x,{run},{m},66,34,{80 + run * at}" for at, m in enumerate("ab") for run in range(10)]
    assert main(["compare", "--scores", str(write(" / ".join([header, *rows])))]) == 2
    error = capsys.readouterr().err
    assert "--design holdout --test-size 0.34" in error and "kfold" not in error
