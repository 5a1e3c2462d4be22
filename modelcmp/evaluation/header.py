"""What a run records about its inputs, so that results can cite them and reuse can check them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from modelcmp.evaluation.candidates import Candidate
from modelcmp.evaluation.dataset import Dataset
from modelcmp.evaluation.fingerprint import fingerprint, without_index
from modelcmp.metrics.formula import formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import is_named, positive_class
from modelcmp.rows import Rows
from modelcmp.scores.record import BY_NAME, DatasetInfo, MetricInfo, split_label
from modelcmp.splits.plan import Plan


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


def describe_dataset(data: Dataset, plan: Plan, *, keep_truth: bool) -> DatasetInfo:
    rarest = None
    if data.target.classes is not None:
        counts = np.bincount(data.target.encode(data.y))
        rarest = (str(data.target.labels[counts.argmin()]), int(counts.min()))
    columns = [None if column is None else _as_text(column) for column in (data.y, data.groups)]
    return DatasetInfo(
        fingerprint=fingerprint((without_index(data.X), columns)),
        splits={split_label(split.repeat, split.fold): split.fingerprint for split in plan.splits},
        n_rows=len(data.y),
        regression=data.target.kind == "regression",
        stratified=plan.design.stratified,
        grouped=plan.design.grouped,
        rarest_class=rarest,
        positive_class=positive_class(data.metrics, data.target),
        rows=Rows(data.y, data.groups).take(np.arange(len(data.y))) if keep_truth else None,
    )


def _as_text(column: np.ndarray) -> np.ndarray:
    """Text labels are the same whether they came as a list, an array or a Series."""
    return np.array(column.tolist()) if column.dtype.kind in "OU" else column
