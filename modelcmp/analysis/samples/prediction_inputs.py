"""Checks a test set's truth and predictions, and works out the task that they pose."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.samples.prediction_columns import check_lone_column, column_order
from modelcmp.errors import InputError
from modelcmp.metrics.formula import Array, formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import parse_scoring, resolve_scoring
from modelcmp.metrics.target import (
    Target,
    as_target_array,
    describe_target,
    is_fractional,
    is_indicator,
    is_numeric,
)
from modelcmp.stats.columns import check_indexes, check_labels, check_lengths
from modelcmp.wording import listed

# Whole numbers with more distinct values than this, few of them repeated, may well be amounts.
_MANY_CLASSES = 20
# Room for probabilities that were rounded when they were written out.
_SUM_TOLERANCE = 0.02


def prepare_predictions(
    y_true: Any, predictions: Any, *, scoring: Any, groups: Any
) -> tuple[list[Metric], Target, Array, dict[str, Array], Array | None]:
    """The metrics, the task, and the truth, outputs and groups as arrays that the metrics take."""
    given = _by_model(predictions)
    truth, outputs, group_array = _aligned(y_true, given, groups)
    metrics = [] if scoring is None else parse_scoring(scoring, Target("regression"))
    if any(metric.response == "estimator" for metric in metrics):
        raise InputError(
            "This scorer needs a fitted model, and there are only predictions. In `scoring=`, give "
            "a name or Metric(name, function, higher_is_better=...)."
        )
    target = describe_target(truth, regression=_is_regression(metrics, truth, outputs))
    if target.classes is not None:
        target = _with_absent_classes(target, given, outputs)
    metrics = resolve_scoring(metrics or None, target)
    wanted = target.labels or list(getattr(y_true, "columns", ()))
    for name, output in outputs.items():
        names = list(getattr(given[name], "columns", ()))
        if output.ndim == 2 and (order := column_order(name, names, wanted)):
            outputs[name] = output[:, order]
        elif output.ndim == 1 and target.kind == "binary" and is_numeric(output):
            check_lone_column(name, given[name], target.labels)
        for metric in metrics:
            _check_output(_model(name), outputs[name], metric, target, truth)
        if target.kind == "binary" and output.shape[1:] == (2,):
            outputs[name] = outputs[name][:, 1]
    return metrics, target, truth, outputs, group_array


def _model(name: str) -> str:
    return f"Model {name!r}"


def _by_model(predictions: Any) -> dict[str, Any]:
    if not isinstance(predictions, Mapping | pd.DataFrame):
        raise InputError(
            "Give the predictions as a dict from each model's name to its output, or as a "
            f"DataFrame with a column per model; got a {type(predictions).__name__}."
        )
    names = [str(name) for name in predictions]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(f"Two models are called {min(repeated)!r}. Give each its own name.")
    if len(names) < 2:
        raise InputError(f"At least 2 models are needed; got {len(names)}. Add another's output.")
    return {str(name): values for name, values in predictions.items()}


def _aligned(
    y_true: Any, given: Mapping[str, Any], groups: Any
) -> tuple[Array, dict[str, Array], Array | None]:
    columns = {"y_true": y_true, **{_model(name): values for name, values in given.items()}}
    if groups is not None:
        columns["`groups=`"] = groups
    arrays = {name: as_target_array(values, name=name) for name, values in columns.items()}
    check_lengths(arrays)
    check_indexes(columns)
    if len(arrays["y_true"]) < 2:
        raise InputError("A test set needs at least 2 rows; got 1.")
    if groups is not None and arrays["`groups=`"].ndim != 1:
        raise InputError("`groups=` must be one column, naming each row's group.")
    outputs = {name: arrays[_model(name)] for name in given}
    return arrays["y_true"], outputs, arrays.get("`groups=`")


def _is_regression(metrics: list[Metric], truth: Array, outputs: Mapping[str, Array]) -> bool:
    """From the metrics, if they tell; otherwise from the values."""
    tasks = {_task(metric) for metric in metrics}
    if "classification" in tasks or (not is_numeric(truth) and "regression" not in tasks):
        return False
    if "regression" in tasks or is_fractional(truth):
        return True
    if truth.ndim == 2:
        return not is_indicator(truth)
    return _are_amounts(truth, outputs, must_be_sure=not metrics)


def _task(metric: Metric) -> str | None:
    """What the metric is for; None for a user's own function, which may be for either."""
    formula = formula_of(metric)
    if metric.response != "predict" or (formula and "regression" not in formula.kinds):
        return "classification"
    return "regression" if formula and "binary" not in formula.kinds else None


def _are_amounts(truth: Array, outputs: Mapping[str, Array], *, must_be_sure: bool) -> bool:
    """Whether whole numbers are to be measured against, as opposed to matched as classes."""
    n_values = len(pd.unique(truth))
    if n_values <= 2 or any(output.ndim == 2 for output in outputs.values()):
        return False
    fractional = [output for output in outputs.values() if is_fractional(output)]
    if len(fractional) == len(outputs) and not any(map(_are_shares, fractional)):
        return True
    unclear = bool(fractional) or n_values > max(_MANY_CLASSES, len(truth) / 2)
    if unclear and must_be_sure:
        raise InputError(
            f"y_true holds {n_values:,} distinct whole numbers, and the predictions do not show "
            'whether they are classes or amounts. Say which with `scoring="accuracy"`, '
            '`scoring="rmse"` or another metric.'
        )
    return unclear


def _are_shares(values: Array) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1)


def _with_absent_classes(
    target: Target, given: Mapping[str, Any], outputs: Mapping[str, Array]
) -> Target:
    """Add the classes that no row has, where the outputs show which they are."""
    labels = set(target.labels)
    name, widest = max(outputs.items(), key=lambda item: item[1].shape[1:])
    width = widest.shape[1] if widest.ndim == 2 else 2
    if width <= len(labels):
        return target
    candidates = [set(getattr(given[name], "columns", ()))]
    if 0 in labels or (labels == {1} and width == 2):
        candidates.append(set(range(width)))
    if widest.ndim == 1 and not any(map(is_fractional, outputs.values())):
        candidates.append(labels.union(*(pd.unique(each).tolist() for each in outputs.values())))
    for classes in candidates:
        if labels < classes and len({isinstance(label, str) for label in classes}) == 1:
            return describe_target(list(classes), regression=False)
    return target


def _check_output(model: str, output: Array, metric: Metric, target: Target, truth: Array) -> None:
    if metric.response != "predict":
        _check_scores(model, output, metric, target, truth)
    elif _task(metric) is None and (is_fractional(output) or target.kind == "regression"):
        return  # Only its author knows what this function takes.
    elif output.shape != truth.shape:
        raise InputError(
            f"{model} has shape {output.shape}, but {metric.name} needs predictions shaped like "
            f"y_true, {truth.shape}. For probabilities, use a metric such as "
            '`scoring="log_loss"`.'
        )
    elif target.classes is not None:
        if is_fractional(output):
            raise _labels_needed(model, metric, '`scoring="roc_auc"`, `scoring="rmse"`')
        check_labels(model, output, truth)
    elif not is_numeric(output):
        raise InputError(f"{model} holds text, such as {output.item(0)!r}. Give numbers.")
    elif target.kind == "multilabel" and not is_indicator(output):
        raise _labels_needed(model, metric, '`scoring="ranking_loss"`')


def _labels_needed(model: str, metric: Metric, others: str) -> InputError:
    return InputError(
        f"{model} holds scores or probabilities, but {metric.name} needs class labels. Turn them "
        f"into labels, or choose {others} or another metric that takes them."
    )


def _check_scores(model: str, output: Array, metric: Metric, target: Target, truth: Array) -> None:
    needed = "probabilities" if metric.response == "predict_proba" else "scores"
    if not is_numeric(output):
        raise InputError(
            f"{model} holds labels, such as {output.item(0)!r}, but {metric.name} needs {needed}. "
            "Give those, or choose another `scoring=`."
        )
    width = truth.shape[1] if target.kind == "multilabel" else len(target.labels)
    if output.shape[1:] != (width,) and not (target.kind == "binary" and output.ndim == 1):
        columns = f"classes, {listed(target.labels)}" if target.labels else "labels"
        raise InputError(
            f"{model} has shape {output.shape}, but {metric.name} needs {needed} with a column for "
            f"each of the {width} {columns}. Give those, or choose another `scoring=`."
        )
    if needed == "probabilities":
        _check_probabilities(model, output, metric, target)


def _check_probabilities(model: str, output: Array, metric: Metric, target: Target) -> None:
    table = output.reshape(len(output), -1)
    # A sum of probabilities may pass 1 by rounding alone.
    bad, fault = ((table < 0) | (table > 1 + 1e-6)).any(axis=1), "a value outside 0 to 1"
    if not bad.any() and output.ndim == 2 and target.kind != "multilabel":
        bad, fault = np.abs(table.sum(axis=1) - 1) > _SUM_TOLERANCE, "values that do not sum to 1"
    if bad.any():
        raise InputError(
            f"{model} has {fault} at row {bad.argmax()} (counting from 0), but {metric.name} needs "
            "probabilities. Convert them, or choose a `scoring=` that takes any score."
        )
