"""Influence functions of scikit-learn's slower metrics, which spare a test from resampling them.

Each gives the change in the metric per unit of each row's weight, as `Formula.gradient` does, or
None for data that it does not cover.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import entr

from modelcmp.metrics import losses
from modelcmp.metrics.formula import Array, RowScores, ratio, slopes_by_whole_rows
from modelcmp.metrics.target import Target

# In a sparser contingency table, a clustering score is too far from linear in the rows.
_ROWS_PER_CELL = 100


def _top_k_accuracy(
    target: Target, y_true: Array, scores: Array, weights: Array, k: int = 2
) -> Array | None:
    if k >= len(target.labels):
        return np.zeros(len(y_true))
    if scores.ndim == 1:
        return None
    # As in scikit-learn, the later of two tied classes ranks higher.
    top = np.argsort(scores, axis=1, kind="stable")[:, -k:]
    hits = (top == target.encode(y_true)[:, None]).any(axis=1)
    return (hits - np.average(hits, weights=weights)) / weights.sum()


def _d2_of_probabilities(
    loss: RowScores, target: Target, y_true: Array, probabilities: Array, weights: Array
) -> Array:
    shares = np.bincount(target.encode(y_true), weights, len(target.labels)) / weights.sum()
    constant = np.tile(shares, (len(y_true), 1))
    return _d2(loss(target, y_true, probabilities), loss(target, y_true, constant), weights)


def _d2_absolute_error(
    target: Target, y_true: Array, predicted: Array, weights: Array
) -> Array | None:
    if y_true.ndim == 2:
        return None
    median = np.quantile(y_true.astype(float), 0.5, weights=weights, method="inverted_cdf")
    return _d2(losses.absolute_errors(target, y_true, predicted), abs(y_true - median), weights)


def _d2(of_model: Array, of_constant: Array, weights: Array) -> Array:
    """For 1 − the model's loss / the best constant's. A shift in that constant changes nothing."""
    total = weights @ of_constant
    return ratio(ratio(weights @ of_model, total) * of_constant - of_model, total)


def _clustering(
    summarise: Callable[[Array], Array],
    score: Callable[[Array, Array, Array], Array],
    target: Target,
    y_true: Array,
    predicted: Array,
    weights: Array,
) -> Array | None:
    """`score` takes a summary of the contingency table's cells, and one of each of its margins."""
    truth, guess = target.encode(y_true), target.encode(predicted)
    size = max(truth.max(), guess.max()) + 1
    if weights.sum() < _ROWS_PER_CELL * size**2:
        return None

    def of_tables(counts: Array) -> Array:
        shares = counts / counts.sum(axis=0)
        table = shares.reshape(size, size, -1)
        return score(*map(summarise, (shares, table.sum(axis=1), table.sum(axis=0))))

    cells = truth * size + guess
    counts = np.bincount(cells, weights, size**2)
    return slopes_by_whole_rows(of_tables, counts)[cells]


def _entropy(shares: Array) -> Array:
    return entr(shares).sum(axis=0)


def _pairs_together(shares: Array) -> Array:
    """The chance that two rows fall in the same cluster."""
    return (shares**2).sum(axis=0)


def _mutual_information(joint: Array, true: Array, predicted: Array) -> Array:
    return true + predicted - joint


def _homogeneity(joint: Array, true: Array, predicted: Array) -> Array:
    return 1 - ratio(joint - predicted, true)


def _completeness(joint: Array, true: Array, predicted: Array) -> Array:
    """As in scikit-learn, a single cluster is complete."""
    return 1 - ratio(joint - true, predicted)


def _v_measure(joint: Array, true: Array, predicted: Array) -> Array:
    return ratio(2 * (true + predicted - joint), true + predicted)


def _rand(both: Array, true: Array, predicted: Array) -> Array:
    return 1 - true - predicted + 2 * both


def _fowlkes_mallows(both: Array, true: Array, predicted: Array) -> Array:
    return both / np.sqrt(true * predicted)


def _adjusted_rand(both: Array, true: Array, predicted: Array) -> Array:
    return ratio(both - true * predicted, (true + predicted) / 2 - true * predicted)


# By the name of scikit-learn's function.
GRADIENTS: dict[str, Callable[..., Array | None]] = {
    "top_k_accuracy_score": _top_k_accuracy,
    "d2_log_loss_score": partial(_d2_of_probabilities, losses.log_losses),
    "d2_brier_score": partial(_d2_of_probabilities, losses.brier_scores),
    "d2_absolute_error_score": _d2_absolute_error,
    "mutual_info_score": partial(_clustering, _entropy, _mutual_information),
    "homogeneity_score": partial(_clustering, _entropy, _homogeneity),
    "completeness_score": partial(_clustering, _entropy, _completeness),
    "v_measure_score": partial(_clustering, _entropy, _v_measure),
    "normalized_mutual_info_score": partial(_clustering, _entropy, _v_measure),
    # In a table this full, the adjustment for chance is negligible.
    "adjusted_mutual_info_score": partial(_clustering, _entropy, _v_measure),
    "rand_score": partial(_clustering, _pairs_together, _rand),
    "adjusted_rand_score": partial(_clustering, _pairs_together, _adjusted_rand),
    "fowlkes_mallows_score": partial(_clustering, _pairs_together, _fowlkes_mallows),
}
