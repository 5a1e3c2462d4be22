import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from modelcmp import compare_predictions
from modelcmp.errors import InputError, ModelcmpWarning, UndefinedMetricError
from modelcmp.metrics import Metric


def examine(y, predictions, scoring=None, groups=None, test=None, **options):
    with warnings.catch_warnings(action="ignore", category=ModelcmpWarning):
        options |= {"scoring": scoring, "groups": groups, "test": test}
        return compare_predictions(y, predictions, **options)._evidence


def labels(n=300, classes=2, seed=0, skills=(0.7, 0.55)):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=n)
    guesses = [np.where(rng.random(n) < s, y, rng.integers(classes, size=n)) for s in skills]
    return y, dict(zip("abc", guesses, strict=False))


def scores(n=300, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    return y, {"a": y + rng.normal(size=n), "b": y + 2 * rng.normal(size=n)}


def label_scores():
    rng = np.random.default_rng(0)
    Y = rng.integers(2, size=(300, 4))
    return Y, {"a": Y + rng.normal(size=Y.shape), "b": Y + 2 * rng.normal(size=Y.shape)}


CASES = [
    (labels, {}, "mcnemar"),
    (labels, {"scoring": "error"}, "mcnemar"),
    (scores, {"scoring": "roc_auc"}, "delong"),
    (scores, {"scoring": "one_minus_auc"}, "delong"),
    (labels, {"scoring": "f1"}, "bootstrap"),
    (scores, {"scoring": "rmse"}, "bootstrap"),
    (scores, {"scoring": "average_precision"}, "bootstrap"),
    (label_scores, {"scoring": "ranking_loss"}, "bootstrap"),
    (labels, {"scoring": Metric("accuracy", lambda y, p: np.mean(y == p))}, "bootstrap"),
    (labels, {"groups": np.arange(300) % 50}, "bootstrap"),
    (scores, {"scoring": "roc_auc", "groups": np.arange(300) % 49}, "jackknife"),
    (labels, {"scoring": "mcc", "test": "permutation"}, "permutation"),
    (labels, {"groups": np.arange(300) % 30, "test": "permutation"}, "permutation"),
]


@pytest.mark.parametrize(("data", "options", "test"), CASES)
def test_every_test_keeps_the_contract(data, options, test):
    y, predictions = data()
    findings = pickle.loads(pickle.dumps(examine(y, predictions, **options)))
    (result,) = findings.results
    low, high = result.confidence_interval()
    assert findings.test.name == test
    assert result.estimate == pytest.approx(findings.means["a"] - findings.means["b"])
    assert low < result.estimate < high
    assert result.pvalue_against(0, "two-sided") == result.pvalue
    assert result.pvalue_against(low - 1e-3, "greater") < 0.025
    assert result.pvalue_against(low + 1e-3, "greater") >= 0.025
    for name in predictions:
        interval = findings.model_interval(name, 0.9)
        assert interval.low < findings.means[name] < interval.high


@pytest.mark.parametrize(("data", "options", "test"), CASES)
def test_identical_predictions_give_p_of_one(data, options, test):
    y, predictions = data()
    (result,) = examine(y, dict.fromkeys("ab", predictions["a"]), **options).results
    assert (result.estimate, result.pvalue) == (0, 1)


@settings(max_examples=25)
@given(st.sampled_from(CASES), st.integers(0, 100))
def test_the_order_of_rows_and_models_changes_nothing(case, seed):
    (y, predictions), options = case[0](), {"n_resamples": 200, **case[1]}
    (result,) = examine(y, predictions, **options).results
    order = np.random.default_rng(seed).permutation(len(y))
    if "groups" in options:
        options["groups"] = options["groups"][order]
    swapped = {"a": predictions["b"][order], "b": predictions["a"][order]}
    (mirrored,) = examine(y[order], swapped, **options).results
    low, high = result.confidence_interval()
    assert mirrored.pvalue == pytest.approx(result.pvalue)
    assert mirrored.confidence_interval() == pytest.approx((-high, -low))


def test_cell_counts_give_what_plain_row_resampling_gives():
    y, predictions = labels(n=1000, classes=3)

    def macro_f1(rows, name):
        table = np.bincount(3 * y[rows] + predictions[name][rows], minlength=9).reshape(3, 3)
        return np.mean(2 * table.diagonal() / (table.sum(axis=0) + table.sum(axis=1)))

    resamples = np.random.default_rng(1).integers(1000, size=(3000, 1000))
    plain = [macro_f1(rows, "a") - macro_f1(rows, "b") for rows in resamples]
    (result,) = examine(y, predictions, "f1_macro", n_resamples=10_000).results
    expected = np.quantile(plain, [0.025, 0.975])
    assert result.confidence_interval() == pytest.approx(expected, abs=0.003)


def test_the_fast_path_equals_scikit_learn_draw_for_draw():
    own = Metric("f1", lambda y, p: f1_score(y, p, average="macro"))
    y, predictions = labels(n=30, classes=8)
    fast, plain = (examine(y, predictions, each, n_resamples=30) for each in ("f1_macro", own))
    assert fast.results[0].draws == pytest.approx(plain.results[0].draws)


@pytest.mark.parametrize("n_groups", [15, 80])
def test_groups_keep_false_positives_near_five_percent(n_groups):
    rng, groups = np.random.default_rng(0), np.arange(n_groups).repeat(20)
    rejections = []
    for _ in range(300):
        y = rng.integers(2, size=len(groups))
        right = rng.random((2, len(y))) < rng.beta(3, 1, size=(2, n_groups))[:, groups]
        predictions = dict(zip("ab", np.where(right, y, 1 - y), strict=True))
        both = [examine(y, predictions, groups=g, n_resamples=300) for g in (groups, None)]
        rejections.append([findings.results[0].pvalue < 0.05 for findings in both])
    with_groups, without = np.mean(rejections, axis=0)
    standard_error = np.sqrt(0.05 * 0.95 / len(rejections))
    assert with_groups == pytest.approx(0.05, abs=3 * standard_error)
    assert without > 0.25


def test_three_models_get_cochran_s_q():
    findings = examine(*labels(skills=(0.8, 0.5, 0.5)))
    assert (len(findings.results), findings.omnibus.df) == (3, 2)
    assert examine(*labels()).omnibus is None


def test_a_constant_difference_has_no_result():
    y = np.linspace(0.1, 1, 30)
    assert examine(y, {"a": y + 1, "b": y + 2}, "mae").results == [None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": "delong"}, "do: mcnemar, bootstrap, .* permutation"),
        ({"test": "mcnemar", "scoring": "f1"}, "do: bootstrap, jackknife and permutation"),
        ({"test": "mcnemar", "groups": np.arange(300) % 9}, "jackknife"),
        ({"groups": np.zeros(300)}, "one group"),
        ({"n_resamples": 0}, "n_resamples"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        examine(*labels(), **options)


def test_undefined_resamples_and_rare_classes_are_told():
    y = np.arange(50) < 2
    predictions = {"a": y, "b": np.arange(50) % 2 == 0}
    findings = examine(y, predictions, "recall")
    left_out = 2000 - len(findings.results[0].draws)
    assert left_out == pytest.approx(2000 * 0.96**50, rel=0.2)
    assert f"undefined in {left_out} of 2,000" in " ".join(findings.notes)
    assert "under 20 rows of class True (2)" in findings.cautions[0]
    with pytest.raises(UndefinedMetricError, match="groups is left out"):
        examine(y, predictions, "recall", groups=np.arange(50) // 10)


def test_too_few_resamples_are_told():
    y, predictions = labels(skills=(0.8, 0.5, 0.5))
    assert "too few" in examine(y, predictions, "f1", n_resamples=100).notes[0]
    assert examine(y, predictions, "f1").notes == ()


@pytest.mark.parametrize(
    ("scoring", "groups"), [("max_error", None), ("median_absolute_error", np.arange(300) % 9)]
)
def test_metrics_that_resample_badly_are_told(scoring, groups):
    (note,) = examine(*scores(), scoring, groups, n_resamples=50).notes
    assert f"unreliable for {scoring}" in note


def test_auc_with_one_class():
    with pytest.raises(UndefinedMetricError, match="no row has the class 0"):
        examine([1, 1, 1], {"a": [0.1, 0.2, 0.3], "b": [0.3, 0.2, 0.1]}, "roc_auc")
