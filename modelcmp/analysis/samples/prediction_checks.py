"""What a reader should know before trusting a comparison on one test set."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from modelcmp.analysis.samples.sample import RARE_CLASS
from modelcmp.metrics.catalogue import FORMULAS
from modelcmp.metrics.formula import Array, formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.target import Target, is_fractional, is_indicator
from modelcmp.rows import Rows
from modelcmp.wording import listed


def notes_on_data(metric: Metric, target: Target, outputs: Mapping[str, Array]) -> Iterator[str]:
    """The class taken as positive, and outputs that look like a mistake."""
    formula = formula_of(metric)
    is_plain = target.labels == [0, 1] and target.positive == 1
    if target.kind == "binary" and target.labels[1:] and not is_plain:
        if metric.response != "predict":
            scored = target.labels[target.scored]
            yield f"Scores and probabilities are read as those of class {scored!r}."
        if formula and formula.uses_positive_class:
            yield f"The positive class is {target.labels[target.positive]!r}."
    for name, output in outputs.items():
        if metric.response != "predict" and is_indicator(output):
            yield f"{name} gives only 0 and 1; if those are labels, {metric.name} understates it."
        elif metric.response == "predict" and formula and target.labels:
            yield from _unknown_labels(name, output, target)


def note_on_largest_class(
    metric: Metric, target: Target, rows: Rows, scores: Collection[float]
) -> Iterator[str]:
    """Accuracies, or error rates, that a constant guess would match."""
    formula = formula_of(metric)
    if (
        target.labels
        and formula is not None
        and formula in (FORMULAS["accuracy"], FORMULAS["error"])
    ):
        best = max(scores) if formula.higher_is_better else 1 - min(scores)
        sizes = np.bincount(target.encode(rows.y), rows.weights)
        share = sizes.max() / sizes.sum()
        # Folds of unequal size move a constant guess's mean accuracy by a hair.
        if best <= share + 0.5 / len(rows):
            yield (
                f"The best accuracy is no better than always predicting the largest class, "
                f"{target.labels[sizes.argmax()]!r} ({share:.3f}). Try "
                '`scoring="balanced_accuracy"`.'
            )


def cautions_on_classes(target: Target, y_true: Array) -> Iterator[str]:
    if target.kind == "multilabel":
        rows, names = y_true.sum(axis=0), [f"label column {at}" for at in range(y_true.shape[1])]
    elif target.labels:
        rows = np.bincount(target.encode(y_true), minlength=len(target.labels))
        names = [f"class {label!r}" for label in target.labels]
    else:
        return
    rare = [f"{names[at]} ({rows[at]:g})" for at in np.flatnonzero(rows < RARE_CLASS)]
    if rare:
        few = f"under {RARE_CLASS} rows of {listed(rare, 3)}"
        yield f"Tests and intervals are unreliable with {few}."


def _unknown_labels(name: str, output: Array, target: Target) -> Iterator[str]:
    if output.ndim == 1 and not is_fractional(output):
        known = set(target.labels)
        if unknown := [label for label in pd.unique(output).tolist() if label not in known]:
            yield f"{name} predicts {listed(sorted(map(repr, unknown)), 3)}, which y_true lacks."
