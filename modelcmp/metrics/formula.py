"""What the library knows about a named metric, beyond a function to call."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelcmp.errors import InputError, UndefinedMetricError
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.target import Target, as_target_array, as_weights

Array = NDArray[Any]
RowScores = Callable[[Target, Array, Array], Array]
# Takes each row's weight, whole or not, a column per resample; gives a value each, NaN if none.
Weighted = Callable[[Array], Array]

_SLOPES_AT_ONCE = 64

BINARY = ("binary",)
SINGLE_LABEL = ("binary", "multiclass")
MULTILABEL = ("multilabel",)
CLASSIFICATION = (*SINGLE_LABEL, *MULTILABEL)
# Classes that are numbers, such as grades, can be scored by distance too.
NUMERIC = ("regression", "numeric classes")


@dataclass(frozen=True, kw_only=True)
class Formula(ABC):
    """How to compute a metric, and the tasks (`kinds`) that it fits.

    A formula's class and fields are the fingerprint of a renamed metric in users' saved runs.
    """

    kinds: tuple[str, ...]
    higher_is_better: bool = True
    response: str = "predict"
    bounds: tuple[float, float] = (0.0, 1.0)
    # Whether the value depends on which class is `Target.positive`.
    uses_positive_class: bool = False
    # Whether it depends on `Target.scored` instead, as in scikit-learn's likelihood ratios.
    uses_scored_class: bool = False
    # Set if the metric is exactly the mean of these.
    per_row: RowScores | None = None

    @property
    def needs_two_classes(self) -> bool:
        """Whether rows of one class may make it constant, or turn it into another metric."""
        return self.per_row is None and self.kinds != NUMERIC

    @abstractmethod
    def value(self, target: Target, y_true: Array, output: Array) -> float:
        """The metric on these rows, or an `UndefinedMetricError` that gives the cause."""

    def weighted(self, target: Target, y_true: Array, output: Array) -> Weighted | None:
        """A way to score many resamples of these rows at once, if there is one."""
        if self.per_row is None:
            return None
        scores = self.per_row(target, y_true, output).astype(float)
        return lambda weights: scores @ weights / weights.sum(axis=0)

    def gradient(
        self, target: Target, y_true: Array, output: Array, weights: Array
    ) -> Array | None:
        """How much the metric changes per unit of each row's weight, if that is known.

        The weights average 1. A row of weight 0 gets the effect of adding it.
        """
        if self.per_row is None:
            return None
        scores = self.per_row(target, y_true, output).astype(float)
        return (scores - np.average(scores, weights=weights)) / weights.sum()

    def largest_bias(
        self, target: Target, y_true: Array, output: Array, weights: Array, units: Array
    ) -> float:
        """How far the value may be too high on average, given each row's independent unit."""
        return 0.0

    def weighted_value(self, target: Target, y_true: Array, output: Array, weights: Array) -> float:
        """`value` with sampling weights. A row of weight 0 is as good as absent."""
        y_true, output, weights = (part[weights > 0] for part in (y_true, output, weights))
        score = self.weighted(target, y_true, output)
        assert score is not None
        value = float(score(weights[:, None] / weights.max())[0])
        if np.isnan(value):
            self.value(target, y_true, output)  # raises with the cause
            raise UndefinedMetricError("the weights leave nothing to divide by")
        return value


@dataclass(frozen=True, kw_only=True)
class MeanFormula(Formula):
    """The mean of a score per row."""

    def value(self, target: Target, y_true: Array, output: Array) -> float:
        assert self.per_row is not None
        return float(self.per_row(target, y_true, output).mean(dtype=float))


@dataclass(frozen=True)
class BoundFormula:
    """A formula on one dataset: the `function` of a named Metric."""

    formula: Formula
    target: Target = field(compare=False)
    # The named metric's stand-in on a target whose `pos_label` is not its scorer's own.
    pinned: Formula | None = field(default=None, compare=False)

    def __call__(self, y_true: Any, output: Any, sample_weight: Any = None) -> float:
        truth, values = paired_arrays(y_true, output)
        if sample_weight is None:
            return self.formula.value(self.target, truth, values)
        weights = as_weights(sample_weight, len(truth))
        return self.formula.weighted_value(self.target, truth, values, weights)


def formula_of(metric: Metric) -> Formula | None:
    """The formula behind a metric; None for a user's own function."""
    return metric.function.formula if isinstance(metric.function, BoundFormula) else None


def is_mean_over_rows(metric: Metric) -> bool:
    formula = formula_of(metric)
    return formula is not None and formula.per_row is not None


def paired_arrays(y_true: Any, output: Any) -> tuple[Array, Array]:
    """The truth and a model's output as checked arrays of one length."""
    truth = as_target_array(y_true, name="y_true")
    values = as_target_array(output, name="The output")
    if len(truth) != len(values):
        raise InputError(
            f"y_true has {len(truth):,} rows and the output {len(values):,}. Give one for each row."
        )
    return truth, values


def check_same_shape(y_true: Array, output: Array) -> None:
    if y_true.shape != output.shape:
        raise InputError(
            f"The output has shape {output.shape}, but this metric needs that of the truth, "
            f"{y_true.shape}. Check the predictions, or choose another `scoring=`."
        )


def slopes(function: Callable[[Array], Array], sums: Array, steps: Array) -> Array:
    """The finite difference of a function of `sums` along each of them. It takes columns."""
    changes = []
    for batch in np.array_split(np.arange(len(sums)), -(-len(sums) // _SLOPES_AT_ONCE)):
        moved = np.tile(sums[:, None], len(batch) + 1)
        moved[batch, np.arange(len(batch))] += steps[batch]
        values = function(moved)
        changes.append(values[:-1] - values[-1])
    return np.concatenate(changes) / steps


def slopes_by_whole_rows(function: Callable[[Array], Array], counts: Array) -> Array:
    """As in the jackknife, a whole row is taken away: in a small class the derivative is less."""
    return slopes(function, counts, np.where(counts > 0, -np.minimum(counts, 1), 1))


def ratio(part: Any, whole: Any) -> Any:
    """`part / whole`, taking 0 / 0 as 0."""
    return part / (whole + (whole == 0))


def ratio_or_nan(part: Any, whole: Any) -> Any:
    return np.where(whole == 0, np.nan, ratio(part, whole))
