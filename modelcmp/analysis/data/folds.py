"""One metric's scores on one dataset, laid out for a test."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from modelcmp.analysis.data.base import Data, Profile
from modelcmp.analysis.data.selection import TIME_COLUMNS, Selection, bounds_holding, bounds_of
from modelcmp.design import Design
from modelcmp.errors import InputError, NoTestError
from modelcmp.scores.record import (
    BY_NAME,
    DatasetInfo,
    Fit,
    FitKey,
    Record,
    half_sample_scores,
    pooled_outputs,
)
from modelcmp.scores.scores import kept_fits
from modelcmp.stats.over_splits.half_sample import has_collapsed
from modelcmp.stats.ties import Floats

if TYPE_CHECKING:
    from modelcmp.analysis.data.one_test_set import TestSet
    from modelcmp.metrics.metric import Metric
    from modelcmp.metrics.target import Target


# The fingerprint of the mean of scores that were given per item.
BY_ITEM = "items"
USE_CORRECTED_T = (
    '`test="corrected-t"` needs no half-sample fits, but its p-value is too small with an unstable '
    "learner or a rare class."
)


@dataclass(frozen=True, eq=False)
class FoldScores(Data):
    """The scores of some models on the same splits. Only independent runs may leave gaps."""

    record: Record
    dataset: str
    metric: str
    design: Design
    # A row per (repeat, fold), in order, and a column per model.
    values: pd.DataFrame
    n_train: float
    n_test: float

    @cached_property
    def means(self) -> Mapping[str, float]:
        return self.values.mean().to_dict()

    @property
    def setting(self) -> str:
        return settings_of(self.design, len(self.values))[-1]

    @property
    def description(self) -> str:
        if math.isnan(self.n_train):
            return str(self.design)
        whole = "" if self.info.n_rows is None else f" of {self.info.n_rows:,}"
        return f"{self.design}, training on {round(self.n_train):,}{whole} rows"

    @property
    def lacks(self) -> str:
        could_be_pooled = self.design.is_leave_one_out or self.design.keeps_time_order
        if could_be_pooled and self.predictions is None:
            return "the predictions were not kept (`keep_predictions=True`)"
        return ""

    @property
    def deviations(self) -> pd.Series | None:
        # A spread of single rows would not be one of scores.
        if self.design.is_leave_one_out:
            return None
        unit = self.values.abs().max().replace(0, 1)  # The square of a diverged loss overflows.
        return (self.values / unit).std() * unit

    @cached_property
    def bounds(self) -> tuple[float, float]:
        bounds = bounds_of(self.metric, self.record.metrics[self.metric].metric)
        return bounds_holding(self.values.to_numpy(), bounds)

    @property
    def info(self) -> DatasetInfo:
        return self.record.datasets[self.dataset]

    @property
    def has_one_split(self) -> bool:
        return len(self.values) == 1 and not self.design.is_leave_one_out

    @property
    def has_redrawn_splits(self) -> bool:
        """Whether there are several scores, each on a test set of its own."""
        return len(self.values) > 1 and not (self.design.is_leave_one_out or self.design.is_runs)

    @property
    def has_folds_to_pick_on(self) -> bool:
        """Whether every repetition has two folds or more, whose test rows differ."""
        folds = self.values.index.get_level_values("repeat").value_counts()
        return self.has_redrawn_splits and self.design.is_paired and folds.min() > 1

    def other_forms(self) -> Iterator[Data]:
        design = self.design
        can_be_pooled = design.keeps_time_order or (design.is_leave_one_out and not design.grouped)
        if can_be_pooled and self.predictions is not None:
            yield self.predictions

    def as_tested(self) -> Data:
        """These scores or, if all of them are on one test set, the predictions for that."""
        if self.design.is_runs and self.scoring is not None:
            return self._runs_on_test_set()
        if not self.has_one_split:
            return self
        if self.predictions is not None:
            is_drawn = self.design.is_holdout
            return self.predictions if is_drawn else self._in_found_order(self.predictions, {})
        if self.info.n_rows is None:
            raise NoTestError(
                "There is one score per model, and a test within a dataset needs one for each fold."
            )
        raise NoTestError(
            "One split is tested on its predictions, and they or the metric's function are not "
            "available.",
            "Evaluate with `keep_predictions=True` and a metric of predictions, or repeat the "
            "split.",
        )

    def profile(self, higher_is_better: bool) -> Profile:
        scores = {
            model: (column.dropna().to_numpy(), np.ones(column.count()))
            for model, column in self.values.items()
        }
        units = "splits" if self.design.is_paired else "runs"
        return Profile(scores, self.metric, higher_is_better, units)

    def notes(self) -> Iterator[str]:
        design = self.design
        if self.scoring is not None and self.info.rows is not None:
            from modelcmp.analysis.data.one_test_set import note_on_largest_class

            yield from note_on_largest_class(*self.scoring, self.info.rows, self.means.values())
        if design.stratified:
            yield "The splits are stratified, so the result is conditional on class proportions."
        if design.is_runs:
            yield (
                "The split was fixed, so the test allows for variation between runs, but not for "
                "the choice of test set."
            )
            if (runs := self.values.count()).nunique() > 1:
                yield f"Not every model has {runs.max()} runs: {runs.idxmin()} has {runs.min()}."
        if len(design.looks) > 1:
            yield (
                f"The run could stop at any of {len(design.looks)} looks; p-values and intervals "
                "allow for that."
            )

    @cached_property
    def test_train_ratio(self) -> float:
        if self.n_train > 0 and self.n_test > 0:
            return self.n_test / self.n_train
        design = self.design
        if design.is_kfold and design.n_folds > 1:
            return 1 / (design.n_folds - 1)
        if design.test_train_ratio is None:
            raise InputError(
                "The test needs the sizes of the training and test sets. Give the splitter as "
                "`design=`, or add n_train and n_test columns."
            )
        return design.test_train_ratio

    @property
    def is_near_interpolation(self) -> bool:
        """Whether a regression has about as many features as training rows."""
        info = self.info
        if not info.regression or info.n_features is None or self.metric in TIME_COLUMNS:
            return False
        return is_near_interpolation(info.n_features, self.n_train)

    def scores_of(self, model: str) -> Floats:
        return self._columns[model]

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        return dict(zip(self.models, self.values.to_numpy().T, strict=True))

    def twofold_scores(self, model: str) -> Floats:
        """The scores as m rows of two folds."""
        if len(self.values) != 2 * self.design.n_repeats:
            raise InputError(
                f"An m×2 test needs both folds of every repetition on dataset {self.dataset!r}, "
                "and some are missing. Finish the run."
            )
        return self.scores_of(model).reshape(-1, 2)

    def row_scores(self, model: str) -> Floats:
        """The score of each test row of each split, end to end."""
        assert self.predictions is not None
        return self.predictions.row_scores[:, self.models.index(model)]

    @property
    def test_sizes(self) -> list[int]:
        return [len(fit.outputs[self._response]) for fit in self._fits[self.models[0]]]

    def half_scores(self, model: str) -> Floats:
        """The model's scores by halving, half and fold."""
        scores = self._half_scores[model]
        if scores is None:
            raise NoTestError(
                "The run is unfinished: it lacks some of its half-sample fits.",
                "To resume it, repeat its call with `checkpoint=`.",
            )
        if isinstance(scores, str):
            raise NoTestError(f"The half-sample t-test cannot be run: {scores}.", USE_CORRECTED_T)
        return scores

    @cached_property
    def collapsed(self) -> list[str]:
        """The models that half of the data leaves with no skill, so that the halves agree."""
        if not self.record.metrics[self.metric].higher_is_better:
            return []
        return [
            model
            for model, halves in self._half_scores.items()
            if isinstance(halves, np.ndarray) and has_collapsed(self.scores_of(model), halves)
        ]

    @cached_property
    def _half_scores(self) -> dict[str, Floats | str | None]:
        return {
            model: half_sample_scores(self.record, self.dataset, model, self.metric)
            for model in self.models
        }

    @cached_property
    def predictions(self) -> "TestSet | None":
        """The test rows of all splits end to end, if they can be scored."""
        if self.scoring is None:
            return None
        return self._test_set(self._fits, self.means if self.has_one_split else None)

    def _runs_on_test_set(self) -> "TestSet":
        from modelcmp.analysis.data.runs import run_name, with_runs

        runs = {
            run_name(model, fit.key.repeat) if len(fits) > 1 else model: fit
            for model, fits in self._fits.items()
            for fit in fits
        }
        each_run = self._test_set(
            {name: [fit] for name, fit in runs.items()},
            {name: fit.values[self.metric] for name, fit in runs.items()},
        )
        model_of = {name: fit.key.model for name, fit in runs.items()}
        return with_runs(self._in_found_order(each_run, model_of), model_of, self)

    def _in_found_order(self, data: "TestSet", model_of: Mapping[str, str]) -> "TestSet":
        """A fixed test set as a time series, if its neighbouring rows are correlated."""
        from modelcmp.analysis.data.dependence import neighbour_correlation

        # Groups that are mostly single rows only hold duplicates together, such as filled gaps.
        is_grouped = data.rows.groups is not None and data.effective_units < 0.75 * len(data.rows)
        # Predictions that were made elsewhere have had their order settled already.
        if not data.training or data.rows.ordered or is_grouped:
            return data
        positions = self._fits[self.models[0]][0].rows
        assert positions is not None
        is_shuffled_block = np.ptp(positions) < len(positions) and (np.diff(positions) < 0).any()
        for form in [data, data.take(np.argsort(positions))] if is_shuffled_block else [data]:
            if neighbour_correlation(form, model_of) is not None:
                return replace(form, rows=replace(form.rows, ordered=True, groups=None))
        return data

    def _test_set(
        self, fits: Mapping[str, Sequence[Fit]], scores: Mapping[str, float] | None
    ) -> "TestSet":
        from modelcmp.analysis.data.one_test_set import TestSet

        assert self.scoring is not None and self.info.rows is not None
        pooled = {name: pooled_outputs(own) for name, own in fits.items()}
        rows = self.info.rows.take(next(iter(pooled.values()))[0])
        was_trained_here = not math.isnan(self.n_train)
        # Dates matter on a fixed test set, unless the question is about new groups.
        is_fixed = self.design.kind in ("runs", "other") and not self.design.grouped
        follows_dates = rows.ordered and (is_fixed or not was_trained_here)
        ordered = self.design.keeps_time_order or follows_dates
        return TestSet(
            self.metric,
            self.design,
            *self.scoring,
            replace(rows, ordered=ordered),
            {name: outputs[self._response] for name, (_, outputs) in pooled.items()},
            scores,
            self.description if was_trained_here else "",
            self.dataset,
            tasks=self.info.tasks,
            is_sequential=self.info.sequential,
        )

    @cached_property
    def scoring(self) -> "tuple[Metric, Target] | None":
        """The metric as a function, if it and every model's predictions for it are at hand."""
        described, info = self.record.metrics[self.metric], self.info
        is_known = described.metric is not None or described.fingerprint in (BY_NAME, BY_ITEM)
        if not is_known or info.rows is None:
            return None
        # scikit-learn is slow to import, and scores that were made elsewhere never get here.
        from modelcmp.metrics.items import NO_TRUTH, item_mean
        from modelcmp.metrics.scoring import parse_scoring
        from modelcmp.metrics.target import describe_target

        labels = info.rows.y if info.classes is None else info.classes
        target = NO_TRUTH
        if not info.regression:
            target = describe_target(labels, regression=False, pos_label=info.pos_label)
        scoring = item_mean(self.metric) if described.fingerprint == BY_ITEM else described.metric
        # Not checked again: in earlier releases, a run could leave its positive class unnamed.
        (metric,) = parse_scoring(scoring or self.metric, target)
        for model, fits in self._fits.items():
            is_pooled = self.design.is_leave_one_out
            expected = len(info.splits) if is_pooled else self.values[model].count()
            if sum(metric.response in fit.outputs for fit in fits) != expected:
                return None
        return metric, target

    @property
    def _response(self) -> str:
        assert self.scoring is not None
        return self.scoring[0].response

    @cached_property
    def _fits(self) -> dict[str, list[Fit]]:
        return {model: kept_fits(self.record, self.dataset, model) for model in self.models}


def is_near_interpolation(n_features: int, n_train: float) -> bool:
    """Whether least squares would nearly interpolate, which gives its error very heavy tails."""
    return 0.75 * n_train <= n_features <= 2.5 * n_train


def settings_of(design: Design, n_splits: int) -> tuple[str, ...]:
    """The settings in which a design may come to be tested; that of its scores is the last."""
    if design.is_leave_one_out:
        return ("left-out rows", design.kind)
    if n_splits == 1:
        return ("rows", "groups") if design.is_holdout else ("series", "rows", "groups")
    if design.keeps_time_order:
        return ("series", design.kind)
    if design.is_runs:
        return ("runs and rows", design.kind)
    if not design.is_stated:
        raise NoTestError(
            "The scores do not say whether each run drew a new split, and the right test depends "
            "on that.",
            'Read them with `design="runs"` if the split was fixed, or give the splitter as '
            "`design=`.",
        )
    if design.is_twofold and design.n_repeats < 2:
        raise NoTestError("An m×2 test needs at least 2 repetitions; got 1.", "Use a larger m.")
    # Balance needs three repetitions to mean anything, and the 5x2cv t-test fails beyond five.
    if design.is_twofold and not 3 <= design.n_repeats <= 5:
        return ("random-mx2" if design.n_repeats < 3 else "balanced-mx2",)
    return (design.kind,)


def rows_by_dataset(selection: Selection) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each dataset with its rows, in the order of the datasets."""
    positions: Any = selection.rows.groupby("dataset", sort=False).indices
    for dataset in selection.metric_of:
        yield dataset, selection.rows.iloc[positions.get(dataset, [])]


def fold_scores(
    selection: Selection, dataset: str, rows: pd.DataFrame, models: Sequence[str]
) -> FoldScores:
    """The models' scores on a dataset, refused if any is missing."""
    record = selection.record
    rows = rows[rows["model"].isin(models)]
    values = rows.pivot(index=["repeat", "fold"], columns="model", values="value")
    values = values.reindex(columns=list(models)).sort_index()
    gaps = values.isna()
    if not record.design.is_paired:
        failed = rows[rows["value"].isna()]
        gaps = gaps & gaps.all()
        for repeat, fold, model in zip(
            failed["repeat"], failed["fold"], failed["model"], strict=True
        ):
            gaps.loc[(repeat, fold), model] = True
    if gaps.to_numpy().any():
        split, model = np.argwhere(gaps.to_numpy())[0]
        key = FitKey(dataset, models[model], *values.index[split])
        raise selection.gap_error(_gap_text(record, key, gaps.sum().sum()))
    sizes = [rows[name].mean() if name in rows else math.nan for name in ("n_train", "n_test")]
    design = _design_on(record.design, record.datasets[dataset], values)
    return FoldScores(record, dataset, selection.metric_of[dataset], design, values, *sizes)


def _design_on(design: Design, info: DatasetInfo, values: pd.DataFrame) -> Design:
    """The design as it turned out on one dataset."""
    if info.splits:
        design = replace(design, stratified=info.stratified, grouped=info.grouped)
    folds = values.index.get_level_values("repeat").value_counts()
    if design.is_leave_one_out:
        return design
    if not design.is_paired:
        return replace(design, n_repeats=int(values.count().max()), n_folds=1)
    if info.splits or design.is_twofold:
        return replace(design, n_repeats=len(folds))
    return replace(design, n_repeats=len(folds), n_folds=int(folds.max()))


def _gap_text(record: Record, key: FitKey, count: int) -> str:
    fit = record.fits.get(key)
    cause = f" The fit failed: {fit.error.rstrip('.')}." if fit and fit.error else ""
    return (
        f"The score of {key} is missing (NaN or absent; {count} in all).{cause} A test on the "
        "remaining splits could be biased: supply or finish the run, or leave the model out."
    )
