import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from modelcmp import compare_predictions
from modelcmp.analysis.data.predictions import prediction_inputs
from modelcmp.errors import InputError
from modelcmp.metrics import Metric

TABLE = [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.1, 0.8]]


def prepare(y, output, scoring=None):
    return prediction_inputs(y, {"a": output, "b": output}, scoring=scoring)


def output_as_used(y, output, scoring=None):
    (used,) = prepare(y, output, scoring).outputs["a"].values()
    return used


@pytest.mark.parametrize(
    ("y", "output", "scoring", "kind", "metric"),
    [
        (list("aba"), list("abb"), None, "binary", "accuracy"),
        ([0, 1, 2], [0.0, 1.0, 1.0], None, "multiclass", "accuracy"),
        ([3, 5, 9], [3.2, 4.9, 8.0], None, "regression", "rmse"),
        ([0.5, 1, 2], [0, 1, 2], None, "regression", "rmse"),
        ([0, 1, 2], [0, 1, 1], "mae", "regression", "mae"),
        ([0, 1, 2], TABLE, "neg_log_loss", "multiclass", "log_loss"),
        ([0, 2, 2], TABLE, "log_loss", "multiclass", "log_loss"),
        (["a", "a"], ["a", "b"], None, "binary", "accuracy"),
        (sparse.csr_array(np.eye(3)), np.eye(3), None, "multilabel", "hamming_loss"),
        (np.eye(3), TABLE, "coverage", "multilabel", "coverage"),
        (TABLE, TABLE, None, "regression", "rmse"),
        ([0, 1, 1], [0.2, 0.9, 0.4], Metric("my_loss", max), "binary", "my_loss"),
    ],
)
def test_the_task(y, output, scoring, kind, metric):
    given = prepare(y, output, scoring)
    assert (given.target.kind, *given.metrics) == (kind, metric)


def test_two_named_columns_give_the_last_class_s():
    table = pd.DataFrame({"yes": [0.9, 0.2], "no": [0.1, 0.8]})
    assert output_as_used(["yes", "no"], table, "log_loss").tolist() == [0.9, 0.2]


@pytest.mark.parametrize(
    ("y", "output", "scoring", "message"),
    [
        ([0, 1, 1], [0, 1], None, "lengths differ"),
        ([0, 1, 1], [0, np.nan, 1], None, "Model 'a' has a missing.*row 1"),
        (["x", None], ["x", "y"], None, "y_true has a missing.*row 1"),
        ([0, 1, 1], [0.2, 0.9, 0.4], None, "probabilities.*`scoring="),
        ([0, 1, 1], [0.2, 0.9, 0.4], "f1", "probabilities"),
        ([0, 1, 2], TABLE, None, "probabilities"),
        (np.eye(3), TABLE, None, "probabilities"),
        ([0, 1, 2], [0.2, 0.9, 0.4], None, "classes or amounts"),
        (range(100), range(100), None, "classes or amounts"),
        ([0, 1, 1], ["0", "1", "1"], None, "shares no label"),
        ([0, 1, 1], ["0", "1", "1"], Metric("my_loss", max), "shares no label"),
        (list("ab"), list("ab"), "roc_auc", "needs scores"),
        (list("ab"), [1, 2], "rmse", "needs numbers"),
        ([0.5, 1.5], list("ab"), None, "holds text"),
        ([0, 1], [0.2, 1.5], "log_loss", "outside 0 to 1 at row 1"),
        ([0, 1], [[0.5, 0.5], [0.5, 0.9]], "log_loss", "sum to 1 at row 1"),
        ([0, 1, 2], [0.2, 0.9, 0.4], "log_loss", "each of the 3 classes"),
        ([0, 1], [0, 1], lambda model, X, y: 0, "fitted model"),
        (pd.Series([0, 1]), pd.Series([0, 1], index=[1, 0]), None, "indexes"),
    ],
)
def test_bad_input(y, output, scoring, message):
    with pytest.raises(InputError, match=message):
        prepare(y, output, scoring)


@pytest.mark.parametrize(
    ("predictions", "groups", "message"),
    [
        ({}, None, "Add at least one"),
        ([[0, 1], [0, 1]], None, "as a dict"),
        (pd.DataFrame([[0, 0], [1, 1]], columns=["a", "a"]), None, "called 'a'"),
        (pd.DataFrame({"a": [0, 1], "b": [0, 1]}), [1, None], "`groups=` has a missing"),
        (pd.DataFrame({"a": [0, 1], "b": [0, 1]}), [1], "`groups=` has 1"),
    ],
)
def test_bad_models_and_groups(predictions, groups, message):
    with pytest.raises(InputError, match=message):
        compare_predictions([0, 1], predictions, groups=groups)


@pytest.mark.parametrize(
    ("y", "names"),
    [
        ([0.0, 1.0, 2.0], [2, 1, 0]),
        ([0.0, 1.0, 2.0], ["2", "1", "0"]),
        ([0, 1, 2], ["y_proba_2", "y_proba_1", "y_proba_0"]),
        (["cat", "cow", "cub"], ["p(cub)", "p(cow)", "p(cat)"]),
    ],
)
def test_columns_named_after_classes_are_matched_by_name(y, names):
    backwards = pd.DataFrame(np.fliplr(TABLE), columns=names)
    assert output_as_used(y, backwards, "log_loss").tolist() == TABLE


def test_numbered_columns_match_true_and_false():
    backwards = pd.DataFrame({1: [0.9, 0.2], 0: [0.1, 0.8]})
    assert output_as_used([True, False], backwards, "log_loss").tolist() == [0.9, 0.2]


@pytest.mark.parametrize("values", [np.eye(3, dtype=int), TABLE], ids=["labels", "amounts"])
def test_the_columns_of_several_targets_are_matched_by_name(values):
    y = pd.DataFrame(values, columns=["u", "v", "w"])
    np.testing.assert_array_equal(output_as_used(y, y[["v", "w", "u"]]), y)


def test_columns_that_could_be_positions_or_classes_are_refused():
    y = sorted(map(str, range(11)))
    with pytest.raises(InputError, match="could be positions"):
        prepare(y, pd.DataFrame(np.eye(11)), "log_loss")
    named = pd.DataFrame(np.eye(11), columns=y)[[*map(str, range(11))]]
    np.testing.assert_array_equal(output_as_used(y, named, "log_loss"), np.eye(11))


def test_the_scores_of_the_first_class_alone_are_refused():
    table = pd.DataFrame({"cat": [0.9, 0.2], "dog": [0.1, 0.8]})
    for lone in (table["cat"], table[["cat"]]):
        with pytest.raises(InputError, match="named after class 'cat'"):
            prepare(["cat", "dog"], lone, "roc_auc")
    assert output_as_used(["cat", "dog"], table["dog"], "roc_auc").tolist() == [0.1, 0.8]
    prediction_inputs(["cat", "dog"], table, scoring="roc_auc", pos_label="dog")
