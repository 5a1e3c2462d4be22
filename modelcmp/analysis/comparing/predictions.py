"""From predictions on one test set to a `Comparison`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from modelcmp.analysis.comparing.comparison import Comparison
from modelcmp.analysis.comparing.verdict import compare_scores
from modelcmp.analysis.samples.prediction_inputs import prepare_predictions
from modelcmp.design import Design
from modelcmp.errors import about_model
from modelcmp.evaluation.header import describe_metric
from modelcmp.metrics.scoring import score_outputs
from modelcmp.rows import Rows
from modelcmp.scores.record import SOLE_DATASET, DatasetInfo, Fit, FitKey, Record, frame_of
from modelcmp.scores.scores import Scores
from modelcmp.stats.result import Alternative


def compare_predictions(
    y_true: Any,
    predictions: Mapping[Any, Any],
    *,
    scoring: Any = None,
    groups: Any = None,
    test: str | None = None,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
    margin: float | None = None,
    margin_test: str = "equivalence",
    control: str | None = None,
    correction: str = "holm",
    n_resamples: int = 2000,
    random_state: Any = 0,
) -> Comparison:
    """Compare models by their predictions on one test set, without fitting anything.

    Accuracy gets McNemar's test, ROC AUC gets DeLong's, and any other metric a paired bootstrap.
    The arguments from `test` on are those of `compare_scores`.

    Args:
        y_true: The true labels or values.
        predictions: Each model's labels, scores, probabilities or regression outputs, as a
            mapping by name or a DataFrame with a column per model.
        scoring: As in `evaluate`. The first metric is tested.
        groups: A label for each row, such as its patient. Whole groups are then resampled.

    Examples:
        >>> truth = ["cat", "dog"] * 20
        >>> compare_predictions(truth, {"sharp": truth, "lazy": ["cat"] * 40}).winner
        'sharp'
    """
    return compare_scores(
        _as_scores(y_true, predictions, scoring, groups),
        test=test,
        alpha=alpha,
        alternative=alternative,
        margin=margin,
        margin_test=margin_test,
        control=control,
        correction=correction,
        n_resamples=n_resamples,
        random_state=random_state,
    )


def _as_scores(y_true: Any, predictions: Any, scoring: Any, groups: Any) -> Scores:
    """The test set as a holdout whose training rows are unknown."""
    metrics, target, y, outputs, groups = prepare_predictions(
        y_true, predictions, scoring=scoring, groups=groups
    )
    rows, fits = np.arange(len(y)), {}
    for model, output in outputs.items():
        by_response = dict.fromkeys((metric.response for metric in metrics), output.copy())
        with about_model(model):
            values = score_outputs(metrics, target, Rows(y), by_response)
        key = FitKey(SOLE_DATASET, model, 0, 0)
        by_name = {metric.name: value for metric, value in zip(metrics, values, strict=True)}
        fits[key] = Fit(key, by_name, n_test=len(y), rows=rows, outputs=by_response)
    info = DatasetInfo(
        n_rows=len(y),
        regression=target.kind == "regression",
        grouped=groups is not None,
        rows=Rows(y, groups).take(rows),
        classes=target.classes,
    )
    record = Record(
        frame=frame_of(fits.values()),
        design=Design("holdout", grouped=info.grouped),
        metrics={metric.name: describe_metric(metric) for metric in metrics},
        datasets={SOLE_DATASET: info},
        fits=fits,
    )
    return Scores(record)
