import math
import os
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from probes import Probe, calls, scores_of
from sklearn import metrics, model_selection
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import modelcmp as mc
from modelcmp.splits import BalancedMx2


@pytest.mark.parametrize("name", ["", "missing/run.jsonl", "x" * 252, "x" * 300], ids=len)
def test_a_checkpoint_that_cannot_be_written_is_found_before_any_fit(cancer, log, tmp_path, name):
    with pytest.raises(mc.InputError, match="Cannot write"):
        mc.evaluate([Probe(log)], *cancer, cv=2, checkpoint=tmp_path / name)
    assert not calls(log)


def test_a_failed_fit_names_its_place_or_is_recorded(cancer, log, tmp_path):
    (order := tmp_path / "calls.log.fail").write_text("1")
    with pytest.raises(mc.FitError, match="'shaky' on dataset 'lab'.*repeat 0, fold 1.*told to"):
        mc.benchmark({"shaky": Probe(log)}, {"lab": cancer}, cv=3)
    order.write_text("2")
    with pytest.warns(mc.ModelcmpWarning, match="1 fit failed"):
        scores = mc.evaluate({"shaky": Probe(log)}, *cancer, cv=3, error_score=math.nan)
    assert np.isnan(scores_of(scores)).tolist() == [False, True, False]
    assert "told to fail" in scores.failures()["error"][0]
    assert math.isnan(scores.summary()["mean"][0])


def test_an_undefined_metric_names_fold_and_class(cancer):
    order = np.argsort(cancer[1])
    X, y, cv = cancer[0][order], cancer[1][order], model_selection.KFold(4)
    with pytest.raises(mc.InputError, match="fold 0.*class"):
        mc.evaluate([GaussianNB()], X, y, cv=cv, scoring="roc_auc")
    with pytest.warns(mc.ModelcmpWarning):
        scores = mc.evaluate(
            [GaussianNB()], X, y, cv=cv, scoring=["roc_auc", "accuracy"], error_score=np.nan
        )
    assert np.isnan(scores_of(scores)[0]) and np.isfinite(scores_of(scores, "accuracy")).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 1]}, "120 rows but y has 2"),
        ({"y": [0] * 120}, "one class"),
        ({"y": [0, np.nan] * 60}, "row 1"),
        ({"groups": [1, 2]}, "`groups=` has 2"),
        ({"scoring": "acuracy"}, "'acuracy'.*accuracy"),
        ({"models": [GaussianNB]}, "is a class"),
        ({"models": {"a": "forest"}}, "no fit method"),
        ({"models": {}}, "No model"),
        ({"models": {1: SVC(), "1": SVC()}}, "More than one model is named '1'"),
        ({"models": [SVC(), Ridge()]}, "classifier and 'Ridge' a regressor"),
        ({"models": [LogisticRegression(C=-1)]}, "'C' parameter"),
        ({"cv": BalancedMx2(64)}, "largest m for them is 63"),
        ({"error_score": 0}, "bias"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"y": "target"}, "Pass the column itself"),
        ({"reuse": 3}, "takes Scores or their file"),
        ({"checkpoint": True}, "name of a file"),
        ({"random_state": -1}, "random_state"),
        ({"sample_weight": [-1] * 120}, "negative"),
        ({"sample_weight": {0: 1, 1: 5}}, "not a dataset's name.*weight for each row"),
        ({"sample_weight": [1] * 120, "scoring": lambda m, X, y: 0}, "cannot be weighted"),
        ({"pos_label": "ill"}, "not a class"),
        ({"confirm": "yes"}, "confirm"),
        ({"confirm": 1}, "confirm"),
        ({"verify": None}, "verify"),
        ({"checkpoint": "no such folder/run.jsonl"}, "does not exist"),
    ],
)
def test_bad_input_is_named(cancer, change, message):
    arguments = {"models": [GaussianNB()], "X": cancer[0], "y": cancer[1], "cv": 2} | change
    with pytest.raises(mc.InputError, match=message):
        mc.evaluate(**arguments)


class Spoilt(ClassifierMixin, BaseEstimator):
    def __init__(self, output=0):
        self.output = output

    def fit(self, X, y):
        self.shape_, self.classes_ = y.shape[1:], np.array([0, 1])

    def predict(self, X):
        return np.full((len(X), *self.shape_), self.output)

    decision_function = predict


@pytest.mark.parametrize(
    ("output", "y", "scoring", "message"),
    [
        (np.nan, [0, 1], "roc_auc", "decision_function gave NaN"),
        (np.nan, [[0, 1], [1, 0]], "one_error", "decision_function gave NaN"),
        (0.3, [[0, 1], [1, 0]], "f1_micro", "other than 0 and 1"),
        (0, [1, 2], "accuracy", "classes 0 and 1, but the target has 1 and 2"),
    ],
)
def test_outputs_that_mean_nothing_get_no_score(cancer, output, y, scoring, message):
    with pytest.raises(mc.FitError, match=message):
        mc.evaluate([Spoilt(output)], cancer[0], y * 60, cv=2, scoring=scoring)


def hits(y, predicted, pos_label="well"):
    return np.sum((y == pos_label) & (predicted == pos_label))


@pytest.mark.parametrize("labels", [["ill", "well"], [1, 2], ["no", "Yes"]])
@pytest.mark.parametrize("scoring", ["recall", "break_even_point", "average_precision"])
def test_a_positive_class_that_matters_is_asked_for(cancer, labels, scoring):
    X, y = cancer[0], np.array(labels)[cancer[1]]
    with pytest.raises(mc.InputError, match="pos_label="):
        mc.evaluate([GaussianNB()], X, y, cv=2, scoring=scoring)
    found = mc.evaluate([GaussianNB()], X, y, cv=2, scoring=scoring, pos_label=labels[1])
    expected = mc.evaluate([GaussianNB()], *cancer, cv=2, scoring=scoring)
    assert scores_of(found) == pytest.approx(scores_of(expected))


@pytest.mark.parametrize(
    ("labels", "scoring"),
    [
        *((labels, "f1") for labels in ([-1, 1], [0.0, 1.0], [False, True], ["No", "Yes"])),
        (["ill", "well"], ["accuracy", "roc_auc", "log_loss", "f1_macro", "mcc"]),
    ],
)
def test_a_positive_class_that_is_plain_or_does_not_matter_is_not(cancer, labels, scoring):
    y = np.array(labels)[cancer[1]]
    found = mc.evaluate([GaussianNB()], cancer[0], y, cv=2, scoring=scoring)
    expected = mc.evaluate([GaussianNB()], *cancer, cv=2, scoring=scoring)
    assert scores_of(found) == pytest.approx(scores_of(expected))


def test_a_scorer_with_a_default_class_still_needs_to_be_told(cancer):
    y = np.array(["ill", "well"])[cancer[1]]
    with pytest.raises(mc.InputError, match="pos_label="):
        mc.evaluate([GaussianNB()], cancer[0], y, cv=2, scoring=metrics.make_scorer(hits))


class Risk:
    def __init__(self, classes=None):
        if classes:
            self.classes_ = classes

    def fit(self, X, y):
        return self

    def decision_function(self, X):
        return X[:, 0]


def test_one_column_of_scores_needs_a_class():
    X, y = np.arange(20.0)[:, None], ["well"] * 10 + ["ill"] * 10
    options = {"cv": 2, "scoring": "roc_auc", "pos_label": "ill"}
    assert set(scores_of(mc.evaluate([Risk(["well", "ill"])], X, y, **options))) == {1}
    with pytest.raises(mc.FitError, match="classes_"):
        mc.evaluate([Risk()], X, y, **options)


def mean_error(model, X, y):
    return np.mean(model.predict(X) != y)


def test_a_scorer_of_a_loss_may_return_it_negated(cancer):
    scoring = {"error": lambda *arguments: -mean_error(*arguments)}
    assert scores_of(mc.evaluate([GaussianNB()], *cancer, cv=2, scoring=scoring)).max() < 0


def rmse(y, predicted):
    return np.sqrt(np.mean((y - predicted) ** 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scoring": metrics.make_scorer(rmse)}, "greater_is_better=False"),
        ({"scoring": {"my_loss": metrics.make_scorer(lambda y, p: 1)}}, "named as a loss"),
        ({"scoring": mean_error}, "named as a loss"),
        ({"models": [lambda X, y, X_test: ["Ill"] * 60], "y": ["ill", "well"] * 60}, "Spell"),
        (
            {"params": {"sample_weight": pd.Series([1] * 120)[::-1]}},
            "sample_weight.*different orders",
        ),
        ({"models": [IsolationForest(n_estimators=2)]}, "-1 for an outlier"),
    ],
)
def test_what_would_reverse_a_result_is_refused(cancer, change, message):
    arguments = {"models": [GaussianNB()], "X": pd.DataFrame(cancer[0]), "y": cancer[1], "cv": 2}
    with pytest.raises(mc.InputError, match=message):
        mc.evaluate(**arguments | change)


def test_a_scorer_that_asks_for_weights_is_refused(cancer):
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = metrics.make_scorer(metrics.f1_score).set_score_request(sample_weight=True)
        with pytest.raises(mc.InputError, match="never weighted"):
            mc.evaluate([GaussianNB()], *cancer, cv=2, scoring=scorer)


def test_a_model_that_kills_its_worker_is_recorded_and_spares_the_others(cancer):
    class Killer(GaussianNB):
        def fit(self, X, y):
            os._exit(1)

    models = {"killer": Killer(), "sound": GaussianNB()}
    with pytest.warns(mc.ModelcmpWarning, match="4 fits failed.*'killer'.*worker process died"):
        scores = mc.evaluate(models, *cancer, cv=4, n_jobs=2, error_score=np.nan)
    assert (
        scores_of(scores)[4:].tolist()
        == scores_of(mc.evaluate([GaussianNB()], *cancer, cv=4)).tolist()
    )


def test_a_warning_from_the_workers_reaches_the_caller_once(cancer):
    class Noisy(GaussianNB):
        def fit(self, X, y):
            warnings.warn("did not converge", FutureWarning, stacklevel=1)
            return super().fit(X, y)

    with pytest.warns(FutureWarning, match="did not converge") as caught:
        mc.evaluate([Noisy()], *cancer, cv=4, n_jobs=2)
    assert len(caught) == 1


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_joblibs_other_backends_give_the_same_scores(cancer, two_models, backend):
    with joblib.parallel_config(backend=backend):
        found = mc.evaluate(two_models, *cancer, cv=5, n_jobs=2)
    assert scores_of(found).tolist() == scores_of(mc.evaluate(two_models, *cancer, cv=5)).tolist()
