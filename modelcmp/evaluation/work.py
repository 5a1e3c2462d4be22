"""The task that one dataset poses, the fits that it calls for, and how its design is scored."""

import math
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config

from modelcmp.design import Design
from modelcmp.errors import InputError, UndefinedMetricError
from modelcmp.evaluation.candidates import Candidate
from modelcmp.evaluation.dataset import Dataset
from modelcmp.evaluation.fitting import Job, fitted_clone, score
from modelcmp.evaluation.functions import FunctionModel
from modelcmp.evaluation.pool import check_n_jobs
from modelcmp.files import FilePath
from modelcmp.metrics.formula import is_mean_over_rows
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import parse_scoring
from modelcmp.metrics.target import Target
from modelcmp.metrics.task import is_amount, is_plainly_amount
from modelcmp.scores.record import (
    ALL_ROWS,
    Fit,
    FitKey,
    HalfKey,
    Key,
    keeping_metrics,
    pooled_outputs,
)
from modelcmp.scores.scores import Scores
from modelcmp.splits.half_samples import HalfShape, half_sample_splits, half_shape_for
from modelcmp.splits.plan import Plan
from modelcmp.splits.rows import number_groups
from modelcmp.splits.splitter import Split


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `evaluate`, and what `compare` adds to them."""

    cv: Any
    scoring: Any
    # For the datasets that have none of their own.
    groups: Any = None
    params: Any
    n_jobs: int | None
    error_score: str | float
    keep_predictions: bool
    reuse: Scores | FilePath | None
    checkpoint: FilePath | None
    progress: bool | None
    random_state: Any
    confirm: bool | None = None
    verify: bool = True
    pos_label: Any = None
    sample_weight: Any = None
    # Whether the half-sample t-test was named, so that even a design without a default gets fits.
    needs_halves: bool = False
    # Whether predictions are worth repeating a fit for, given the splits. It may refuse them.
    needs_predictions: Callable[[Plan], bool] = lambda _plan: True
    looks: tuple[int, ...] = ()
    # Whether `cv` was filled in for a user who gave none.
    cv_is_default: bool = False

    def __post_init__(self) -> None:
        check_n_jobs(self.n_jobs)
        if not isinstance(self.confirm, bool | np.bool_ | None):
            raise InputError(f"`confirm=` must be True, False or None; got {self.confirm!r}.")
        if not isinstance(self.verify, bool | np.bool_):
            raise InputError(f"`verify=` must be True or False; got {self.verify!r}.")
        if not isinstance(self.reuse, Scores | str | os.PathLike | None):
            raise InputError(
                f"`reuse=` takes Scores or their file; got a {type(self.reuse).__name__}. "
                "A comparison has them as .scores."
            )
        score = self.error_score
        if not (score in ("raise", "nan") or (isinstance(score, float) and math.isnan(score))):
            raise InputError(
                f'`error_score=` must be "raise" or nan; got {score!r}. A number in place of a '
                'score would bias every test. To rank failures last, use `missing="worst"`.'
            )

    def half_shape(self, design: Design) -> HalfShape | None:
        shape = half_shape_for(replace(design, looks=self.looks), self.confirm)
        if shape is None and self.needs_halves and self.confirm is None:
            return half_shape_for(design, confirm=True)
        return shape

    @property
    def raise_errors(self) -> bool:
        return self.error_score == "raise"


# Up to this many whole numbers are taken for classes without asking the models.
_FEW_VALUES = 10
_TRIAL_ROWS = 500


@dataclass(frozen=True)
class Work:
    """Every model on every split of one dataset."""

    data: Dataset
    plan: Plan
    models: Sequence[Candidate]
    options: Options
    seed: int
    needs_predictions: bool
    half_shape: HalfShape | None
    # The models that hold the user's own code.
    own_models: Collection[str]
    sklearn_config: Mapping[str, Any] = field(default_factory=get_config)

    def __post_init__(self) -> None:
        for metric in self.pooled_metrics:
            if metric.response == "estimator":
                raise InputError(
                    f"Leave-one-out scores pooled predictions, but {metric.name!r} needs a fitted "
                    "model. Give it as a Metric of (y_true, predictions), or choose another `cv=`."
                )

    @property
    def keeps_predictions(self) -> bool:
        return self.options.keep_predictions or self._is_tested_on_predictions

    @property
    def _is_tested_on_predictions(self) -> bool:
        return self.plan.design.is_leave_one_out or self.plan.design.is_runs

    @property
    def pooled_metrics(self) -> list[Metric]:
        """Under leave-one-out, the metrics that are not the mean of the splits' scores."""
        if not self.plan.design.is_leave_one_out:
            return []
        uneven = self.plan.design.grouped or self.data.rows.weights is not None
        return [metric for metric in self.data.metrics if uneven or not is_mean_over_rows(metric)]

    @property
    def n_fits(self) -> int:
        return (len(self.plan.splits) + len(self.half_splits)) * len(self.models)

    @cached_property
    def n_units(self) -> int:
        groups = self.data.rows.groups
        return len(self.data.rows) if groups is None else int(number_groups(groups).max()) + 1

    @cached_property
    def half_splits(self) -> list[Split]:
        if self.half_shape is None:
            return []
        n_halvings, n_folds = self.half_shape
        if self.n_units < 2 * n_folds:
            return []
        return half_sample_splits(
            self.data.rows.y,
            self.data.rows.groups,
            stratified=self.plan.design.stratified,
            random_state=self.seed,
            n_halvings=n_halvings,
            n_folds=n_folds,
        )

    def jobs(self) -> Iterator[Job]:
        yield from self.whole_jobs()
        if self.half_shape is None:
            return
        for split, model in product(self.half_splits, self.models):
            halving, half = divmod(split.repeat, 2)
            key = HalfKey(self.data.name, model.name, halving, half, split.fold, self.half_shape[1])
            yield self._job(key, model, split)

    def whole_jobs(self) -> Iterator[Job]:
        """Split by split, so that an unfinished run holds pairs of scores."""
        splits = list(self.plan.splits)
        if self.plan.design.is_bootstrap:
            rows = np.arange(len(self.data.rows))
            splits.append(Split(ALL_ROWS, ALL_ROWS, rows, rows))
        for split, model in product(splits, self.models):
            yield self._job(
                FitKey(self.data.name, model.name, split.repeat, split.fold), model, split
            )

    def _job(self, key: Key, model: Candidate, split: Split) -> Job:
        is_whole = isinstance(key, FitKey)
        return Job(
            key=key,
            model=model,
            split=split,
            metric_names=self._split_metrics,
            keep_predictions=is_whole and self.keeps_predictions,
            raise_errors=is_whole and self.options.raise_errors,
            seed=self.seed,
            sklearn_config=self.sklearn_config,
            keep_sample=is_whole and model.name in self.own_models,
        )

    @cached_property
    def _split_metrics(self) -> tuple[str, ...]:
        pooled = self.pooled_metrics
        return tuple(metric.name for metric in self.data.metrics if metric not in pooled)

    def finish_from(self, earlier: Fit, job: Job) -> Fit | None:
        """The job's result, if an earlier fit has its scores or the predictions to compute them."""
        wanted = set(job.metric_names)
        fit = keeping_metrics(earlier, wanted)
        if job.key.fold == ALL_ROWS:
            return fit if fit.training_values.keys() == wanted else None
        responses = {metric.response for metric in self.data.metrics} - {"estimator"}
        has_predictions = fit.rows is not None and responses <= fit.outputs.keys()
        needs_predictions = self.needs_predictions or self._is_tested_on_predictions
        if job.keep_predictions and needs_predictions and not has_predictions:
            return None
        if missing := [m for m in job.metrics(self.data) if m.name not in fit.values]:
            if fit.rows is None or any(metric.response not in fit.outputs for metric in missing):
                return None
            try:
                added, failure = score(self.data, missing, fit.rows, fit.outputs, job.raise_errors)
            except UndefinedMetricError:
                return None  # the fit will fail in the same way, and say where
            fit = replace(fit, values={**fit.values, **added}, error=failure)
        if job.keep_predictions and has_predictions:
            return replace(fit, outputs={name: fit.outputs[name] for name in sorted(responses)})
        return replace(fit, rows=None, outputs={})

    def pooled_fits(self, fits: Mapping[Key, Fit]) -> Iterator[Fit]:
        """Each model's scores on its pooled predictions, once all of its fits are done."""
        metrics, raise_errors = self.pooled_metrics, self.options.raise_errors
        for model in self.models if metrics else ():
            name = self.data.name
            own = [fits[FitKey(name, model.name, s.repeat, s.fold)] for s in self.plan.splits]
            fit = Fit(FitKey(name, model.name, ALL_ROWS, ALL_ROWS), n_test=len(self.data.rows))
            if any(part.rows is None for part in own):
                yield replace(fit, values={metric.name: np.nan for metric in metrics})
            else:
                rows, outputs = pooled_outputs(own)
                try:
                    values, failure = score(self.data, metrics, rows, outputs, raise_errors)
                except UndefinedMetricError as error:
                    raise UndefinedMetricError(f"For {fit.key}: {error}") from error
                yield replace(fit, values=values, error=failure)


def metrics_needing_more_rows(data: Dataset, plan: Plan) -> list[str]:
    """The metrics whose mean over such small test sets is not their value on the predictions.

    On one row, RMSE is the absolute error and a weight cancels. On two, F1 and R² mean nothing.
    """
    if plan.design.is_leave_one_out or len(plan.splits) == 1:
        return []
    n_rows = fmean(split.n_test for split in plan.splits)

    def fewest_rows(metric: Metric) -> int:
        if is_mean_over_rows(metric):
            return 1 if data.rows.weights is None else 2
        return 2 if metric.name == "rmse" else 3

    return [metric.name for metric in data.metrics if n_rows < fewest_rows(metric)]


def is_regression(models: Sequence[Candidate], data: Dataset, scoring: Any = None) -> bool:
    """The models say what the task is. If none does, the metrics, y and the predictions do."""
    tasks, y = {model.task for model in models}, data.rows.y
    if tasks & {"regressor", "classifier"}:
        return "regressor" in tasks
    metrics = [] if scoring is None else parse_scoring(scoring, Target("regression"))
    if (plainly := is_plainly_amount(y, metrics)) is not None:
        return plainly
    if len(np.unique(y)) <= _FEW_VALUES:
        return False
    trials = (_trial_predictions(model, data) for model in models)
    predictions = [output for output in trials if output is not None]
    return bool(predictions) and is_amount(y, metrics, predictions) is not False


def _trial_predictions(model: Candidate, data: Dataset) -> NDArray[Any] | None:
    """What a fit on some rows predicts for others, unless the model is evidently a classifier."""
    if hasattr(model.estimator, "predict_proba") and not isinstance(model.estimator, FunctionModel):
        return None
    rows = np.random.RandomState(0).permutation(len(data.rows))[:_TRIAL_ROWS]
    test, train = map(np.sort, np.split(rows, [len(rows) // 5]))
    try:
        fitted, _ = fitted_clone(data, model, train, 0, FitKey(data.name, model.name, 0, 0))
        return np.squeeze(fitted.predict(data.features(model, test, train)))
    except Exception:  # the real fits will say what is wrong, and where
        return None
