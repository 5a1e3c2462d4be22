"""Every named metric against scikit-learn."""

import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from modelcmp import direction
from modelcmp.errors import InputError, UndefinedMetricError
from modelcmp.metrics.catalogue import find_formula, metric_names
from modelcmp.metrics.formula import formula_of
from modelcmp.metrics.responses import predict_outputs
from modelcmp.metrics.scoring import (
    check_weighable,
    fits_task,
    is_named,
    parse_scoring,
    resolve_scoring,
    row_scores,
    score_outputs,
)
from modelcmp.metrics.target import describe_target
from modelcmp.rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TASKS = ["binary", "ones and twos", "multiclass", "regression", "two outputs", "multilabel"]


@cache
def fitted_task(task):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 4))
    noisy = X + rng.normal(size=X.shape)
    y, model = {
        "binary": ((noisy[:, 0] > 0.4).astype(int), LogisticRegression()),
        "ones and twos": ((noisy[:, 0] > 0.4) + 1, LogisticRegression()),
        "multiclass": (np.array(list("dbca"))[noisy.argmax(axis=1)], LogisticRegression()),
        "regression": (noisy[:, 0] + 9, LinearRegression()),
        "two outputs": (noisy[:, :2] + 9, LinearRegression()),
        "multilabel": ((noisy > 0.3).astype(int), KNeighborsClassifier()),
    }[task]
    return model.fit(X, y), X, y, describe_target(y, regression=y.dtype == float)


def fitting_metrics(names, task):
    model, X, y, target = fitted_task(task)
    for name in names:
        (metric,) = parse_scoring(name, target)
        if fits_task(metric, target) and (name != "mape" or y.all()):
            yield name, metric, predict_outputs(model, X, [metric.response], target)


def score(name, y_true, output, classes=None):
    target = describe_target(y_true if classes is None else classes, regression=name == "r2")
    (metric,) = resolve_scoring(name, target)
    outputs = {metric.response: np.array(output)}
    return score_outputs([metric], target, Rows(np.array(y_true)), outputs)[0]


def test_every_scorer_name_equals_scikit_learn():
    compared = set()
    for task in TASKS:
        model, X, y, target = fitted_task(task)
        for name, metric, outputs in fitting_metrics(sk.get_scorer_names(), task):
            try:
                expected = sk.get_scorer(name)(model, X, y)
            except ValueError:
                continue
            sign = -1 if name.startswith("neg_") else 1
            assert (metric.name, metric.higher_is_better) == (name.removeprefix("neg_"), sign > 0)
            (value,) = score_outputs([metric], target, Rows(y), outputs)
            assert value == pytest.approx(sign * expected, abs=1e-12), (task, name)
            compared.add(name)
    assert compared == set(sk.get_scorer_names())


@pytest.mark.parametrize("task", ["binary", "multiclass", "two outputs", "multilabel"])
def test_row_scores_and_weights_agree_with_the_value(task):
    _, _, y, target = fitted_task(task)
    weights = np.random.default_rng(1).poisson(1, size=(len(y), 3))
    for name, metric, outputs in fitting_metrics(metric_names(), task):
        output = outputs[metric.response]
        if (rows := row_scores(metric, target, y, output)) is not None:
            assert rows.shape == (len(y),)
            assert rows.mean() == pytest.approx(metric(y, output)), name
        if weighted := formula_of(metric).weighted(target, y, output):
            plain = [metric(y.repeat(w, axis=0), output.repeat(w, axis=0)) for w in weights.T]
            assert weighted(weights.astype(float)) == pytest.approx(plain), name


def test_names_survive_pickling_and_point_the_known_way():
    for metric in parse_scoring(metric_names(), describe_target([0, 1], regression=False)):
        assert is_named(pickle.loads(pickle.dumps(metric))), metric.name
        assert direction.higher_is_better(metric.name) in (None, metric.higher_is_better)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=2))
def test_absent_classes_count_as_in_scikit_learn(rows):
    y, predicted = map(list, zip(*rows, strict=True))
    precision, recall, f1, _ = sk.precision_recall_fscore_support(y, predicted, average="macro")
    expected = {
        "precision_macro": precision,
        "recall_macro": recall,
        "f1_macro": f1,
        "f1_of_macro": 2 * precision * recall / (precision + recall or 1),
        "f0.5_weighted": sk.fbeta_score(y, predicted, beta=0.5, average="weighted"),
        "balanced_accuracy": sk.balanced_accuracy_score(y, predicted),
        "mcc": sk.matthews_corrcoef(y, predicted),
        "error": sk.zero_one_loss(y, predicted),
    }
    values = {name: score(name, y, predicted, classes=list("abce")) for name in expected}
    assert values == pytest.approx(expected)


def test_losses_of_probabilities_with_an_absent_class():
    y, table = ["a", "c"], [[0.5, 0.25, 0.25], [0.5, 0.5, 0.0]]
    expected = sk.log_loss(y, table, labels=list("abc"))
    assert score("log_loss", y, table, list("abc")) == pytest.approx(expected)
    assert score("brier", y, table, list("abc")) == pytest.approx((0.375 + 1.5) / 2)


def test_the_last_text_label_is_positive():
    y, predicted = ["no", "yes", "yes", "yes"], ["no", "yes", "no", "no"]
    assert score("recall", y, predicted) == pytest.approx(1 / 3)
    assert score("f2", y, predicted) == sk.fbeta_score(y, predicted, beta=2, pos_label="yes")
    assert score("one_minus_auc", y, [1, 0, 1, 2]) == 0.5


def test_precision_with_no_predicted_positive_is_zero():
    assert score("precision", [0, 1], [0, 0]) == 0


@pytest.mark.parametrize(
    ("name", "y", "output", "classes", "cause"),
    [
        ("roc_auc", ["yes", "yes"], [0.1, 0.2], ["no", "yes"], "class 'no'"),
        ("average_precision", ["no", "no"], [0.1, 0.2], ["no", "yes"], "class 'yes'"),
        ("recall", ["no", "no"], ["no", "yes"], ["no", "yes"], "class 'yes'"),
        ("f1", [0, 0], [0, 0], [0, 1], "class 1"),
        ("roc_auc_ovr", [0, 2], np.eye(3)[:2], [0, 1, 2], "class 1"),
        ("roc_auc_ovo", [0, 2], np.eye(3)[:2], [0, 1, 2], "class 1"),
        ("roc_auc", [[0, 1], [1, 1]], np.eye(2), None, "every row has the label in column 1"),
        ("r2", [1.5], [1.0], None, "one row"),
        ("mse", [0, 1], [np.nan, 1.0], None, "nan"),
    ],
)
def test_an_undefined_metric_names_its_cause(name, y, output, classes, cause):
    with pytest.raises(UndefinedMetricError, match=f"{name} is undefined.*{cause}"):
        score(name, y, output, classes)


def test_r2_on_a_constant_truth_follows_scikit_learn():
    for predicted in ([0.1] * 3, [0.1, 0.2, 0.3]):
        assert score("r2", [0.1] * 3, predicted) == float(predicted == [0.1] * 3)


@pytest.mark.parametrize("task", TASKS)
def test_weighted_scorer_names_equal_scikit_learn(task):
    model, X, y, target = fitted_task(task)
    weights = np.random.default_rng(2).lognormal(size=len(y)) * (np.arange(len(y)) % 9 > 0)
    compared = 0
    for name, metric, outputs in fitting_metrics(sk.get_scorer_names(), task):
        try:
            sk.get_scorer(name)(model, X, y)
        except ValueError:
            continue
        if "ovo" in name and task == "multiclass":
            continue  # scikit-learn cannot weight it, so test_gradients.py repeats the rows
        try:
            expected = sk.get_scorer(name)(model, X, y, sample_weight=weights)
        except (TypeError, ValueError):
            if "likelihood" not in name:
                with pytest.raises(InputError, match="cannot be weighted"):
                    check_weighable([metric])
                continue
            ratios = sk.class_likelihood_ratios(y, model.predict(X), sample_weight=weights)
            expected = -ratios[1] if "negative" in name else ratios[0]
        expected = pytest.approx(expected if metric.higher_is_better else -expected)
        for scale in (1, 1e-9, 1e9):
            rows = Rows(y, weights=weights * scale)
            assert score_outputs([metric], target, rows, outputs)[0] == expected, (name, scale)
        assert metric(y, outputs[metric.response], weights) == expected
        compared += 1
    assert compared >= 5


@pytest.mark.parametrize("task", ["binary", "multiclass", "two outputs", "multilabel"])
def test_fractional_weights_equal_repeated_rows(task):
    _, _, y, target = fitted_task(task)
    times = np.random.default_rng(3).poisson(1, size=len(y))
    for name, metric, outputs in fitting_metrics(metric_names(), task):
        output = outputs[metric.response]
        if weighted := formula_of(metric).weighted(target, y, output):
            expected = pytest.approx(metric(y.repeat(times, axis=0), output.repeat(times, axis=0)))
            assert weighted(times[:, None] / 7000)[0] == expected, name
            assert metric(y, output, times / 7) == expected, name


def test_weighted_mcc_of_a_constant_prediction_is_zero():
    _, _, y, target = fitted_task("multiclass")
    weighted = find_formula("mcc").weighted(target, y, np.full_like(y, "a"))
    assert not weighted(np.random.default_rng(0).random((len(y), 50))).any()


@pytest.mark.parametrize(
    ("name", "weights", "cause"),
    [("roc_auc", [0, 1.0], "class 0"), ("r2", [0, 5.0], "one row"), ("mae", [0, 0], "weight 0")],
)
def test_rows_without_weight_are_absent(name, weights, cause):
    y = np.array([0, 1])
    target = describe_target(y, regression=False)
    (metric,) = resolve_scoring(name, target)
    with pytest.raises(UndefinedMetricError, match=cause):
        score_outputs([metric], target, Rows(y, weights=np.array(weights)), {metric.response: y})
