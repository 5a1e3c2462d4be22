"""What a run records about its inputs, so that results can cite them and reuse can check them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.evaluation.candidates import Candidate
from modelcmp.evaluation.dataset import Dataset, is_lopsided
from modelcmp.evaluation.fingerprint import INCIDENTAL, fingerprint, without_index
from modelcmp.evaluation.functions import FunctionModel
from modelcmp.evaluation.work import Work
from modelcmp.metrics.scoring import positive_class
from modelcmp.scores.record import (
    DatasetInfo,
    Record,
    shape_label,
    split_label,
)

# Opens the fingerprint of a metric made of libraries' code, to tell it from one of version 1.
_LIBRARY_METRIC = "call:"


def describe_model(model: Candidate, params: Mapping[str, Any]) -> str | None:
    essential = {
        name: value for name, value in params.items() if name.split("__")[-1] not in INCIDENTAL
    }
    estimator = model.estimator
    if isinstance(estimator, FunctionModel):  # so that no change to our wrapper ends its reuse
        estimator = estimator.function
    return fingerprint((estimator, essential))


def describe_dataset(work: Work) -> DatasetInfo:
    data, plan, rows = work.data, work.plan, work.data.rows
    rarest = None
    if data.target.classes is not None:
        counts = np.bincount(data.target.encode(rows.y))
        rarest = (str(data.target.labels[counts.argmin()]), int(counts.min()))
    halves = {}
    if work.half_shape is not None and work.half_splits:
        digest = fingerprint([split.fingerprint for split in work.half_splits])
        halves[shape_label(work.half_shape)] = str(digest)
    return DatasetInfo(
        fingerprint=data_fingerprint(data, compact=True),
        splits={split_label(split.repeat, split.fold): split.fingerprint for split in plan.splits},
        n_rows=len(rows),
        n_features=_count_features(data.X),
        regression=data.target.kind == "regression",
        stratified=plan.design.stratified,
        grouped=plan.design.grouped,
        rarest_class=rarest,
        positive_class=positive_class(data.metrics, data.target),
        rows=rows.take(np.arange(len(rows))) if work.keeps_predictions else None,
        pos_label=data.target.pos_label,
        weighted=rows.weights is not None,
        dated=rows.ordered,
        n_units=work.n_units,
        notes=data.notes,
        half_shape=work.half_shape,
        halves=halves,
    )


def _count_features(X: Any) -> int | None:
    if hasattr(X, "shape"):
        return math.prod(X.shape[1:]) if X.shape[1:] else None
    return len(X[0]) if isinstance(X, list) and isinstance(X[0], list | tuple) else None


def continuing(stage: Record, header: Record) -> Record:
    """The header of a later stage of one call, in which nothing is taken to have changed.

    A splitter without a seed splits anew, but the fits keep the splits that they were made on.
    """
    datasets = {
        name: replace(info, fingerprint=known.fingerprint, splits={**info.splits, **known.splits})
        for name, info in header.datasets.items()
        for known in [stage.datasets.get(name, info)]
    }
    metrics = {name: stage.metrics.get(name, info) for name, info in header.metrics.items()}
    return replace(header, datasets=datasets, metrics=metrics)


def data_fingerprint(data: Dataset, *, compact: bool) -> str | None:
    rows, pos_label = data.rows, data.target.pos_label
    columns = [None if part is None else _as_text(part, compact) for part in (rows.y, rows.groups)]
    stated = () if rows.weights is None and pos_label is None else (rows.weights, pos_label)
    return fingerprint((without_index(data.X), columns, *stated))


def _as_text(column: np.ndarray, compact: bool) -> Any:
    """Text labels are the same whether they came as a list, an array or a Series."""
    if column.dtype.kind not in "OU":
        return column
    labels = column.tolist()
    if compact and column.ndim == 1 and is_lopsided(labels):
        codes, distinct = pd.factorize(np.array(labels, dtype=object))
        return (codes.astype("<i8"), distinct.tolist())
    return np.array(labels)
