"""A fitted model's metrics on labelled batches."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor

from modelcmp.errors import FitError, InputError
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.responses import own_copy, predict_outputs
from modelcmp.metrics.scoring import resolve_scoring, score_outputs
from modelcmp.metrics.target import (
    Target,
    as_target_array,
    describe_target,
    is_fractional,
    with_pos_label,
)
from modelcmp.rows import Rows
from modelcmp.shift.batches import Batch, stacked
from modelcmp.shift.rows import column_names, in_column_order


class Scored(NamedTuple):
    """`values` has a row per batch and a column per metric; `y` stacks the batches' targets."""

    metrics: list[Metric]
    target: Target
    y: NDArray[Any]
    values: pd.DataFrame


def score_batches(model: Any, batches: dict[str, Batch], scoring: Any, pos_label: Any) -> Scored:
    truths = _truths(batches)
    y = stacked(truths)
    target = with_pos_label(_target(model, y), pos_label)
    metrics = resolve_scoring(scoring, target)
    responses = [metric.response for metric in metrics]
    values = []
    for (name, (X, given)), truth in zip(batches.items(), truths.values(), strict=True):
        try:
            outputs = predict_outputs(model, own_copy(X), responses, target)
            values.append(
                score_outputs(
                    metrics, target, Rows(truth), outputs, partial(_as_given, given, truth)
                )
            )
        except InputError as error:
            raise type(error)(f"On {name}: {error}") from error
        except Exception as error:
            cause = " ".join(str(error).split())
            raise FitError(f"Scoring {name} failed with {type(error).__name__}: {cause}") from error
    names = [metric.name for metric in metrics]
    return Scored(metrics, target, y, pd.DataFrame(values, columns=names))


def _as_given(given: Any, truth: NDArray[Any]) -> Any:
    return own_copy(given if isinstance(given, pd.Series) else truth)


def _truths(batches: dict[str, Batch]) -> dict[str, NDArray[Any]]:
    targets = {f"the y of {name}": y for name, (_, y) in batches.items()}
    reference, first = next(iter(targets.items()))
    return {
        name: as_target_array(
            in_column_order(y, column_names(first), name, reference), name=name.capitalize()
        )
        for name, y in targets.items()
    }


def _target(model: Any, y: NDArray[Any]) -> Target:
    declared = hasattr(model, "__sklearn_tags__") and (is_regressor(model) or is_classifier(model))
    regression = is_regressor(model) if declared else is_fractional(y)
    if not regression and y.ndim == 1 and hasattr(model, "classes_"):
        # The batches may lack a class that the model predicts.
        classes = np.asarray(model.classes_).ravel()
        y = stacked({"the model's classes": classes, "the batches' y": y})
    return describe_target(y, regression=regression)
