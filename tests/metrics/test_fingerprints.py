"""Saved runs know a renamed metric by its formula's class and fields, so those must not change."""

import pytest

from modelcmp.evaluation.fingerprint import describe_metric, fingerprint
from modelcmp.metrics.scorers import named_formula
from modelcmp.metrics.scoring import parse_scoring
from modelcmp.metrics.target import describe_target

# As release 0.1.0 recorded them.
RELEASED = {
    "average_precision": "call:73606625c85d506c",
    "coverage": "call:0e051a57584ff1ac",
    "ece": "call:23485f6f337d4a0f",
    "expected_cost": "call:a1969f4b5296d4be",
    "f1_macro": "call:6a493e3577e9a03c",
    "log_loss": "call:aed4efbdfddb07b0",
    "r2": "call:de75c3f7eaee021a",
    "rmse": "call:0682888016d2e2d3",
    "roc_auc": "call:46fa10bb7296e164",
    "specificity": "call:e4ac402d07e71847",
}


def renamed(name):
    return parse_scoring({"mine": name}, describe_target([0, 1], regression=False))[0]


@pytest.mark.parametrize("name", RELEASED)
def test_a_renamed_metric_keeps_its_released_fingerprint(name):
    assert describe_metric(renamed(name)).fingerprint.startswith(RELEASED[name])


@pytest.mark.parametrize("name", ["roc_auc_ovo", "roc_auc_ovo_weighted", "roc_auc_ovr_weighted"])
def test_an_averaged_auc_is_recorded_as_the_scorer_that_it_was(name):
    released = fingerprint((named_formula(name), "predict_proba", True))
    assert describe_metric(renamed(name)).fingerprint == f"call:{released}"
