"""What a reader should know before trusting a comparison on one test set."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from modelcmp.analysis.methods.evidence import RARE_CLASS
from modelcmp.metrics.catalogue import find_formula
from modelcmp.metrics.formula import Array, formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.target import Target, is_fractional, is_indicator
from modelcmp.wording import counted, listed

# With fewer rows or groups to draw than this, the bootstrap's intervals are too narrow.
ENOUGH_FOR_BOOTSTRAP = 50
_FEW_DIFFERING_ROWS = 10
_USE_JACKKNIFE = '; `test="jackknife"` is safer'


def notes_on_data(
    metric: Metric, target: Target, y_true: Array, outputs: Mapping[str, Array]
) -> Iterator[str]:
    """The class taken as positive, and outputs that look like a mistake."""
    formula = formula_of(metric)
    if target.kind == "binary" and target.labels[1:] and target.labels != [0, 1]:
        if metric.response != "predict":
            yield f"Scores and probabilities are read as those of class {target.labels[1]!r}."
        if formula and formula.uses_positive_class:
            yield f"The positive class is {target.labels[target.positive]!r}."
    for name, output in outputs.items():
        if metric.response != "predict" and is_indicator(output):
            yield f"{name} gives only 0 and 1; if those are labels, {metric.name} understates it."
        elif metric.response == "predict" and formula and target.labels:
            yield from _unknown_labels(name, output, target)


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


def cautions_on_size(test: str, n_rows: int, groups: Array | None) -> Iterator[str]:
    n_units = n_rows if groups is None else len(pd.unique(groups))
    if test == "bootstrap" and n_units < ENOUGH_FOR_BOOTSTRAP:
        units, remedy = ("rows", "") if groups is None else ("groups", _USE_JACKKNIFE)
        yield (
            f"With under {ENOUGH_FOR_BOOTSTRAP} {units} the bootstrap overstates "
            f"significance{remedy}."
        )


def _unknown_labels(name: str, output: Array, target: Target) -> Iterator[str]:
    if output.ndim == 1 and not is_fractional(output):
        known = set(target.labels)
        if unknown := [label for label in pd.unique(output).tolist() if label not in known]:
            yield f"{name} predicts {listed(sorted(map(repr, unknown)), 3)}, which y_true lacks."


def notes_on_agreement(
    outputs: Mapping[str, Array], pairs: Sequence[tuple[str, str]]
) -> Iterator[str]:
    """Pairs that differ on too few rows for any test but an exact one."""
    close = []
    for first, second in pairs:
        if outputs[first].shape == outputs[second].shape:
            unequal = (outputs[first] != outputs[second]).reshape(len(outputs[first]), -1)
            if (rows := int(unequal.any(axis=1).sum())) < _FEW_DIFFERING_ROWS:
                close.append(f"{first} against {second} ({counted(rows, 'row')})")
    if close:
        yield (
            f"The predictions differ on few rows or none for {listed(close, 3)}, so the interval "
            "of the difference is too narrow and a small p-value, for a margin too, is unreliable."
        )


def notes_on_method(metric: Metric, test: str) -> Iterator[str]:
    """Metrics that hang on a row or two, whose noise resampling cannot measure."""
    rough = ["max_error", *(["median_absolute_error"] if test == "jackknife" else [])]
    if formula_of(metric) in [find_formula(name) for name in rough]:
        yield f"The {test} is unreliable for {metric.name}, which rests on single rows."


def notes_on_resamples(
    *, n_resamples: int, n_undefined: int, n_tails: int, alpha: float
) -> Iterator[str]:
    """Resamples that were left out, or too few. `n_tails` is pairs times sides."""
    if n_undefined:
        yield (
            f"The metric was undefined in {n_undefined:,} of {n_resamples:,} resamples. They were "
            "left out, so the result holds for test sets on which it is defined."
        )
    if n_tails / (n_resamples - n_undefined + 1) >= alpha:
        yield (
            f"{counted(n_resamples, 'resample')} may be too few for any corrected p-value to fall "
            f"below {alpha:g}. Use `n_resamples={round(10 * n_tails / alpha)}` or more."
        )
