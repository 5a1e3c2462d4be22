"""Metrics of how well scores put one class above the other."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from modelcmp.errors import InputError, UndefinedMetricError
from modelcmp.metrics.formula import (
    Array,
    Formula,
    Weighted,
    paired_arrays,
    ratio,
    ratio_or_nan,
)
from modelcmp.metrics.target import (
    Target,
    ask_for_positive_class,
    describe_target,
    is_numeric,
    require_positive_class,
    with_pos_label,
)


def break_even_point(y_true: ArrayLike, scores: ArrayLike, *, pos_label: Any = None) -> float:
    """The precision at the threshold where it equals recall.

    That is the share of positives among the P top-scored rows, P being the number of positives.
    Rows that tie at the threshold count in proportion.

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
    float

    Examples
    --------
    >>> break_even_point([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return float(break_even(*counts_of_scores(y_true, scores, pos_label)))


def counts_of_scores(y_true: Any, scores: Any, pos_label: Any) -> tuple[Array, Array]:
    """`level_counts` of a user's own input, whose positive class must be named or plain."""
    counts = level_counts(*positives_and_scores(y_true, scores, pos_label))
    target = with_pos_label(describe_target(y_true, regression=False), pos_label)
    require_positive_class(target, "The meaning of the scores")
    return counts


def positives_and_scores(y_true: Any, scores: Any, pos_label: Any) -> tuple[Array, Array]:
    """Which rows are positive, and one checked score for each. Both classes must be there."""
    truth, values = paired_arrays(y_true, scores)
    target = describe_target(truth, regression=False)
    if len(target.labels) == 1:
        raise UndefinedMetricError(
            f"y_true has only the class {target.labels[0]!r}. A ranking needs rows of both classes."
        )
    if target.kind != "binary":
        raise InputError("y_true must be one column with two classes. Set one against the rest.")
    at = with_pos_label(target, pos_label).scored
    if values.shape[1:] == (2,):
        values = values[:, at]
    check_one_score(values)
    return target.encode(truth) == at, values


def check_scored_class(y: Array, columns: Collection[Array], target: Target) -> None:
    """Refuse single columns of scores if nothing says which of two classes they are for."""
    if target.pos_label is not None or not columns:
        return
    require_positive_class(target, "The meaning of one column of scores")
    positive = target.encode(y) == target.scored
    if positive.all() or not positive.any():
        return
    # The standard error of the AUC of random scores.
    noise = math.sqrt((len(y) + 1) / (12 * positive.sum() * (~positive).sum()))
    if all(auc(*level_counts(positive, scores)) < 0.5 - 3 * noise for scores in columns):
        raise InputError(
            f"Every model's scores are lower for the class {target.labels[1]!r}, so they seem to "
            f"be those of {target.labels[0]!r}. {ask_for_positive_class(target)}"
        )


def check_one_score(scores: Array) -> None:
    if scores.ndim != 1 or not is_numeric(scores):
        raise InputError("Scores must be one number for each row, higher for the positive class.")


def level_counts(positive: Array, scores: Array) -> tuple[Array, Array]:
    """The positives and the negatives at each distinct score, from the highest down."""
    level, size = _levels(scores)
    return np.bincount(level, positive, size), np.bincount(level, ~positive, size)


def _levels(scores: Array) -> tuple[Array, int]:
    """Each row's place among the distinct scores, from the highest down, and their number."""
    distinct, level = np.unique(scores, return_inverse=True)
    return len(distinct) - 1 - level, len(distinct)


def auc(positives: Array, negatives: Array) -> Any:
    """The share of (positive, negative) pairs that are in order, ties counting half."""
    in_order = (negatives * (positives.cumsum(axis=0) - positives / 2)).sum(axis=0)
    return ratio_or_nan(in_order, positives.sum(axis=0) * negatives.sum(axis=0))


def auc_slopes(positives: Array, negatives: Array) -> tuple[Array, Array]:
    """What a positive row, and a negative one, adds to the AUC at each level."""
    area, n_positives, n_negatives = auc(positives, negatives), positives.sum(), negatives.sum()
    below = 1 - (negatives.cumsum() - negatives / 2) / n_negatives
    above = (positives.cumsum() - positives / 2) / n_positives
    return (below - area) / n_positives, (above - area) / n_negatives


def one_minus_auc(positives: Array, negatives: Array) -> Any:
    return auc(negatives, positives)


def one_minus_auc_slopes(positives: Array, negatives: Array) -> tuple[Array, Array]:
    of_negatives, of_positives = auc_slopes(negatives, positives)
    return of_positives, of_negatives


def average_precision(positives: Array, negatives: Array) -> Any:
    precision = ratio(positives.cumsum(axis=0), (positives + negatives).cumsum(axis=0))
    return ratio_or_nan((positives * precision).sum(axis=0), positives.sum(axis=0))


def average_precision_slopes(positives: Array, negatives: Array) -> tuple[Array, Array]:
    rows = (positives + negatives).cumsum()
    precision, shares = ratio(positives.cumsum(), rows), ratio(positives, rows)
    # A row changes the precision of every positive at its own level or below.
    gain, loss = ((shares * part)[::-1].cumsum()[::-1] for part in (1 - precision, precision))
    own = precision - average_precision(positives, negatives)
    return (own + gain) / positives.sum(), -loss / positives.sum()


def break_even(positives: Array, negatives: Array) -> Any:
    rows, wanted = positives + negatives, positives.sum(axis=0)
    taken = np.clip(wanted - (rows.cumsum(axis=0) - rows), 0, rows)
    return ratio_or_nan((positives * ratio(taken, rows)).sum(axis=0), wanted)


def break_even_slopes(positives: Array, negatives: Array) -> tuple[Array, Array]:
    rows, wanted = positives + negatives, positives.sum()
    above, through = rows.cumsum() - rows, rows.cumsum()
    taken = np.where(rows > 0, ratio(np.clip(wanted - above, 0, rows), rows), above < wanted)
    # Moving the threshold takes in or drops rows as precise as those around it.
    reach = wanted ** (2 / 3)
    is_near = (through > wanted - reach) & (above < wanted + reach)
    at_threshold = positives[is_near].sum() / rows[is_near].sum()
    of_positives = taken - break_even(positives, negatives) + at_threshold * (1 - taken)
    return of_positives / wanted, -at_threshold * taken / wanted


# For each function of `level_counts`, its derivatives by the positives and by the negatives.
SLOPES: dict[Any, Callable[[Array, Array], tuple[Array, Array]]] = {
    auc: auc_slopes,
    one_minus_auc: one_minus_auc_slopes,
    average_precision: average_precision_slopes,
    break_even: break_even_slopes,
}


@dataclass(frozen=True, kw_only=True)
class RankFormula(Formula):
    """A function of `level_counts`; with a column per class or label, its mean over the columns."""

    of_levels: Callable[[Array, Array], Any]
    response: str = "decision_function"

    def value(self, target: Target, y_true: Array, output: Array) -> float:
        values = []
        for label, positive, scores in self._problems(target, y_true, output):
            values.append(float(self.of_levels(*level_counts(positive, scores))))
            if np.isnan(values[-1]):
                raise UndefinedMetricError(_cause(target, label, positive))
        return sum(values) / len(values)

    def weighted(self, target: Target, y_true: Array, output: Array) -> Weighted:
        tallies = [_tally(*problem[1:]) for problem in self._problems(target, y_true, output)]
        return lambda weights: np.mean(
            [self.of_levels(*np.split(tally @ weights, 2)) for tally in tallies], axis=0
        )

    def gradient(self, target: Target, y_true: Array, output: Array, weights: Array) -> Array:
        gradients, slopes = [], SLOPES[self.of_levels]
        for _, positive, scores in self._problems(target, y_true, output):
            tally = _tally(positive, scores)
            gradients.append(tally.T @ np.concatenate(slopes(*np.split(tally @ weights, 2))))
        return np.mean(gradients, axis=0)

    def _problems(
        self, target: Target, y_true: Array, output: Array
    ) -> list[tuple[int, Array, Array]]:
        """Each two-class ranking: the position of its class or label, its positives, its scores."""
        if target.kind == "binary":
            check_one_score(output)
            at = target.positive if self.uses_positive_class else target.scored
            scores = output if at == target.scored else -output.astype(float)
            return [(at, target.encode(y_true) == at, scores)]
        if target.kind == "multilabel":
            truth = y_true != 0
        else:
            truth = target.encode(y_true)[:, None] == np.arange(len(target.labels))
        if truth.shape != output.shape:
            raise InputError(f"Scores need {truth.shape[1]} columns, one for each class or label.")
        return [(at, truth[:, at], output[:, at]) for at in range(truth.shape[1])]


@dataclass(frozen=True, kw_only=True)
class AveragedAuc(RankFormula):
    """The AUC of each class against the rest, or against each other class, averaged."""

    of_levels: Callable[[Array, Array], Any] = auc
    response: str = "predict_proba"
    by_pairs: bool
    # Whether an AUC counts by the rows of its class, or of its two classes.
    by_size: bool

    def value(self, target: Target, y_true: Array, output: Array) -> float:
        value = float(self.weighted(target, y_true, output)(np.ones((len(y_true), 1)))[0])
        if np.isnan(value):
            super().value(target, y_true, output)  # raises with the cause
        return value

    def weighted(self, target: Target, y_true: Array, output: Array) -> Weighted:
        terms = list(self._terms(target, y_true, output))

        def score(weights: Array) -> Array:
            counts = [np.split(tally @ weights[rows], 2) for rows, _, tally in terms]
            areas = np.array([auc(*each) for each in counts])
            if not self.by_size:
                return areas.mean(axis=0)
            sizes = np.array([counted @ weights[rows] for rows, counted, _ in terms])
            if target.kind == "multilabel":  # As in scikit-learn, an absent label is left out.
                areas[sizes == 0] = 0
            return ratio_or_nan((areas * sizes).sum(axis=0), sizes.sum(axis=0))

        return score

    def gradient(self, target: Target, y_true: Array, output: Array, weights: Array) -> Array:
        # The average is Σ size × area / Σ size, and a row changes both sums.
        top, bottom = 0.0, 0.0
        top_slopes, bottom_slopes = np.zeros((2, len(weights)))
        for rows, counted, tally in self._terms(target, y_true, output):
            size = counted @ weights[rows] if self.by_size else 1
            if size == 0:
                continue
            counts = np.split(tally @ weights[rows], 2)
            area = auc(*counts)
            top, bottom = top + size * area, bottom + size
            top_slopes[rows] += size * (tally.T @ np.concatenate(auc_slopes(*counts)))
            if self.by_size:
                top_slopes[rows] += counted * area
                bottom_slopes[rows] += counted
        return (top_slopes - bottom_slopes * top / bottom) / bottom

    def _terms(
        self, target: Target, y_true: Array, output: Array
    ) -> Iterator[tuple[Array | slice, Array, sparse.csc_array]]:
        """For each AUC: its rows, a 1 for those of them that make up its size, and its `_tally`."""
        problems = self._problems(target, y_true, output)
        if not (self.by_pairs and target.kind == "multiclass"):
            for _, positive, scores in problems:
                yield slice(None), positive.astype(float), _tally(positive, scores)
            return
        for pair in combinations(problems, 2):
            (_, is_first, _), (_, is_second, _) = pair
            rows = np.flatnonzero(is_first | is_second)
            for _, positive, scores in pair:
                yield rows, np.ones(len(rows)), _tally(positive[rows], scores[rows])


def _tally(positive: Array, scores: Array) -> sparse.csc_array:
    """The matrix that turns rows' weights into `level_counts`, stacked."""
    (level, size), n = _levels(scores), len(scores)
    marks = (np.ones(n), level + size * ~positive, np.arange(n + 1))
    return sparse.csc_array(marks, shape=(2 * size, n))


def _cause(target: Target, at: int, positive: Array) -> str:
    if len(target.labels) == 1:
        return f"the only class is {target.labels[0]!r}"
    if target.kind == "binary":
        return f"no row has the class {target.labels[1 - at if positive.any() else at]!r}"
    what = f"class {target.labels[at]!r}" if target.labels else f"label in column {at}"
    return f"{'every' if positive.any() else 'no'} row has the {what}"
