"""One metric's scores on one dataset, laid out for a test."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.analysis.samples.selection import Selection
from modelcmp.design import RUN_KINDS, Design
from modelcmp.errors import InputError
from modelcmp.scores.record import BY_NAME, DatasetInfo, Fit, FitKey, Record
from modelcmp.scores.scores import kept_fits, record_of

if TYPE_CHECKING:
    from modelcmp.metrics.metric import Metric
    from modelcmp.metrics.target import Target


@dataclass(frozen=True)
class Sample:
    """The scores of some models on the same splits. Only independent runs may leave gaps."""

    record: Record
    dataset: str
    metric: str
    # A row per (repeat, fold), in order, and a column per model.
    values: pd.DataFrame
    n_train: float
    n_test: float

    @property
    def models(self) -> list[str]:
        return list(self.values.columns)

    @property
    def info(self) -> DatasetInfo:
        return self.record.datasets[self.dataset]

    @cached_property
    def design(self) -> Design:
        """The design as it turned out on this dataset."""
        design, info = self.record.design, self.info
        if info.splits:
            design = replace(design, stratified=info.stratified, grouped=info.grouped)
        folds = self.values.index.get_level_values("repeat").value_counts()
        if design.kind == "loo":
            return design
        if design.kind in RUN_KINDS:
            return replace(design, n_repeats=int(self.values.count().max()), n_folds=1)
        if info.splits or design.kind.endswith("mx2"):
            return replace(design, n_repeats=len(folds))
        return replace(design, n_repeats=len(folds), n_folds=int(folds.max()))

    @cached_property
    def test_train_ratio(self) -> float:
        if self.n_train > 0 and self.n_test > 0:
            return self.n_test / self.n_train
        design = self.design
        if design.kind == "kfold" and design.n_folds > 1:
            return 1 / (design.n_folds - 1)
        if design.test_train_ratio is None:
            raise InputError(
                "The test needs the sizes of the training and test sets. Give the splitter as "
                "`design=`, or add n_train and n_test columns."
            )
        return design.test_train_ratio

    def scores_of(self, model: str) -> NDArray[np.float64]:
        return self._columns[model]

    @cached_property
    def _columns(self) -> dict[str, NDArray[np.float64]]:
        return dict(zip(self.models, self.values.to_numpy().T, strict=True))

    def halves_of(self, model: str) -> NDArray[np.float64]:
        """The scores as m rows of two folds."""
        if len(self.values) != 2 * self.values.index.get_level_values("repeat").nunique():
            raise InputError(
                f"An m×2 test needs both folds of every repetition on dataset {self.dataset!r}, "
                "and some are missing. Finish the run."
            )
        return self.scores_of(model).reshape(-1, 2)

    @cached_property
    def scoring(self) -> "tuple[Metric, Target] | None":
        """The metric as a function, if it and every model's predictions for it are at hand."""
        described = self.record.metrics[self.metric]
        scoring = self.metric if described.fingerprint == BY_NAME else described.metric
        if scoring is None or self.info.rows is None:
            return None
        # scikit-learn is slow to import, and scores that were made elsewhere never get here.
        from modelcmp.metrics.scoring import resolve_scoring
        from modelcmp.metrics.target import describe_target

        target = describe_target(self.info.rows.y, regression=self.info.regression)
        if target.classes is not None and self.info.classes is not None:
            target = describe_target(self.info.classes, regression=False)
        (metric,) = resolve_scoring(scoring, target)
        expected = len(self.info.splits) if self.design.kind == "loo" else len(self.values)
        for fits in self.fits.values():
            if sum(metric.response in fit.outputs for fit in fits) != expected:
                return None
        return metric, target

    @cached_property
    def fits(self) -> dict[str, list[Fit]]:
        return {model: kept_fits(self.record, self.dataset, model) for model in self.models}


def rows_by_dataset(selection: Selection) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each dataset with its rows, in the order of the datasets."""
    positions: Any = selection.rows.groupby("dataset", sort=False).indices
    for dataset in selection.metric_of:
        yield dataset, selection.rows.iloc[positions.get(dataset, [])]


def make_sample(
    selection: Selection, dataset: str, rows: pd.DataFrame, models: Sequence[str]
) -> Sample:
    """The models' scores on a dataset, refused if any is missing."""
    record = record_of(selection.scores)
    rows = rows[rows["model"].isin(models)]
    values = rows.pivot(index=["repeat", "fold"], columns="model", values="value")
    values = values.reindex(columns=list(models)).sort_index()
    gaps = values.isna()
    if record.design.kind in RUN_KINDS:
        failed = rows[rows["value"].isna()]
        gaps = gaps & gaps.all()
        for repeat, fold, model in zip(
            failed["repeat"], failed["fold"], failed["model"], strict=True
        ):
            gaps.loc[(repeat, fold), model] = True
    if gaps.to_numpy().any():
        split, model = np.argwhere(gaps.to_numpy())[0]
        _refuse_gap(record, FitKey(dataset, models[model], *values.index[split]), gaps.sum().sum())
    sizes = [rows[name].mean() if name in rows else math.nan for name in ("n_train", "n_test")]
    return Sample(record, dataset, selection.metric_of[dataset], values, *sizes)


def _refuse_gap(record: Record, key: FitKey, count: int) -> None:
    fit = record.fits.get(key)
    cause = f" The fit failed: {fit.error.rstrip('.')}." if fit and fit.error else ""
    raise InputError(
        f"The score of {key} is missing (NaN or absent; {count} in all).{cause} A test on the "
        "remaining splits could be biased: supply or finish the run, or leave the model out."
    )
