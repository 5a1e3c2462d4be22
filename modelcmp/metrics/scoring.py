"""From what a user writes in `scoring=` to metrics, and from a model's outputs to their values."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from modelcmp import direction
from modelcmp.errors import InputError, UndefinedMetricError, check_choice
from modelcmp.metrics import scorers
from modelcmp.metrics.catalogue import find_formula, metric_names
from modelcmp.metrics.confusion import CountFormula, count
from modelcmp.metrics.formula import Array, BoundFormula, Formula, formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.responses import own_copy
from modelcmp.metrics.target import Target, is_numeric, require_positive_class
from modelcmp.rows import Rows
from modelcmp.wording import listed

# For each task: its description, its default metric, and others to suggest.
_TASKS = {
    "binary": ("two classes", "accuracy", "f1", "roc_auc", "log_loss"),
    "multiclass": ("more than two classes", "accuracy", "f1_macro", "roc_auc_ovr", "log_loss"),
    "regression": ("regression", "rmse", "mae", "r2"),
    "multilabel": ("several labels per row", "hamming_loss", "f1_macro", "ranking_loss"),
}


def default_metric(kind: str) -> str:
    return _TASKS[kind][1]


def resolve_scoring(scoring: Any, target: Target) -> list[Metric]:
    """The metrics that `scoring` asks for, each checked against the task."""
    metrics = parse_scoring(default_metric(target.kind) if scoring is None else scoring, target)
    for metric in metrics:
        if not fits_task(metric, target):
            task, *suggested = _TASKS[target.kind]
            raise InputError(
                f"The metric {metric.name!r} does not fit this task ({task}). "
                f"Choices for `scoring=` that do include {listed(suggested)}."
            )
        if assumed_class([metric], target) is not None:
            require_positive_class(target, f"The metric {metric.name!r}")
        if target.scored == 0 and _may_expect_last_class(metric):
            raise InputError(
                f"scikit-learn gives {metric.name} the scores of {target.labels[1]!r}, but "
                f"`pos_label=` names {target.pos_label!r}. Add pos_label to its parameters, "
                "or wrap it in a Metric, which gets the scores of the positive class."
            )
    return metrics


def parse_scoring(scoring: Any, target: Target) -> list[Metric]:
    """The metrics that `scoring` asks for, whether or not they fit the task."""
    if isinstance(scoring, Mapping):
        metrics = [_as_metric(entry, target, name) for name, entry in scoring.items()]
    elif isinstance(scoring, set | frozenset):
        raise InputError("`scoring=` cannot be a set, as the first metric is tested. Use a list.")
    else:
        entries = scoring if isinstance(scoring, list | tuple) else [scoring]
        metrics = [_as_metric(entry, target) for entry in entries]
    if not metrics:
        raise InputError("`scoring=` is empty. Name a metric, or leave it out.")
    names = [metric.name for metric in metrics]
    for name in names:
        if names.count(name) > 1:
            raise InputError(
                f"`scoring=` has two metrics called {name!r}. Drop one, or name them in a dict."
            )
    return metrics


def fits_task(metric: Metric, target: Target) -> bool:
    if (formula := formula_of(metric)) is None:
        return target.kind != "regression" or metric.response in ("predict", "estimator")
    numeric = target.classes is not None and is_numeric(target.classes)
    return target.kind in formula.kinds or (numeric and "numeric classes" in formula.kinds)


def is_named(metric: Metric) -> bool:
    """Whether the metric's name alone gives this same metric."""
    formula = formula_of(metric)
    return formula is not None and formula == find_formula(metric.name)


def _may_expect_last_class(metric: Metric) -> bool:
    """Whether the function was written for scikit-learn, and cannot be told the positive class."""
    formula = formula_of(metric)
    if metric.response == "predict" or not isinstance(formula, scorers.ScorerFormula):
        return False
    return not (
        scorers.is_standard(formula.function) or scorers.takes(formula.function, "pos_label")
    )


def positive_class(metrics: Sequence[Metric], target: Target) -> str | None:
    """The positive class, if it was stated, or is in use and is not the 1 of 0 and 1."""
    if target.pos_label is not None:
        return repr(target.pos_label)
    position = assumed_class(metrics, target)
    return None if position is None or target.labels[-1] == 1 else repr(target.labels[position])


def assumed_class(metrics: Sequence[Metric], target: Target) -> int | None:
    """The position of the class that the first metric of one class takes, if nobody named it."""
    if len(target.labels) != 2 or target.pos_label is not None:
        return None
    for metric in metrics:
        formula = formula_of(metric)
        if formula is None or getattr(metric.function, "pinned", None):
            continue
        if formula.uses_positive_class:
            return target.positive
        if formula.uses_scored_class:
            return target.scored
        if (
            isinstance(formula, scorers.ScorerFormula)
            and formula.pos_label in target.labels
            and scorers.leaves_class_open(formula.function, formula.keywords, formula.response)
        ):
            return target.labels.index(formula.pos_label)
    return None


def check_weighable(metrics: Sequence[Metric]) -> None:
    """Refuse a metric that cannot take `sample_weight=`."""
    for metric in metrics:
        if reason := _why_not_weighable(metric.function):
            raise InputError(
                f"The metric {metric.name!r} cannot be weighted: {reason}. "
                "Choose another `scoring=`, or leave out `sample_weight=`."
            )


def _why_not_weighable(function: Any) -> str | None:
    keywords: Mapping[str, Any] = {}
    if isinstance(function, scorers.EstimatorScorer):
        parts = scorers.parts_of(function.scorer)
        function, keywords = (parts.function, parts.keywords) if parts else (function.scorer, {})
    elif isinstance(function, BoundFormula) and isinstance(function.formula, scorers.ScorerFormula):
        function, keywords = function.formula.function, function.formula.keywords
    if {**getattr(function, "keywords", {}), **keywords}.get("sample_weight") is not None:
        return "it has weights of its own"
    if not scorers.takes(function, "sample_weight"):
        return "its function has no parameter named sample_weight"
    return None


def score_outputs(
    metrics: Sequence[Metric],
    target: Target,
    rows: Rows,
    outputs: Mapping[str, Any],
    y_as_given: Callable[[], Any] | None = None,
) -> list[float]:
    """Each metric's value, given the output for each response that they need.

    `y_as_given` makes a fresh `rows.y` in the user's form, such as a Series with its index. As in
    scikit-learn, that is what a scorer's function gets.
    """
    y_true, weights, values, counts = rows.y, rows.weights, [], None
    if weights is not None:
        check_weighable(metrics)
    for metric in metrics:
        formula, output = formula_of(metric), outputs[metric.response]
        try:
            if weights is not None and not weights.any():
                raise UndefinedMetricError("every row has the weight 0")
            if formula is None or isinstance(formula, scorers.ScorerFormula):
                value = _outside_value(metric, target, rows, output, y_as_given)
            elif weights is not None:
                value = formula.weighted_value(target, y_true, output, weights)
            elif isinstance(formula, CountFormula):
                counts = counts or count(target, y_true, output)
                value = formula.value_from(counts, target, y_true, output)
            else:
                value = formula.value(target, y_true, output)
            if not math.isfinite(value):
                raise UndefinedMetricError(f"it came out as {value}")
        except UndefinedMetricError as error:
            raise UndefinedMetricError(
                f"{metric.name} is undefined on these rows: {str(error).rstrip('.')}. "
                "Use larger or stratified test sets, or another `scoring=`."
            ) from error
        values.append(value)
    return values


def _outside_value(
    metric: Metric, target: Target, rows: Rows, output: Any, y_as_given: Callable[[], Any] | None
) -> float:
    """Outside code gets copies: it may change its arguments, which the next metric reads too."""
    formula, y_true, output = formula_of(metric), own_copy(rows.y), own_copy(output)
    if isinstance(formula, scorers.ScorerFormula):
        if y_as_given and not scorers.is_standard(formula.function):
            y_true = y_as_given()
        metric = Metric(metric.name, partial(formula.call, target), higher_is_better=True)
    elif y_as_given and isinstance(metric.function, scorers.EstimatorScorer):
        y_true = y_as_given()
    value = metric(y_true, output, own_copy(rows.weights))
    scorer = metric.function
    # By scikit-learn's convention, a scorer of a loss returns it negated.
    is_gain = isinstance(scorer, scorers.EstimatorScorer) and metric.higher_is_better and value > 0
    if is_gain and _is_named_as_loss(metric.name, _function_name(scorer)):
        raise InputError(
            f"The scorer {metric.name!r} is named as a loss and returns {value:.3g}, but higher is "
            "better for a scorer. Return the loss negated, or use a Metric."
        )
    return value


def row_scores(metric: Metric, target: Target, y_true: Array, output: Any) -> Array | None:
    """The score of each row, if the metric is exactly their mean."""
    formula = formula_of(metric)
    if formula is None or formula.per_row is None:
        return None
    return formula.per_row(target, y_true, output)


def _as_metric(entry: Any, target: Target, name: str | None = None) -> Metric:
    if isinstance(entry, Metric):
        return _rebound(entry, target, name)
    if isinstance(entry, str):
        return _from_name(entry, target, name)
    if parts := scorers.parts_of(entry):
        return _from_scorer(entry, parts, target, name)
    if not callable(entry):
        raise InputError(f"`scoring=` takes names, scorers and Metric objects; got {entry!r}.")
    name = name or _function_name(entry)
    try:
        inspect.signature(entry).bind("estimator", "X", "y")
    except TypeError:
        raise InputError(
            f"A function in `scoring=` must take (estimator, X, y), and {name} does not. Wrap a "
            "function of (y_true, y_pred) in Metric(name, function, higher_is_better=...)."
        ) from None
    return Metric(name, scorers.EstimatorScorer(entry), higher_is_better=True, response="estimator")


def _from_name(text: str, target: Target, name: str | None) -> Metric:
    natural = text.removeprefix("neg_")
    formula = find_formula(natural)
    if formula is None or (natural != text and formula.higher_is_better):
        check_choice("scoring", text, metric_names())
    assert formula is not None
    return _from_formula(name or natural, formula, target)


def _from_scorer(scorer: Any, parts: scorers.Parts, target: Target, name: str | None) -> Metric:
    if scorers.asks_for_metadata(scorer):
        raise InputError(
            f"The scorer of {_function_name(parts.function)} asks for metadata, but scores are "
            "never weighted by routing. Leave out set_score_request, and pass `sample_weight=`."
        )
    higher_is_better = _direction_of(parts, name)
    if formula := scorers.scorer_formula(parts, target):
        formula = replace(formula, higher_is_better=higher_is_better)
    if standard := scorers.standard_name(parts):
        metric = _from_name(standard, target, name)
        named = formula_of(metric)
        if named is None or parts.keywords.get("pos_label") is None:
            return metric
        return _rebound(replace(metric, function=BoundFormula(named, target, formula)), target)
    name = name or _function_name(parts.function)
    if formula:
        return _from_formula(name, formula, target)
    function = scorers.estimator_scorer(scorer, parts, target)
    return Metric(name, function, higher_is_better=higher_is_better, response="estimator")


def _direction_of(parts: scorers.Parts, name: str | None) -> bool:
    """`make_scorer(mean_squared_error)` is common, and as given would make the worst model win."""
    own_name, stated = _function_name(parts.function), parts.sign > 0
    known = direction.higher_is_better(own_name)
    if known is not None and scorers.is_standard(parts.function):
        return known
    if stated and known is not True and _is_named_as_loss(own_name, name or ""):
        raise InputError(
            f"The scorer {name or own_name!r} is named as a loss, but says that higher is better. "
            "Give make_scorer greater_is_better=False or, if the function returns a negated loss, "
            "start its name with neg_."
        )
    return stated


def _is_named_as_loss(*names: str) -> bool:
    return any(direction.higher_is_better(name) is False for name in names)


def _from_formula(name: str, formula: Formula, target: Target) -> Metric:
    function = BoundFormula(formula, target)
    return Metric(
        name, function, higher_is_better=formula.higher_is_better, response=formula.response
    )


def _rebound(metric: Metric, target: Target, name: str | None = None) -> Metric:
    """The metric for this target, and under this name if one is given."""
    function = metric.function
    if target.pos_label is not None and scorers.is_standard(function):
        # As a scorer's function, one of scikit-learn's can be told the positive class.
        sign = 1 if metric.higher_is_better else -1
        parts = scorers.Parts(function, sign, {}, (metric.response,))
        if formula := scorers.scorer_formula(parts, target):
            function = BoundFormula(formula, target)
    elif isinstance(function, BoundFormula):
        own_class = getattr(function.pinned, "pos_label", None)
        if function.pinned and target.pos_label not in (None, own_class):
            function = BoundFormula(function.pinned, target)
        elif function.target is not target:
            function = replace(function, target=target)
    if function is metric.function and name is None:
        return metric
    return replace(metric, name=name or metric.name, function=function)


def _function_name(function: Any) -> str:
    if isinstance(function, scorers.EstimatorScorer):
        function = function.scorer
    inner = getattr(function, "func", function)
    name = getattr(inner, "__name__", type(inner).__name__)
    return "score" if name == "<lambda>" else name
