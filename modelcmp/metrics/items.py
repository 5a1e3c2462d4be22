"""Metrics of scores that are given per item, with no truth to compare them with."""

import math
from dataclasses import dataclass

from modelcmp.metrics.formula import Array, BoundFormula, Formula, MeanFormula
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.target import Target

NO_TRUTH = Target("regression")


@dataclass(frozen=True, kw_only=True)
class ItemFormula(Formula):
    """A formula whose "output" is each item's score or counts. It ignores the truth."""

    kinds: tuple[str, ...] = (NO_TRUTH.kind,)
    bounds: tuple[float, float] = (-math.inf, math.inf)


@dataclass(frozen=True, kw_only=True)
class ItemMean(ItemFormula, MeanFormula):
    """The mean of the items' scores."""


def item_mean(name: str) -> Metric:
    """Its direction plays no part: that of a comparison is kept with the scores."""
    formula = ItemMean(per_row=_as_given)
    return Metric(name, BoundFormula(formula, NO_TRUTH), higher_is_better=True)


def _as_given(target: Target, y_true: Array, scores: Array) -> Array:
    return scores
