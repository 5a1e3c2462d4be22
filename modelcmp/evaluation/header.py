"""What a run records about its inputs, so that results can cite them and reuse can check them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from modelcmp.evaluation.candidates import Candidate
from modelcmp.evaluation.fingerprint import fingerprint, without_index
from modelcmp.evaluation.work import Work
from modelcmp.metrics.formula import formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import is_named, positive_class
from modelcmp.scores.record import BY_NAME, DatasetInfo, MetricInfo, Record, split_label


def describe_models(
    models: Sequence[Candidate], params: Mapping[str, Mapping[str, Any]]
) -> dict[str, str | None]:
    return {
        model.name: fingerprint((model.estimator, dict(params[model.name]))) for model in models
    }


def describe_metric(metric: Metric) -> MetricInfo:
    if is_named(metric):
        return MetricInfo(metric.higher_is_better, BY_NAME)
    recipe = (formula_of(metric) or metric.function, metric.response, metric.higher_is_better)
    return MetricInfo(metric.higher_is_better, fingerprint(recipe), metric)


def describe_dataset(work: Work) -> DatasetInfo:
    data, plan, rows = work.data, work.plan, work.data.rows
    rarest = None
    if data.target.classes is not None:
        counts = np.bincount(data.target.encode(rows.y))
        rarest = (str(data.target.labels[counts.argmin()]), int(counts.min()))
    columns = [None if column is None else _as_text(column) for column in (rows.y, rows.groups)]
    halves = [split.fingerprint for split in work.half_splits]
    return DatasetInfo(
        fingerprint=fingerprint((without_index(data.X), columns)),
        splits={split_label(split.repeat, split.fold): split.fingerprint for split in plan.splits},
        n_rows=len(rows),
        regression=data.target.kind == "regression",
        stratified=plan.design.stratified,
        grouped=plan.design.grouped,
        rarest_class=rarest,
        positive_class=positive_class(data.metrics, data.target),
        rows=rows.take(np.arange(len(rows))) if work.keeps_predictions else None,
        pos_label=work.options.pos_label,
        weighted=rows.weights is not None,
        dated=rows.ordered,
        n_units=work.n_units,
        confirms=work.halved is not None,
        halves=fingerprint(halves) if halves else None,
    )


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


def _as_text(column: np.ndarray) -> np.ndarray:
    """Text labels are the same whether they came as a list, an array or a Series."""
    return np.array(column.tolist()) if column.dtype.kind in "OU" else column
