"""The settings of a run, and the fits that they call for on one dataset."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config

from modelcmp.design import Design
from modelcmp.errors import InputError, UndefinedMetricError
from modelcmp.evaluation.candidates import Candidate
from modelcmp.evaluation.dataset import Dataset, load_dataset
from modelcmp.evaluation.fingerprint import fingerprint, holds_own_code
from modelcmp.evaluation.fitting import Job, fitted_clone, score
from modelcmp.evaluation.functions import FunctionModel
from modelcmp.evaluation.leaks import refuse_dated_rows
from modelcmp.files import FilePath
from modelcmp.metrics.formula import is_mean_over_rows
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import parse_scoring, positive_class
from modelcmp.metrics.target import Target
from modelcmp.metrics.task import is_amount, is_plainly_amount
from modelcmp.models.own import task_of
from modelcmp.scores.record import (
    ALL_ROWS,
    DatasetInfo,
    Fit,
    FitKey,
    HalfKey,
    Key,
    Record,
    keeping_metrics,
    pooled_outputs,
    shape_label,
    split_label,
)
from modelcmp.scores.scores import Scores
from modelcmp.splits.half_samples import HalfShape, half_sample_pairs, half_shape_for
from modelcmp.splits.kfold import LeaveOneOut
from modelcmp.splits.plan import Plan, as_splitter
from modelcmp.splits.rows import number_groups
from modelcmp.splits.splitter import Split, numbered
from modelcmp.wording import listed

# Up to this many whole numbers are taken for classes without asking the models.
_FEW_VALUES = 10
_TRIAL_ROWS = 500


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
        if self.n_jobs is not None and (not hasattr(self.n_jobs, "__index__") or self.n_jobs == 0):
            raise InputError(
                f"`n_jobs=` must count workers, or be -1 for all; got {self.n_jobs!r}."
            )
        if not isinstance(self.confirm, bool | np.bool_ | None):
            raise InputError(f"`confirm=` must be True, False or None; got {self.confirm!r}.")
        if not isinstance(self.verify, bool | np.bool_):
            raise InputError(f"`verify=` must be True or False; got {self.verify!r}.")
        if not isinstance(self.reuse, Scores | str | os.PathLike | None):
            raise InputError(
                f"`reuse=` takes Scores or their file; got a {type(self.reuse).__name__}. "
                "A comparison has them as .scores."
            )
        if str(self.error_score) not in ("raise", "nan"):
            raise InputError(
                f'`error_score=` must be "raise" or nan; got {self.error_score!r}. A number in '
                "place of a score would bias every test. To rank failures last, use "
                '`missing="worst"`.'
            )

    def for_dataset(self, keyword: str, dataset: str) -> Any:
        """The value of a setting that is either for all datasets, or a mapping from their names."""
        setting = getattr(self, keyword)
        if not isinstance(setting, Mapping):
            return setting
        return {str(name): value for name, value in setting.items()}.get(dataset)

    def half_shape(self, design: Design) -> HalfShape | None:
        shape = half_shape_for(replace(design, looks=self.looks), self.confirm)
        if shape is None and self.needs_halves and self.confirm is None:
            return half_shape_for(design, confirm=True)
        return shape


class Work:
    """Every model on every split of one dataset.

    `header` has the run's seed and the models' fingerprints, and all its datasets as `unreached`.
    """

    def __init__(
        self, name: str, source: Any, models: Sequence[Candidate], options: Options, header: Record
    ) -> None:
        assert header.seed is not None
        self.options, self._seed, self._config = options, header.seed, get_config()
        self._raise_errors = options.error_score == "raise"
        self.own_models = {name for name, code in header.models.items() if holds_own_code(code)}
        given_cv = options.for_dataset("cv", name)
        cv = as_splitter(given_cv, options.random_state)
        weights = options.for_dataset("sample_weight", name)
        data = load_dataset(name, source, models, cv=cv, groups=options.groups, weights=weights)
        if given_cv is None or options.cv_is_default:
            refuse_dated_rows(*source[:2])
        if data.rows.groups is not None:
            models = [model.for_groups() for model in models]
        self.data = data.with_task(
            models,
            regression=is_regression(models, data, options.scoring),
            scoring=options.scoring,
            pos_label=options.for_dataset("pos_label", name),
        )
        self.plan = self._plan(cv, is_alone=len(header.unreached) == 1)
        design, groups = self.plan.design, data.rows.groups
        self.models = [model.without_seeds() if design.is_runs else model for model in models]
        is_tested_on_predictions = design.is_leave_one_out or design.is_runs
        self._keeps_predictions = options.keep_predictions or is_tested_on_predictions
        self._needs_predictions = options.needs_predictions(self.plan) or is_tested_on_predictions
        self._pooled_metrics = self._metrics_to_pool()
        self._n_units = len(data.rows) if groups is None else int(number_groups(groups).max()) + 1
        self._half_shape = options.half_shape(design)
        self._half_splits = self._split_halves()
        self.jobs = list(self._jobs())

    def _split_halves(self) -> list[Split]:
        """A split's `repeat` is 2 × halving + half."""
        if self._half_shape is None or self._n_units < 2 * self._half_shape[1]:
            return []
        (n_halvings, n_folds), rows = self._half_shape, self.data.rows
        pairs = half_sample_pairs(
            rows.y,
            rows.groups,
            stratified=self.plan.design.stratified,
            random_state=self._seed,
            n_halvings=n_halvings,
            n_folds=n_folds,
        )
        return self.data.without_moved_rows(numbered(pairs, n_folds))

    def _plan(self, cv: Any, *, is_alone: bool) -> Plan:
        """The splits, unless their test sets are too small for a mean over them to make sense.

        On one row, RMSE is the absolute error and a weight cancels. On two, F1 and R² mean nothing.
        """
        data = self.data
        plan = data.plan(cv, self._seed)

        def fewest_rows(metric: Metric) -> int:
            if is_mean_over_rows(metric):
                return 1 if data.rows.weights is None else 2
            return 2 if metric.name == "rmse" else 3

        n_rows = fmean(split.n_test for split in plan.splits)
        names = [metric.name for metric in data.metrics if n_rows < fewest_rows(metric)]
        if not names or plan.design.is_leave_one_out or len(plan.splits) == 1:
            return plan
        if is_alone and plan.design.is_kfold and plan.design.n_folds == len(data.rows):
            return data.plan(LeaveOneOut(), self._seed)
        raise InputError(
            f"The test sets of {plan.design} have too few rows to compute {listed(names)} on each. "
            "Give `cv=` fewer folds, or `cv=LeaveOneOut()`, which pools the predictions; or use "
            'an unweighted mean over rows, such as `scoring="mse"` or `scoring="accuracy"`.'
        )

    def _metrics_to_pool(self) -> list[Metric]:
        """Under leave-one-out, the metrics that are not the mean of the splits' scores."""
        if not self.plan.design.is_leave_one_out:
            return []
        uneven = self.plan.design.grouped or self.data.rows.weights is not None
        metrics = [
            metric for metric in self.data.metrics if uneven or not is_mean_over_rows(metric)
        ]
        if names := listed(repr(each.name) for each in metrics if each.response == "estimator"):
            raise InputError(
                f"Leave-one-out scores pooled predictions, but {names} needs a fitted model. "
                "Give it as a Metric of (y_true, predictions), or choose another `cv=`."
            )
        return metrics

    def _jobs(self) -> Iterator[Job]:
        """Split by split, so that an unfinished run holds pairs of scores."""
        names = tuple(each.name for each in self.data.metrics if each not in self._pooled_metrics)
        job = partial(Job, metric_names=names, seed=self._seed, sklearn_config=self._config)
        splits = list(self.plan.splits)
        if self.plan.design.is_bootstrap:
            rows = np.arange(len(self.data.rows))
            splits.append(Split(ALL_ROWS, ALL_ROWS, rows, rows))
        for split, model in product(splits, self.models):
            yield job(
                FitKey(self.data.name, model.name, split.repeat, split.fold),
                model,
                split,
                keep_predictions=self._keeps_predictions,
                raise_errors=self._raise_errors,
                keep_sample=model.name in self.own_models,
            )
        for split, model in product(self._half_splits, self.models):
            assert self._half_shape is not None
            place = (*divmod(split.repeat, 2), split.fold, self._half_shape[1])
            yield job(HalfKey(self.data.name, model.name, *place), model, split)

    def describe(self) -> DatasetInfo:
        """What a run records about the dataset, for results to cite and for reuse to check."""
        data, design, splits = self.data, self.plan.design, self.plan.splits
        rows = data.rows
        if design.is_runs or (len(splits) == 1 and not design.is_holdout):
            rows = data.rows_over_time(splits[0].test)
        halves = {}
        if self._half_shape is not None and self._half_splits:
            digest = fingerprint([split.fingerprint for split in self._half_splits])
            halves[shape_label(self._half_shape)] = str(digest)
        return DatasetInfo(
            fingerprint=data.fingerprint(),
            splits={split_label(split.repeat, split.fold): split.fingerprint for split in splits},
            n_rows=len(rows),
            n_features=_count_features(data.X),
            regression=data.target.kind == "regression",
            stratified=design.stratified,
            grouped=design.grouped,
            positive_class=positive_class(data.metrics, data.target),
            rows=rows.take(np.arange(len(rows))) if self._keeps_predictions else None,
            pos_label=data.target.pos_label,
            weighted=rows.weights is not None,
            n_units=self._n_units,
            notes=data.notes,
            half_shape=self._half_shape,
            halves=halves,
        )

    def finish_from(self, earlier: Fit, job: Job) -> Fit | None:
        """The job's result, if an earlier fit has its scores or the predictions to compute them."""
        wanted = set(job.metric_names)
        fit = keeping_metrics(earlier, wanted)
        if job.key.fold == ALL_ROWS:
            return fit if fit.training_values.keys() == wanted else None
        responses = {metric.response for metric in self.data.metrics} - {"estimator"}
        has_predictions = fit.rows is not None and responses <= fit.outputs.keys()
        if job.keep_predictions and self._needs_predictions and not has_predictions:
            return None
        if missing := [m for m in job.metrics(self.data) if m.name not in fit.values]:
            if fit.rows is None or any(metric.response not in fit.outputs for metric in missing):
                return None
            added, failure = score(self.data, missing, fit.rows, fit.outputs)
            if failure and job.raise_errors:
                return None  # the fit will fail in the same way, and say where
            fit = fit._replace(values={**fit.values, **added}, error=failure)
        if job.keep_predictions and has_predictions:
            return fit._replace(outputs={name: fit.outputs[name] for name in sorted(responses)})
        return fit._replace(rows=None, outputs={})

    def pooled_fits(self, fits: Mapping[Key, Fit]) -> Iterator[Fit]:
        """Each model's scores on its pooled predictions, once all of its fits are done."""
        metrics, name = self._pooled_metrics, self.data.name
        for model in self.models if metrics else ():
            key = FitKey(name, model.name, ALL_ROWS, ALL_ROWS)
            own = [fits[FitKey(name, model.name, s.repeat, s.fold)] for s in self.plan.splits]
            values, failure = {metric.name: math.nan for metric in metrics}, None
            if all(fit.rows is not None for fit in own):
                values, failure = score(self.data, metrics, *pooled_outputs(own))
            if failure and self._raise_errors:
                raise UndefinedMetricError(f"For {key}: {failure}")
            yield Fit(key, values, n_test=len(self.data.rows), error=failure)


def _count_features(X: Any) -> int | None:
    if hasattr(X, "shape"):
        return math.prod(X.shape[1:]) if X.shape[1:] else None
    return len(X[0]) if isinstance(X, list) and isinstance(X[0], list | tuple) else None


def is_regression(models: Sequence[Candidate], data: Dataset, scoring: Any = None) -> bool:
    """The models say what the task is. If none does, the metrics, y and the predictions do."""
    tasks, y = {task_of(model.estimator) for model in models}, data.rows.y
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
