"""Weights as input, and with users' own metrics. `test_catalogue` weights the named ones."""

from functools import partial

import numpy as np
import pytest
from sklearn import config_context
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from modelcmp.errors import InputError
from modelcmp.metrics import Metric, cost_sensitive_error
from modelcmp.metrics.responses import predict_outputs
from modelcmp.metrics.scoring import check_weighable, resolve_scoring, score_outputs
from modelcmp.metrics.target import as_weights, describe_target
from modelcmp.rows import Rows

X, Y = make_classification(60, flip_y=0.5, random_state=0)
WEIGHTS = np.random.default_rng(0).lognormal(size=60)
TARGET = describe_target(Y, regression=False)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "negative value at row 1"),
        ([1, np.nan], "row 1"),
        ([1, np.inf], "row 1"),
        ([1, None], "row 1"),
        ([0, 0], "zero in every row"),
        ([1, 2, 3], "2 rows"),
        (np.ones((2, 2)), "2 rows"),
        (["1", "2"], "number"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(InputError, match=f"`sample_weight=`.*{message}"):
        as_weights(weights, 2)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "scoring",
    [
        Metric("error", partial(cost_sensitive_error, cost=[[0, 1], [1, 0]])),
        sk.make_scorer(sk.zero_one_loss, greater_is_better=False),
        sk.make_scorer(
            sk.zero_one_loss,
            greater_is_better=False,
            response_method=["predict", "predict_proba"],
        ),
        lambda model, X, y, sample_weight=None: 1 - model.score(X, y, sample_weight),
    ],
)
def test_own_metrics_get_the_weights(scoring, routing):
    model = GaussianNB().fit(X, Y)
    with config_context(enable_metadata_routing=routing):
        (metric,) = resolve_scoring(scoring, TARGET)
        outputs = predict_outputs(model, X, [metric.response], TARGET)
        (value,) = score_outputs([metric], TARGET, Rows(Y, weights=WEIGHTS), outputs)
    assert value == pytest.approx(np.average(model.predict(X) != Y, weights=WEIGHTS))


@pytest.mark.parametrize(
    "scoring",
    [
        "rand_score",
        Metric("error", lambda y, predicted, **ignored: 0),
        Metric("error", partial(sk.zero_one_loss, sample_weight=WEIGHTS)),
        sk.make_scorer(lambda y, predicted: 0),
        sk.make_scorer(lambda y, predicted: 0, response_method=["predict", "predict_proba"]),
        sk.make_scorer(sk.accuracy_score, sample_weight=WEIGHTS),
        lambda model, X, y: 0,
    ],
)
def test_a_metric_that_would_not_use_the_weights_is_refused(scoring):
    with pytest.raises(InputError, match="cannot be weighted"):
        check_weighable(resolve_scoring(scoring, TARGET))
