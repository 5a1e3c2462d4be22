"""Checks a test set's truth and predictions, and works out the task that they pose."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.data.one_test_set import Inputs
from modelcmp.errors import InputError
from modelcmp.evaluation.fingerprint import describe_metric
from modelcmp.metrics.formula import Array, formula_of
from modelcmp.metrics.items import NO_TRUTH
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.ranking import check_scored_class
from modelcmp.metrics.responses import check_spelling
from modelcmp.metrics.scoring import parse_scoring, resolve_scoring
from modelcmp.metrics.target import (
    Target,
    as_target_array,
    describe_target,
    is_fractional,
    is_indicator,
    is_numeric,
    with_pos_label,
)
from modelcmp.metrics.task import is_amount, task_of
from modelcmp.stats.columns import check_indexes, check_labels, check_lengths
from modelcmp.wording import listed

# Room for probabilities that were rounded when they were written out.
_SUM_TOLERANCE = 0.02
# The squares of values beyond this, or below its inverse, may not fit in a float.
_LARGEST_VALUE = 1e130


def prediction_inputs(
    y_true: Any, predictions: Any, *, scoring: Any, pos_label: Any = None, threshold: Any = None
) -> Inputs:
    given = _by_model(predictions)
    truth, outputs = _as_arrays(y_true, given)
    metrics = _stated_metrics(scoring)
    has_classes = pos_label is not None or threshold is not None
    if not has_classes and _is_free_text(metrics, truth, outputs):
        target = NO_TRUTH
    elif not has_classes and _is_regression(metrics, truth, outputs):
        target = describe_target(truth, regression=True)
        _check_scale([truth, *outputs.values()])
    else:
        target = _with_absent_classes(describe_target(truth, regression=False), given, outputs)
    target = with_pos_label(target, pos_label)
    metrics = resolve_scoring(metrics or None, target)
    cuts = {} if threshold is None else _thresholds(threshold, list(outputs), metrics, target)
    wanted = target.labels or list(getattr(y_true, "columns", ()))
    responses: dict[str, dict[str, Array]] = {name: {} for name in outputs}
    unlabelled = []
    for name, output in outputs.items():
        if output.ndim == 2:
            columns = list(getattr(given[name], "columns", ()))
            output = output[:, _column_order(name, columns, wanted)]
        elif len(target.labels) == 2 and not _is_named_as_class(name, given[name], output, target):
            unlabelled.append(output)
        labels = _cut(name, output, cuts[name], target) if cuts else output
        for metric in metrics:
            own = labels if metric.response == "predict" else output
            _check_output(f"Model {name!r}", own, metric, target, truth)
            responses[name][metric.response] = _one_column(own, target)
    if cuts or any(metric.response != "predict" for metric in metrics):
        check_scored_class(truth, unlabelled, target)
    indexed = [
        own for own in (y_true, *given.values()) if isinstance(own, pd.Series | pd.DataFrame)
    ]
    return Inputs(
        metrics={metric.name: (metric, describe_metric(metric)) for metric in metrics},
        target=target,
        y=truth,
        outputs=responses,
        index=indexed[0].index if indexed else None,
        notes=[_note_on_thresholds(cuts, target)] if cuts else [],
    )


def _as_arrays(y_true: Any, given: Mapping[str, Any]) -> tuple[Array, dict[str, Array]]:
    columns = {"y_true": y_true, **{f"Model {name!r}": own for name, own in given.items()}}
    arrays = {name: as_target_array(values, name=name) for name, values in columns.items()}
    check_lengths(arrays)
    check_indexes(columns)
    truth, *outputs = arrays.values()
    if len(truth) < 2:
        raise InputError("A test set needs at least 2 rows; got 1.")
    return truth, dict(zip(given, outputs, strict=True))


def _stated_metrics(scoring: Any) -> list[Metric]:
    metrics = [] if scoring is None else parse_scoring(scoring, Target("regression"))
    if any(metric.response == "estimator" for metric in metrics):
        raise InputError(
            "This scorer needs a fitted model, and there are only predictions. In `scoring=`, give "
            "a name or Metric(name, function, higher_is_better=...)."
        )
    return metrics


def _check_scale(columns: list[Array]) -> None:
    """The truth sets the scale, or else the smallest output, so that a model may diverge."""
    truth, *outputs = (
        np.abs(each, dtype=float).max() if is_numeric(each) else 0 for each in columns
    )
    size = truth or min(filter(None, outputs), default=1.0)
    if not 1 / _LARGEST_VALUE <= size <= _LARGEST_VALUE:
        raise InputError(
            f"The largest value must be between {1 / _LARGEST_VALUE:g} and {_LARGEST_VALUE:g} in "
            f"size; got {size:.2g}. Multiply y_true and all predictions by the same factor."
        )


def _is_free_text(metrics: list[Metric], truth: Array, outputs: Mapping[str, Array]) -> bool:
    """Whether these are sentences for a user's own metric, as opposed to the names of classes."""
    are_own = metrics and all(formula_of(m) is None and m.response == "predict" for m in metrics)
    if not are_own or is_numeric(truth) or any(map(is_numeric, outputs.values())):
        return False
    known = set(truth.ravel().tolist())
    return len(known) > len(truth) / 2 or any(
        not known.issuperset(output.ravel().tolist()) for output in outputs.values()
    )


def _one_column(output: Array, target: Target) -> Array:
    is_pair = target.kind == "binary" and output.shape[1:] == (2,)
    return output[:, target.scored] if is_pair else output


def _thresholds(
    threshold: Any, models: list[str], metrics: list[Metric], target: Target
) -> dict[str, float]:
    if len(target.labels) != 2:
        raise InputError("`threshold=` is for a target of two classes. Leave it out.")
    if all(metric.response != "predict" for metric in metrics):
        raise InputError(
            f"`threshold=` makes labels, and {listed(m.name for m in metrics)} takes scores. "
            'Leave it out, or use a metric such as `scoring="sensitivity"`.'
        )
    by_model = threshold if isinstance(threshold, Mapping) else dict.fromkeys(models, threshold)
    cuts = {str(name): cut for name, cut in by_model.items()}
    if cuts.keys() != set(models) or not all(
        isinstance(cut, Real) and math.isfinite(cut) for cut in cuts.values()
    ):
        raise InputError(
            f"`threshold=` must be a number, or map each of {listed(models)} to one; "
            f"got {threshold!r}."
        )
    return cuts


def _cut(model: str, output: Array, threshold: float, target: Target) -> Array:
    scores = _one_column(output, target)
    if scores.ndim != 1 or not is_numeric(scores):
        raise InputError(
            f"`threshold=` needs one score for each row, which model {model!r} does not "
            "give. Pass its scores or probabilities, or leave the threshold out."
        )
    assert target.classes is not None
    return target.classes[np.where(scores >= threshold, target.scored, 1 - target.scored)]


def _note_on_thresholds(cuts: Mapping[str, float], target: Target) -> str:
    each = [f"{cut:g} ({name})" for name, cut in cuts.items()]
    levels = listed(each) if len(set(cuts.values())) > 1 else f"{min(cuts.values()):g}"
    return f"A score of {levels} or more predicts {target.labels[target.scored]!r}."


def _by_model(predictions: Any) -> dict[str, Any]:
    if not isinstance(predictions, Mapping | pd.DataFrame):
        raise InputError(
            "Give the predictions as a dict from each model's name to its output, or as a "
            f"DataFrame with a column per model; got {type(predictions).__name__}."
        )
    names = [str(name) for name in predictions]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(f"Two models are called {min(repeated)!r}. Give each its own name.")
    if not names:
        raise InputError("No model's predictions were given. Add at least one.")
    return {str(name): values for name, values in predictions.items()}


def _is_regression(metrics: list[Metric], truth: Array, outputs: Mapping[str, Array]) -> bool:
    answer = is_amount(truth, metrics, outputs.values())
    if answer is None and not metrics:
        raise InputError(
            f"y_true holds {len(pd.unique(truth)):,} distinct whole numbers, and the predictions "
            'do not show whether they are classes or amounts. Say which with `scoring="accuracy"`, '
            '`scoring="rmse"` or another metric.'
        )
    return answer is not False


def _with_absent_classes(
    target: Target, given: Mapping[str, Any], outputs: Mapping[str, Array]
) -> Target:
    """Add the classes that no row has, where the outputs show which they are."""
    labels = set(target.labels)
    name, widest = max(outputs.items(), key=lambda item: item[1].shape[1:])
    width = widest.shape[1] if widest.ndim == 2 else 2
    if not labels or width <= len(labels):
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
    elif task_of(metric) is None and (is_fractional(output) or target.kind == "regression"):
        return  # Only its author knows what this function takes.
    elif output.shape != truth.shape:
        raise InputError(
            f"{model} has shape {output.shape}, but {metric.name} needs predictions shaped like "
            f"y_true, {truth.shape}. For probabilities, use a metric such as "
            '`scoring="log_loss"`.'
        )
    elif target.classes is not None:
        if is_fractional(output):
            way = " with `threshold=`" if target.kind == "binary" else ""
            raise _labels_needed(model, metric, '`scoring="roc_auc"`, `scoring="rmse"`', way)
        check_labels(model, output, truth)
        check_spelling(model, output, target)
    elif not is_numeric(output):
        raise InputError(f"{model} holds text, such as {output.item(0)!r}. Give numbers.")
    elif target.kind == "multilabel" and not is_indicator(output):
        raise _labels_needed(model, metric, '`scoring="ranking_loss"`')


def _labels_needed(model: str, metric: Metric, others: str, way: str = "") -> InputError:
    return InputError(
        f"{model} holds scores or probabilities, but {metric.name} needs class labels. Turn them "
        f"into labels{way}, or choose {others} or another metric that takes them."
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
    if needed == "scores":
        return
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


def _column_order(model: str, names: Sequence[Any], wanted: Sequence[Any]) -> list[int] | slice:
    """The position of each wanted column among `names`; all as they are, if the names differ."""
    if not 0 < len(names) == len(wanted) == len(set(wanted)):
        return slice(None)
    if set(names) == set(wanted):
        return [names.index(label) for label in wanted]
    spellings = [[*map(str, wanted)]]
    if all(isinstance(label, float | bool) for label in wanted):
        spellings.append([f"{label:g}" for label in wanted])
    for stems, texts in product(_stems([*map(str, names)]), spellings):
        if set(stems) != set(texts):
            continue
        # As text, "10" sorts before "2", so counting up may or may not be naming the classes.
        if stems != texts and stems == [*map(str, range(len(stems)))]:
            raise InputError(
                f"The columns of model {model!r} ({listed(names, 3)}) could be positions or could "
                f"name the classes, whose order is {listed(map(repr, wanted), 4)}. Name them "
                "exactly as the classes, or pass .to_numpy() if they are in that order."
            )
        return [stems.index(text) for text in texts]
    return slice(None)


def _is_named_as_class(model: str, given: Any, output: Array, target: Target) -> bool:
    """Whether a single column's name confirms its class. Naming the other class is an error."""
    name = given.columns[0] if isinstance(given, pd.DataFrame) else getattr(given, "name", None)
    # pandas numbers unnamed columns, and a table of predictions names them after the models.
    if not isinstance(name, str) or name == model:
        return False
    scored, other = target.labels[target.scored], target.labels[1 - target.scored]
    if name == other and is_numeric(output):
        raise InputError(
            f"Model {model!r} has one column, named after class {other!r}, but a single column is "
            f"read as that of class {scored!r}. Pass `pos_label={other!r}`, or give both columns."
        )
    return bool(name == scored)


def _stems(names: list[str]) -> Iterator[list[str]]:
    """The names less any start and end that they share, such as the "p_" of "p_cat"."""
    cuts = range(min(map(len, names), default=0))
    lefts = [cut for cut in cuts if len({name[:cut] for name in names}) == 1]
    rights = [cut for cut in cuts if len({name[len(name) - cut :] for name in names}) == 1]
    for left, right in product(lefts, rights):
        yield [name[left : len(name) - right] for name in names]
