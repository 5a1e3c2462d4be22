"""scikit-learn's scorers, taken apart so that they can share one prediction."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from modelcmp.errors import InputError, UndefinedMetricError
from modelcmp.metrics.formula import CLASSIFICATION, NUMERIC, SINGLE_LABEL, Array, Formula
from modelcmp.metrics.gradients import GRADIENTS
from modelcmp.metrics.responses import own_copy
from modelcmp.metrics.target import Target
from modelcmp.wording import listed

_EITHER = ("decision_function", "predict_proba")
_RESPONSES = {
    ("predict",): "predict",
    ("predict_proba",): "predict_proba",
    ("decision_function",): "decision_function",
    _EITHER: "decision_function",
}
_REGRESSION_NAME = re.compile("error|deviance|variance|r2")


@dataclass(frozen=True)
class Parts:
    """What `make_scorer` was given."""

    function: Callable[..., Any]
    sign: int
    keywords: Mapping[str, Any]
    methods: tuple[str, ...]

    @property
    def response(self) -> str | None:
        """None if only the scorer itself can fetch its output."""
        return _RESPONSES.get(self.methods)

    @property
    def pos_label(self) -> Any:
        return (_defaults(self.function) | dict(self.keywords)).get("pos_label")

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that make a difference, in a fixed order."""
        defaults = _defaults(self.function)
        return {
            key: value
            for key, value in sorted(self.keywords.items())
            if repr(value) != repr(defaults.get(key)) and not (key == "pos_label" and value is None)
        }


def parts_of(scorer: Any) -> Parts | None:
    """None unless `make_scorer` made it. scikit-learn has no public way to look inside one."""
    try:
        methods = scorer._response_method
        methods = (methods,) if isinstance(methods, str) else tuple(methods)
        return Parts(scorer._score_func, scorer._sign, scorer._kwargs, methods)
    except AttributeError:
        return None


@dataclass(frozen=True, kw_only=True)
class ScorerFormula(Formula):
    """The function inside a scorer, with the scorer's keywords."""

    function: Callable[..., Any]
    keywords: Mapping[str, Any]
    bounds: tuple[float, float] = (-math.inf, math.inf)
    # The class whose scores the function expects, if it names one.
    pos_label: Any = None
    # Whether the function must be told the classes, in case the rows lack one.
    needs_labels: bool = False

    def value(self, target: Target, y_true: Array, output: Array) -> float:
        return self.call(target, y_true, output)

    def weighted_value(self, target: Target, y_true: Array, output: Array, weights: Array) -> float:
        return self.call(target, y_true, output, sample_weight=weights)

    def gradient(
        self, target: Target, y_true: Array, output: Array, weights: Array
    ) -> Array | None:
        known = GRADIENTS.get(getattr(self.function, "__name__", ""))
        if known is None or not is_standard(self.function) or self.keywords.keys() - {"k"}:
            return None
        return known(target, y_true, output, weights, **self.keywords)

    def call(self, target: Target, y_true: Any, output: Array, **weights: Any) -> Any:
        """What the function returns. `y_true` may be a Series or a DataFrame."""
        keywords = {**self.keywords, **weights}
        if self.needs_labels and target.classes is not None:
            keywords["labels"] = target.classes
            if len(target.labels) == 2 and takes(self.function, "pos_label"):
                keywords["pos_label"] = target.labels[target.scored]
        if "multi_class" in keywords and target.labels:
            _check_every_class(target, np.ravel(y_true))
        if _follows_pos_label(self.function, keywords, self.response, target):
            keywords["pos_label"] = target.pos_label
        if self.response != "predict" and target.kind == "binary":
            if self._wants_other_class(target, keywords.get("pos_label")):
                output = self._of_other_class(output)
            elif target.scored == 0 and _reads_last_class(self.function):
                y_true = 1 - target.encode(np.ravel(y_true))
                keywords |= {"labels": [0, 1]} if "labels" in keywords else {}
        try:
            return self.function(y_true, output, **keywords)
        except InputError:
            raise
        except ValueError as error:
            raise UndefinedMetricError(" ".join(str(error).split()).rstrip(".")) from error

    def _wants_other_class(self, target: Target, stated: Any) -> bool:
        if stated is not None and stated not in target.labels:
            raise InputError(
                f"The scorer's pos_label is {stated!r}, which is not a class of the target. "
                f"Choose from {listed(map(repr, target.labels))}."
            )
        wanted = self.pos_label if stated is None else stated
        return wanted in target.labels and target.labels.index(wanted) != target.scored

    def _of_other_class(self, output: Array) -> Array:
        return 1 - output if self.response == "predict_proba" else -output.astype(float)


@dataclass(frozen=True, kw_only=True)
class EitherScorerFormula(ScorerFormula):
    """A scorer of decision values or probabilities, where no model is at hand to tell which."""

    def _of_other_class(self, output: Array) -> Array:
        return 1 - output if output.min() >= 0 and output.max() <= 1 else -output.astype(float)


def _check_every_class(target: Target, y_true: Array) -> None:
    rows = np.bincount(target.encode(y_true), minlength=len(target.labels))
    if not rows.all():
        raise UndefinedMetricError(f"no row has the class {target.labels[rows.argmin()]!r}")


@dataclass(frozen=True)
class EstimatorScorer:
    """A `scorer(estimator, X, y)` as the function of a Metric, whose output is (estimator, X)."""

    scorer: Callable[..., Any]
    sign: int = 1

    def __call__(self, y_true: Any, output: tuple[Any, Any], **weights: Any) -> Any:
        estimator, X = output
        value = self.scorer(estimator, own_copy(X), y_true, **weights)
        return value if self.sign > 0 else -value


def estimator_scorer(scorer: Any, parts: Parts, target: Target) -> EstimatorScorer:
    """A scorer that fetches its own output, for the stated positive class if it names none."""
    if _follows_pos_label(parts.function, parts.keywords, parts.methods[0], target):
        scorer = make_scorer(
            parts.function,
            response_method=parts.methods,
            greater_is_better=parts.sign > 0,
            **{**parts.keywords, "pos_label": target.pos_label},
        )
    return EstimatorScorer(scorer, parts.sign)


def asks_for_metadata(scorer: Any) -> bool:
    """Whether `set_score_request` asked for weights or the like."""
    return any(scorer.get_metadata_routing().score.requests.values())


def scorer_names() -> dict[str, str]:
    """scikit-learn's names for its scorers, keyed by the same without `neg_`."""
    return {name.removeprefix("neg_"): name for name in get_scorer_names()}


def named_formula(name: str) -> Formula | None:
    """The formula of one of scikit-learn's scorers, named without `neg_`."""
    if name not in (names := scorer_names()):
        return None
    parts = parts_of(get_scorer(names[name]))
    assert parts is not None and parts.response is not None
    kinds: tuple[str, ...] = SINGLE_LABEL
    if _REGRESSION_NAME.search(name):
        kinds = NUMERIC
    elif "multi_class" in parts.settings:
        kinds = CLASSIFICATION
    return ScorerFormula(
        function=parts.function,
        keywords=parts.settings,
        kinds=kinds,
        higher_is_better=parts.sign > 0,
        response=parts.response,
        needs_labels=parts.response != "predict",
    )


def scorer_formula(parts: Parts, target: Target) -> Formula | None:
    """The formula of a user's scorer; None if only the scorer itself can fetch its output."""
    if parts.response is None:
        return None
    formula = ScorerFormula(
        function=parts.function,
        keywords=dict(parts.keywords),
        kinds=(*CLASSIFICATION, "regression") if parts.response == "predict" else CLASSIFICATION,
        higher_is_better=parts.sign > 0,
        response=parts.response,
        pos_label=parts.pos_label,
    )
    if parts.methods != _EITHER or parts.pos_label is None or is_standard(parts.function):
        return formula
    # The other class has −d of a decision value but 1 − p of a probability: ask the model.
    is_own = not _follows_pos_label(parts.function, parts.keywords, parts.response, target)
    if target.kind == "binary" and is_own and parts.pos_label == target.labels[1 - target.scored]:
        return None
    return EitherScorerFormula(**vars(formula))


def standard_name(parts: Parts) -> str | None:
    """The name of scikit-learn's own scorer that computes the same, if there is one."""
    for name, full_name in scorer_names().items():
        known = parts_of(get_scorer(full_name))
        if (
            known is not None
            and (known.function, known.response) == (parts.function, parts.response)
            and repr(known.settings) == repr(parts.settings)
        ):
            return name
    return None


def is_standard(function: Any) -> bool:
    """Whether it is one of scikit-learn's metrics."""
    module = getattr(getattr(function, "func", function), "__module__", "")
    return str(module).startswith("sklearn.metrics")


def takes(function: Any, keyword: str) -> bool:
    try:
        return keyword in inspect.signature(function).parameters
    except ValueError:  # a built-in without a signature
        return False


def _follows_pos_label(
    function: Any, keywords: Mapping[str, Any], response: str, target: Target
) -> bool:
    """Whether to hand the function the stated positive class."""
    return target.pos_label is not None and leaves_class_open(function, keywords, response)


def leaves_class_open(function: Any, keywords: Mapping[str, Any], response: str) -> bool:
    """Whether the function describes one class, and its scorer does not say which."""
    if not takes(function, "pos_label"):
        return False
    given = {**getattr(function, "keywords", {}), **keywords}
    is_averaged = response == "predict" and given.get("average", "binary") != "binary"
    return given.get("pos_label") is None and not (is_averaged and is_standard(function))


def _reads_last_class(function: Any) -> bool:
    return is_standard(function) and not takes(function, "pos_label")


def _defaults(function: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}
