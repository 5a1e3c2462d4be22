"""Errors that do not all cost the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from modelcmp.errors import InputError
from modelcmp.metrics.formula import Array, paired_arrays, ratio
from modelcmp.metrics.ranking import SLOPES, counts_of_scores
from modelcmp.metrics.target import as_weights
from modelcmp.wording import listed


def cost_sensitive_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    cost: Any,
    *,
    labels: Sequence[Any] | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean of `cost[true class][predicted class]`.

    Parameters
    ----------
    y_true : array-like
        The true labels.
    y_pred : array-like
        The predicted labels.
    cost : array-like, dict of dicts or DataFrame
        A square matrix, or costs keyed by label. Rows are the true classes.
    labels : sequence, optional
        The order of a plain matrix's rows and columns; by default, sorted. Give it if the rows
        may lack a class.
    sample_weight : array-like, optional
        A weight for each row.

    Returns
    -------
    float

    Examples
    --------
    >>> cost = {"ill": {"ill": 0, "well": 10}, "well": {"ill": 1, "well": 0}}
    >>> cost_sensitive_error(["ill", "well"], ["well", "ill"], cost)
    5.5
    """
    truth, guess = paired_arrays(y_true, y_pred)
    if truth.ndim != 1 or guess.ndim != 1:
        raise InputError("y_true and y_pred must each be one column of labels.")
    if isinstance(cost, Mapping):
        cost = pd.DataFrame.from_dict(dict(cost), orient="index")
    if not isinstance(cost, pd.DataFrame):
        cost = _labelled(np.asarray(cost, dtype=float), labels, truth, guess)
    costs = cost.to_numpy(dtype=float)[_locate(truth, cost.index), _locate(guess, cost.columns)]
    if not np.isfinite(costs).all():
        row = int(np.argmin(np.isfinite(costs)))
        raise InputError(
            f"`cost=` has no finite entry for predicting {guess.item(row)!r} when the truth is "
            f"{truth.item(row)!r}. Give every pair a cost, 0 included."
        )
    weights = None if sample_weight is None else as_weights(sample_weight, len(costs))
    return float(np.average(costs, weights=weights))


def _labelled(
    cost: Array, labels: Sequence[Any] | None, truth: Array, guess: Array
) -> pd.DataFrame:
    if labels is None:
        seen = {*pd.unique(truth).tolist(), *pd.unique(guess).tolist()}
        # Classes numbered from 0 are their own positions, even if some are absent.
        numbered = cost.ndim == 2 and 0 in seen and seen <= set(range(len(cost)))
        labels = range(len(cost)) if numbered else sorted(seen, key=_text_last)
    if cost.shape != (len(labels), len(labels)) or len(set(labels)) < len(labels):
        raise InputError(
            f"`cost=` has shape {cost.shape}, but the labels are {listed(map(repr, labels))}. "
            "Give a square matrix, and name each of its classes once in `labels=`."
        )
    return pd.DataFrame(cost, index=labels, columns=labels)


def _text_last(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label


def _locate(values: Array, labels: pd.Index) -> Array:
    positions = {label: position for position, label in enumerate(labels)}
    try:
        return np.array([positions[value] for value in values.tolist()])
    except KeyError as error:
        raise InputError(f"`cost=` has no entry for the label {error}. Add one.") from None


@dataclass(frozen=True, eq=False)
class CostCurve:
    """The corners of a cost curve, from left to right, and the area under it."""

    probability_cost: Array
    normalized_cost: Array
    area: float


def cost_curve(y_true: ArrayLike, scores: ArrayLike, *, pos_label: Any = None) -> CostCurve:
    """The lowest cost that any threshold reaches, for every balance of classes and costs.

    With p the share of positives, the probability cost is x = p·c_FN / (p·c_FN + (1 − p)·c_FP).
    A threshold costs FNR·x + FPR·(1 − x), and the curve is the lower envelope of those lines.
    Its area, the expected total cost, is 0 for a perfect ranking and 0.25 for a constant score.

    Parameters
    ----------
    y_true : array-like
        Labels of two classes.
    scores : array-like
        Higher for rows that are more likely positive.
    pos_label : optional
        The positive class. It is needed unless the labels are 0 and 1, ±1, booleans, or no and yes.

    Returns
    -------
    CostCurve
        The corners, as `.probability_cost` and `.normalized_cost`, and the `.area` under them.

    References
    ----------
    Drummond and Holte (2006). Cost curves: An improved method for visualizing classifier
    performance. Machine Learning 65, 95–130.

    Examples
    --------
    >>> cost_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).area
    0.125
    """
    return _envelope(*counts_of_scores(y_true, scores, pos_label))


def expected_cost(positives: Array, negatives: Array) -> Any:
    """The area under the cost curve, from `level_counts`."""
    if positives.ndim == 2:
        return np.array(list(map(expected_cost, positives.T, negatives.T)))
    return _envelope(positives, negatives).area if positives.any() and negatives.any() else np.nan


def expected_cost_slopes(positives: Array, negatives: Array) -> tuple[Array, Array]:
    """What a positive row, and a negative one, adds to the area at each level.

    An edge of the hull adds rise·run / 2(rise + run) to the area. It may hold few rows of a
    class, so these are the changes from taking a whole row away, as in the jackknife.
    """
    starts, rise, run = _hull(positives, negatives)
    edge = np.maximum(starts.searchsorted(np.arange(len(positives)), side="right") - 1, 0)
    less_rise = np.maximum(rise - 1 / positives.sum(), 0)
    less_run = np.maximum(run - 1 / negatives.sum(), 0)
    missed = ratio(run**2, 2 * (rise + run) * (less_rise + run))[edge]
    alarmed = ratio(rise**2, 2 * (rise + run) * (rise + less_run))[edge]
    return (
        (missed - np.average(missed, weights=positives)) / positives.sum(),
        (alarmed - np.average(alarmed, weights=negatives)) / negatives.sum(),
    )


SLOPES[expected_cost] = expected_cost_slopes


def _hull(positives: Array, negatives: Array) -> tuple[Array, Array, Array]:
    """The edges of the ROC curve's convex hull: each one's first level, its rise and its run."""
    occupied = np.flatnonzero(positives + negatives)
    rows = (positives + negatives)[occupied]
    # They are the blocks of an isotonic fit.
    fit = isotonic_regression(positives[occupied] / rows, weights=rows, increasing=False)
    starts = occupied[fit.blocks[:-1]]
    rise = np.add.reduceat(positives, starts) / positives.sum()
    run = np.add.reduceat(negatives, starts) / negatives.sum()
    return starts, rise, run


def _envelope(positives: Array, negatives: Array) -> CostCurve:
    _, rise, run = _hull(positives, negatives)
    # The lines of an edge's two ends cross at a corner of the envelope.
    x = run / (rise + run)
    cost = (1 - rise.cumsum()) * x + run.cumsum() * (1 - x)
    inner = (x > 0) & (x < 1)
    x, cost = np.r_[0.0, x[inner], 1.0], np.r_[0.0, cost[inner], 0.0]
    return CostCurve(x, cost, float(np.trapezoid(cost, x)))
