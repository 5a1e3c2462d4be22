"""The metrics of diagnostic tests, calibration and forecasts, against outside answers."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from modelcmp.errors import InputError, UndefinedMetricError
from modelcmp.metrics.calibration import reliability
from modelcmp.metrics.scoring import resolve_scoring
from modelcmp.metrics.target import describe_target

RNG = np.random.default_rng(0)
# Rounded, so that many lie on a bin's edge.
RISK = RNG.beta(1, 2, 300).round(2)
ILL = np.where(RNG.random(300) < RISK**1.3, "ill", "well")


def metric(name, y, pos_label=None):
    regression = np.asarray(y).dtype == float
    return resolve_scoring(name, describe_target(y, regression=regression, pos_label=pos_label))[0]


@pytest.mark.parametrize("weights", [None, RNG.lognormal(size=300)])
def test_diagnostic_metrics_equal_scikit_learn(weights):
    predicted = np.where(RISK > 0.4, "ill", "well")
    (tp, fn), (fp, tn) = sk.confusion_matrix(ILL, predicted, sample_weight=weights)
    for name, output, expected in [
        ("sensitivity", predicted, tp / (tp + fn)),
        ("specificity", predicted, tn / (tn + fp)),
        ("ppv", predicted, tp / (tp + fp)),
        ("npv", predicted, tn / (tn + fn)),
        ("pr_auc", RISK, sk.average_precision_score(ILL == "ill", RISK, sample_weight=weights)),
    ]:
        assert metric(name, ILL, "ill")(ILL, output, weights) == pytest.approx(expected), name


def test_specificity_needs_a_negative_row():
    assert metric("npv", [0, 1])([0, 1], [1, 1]) == 0
    with pytest.raises(UndefinedMetricError, match="class 0"):
        metric("specificity", [0, 1])([1, 1], [0, 1])


@pytest.mark.parametrize("pos_label", ["Poor", "Good"])
def test_auc_equals_proc(reference_data, pos_label):
    rows = pd.read_csv(reference_data / "datasets/asah.csv.gz")
    expected = json.loads((reference_data / "expected/asah.json").read_text())["auc"]
    auc, sign = metric("auc", rows["outcome"], pos_label), 1 if pos_label == "Poor" else -1
    assert {name: auc(rows["outcome"], sign * rows[name]) for name in expected} == pytest.approx(
        expected
    )


def test_calibration_equals_scikit_learn_s_curve():
    share, mean = calibration_curve(ILL, RISK, pos_label="ill", n_bins=10)
    bins = reliability(ILL, RISK, pos_label="ill")
    assert bins["probability"].to_numpy() == pytest.approx(mean)
    assert (bins["positives"] / bins["rows"]).to_numpy() == pytest.approx(share)
    expected = np.average(abs(share - mean), weights=bins["rows"])
    assert metric("ece", ILL, "ill")(ILL, RISK) == pytest.approx(expected)


def test_ece_by_hand():
    y, p = [0, 1, 1, 0, 1], [0.0, 0.1, 0.75, 0.75, 1.0]
    assert metric("ece", y)(y, p) == pytest.approx((2 * 0.45 + 2 * 0.25 + 0) / 5)
    with pytest.raises(InputError, match="needs probabilities"):
        metric("ece", y)(y, [0, 1, 2, 3, 4])


@given(st.permutations(range(12)))
def test_ece_ignores_the_order_of_rows(order):
    ece = metric("ece", ILL, "ill")
    assert ece(ILL[order], RISK[order]) == pytest.approx(ece(ILL[:12], RISK[:12]))


@pytest.mark.parametrize("shape", [(40,), (40, 2)])
def test_forecast_losses_equal_scikit_learn(shape):
    y, predicted = np.random.default_rng(1).normal(size=(2, *shape))
    for weights in (None, np.arange(40) / 7):
        expected = {
            "mape": sk.mean_absolute_percentage_error(y, predicted, sample_weight=weights),
            "pinball": sk.mean_pinball_loss(y, predicted, sample_weight=weights),
            "pinball_0.05": sk.mean_pinball_loss(y, predicted, alpha=0.05, sample_weight=weights),
        }
        values = {name: metric(name, y)(y, predicted, weights) for name in expected}
        assert values == pytest.approx(expected)


def test_zeros_in_the_truth():
    y, predicted = [0.0, 0.0, 100.0, -1.0], [0.0, 3.0, 150.0, 1.0]
    assert metric("smape", y)(y, predicted) == pytest.approx((0 + 2 + 0.4 + 2) / 4)
    with pytest.raises(UndefinedMetricError, match="holds a 0"):
        metric("mape", y)(y, predicted)


@pytest.mark.parametrize("name", ["pinball_0.0", "pinball_1.0", "pinball_90"])
def test_a_quantile_lies_between_0_and_1(name):
    with pytest.raises(InputError, match=r"pinball_0\.9"):
        metric(name, [0.5])
