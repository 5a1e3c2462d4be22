"""Checks a test set's truth and predictions, and works out the task that they pose."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.data.dependence import shared_index
from modelcmp.errors import InputError
from modelcmp.evaluation.fingerprint import describe_metric
from modelcmp.metrics.formula import Array, formula_of
from modelcmp.metrics.items import NO_TRUTH
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.positive_class import check_scored_class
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
from modelcmp.scores.record import MetricInfo
from modelcmp.stats.columns import check_indexes, check_labels, check_lengths
from modelcmp.wording import listed

# Room for probabilities that were rounded when they were written out.
_SUM_TOLERANCE = 0.02


@dataclass(frozen=True, kw_only=True)
class GivenTestSet:
    """A test set as arrays that its metrics take, with what was found in checking it."""

    metrics: list[Metric]
    described: Mapping[str, MetricInfo]
    target: Target
    y: Array
    # By model, and then by the response that a metric needs.
    outputs: Mapping[str, Mapping[str, Array]]
    index: pd.Index | None
    # If the keys of `outputs` are training runs, the model of each.
    model_of: Mapping[str, str] = field(default_factory=dict)
    # As in `TestSet`.
    tasks: Array | None = None
    is_sequential: bool = False
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()


def prepare_predictions(
    y_true: Any, predictions: Any, *, scoring: Any, pos_label: Any = None, threshold: Any = None
) -> GivenTestSet:
    given = _by_model(predictions)
    truth, outputs = _aligned(y_true, given)
    metrics = [] if scoring is None else parse_scoring(scoring, Target("regression"))
    if any(metric.response == "estimator" for metric in metrics):
        raise InputError(
            "This scorer needs a fitted model, and there are only predictions. In `scoring=`, give "
            "a name or Metric(name, function, higher_is_better=...)."
        )
    has_classes = pos_label is not None or threshold is not None
    target = with_pos_label(_target(metrics, truth, given, outputs, has_classes), pos_label)
    metrics = resolve_scoring(metrics or None, target)
    cuts = _thresholds(threshold, list(outputs), metrics, target)
    wanted = target.labels or list(getattr(y_true, "columns", ()))
    responses: dict[str, dict[str, Array]] = {}
    for name in outputs:
        output = outputs[name] = _by_class(name, given[name], outputs[name], wanted, target)
        labels = _cut(name, output, cuts[name], target) if cuts else output
        responses[name] = {}
        for metric in metrics:
            own = labels if metric.response == "predict" else output
            _check_output(_model(name), own, metric, target, truth)
            responses[name][metric.response] = _one_column(own, target)
    if len(target.labels) == 2 and (cuts or any(m.response != "predict" for m in metrics)):
        unnamed = [name for name in outputs if _lone_name(name, given[name]) != target.labels[1]]
        check_scored_class(truth, [outputs[n] for n in unnamed if outputs[n].ndim == 1], target)
    return GivenTestSet(
        metrics=metrics,
        described={metric.name: describe_metric(metric) for metric in metrics},
        target=target,
        y=truth,
        outputs=responses,
        index=shared_index([y_true, *given.values()]),
        notes=tuple(_note_on_thresholds(cuts, target)),
    )


def _target(
    metrics: list[Metric],
    truth: Array,
    given: Mapping[str, Any],
    outputs: Mapping[str, Array],
    has_classes: bool,
) -> Target:
    if not has_classes and _is_free_text(metrics, truth, outputs):
        return NO_TRUTH
    regression = not has_classes and _is_regression(metrics, truth, outputs)
    target = describe_target(truth, regression=regression)
    return target if target.classes is None else _with_absent_classes(target, given, outputs)


def _is_free_text(metrics: list[Metric], truth: Array, outputs: Mapping[str, Array]) -> bool:
    """Whether these are sentences for a user's own metric, as opposed to the names of classes."""
    are_own = metrics and all(formula_of(m) is None and m.response == "predict" for m in metrics)
    if not are_own or is_numeric(truth) or any(map(is_numeric, outputs.values())):
        return False
    known = set(truth.ravel().tolist())
    return len(known) > len(truth) / 2 or any(
        not known.issuperset(output.ravel().tolist()) for output in outputs.values()
    )


def _by_class(name: str, given: Any, output: Array, wanted: list[Any], target: Target) -> Array:
    """The output with its columns in the order of the classes, if they are named after them."""
    names = list(getattr(given, "columns", ()))
    if output.ndim == 2 and (order := _column_order(name, names, wanted)):
        return output[:, order]
    if output.ndim == 1 and target.kind == "binary" and is_numeric(output):
        _check_lone_column(name, given, target)
    return output


def _one_column(output: Array, target: Target) -> Array:
    is_pair = target.kind == "binary" and output.shape[1:] == (2,)
    return output[:, target.scored] if is_pair else output


def _thresholds(
    threshold: Any, models: list[str], metrics: list[Metric], target: Target
) -> dict[str, float]:
    if threshold is None:
        return {}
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


def _note_on_thresholds(cuts: Mapping[str, float], target: Target) -> Iterator[str]:
    if cuts:
        each = [f"{cut:g} ({name})" for name, cut in cuts.items()]
        levels = listed(each) if len(set(cuts.values())) > 1 else f"{min(cuts.values()):g}"
        yield f"A score of {levels} or more predicts {target.labels[target.scored]!r}."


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
    if not names:
        raise InputError("No model's predictions were given. Add at least one.")
    return {str(name): values for name, values in predictions.items()}


def _aligned(y_true: Any, given: Mapping[str, Any]) -> tuple[Array, dict[str, Array]]:
    columns = {"y_true": y_true, **{_model(name): values for name, values in given.items()}}
    arrays = {name: as_target_array(values, name=name) for name, values in columns.items()}
    check_lengths(arrays)
    check_indexes(columns)
    if len(arrays["y_true"]) < 2:
        raise InputError("A test set needs at least 2 rows; got 1.")
    return arrays["y_true"], {name: arrays[_model(name)] for name in given}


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


def _column_order(model: str, names: Sequence[Any], wanted: Sequence[Any]) -> list[int] | None:
    """The position of each wanted column among `names`; None if the names do not match."""
    if not len(names) == len(wanted) == len(set(wanted)):
        return None
    if set(names) == set(wanted):
        return [names.index(label) for label in wanted]
    for stems, texts in product(_stems([*map(str, names)]), _spellings(wanted)):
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
    return None


def _lone_name(model: str, given: Any) -> str | None:
    """The name of a model's one column, if that could be the name of a class."""
    name = given.columns[0] if isinstance(given, pd.DataFrame) else getattr(given, "name", None)
    # pandas numbers unnamed columns, and a table of predictions names them after the models.
    return name if isinstance(name, str) and name != model else None


def _check_lone_column(model: str, given: Any, target: Target) -> None:
    """Refuse scores that are named after one of two classes, and would be read as the other's."""
    other = target.labels[1 - target.scored]
    if _lone_name(model, given) == other:
        raise InputError(
            f"Model {model!r} has one column, named after class {other!r}, but a single column is "
            f"read as that of class {target.labels[-target.scored]!r}. Pass `pos_label={other!r}`, "
            "or give both columns."
        )


def _stems(names: list[str]) -> Iterator[list[str]]:
    """The names less any start and end that they share, such as the "p_" of "p_cat"."""
    cuts = range(min(map(len, names), default=0))
    lefts = [cut for cut in cuts if len({name[:cut] for name in names}) == 1]
    rights = [cut for cut in cuts if len({name[len(name) - cut :] for name in names}) == 1]
    for left, right in product(lefts, rights):
        yield [name[left : len(name) - right] for name in names]


def _spellings(labels: Sequence[Any]) -> Iterator[list[str]]:
    yield [*map(str, labels)]
    if all(isinstance(label, float | bool) for label in labels):
        yield [f"{label:g}" for label in labels]
