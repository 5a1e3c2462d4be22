"""Labelled batches that range from no shift to full shift, and a fitted model's metrics on them."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats import binom
from sklearn.base import is_classifier, is_regressor

from modelcmp.errors import FitError, InputError, check_count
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
from modelcmp.shift.rows import check_width, column_names, in_column_order
from modelcmp.splits.rows import check_same_order, row_codes
from modelcmp.splits.splitter import fixed_seed
from modelcmp.wording import counted

Batch = tuple[Any, Any]

# With fewer batches' worth of rows on a side, the batches are too alike to show their spread.
FEWEST_BATCHES_OF_ROWS = 3
_HARMLESS_SHARE = 0.005


def graded_batches(
    near: Batch, far: Batch, *, n_batches: int = 20, size: int = 100, random_state: Any = 0
) -> list[Batch]:
    """Mix two labelled samples into batches whose share of far rows rises evenly from 0 to 1.

    No row occurs twice in a batch, but two batches may share rows.

    Parameters
    ----------
    near : (X, y)
        Rows like the training rows, on which the model was not trained.
    far : (X, y)
        Rows that have shifted.
    n_batches : int, default 20
        The number of batches.
    size : int, default 100
        The rows in a batch. Choose about the size of the batches you will estimate.
    random_state : int, default 0
        The seed of the draws.

    Returns
    -------
    list of (X, y)
        Nearest first. DataFrames stay DataFrames, and sparse stays sparse.

    Examples
    --------
    >>> near, far = (np.zeros((30, 2)), [0] * 30), (np.ones((30, 2)), [1] * 30)
    >>> [int(y.sum()) for X, y in graded_batches(near, far, n_batches=5, size=8)]
    [0, 2, 4, 6, 8]
    """
    check_count("n_batches", n_batches, minimum=2)
    check_count("size", size)
    (X_near, y_near), (X_far, y_far) = unpack_batch(near, "near"), unpack_batch(far, "far")
    n_near, n_far = X_near.shape[0], X_far.shape[0]
    if FEWEST_BATCHES_OF_ROWS * size > (fewest := min(n_near, n_far)):
        raise InputError(
            f"Batches of {size:,} from {counted(fewest, 'row')} would be too alike to show how "
            f"a metric varies. Add rows, or pass `size={fewest // FEWEST_BATCHES_OF_ROWS}` or less."
        )
    X = stacked({"the X of near": X_near, "the X of far": X_far})
    y = stacked({"the y of near": y_near, "the y of far": y_far})
    rng = np.random.default_rng(fixed_seed(random_state))
    batches = []
    for far_count in np.linspace(0, size, n_batches).round().astype(int):
        near_rows = rng.choice(n_near, size - far_count, replace=False)
        far_rows = n_near + rng.choice(n_far, far_count, replace=False)
        rows = rng.permutation(np.concatenate([near_rows, far_rows]))
        batches.append((_take(X, rows), _take(y, rows)))
    return batches


def unpack_batch(batch: Any, name: str) -> Batch:
    """The X and y of a batch, each with a shape, and equally long."""
    if not isinstance(batch, tuple | list) or len(batch) != 2:
        raise InputError(f"Give {name} as a pair (X, y); got {type(batch).__name__}.")
    try:
        X, y = map(with_shape, batch)
    except ValueError as error:
        raise InputError(f"The rows of {name} differ in length. Make them equal.") from error
    if not X.shape or not y.shape:
        raise InputError(f"Give {name} as a pair (X, y), both with a row per case.")
    if X.shape[0] != y.shape[0]:
        raise InputError(
            f"The X of {name} has {counted(X.shape[0], 'row')}, but its y has {y.shape[0]:,}. "
            "Give one target per row."
        )
    check_same_order(X, {"y": y})
    return X, y


def stacked(parts: dict[str, Any]) -> Any:
    """Named tables or targets, one under the other, with columns matched to the first's."""
    reference, first = next(iter(parts.items()))
    tables = []
    for name, part in parts.items():
        table = in_column_order(part, column_names(first), name, reference)
        check_width(_width(table), _width(first), name, reference)
        if _holds_text(table) != _holds_text(first):
            raise InputError(
                f"Of {name} and {reference}, one holds text and one numbers. Code them alike."
            )
        tables.append(table)
    if any(sparse.issparse(table) for table in tables):
        return sparse.vstack([sparse.csr_array(table) for table in tables], format="csr")
    if all(isinstance(table, pd.DataFrame) for table in tables) or all(
        isinstance(table, pd.Series) for table in tables
    ):
        return pd.concat(tables, ignore_index=True)
    return np.concatenate([np.reshape(np.asarray(t), (-1, *first.shape[1:])) for t in tables])


def with_shape(part: Any) -> Any:
    if hasattr(part, "shape"):
        return part
    values = np.asarray(part)
    # Beside text, numpy would spell numbers and NaN as text too.
    return np.asarray(part, dtype=object) if values.dtype.kind == "U" else values


def _width(table: Any) -> int:
    return int(np.prod(table.shape[1:]))


def _holds_text(table: Any) -> bool:
    if sparse.issparse(table):
        return False
    return any(isinstance(value, str) for value in np.asarray(_take(table, np.arange(1))).ravel())


def _take(table: Any, rows: NDArray[np.intp]) -> Any:
    return table.iloc[rows].reset_index(drop=True) if hasattr(table, "iloc") else table[rows]


def refuse_training_rows(X_train: Any, batches: dict[str, Batch]) -> None:
    """Refuse batches that match more of X_train's unique rows than chance explains.

    By Good and Turing's estimate, a new row equals one that occurs once in X_train as often as a
    row of X_train equals exactly one other.
    """
    tables = {"X_train": X_train} | {name: X for name, (X, _) in batches.items()}
    ends = np.cumsum([X.shape[0] for X in tables.values()])
    known, *parts = np.split(row_codes(stacked(tables)), ends[:-1])
    counts = np.bincount(known)
    n_in_pairs = 2 * np.sum(counts == 2)
    with_three_errors = n_in_pairs + 3 * np.sqrt(2 * n_in_pairs + 1)
    by_chance = min(with_three_errors / len(counts) + _HARMLESS_SHARE, 1)
    samples = dict(zip(batches, parts, strict=True)) | {"all batches": np.concatenate(parts)}
    for name, rows in samples.items():
        distinct = np.unique(rows)
        n_matches = np.isin(distinct, np.flatnonzero(counts == 1)).sum()
        if binom.sf(n_matches - 1, len(distinct), by_chance) < 1e-4:
            raise InputError(
                f"Of the {len(rows):,} rows of {name}, {np.isin(rows, known).sum():,} are also in "
                "X_train, and would flatter the model. Use rows that it was not trained on."
            )


def overlap_of(batches: dict[str, Batch], y: NDArray[Any]) -> NDArray[np.float64]:
    """The covariance of the batches' means, if each distinct row has a variance of 1."""
    tables = {name: X for name, (X, _) in batches.items()}
    sizes = np.array([X.shape[0] for X in tables.values()])
    rows = row_codes(np.column_stack([row_codes(stacked(tables)), row_codes(y)]))
    # Values that average more than once per batch are merely common, as in discrete data.
    is_common = np.bincount(rows)[rows] > len(sizes)
    rows = np.where(is_common, len(rows) + np.arange(len(rows)), rows)
    batch = np.arange(len(sizes)).repeat(sizes)
    shares = sparse.csr_array((1 / sizes[batch], (batch, rows)))
    return np.asarray((shares @ shares.T).toarray())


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


def expected_error(model: Any, X: Any, target: Target) -> float:
    """The mean of 1 − the top probability; with several labels, of min(p, 1 − p) over them all."""
    if target.kind == "regression" or not hasattr(model, "predict_proba"):
        raise InputError(
            'The feature "confidence" needs a classifier with predict_proba, which '
            f"{type(model).__name__} is not. Leave it out of `features=`, or wrap a classifier in "
            "CalibratedClassifierCV."
        )
    p = predict_outputs(model, own_copy(X), ["predict_proba"], target)["predict_proba"]
    top = p.max(axis=1) if target.kind == "multiclass" else np.maximum(p, 1 - p)
    return float(np.mean(1 - top, dtype=float))
