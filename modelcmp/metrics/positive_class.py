"""Signs in the data that the wrong one of two classes is being taken as positive."""

import math
from collections.abc import Collection, Iterable, Iterator

from modelcmp.metrics.catalogue import find_formula
from modelcmp.metrics.formula import Array, formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.ranking import auc, level_counts
from modelcmp.metrics.target import Target

_LARGE_MAJORITY = 2 / 3


def doubts_on_positive_class(
    y: Array, positive: Array, scores: Collection[Array] = (), *, could_be_mistaken: bool
) -> Iterator[str]:
    """`positive` marks rows, and `scores` are each model's for that class.

    Its being the majority is a sign only if it `could_be_mistaken`: it was not stated, and matters.
    """
    if positive.all() or not positive.any():
        return
    taken, other = y[[positive.argmax(), positive.argmin()]].tolist()
    if scores and all(auc(*level_counts(positive, each)) < 0.5 for each in scores):
        yield (
            f"Every AUC is under 0.5 with {taken!r} as the positive class. "
            f"If the scores are for {other!r}, pass `pos_label={other!r}`."
        )
    elif could_be_mistaken and positive.mean() > _LARGE_MAJORITY:
        yield (
            f"The positive class is taken to be {taken!r}, which is {positive.mean():.0%} of the "
            f"rows. State it with `pos_label={taken!r}` or `pos_label={other!r}`."
        )


def doubts_on_fitted_models(aucs: Iterable[float], target: Target) -> Iterator[str]:
    """A model says itself which class its scores are for, so the remedy lies in the model."""
    known = [value for value in aucs if not math.isnan(value)]
    if known and max(known) < 0.5:
        first, last = target.labels
        yield (
            "Every AUC is under 0.5. Either no model is better than chance, or the scores are for "
            f"the wrong class, which `pos_label=` does not change. If a model's one column of "
            f"scores is for {first!r}, set its classes_ to {[last, first]!r}."
        )


def is_auc(metric: Metric) -> bool:
    return formula_of(metric) in (find_formula("roc_auc"), find_formula("roc_auc_ovr"))
