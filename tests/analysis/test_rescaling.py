"""On one test set, the unit of the scores changes no p-value."""

import numpy as np
import pandas as pd
import pytest

import modelcmp as mc
from modelcmp.metrics import Metric

N = 320
RNG = np.random.default_rng(0)
Y = RNG.normal(size=N)
FORECASTS = pd.DataFrame(Y[:, None] + RNG.normal(0, [0.5, 0.6], (N, 2)), columns=["a", "b"])
LOSSES = FORECASTS.sub(Y, axis=0).abs()
OWN_MAE = Metric("own", lambda y, p: np.abs(y - p).mean(), higher_is_better=False)
STRUCTURES = [{}, {"groups": np.arange(N) // 10}, {"ordered": True}, {"by": np.arange(N) % 3}]


def assert_same_at(scales, compare):
    def findings(scale):
        result = compare(scale)
        found = [result.pvalue, np.ptp(result.confidence_interval()) / result.difference]
        if result.subgroups is not None:
            found += [*result.subgroups["pvalue"], *result.heterogeneity["pvalue"]]
        return found

    expected = findings(1)
    for scale in scales:
        assert findings(scale) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    "options",
    [*STRUCTURES, {"sample_weight": np.abs(Y)}, {"macro": np.arange(N) % 3}, {"sequential": True}],
)
def test_items(options):
    assert_same_at(
        [1e-200, 1e-12, 1e12, 1e200],
        lambda scale: mc.compare_items(LOSSES * scale, metric="mae", **options),
    )


def test_the_largest_scores_of_items():
    assert_same_at([1e299], lambda scale: mc.compare_items(LOSSES * scale, metric="mae"))
    with pytest.raises(mc.InputError, match="1e300"):
        mc.compare_items(LOSSES * 1e307, metric="mae")


def test_a_corpus_metric():
    def compare(scale):
        counts = {name: pd.DataFrame({"edits": own * scale}) for name, own in LOSSES.items()}
        return mc.compare_items(
            counts, statistic=lambda s: s["edits"], higher_is_better=False, n_resamples=50
        )

    assert_same_at([1e-200, 1e200], compare)


@pytest.mark.parametrize("scoring", ["mse", "rmse", "r2", OWN_MAE])
@pytest.mark.parametrize("options", STRUCTURES)
def test_predictions(scoring, options):
    def compare(scale):
        return mc.compare_predictions(
            Y * scale, FORECASTS * scale, scoring=scoring, n_resamples=50, **options
        )

    assert_same_at([1e-130, 1e-12, 1e12, 1e129], compare)
    for scale in (1e-200, 1e200):
        with pytest.raises(mc.InputError, match="between 1e-130 and 1e"):
            compare(scale)


@pytest.mark.parametrize("truth", [Y, 0 * Y])
def test_one_model_may_diverge(truth):
    outputs = {"diverged": 1e200 * (1 + LOSSES["a"]), "sound": FORECASTS["b"]}
    assert mc.compare_predictions(truth, outputs, scoring="rmse").winner == "sound"
    with pytest.raises(mc.InputError, match="diverged"), np.errstate(over="ignore"):
        mc.compare_predictions(truth, outputs, scoring="mse")
