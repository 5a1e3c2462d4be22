"""The evaluator's entry points, for one dataset and for many."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import product
from typing import Any

from joblib import effective_n_jobs

from modelcmp.errors import InputError, warn
from modelcmp.evaluation import header
from modelcmp.evaluation.candidates import by_text_name, prepare_candidates
from modelcmp.evaluation.dataset import Dataset, load_dataset, params_by_model, with_task
from modelcmp.evaluation.fingerprint import describe_metric, holds_own_code
from modelcmp.evaluation.fitting import Job
from modelcmp.evaluation.leaks import refuse_dated_rows
from modelcmp.evaluation.pool import progress_bar, run_jobs
from modelcmp.evaluation.reuse import MOST_FITS, Earlier, warn_of_unverifiable
from modelcmp.evaluation.work import Options, Work, is_regression, metrics_needing_more_rows
from modelcmp.files import FilePath
from modelcmp.scores.editing import same_design
from modelcmp.scores.read import read_scores
from modelcmp.scores.record import SOLE_DATASET, Fit, HalfKey, Key, Record, frame_of, with_fits
from modelcmp.scores.scores import Scores, record_of
from modelcmp.scores.storage import Checkpoint, open_checkpoint
from modelcmp.splits.designs import splitter_name
from modelcmp.splits.kfold import LeaveOneOut
from modelcmp.splits.plan import Plan, as_splitter
from modelcmp.splits.splitter import fixed_seed
from modelcmp.wording import counted, listed


def evaluate(
    models: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    scoring: Any = None,
    groups: Any = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    error_score: str | float = "raise",
    keep_predictions: bool = False,
    reuse: Scores | FilePath | None = None,
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
    random_state: Any = 0,
    confirm: bool | None = None,
    verify: bool = True,
    pos_label: Any = None,
    sample_weight: Any = None,
) -> Scores:
    """Fit clones of every model on the same splits, and score them.

    Parameters
    ----------
    models : mapping, list or estimator
        Names and models; those in a list are named by their class. A model is an estimator, or a
        function `f(X_train, y_train, X_test)` that returns labels, numbers or class probabilities.
    X : array-like
        An array, list, DataFrame, sparse matrix or precomputed kernel.
    y : array-like
        Labels, numbers, or a 0/1 column per label. Rows are paired with X by position.
    cv : splitter, int or list, optional
        A splitter of ours or scikit-learn's, a number of folds, or a list of (train, test) pairs.
        By default `KFold(10, n_repeats=10)`, also named "kfold". Rows with dates have no default;
        "time-series" is `TimeSeriesSplit(10)`.
    scoring : str, scorer, Metric, or a list or dict of them, optional
        By default accuracy, RMSE for regressors, and Hamming loss for multi-label targets.
    groups : array-like, optional
        A label for each row. A group stays on one side of every split, and the splitters inside
        a model, such as a search's or a calibration's, keep them whole too. By default, the groups
        are those of a recurring id or of copied rows. False takes the rows as independent.
    params : mapping, optional
        Keywords for every model's `fit`, or a mapping from models' names to their own. Those with
        a value per row are cut to the training rows. They never weight the scores.
    n_jobs : int, optional
        The number of joblib workers. Results do not depend on it.
    error_score : "raise" or NaN, default "raise"
        NaN records a failed fit and goes on.
    keep_predictions : bool, default False
        Whether to keep the test rows' predictions. Leave-one-out and `FixedSplit` always do.
    reuse : Scores or path, optional
        Earlier scores, or their file. Only what they lack is fitted.
    checkpoint : path, optional
        A file that each finished fit is appended to. The same call resumes from it.
    progress : bool, optional
        Whether to show a bar. By default, on long runs in a terminal or a notebook.
    random_state : int, generator or None, default 0
        The seed of the default splitter, of the half samples, and of every model that has none.
    confirm : bool, optional
        Whether to make the fits on halves of the data that the half-sample t-test needs. By
        default they are made for the designs whose default test it is: 200 for each model with
        50 splits or more, and otherwise 60. True makes the 200, and False none.
    verify : bool, default True
        Whether to repeat up to three saved fits of your own code before reusing the rest.
    pos_label : optional
        The positive one of two classes. Needed if a metric depends on it, unless the labels are
        0 and 1, ±1, booleans, or "no" and "yes".
    sample_weight : array-like, optional
        A weight for each row in the scores. To weight the fits, use `params`.

    Returns
    -------
    Scores

    Raises
    ------
    FitError
        If a model fails to fit or to predict, unless `error_score` is NaN.
    InputError
        If data, splits, a model or a metric have changed since `reuse` or `checkpoint` was made.

    See Also
    --------
    benchmark : The same on several datasets.
    compare : Evaluates, and says whether one model is better.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> scores = evaluate([GaussianNB()], *load_iris(return_X_y=True), cv=5)
    >>> len(scores.to_frame()), str(scores.design)
    (5, '5-fold cross-validation')
    """
    return benchmark(
        models,
        {SOLE_DATASET: (X, y)},
        cv=cv,
        scoring=scoring,
        groups=groups,
        params=params,
        n_jobs=n_jobs,
        error_score=error_score,
        keep_predictions=keep_predictions,
        reuse=reuse,
        checkpoint=checkpoint,
        progress=progress,
        random_state=random_state,
        confirm=confirm,
        verify=verify,
        pos_label=pos_label,
        sample_weight=sample_weight,
    )


def benchmark(
    models: Any,
    datasets: Mapping[Any, Any],
    *,
    cv: Any = None,
    scoring: Any = None,
    groups: Any = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    error_score: str | float = "raise",
    keep_predictions: bool = False,
    reuse: Scores | FilePath | None = None,
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
    random_state: Any = 0,
    confirm: bool | None = None,
    verify: bool = True,
    pos_label: Any = None,
    sample_weight: Any = None,
) -> Scores:
    """Evaluate every model on every dataset, with one pool of workers.

    Parameters
    ----------
    models : mapping, list or estimator
        Names and estimators. Those in a list are named by their class.
    datasets : mapping
        From each name to `(X, y)`, `(X, y, groups)`, `(X, y, groups, sample_weight)`, or a
        function that returns one of those. A function is called when its turn comes, and its
        data is freed afterwards.
    cv, scoring, params, n_jobs, error_score, keep_predictions
        As for `evaluate`, on every dataset. `cv` may also map each dataset's name to its splitter.
    groups : array-like, optional
        For the datasets that have none, such as several sets of features for the same rows.
    reuse, checkpoint, progress, random_state, confirm, verify
        As for `evaluate`.
    pos_label : optional
        The positive one of two classes, or a mapping from datasets' names to theirs.
    sample_weight : array-like or mapping, optional
        The weights in the scores for the datasets that have none, or a mapping from their names.

    Returns
    -------
    Scores

    See Also
    --------
    rank : Tests the models' ranks over the datasets.
    aggregate : Makes a leaderboard of them.

    Examples
    --------
    >>> from sklearn.datasets import load_iris, load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> datasets = {"iris": load_iris(return_X_y=True), "wine": lambda: load_wine(return_X_y=True)}
    >>> benchmark([GaussianNB()], datasets, cv=3).datasets
    ('iris', 'wine')
    """
    if not isinstance(datasets, Mapping):
        raise InputError('The datasets must be a mapping, such as {"iris": (X, y)}.')
    options = Options(
        cv=cv,
        scoring=scoring,
        groups=groups,
        params=params,
        n_jobs=n_jobs,
        error_score=error_score,
        keep_predictions=keep_predictions,
        reuse=reuse,
        checkpoint=checkpoint,
        progress=progress,
        random_state=random_state,
        confirm=confirm,
        verify=verify,
        pos_label=pos_label,
        sample_weight=sample_weight,
    )
    return run(models, by_text_name(list(datasets.items()), "dataset"), options)


# Datasets are loaded until each worker has this many fits, and let go when those are done.
_FITS_PER_WORKER = 4


def run(
    models: Any, datasets: Mapping[str, Any], options: Options, *, so_far: Sequence[Scores] = ()
) -> Scores:
    """Evaluate the models on the datasets.

    `so_far` are the earlier stages of this same call, each holding all that those before it hold.
    Their fits are taken unchecked, failures included, and their warnings are not repeated.
    """
    for keyword in ("sample_weight", "pos_label"):
        setting = getattr(options, keyword)
        if isinstance(setting, Mapping) and (odd := [n for n in setting if str(n) not in datasets]):
            raise InputError(
                f"`{keyword}=` is a mapping, and its key {odd[0]!r} is not a dataset's name. "
                f"Give {'a weight for each row' if keyword == 'sample_weight' else 'one class'}, "
                "or in benchmark a mapping from the datasets' names to theirs."
            )
    if isinstance(options.cv, Mapping) and set(map(str, options.cv)) != set(datasets):
        raise InputError(f"A mapping as `cv=` needs a splitter for each of {listed(datasets)}.")
    path, stage = options.checkpoint, record_of(so_far[-1]) if so_far else None
    with nullcontext() if path is None else open_checkpoint(path) as checkpoint:
        record = _Run(models, datasets, options, checkpoint, stage).complete()
    known = stage.fits if stage else {}
    if failed := [fit for key, fit in record.fits.items() if fit.error and key not in known]:
        warn(
            f"{counted(len(failed), 'fit')} failed and scored NaN. The first was "
            f"{failed[0].key}. {failed[0].error}"
        )
    return Scores(record)


def _for_dataset(setting: Any, dataset: str) -> Any:
    """A dataset's value of a setting that is either for all, or a mapping from their names."""
    if not isinstance(setting, Mapping):
        return setting
    return {str(name): value for name, value in setting.items()}.get(dataset)


class _Run:
    def __init__(
        self,
        models: Any,
        datasets: Mapping[str, Any],
        options: Options,
        checkpoint: Checkpoint | None,
        stage: Record | None,
    ) -> None:
        self.datasets, self.options = datasets, options
        self.checkpoint, self.stage = checkpoint, stage
        self.models = prepare_candidates(models)
        self.params = params_by_model(options.params, self.models)
        if stage is None or stage.seed is None:
            self.fingerprints = {
                model.name: header.describe_model(model, self.params[model.name])
                for model in self.models
            }
            self.seed = fixed_seed(options.random_state)
        else:
            self.fingerprints, self.seed = dict(stage.models), stage.seed
        self.trusted = {fit.key: fit for fit in stage.all_fits} if stage else {}
        self.saved = None
        if checkpoint is not None and checkpoint.record is not None:
            self.saved = Earlier(checkpoint.record, "checkpoint")
        self.earlier = [self.saved] if self.saved else []
        if (given := options.reuse) is not None:
            scores = given if isinstance(given, Scores) else read_scores(given)
            self.earlier.append(Earlier(record_of(scores), "reuse"))
        self.headers: list[Record] = []
        self.fits: dict[Key, Fit] = {}
        self.order: list[Key] = []
        # The datasets and models on which a half-sample fit gave no score at all.
        self.unhalvable: set[tuple[str, str]] = set()

    def complete(self) -> Record:
        enough = _FITS_PER_WORKER * effective_n_jobs(self.options.n_jobs)
        wave: list[Work] = []
        with progress_bar(self.options.progress) as self.bar:
            for name, source in self.datasets.items():
                if callable(source) and sum(work.n_fits for work in wave) >= enough:
                    self._do(wave)
                    wave.clear()
                wave.append(self._load(name, source))
            self._do(wave)
        whole = replace(
            self.headers[0],
            checkpoint=self.checkpoint.path if self.checkpoint else None,
            metrics={name: info for part in self.headers for name, info in part.metrics.items()},
            datasets={name: info for part in self.headers for name, info in part.datasets.items()},
        )
        return with_fits(whole, [self.fits[key] for key in self.order if key in self.fits])

    def _load(self, name: str, source: Any) -> Work:
        try:
            return self._prepare(name, source() if callable(source) else source)
        except InputError as error:
            if len(self.datasets) > 1:
                raise InputError(f"Dataset {name!r}: {error}") from error
            raise

    def _prepare(self, name: str, source: Any) -> Work:
        options = self.options
        given_cv = _for_dataset(options.cv, name)
        cv = as_splitter(given_cv, options.random_state)
        data = load_dataset(
            name,
            source,
            self.models,
            self.params,
            groups=options.groups,
            sample_weight=_for_dataset(options.sample_weight, name),
            in_time_order=splitter_name(cv) == "TimeSeriesSplit",
        )
        if given_cv is None or options.cv_is_default:
            refuse_dated_rows(*source[:2])
        models = self.models
        if data.rows.groups is not None:
            models = [model.for_groups() for model in models]
        data = with_task(
            data,
            models,
            regression=self._is_regression(data),
            scoring=options.scoring,
            pos_label=_for_dataset(options.pos_label, name),
        )
        plan = self._plan(data, cv)
        if plan.design.is_runs:
            models = [model.without_seeds() for model in models]
        needs_predictions = options.needs_predictions(plan)
        shape = options.half_shape(plan.design)
        own = [name for name, value in self.fingerprints.items() if holds_own_code(value)]
        return Work(data, plan, models, options, self.seed, needs_predictions, shape, own)

    def _plan(self, data: Dataset, cv: Any) -> Plan:
        plan = data.plan(cv, self.seed)
        if not (names := metrics_needing_more_rows(data, plan)):
            return plan
        tests_each_row = plan.design.is_kfold and plan.design.n_folds == len(data.rows)
        if tests_each_row and len(self.datasets) == 1:
            return data.plan(LeaveOneOut(), self.seed)
        raise InputError(
            f"The test sets of {plan.design} have too few rows to compute {listed(names)} on each. "
            "Give `cv=` fewer folds, or `cv=LeaveOneOut()`, which pools the predictions; or use "
            'an unweighted mean over rows, such as `scoring="mse"` or `scoring="accuracy"`.'
        )

    def _is_regression(self, data: Dataset) -> bool:
        if self.stage is not None and data.name in self.stage.datasets:
            return self.stage.datasets[data.name].regression
        return is_regression(self.models, data, self.options.scoring)

    def _do(self, wave: Sequence[Work]) -> None:
        self._begin(wave)
        self._fit([(work.data, job) for work in wave for job in self._jobs_left(work)])
        for work in wave:
            for fit in work.pooled_fits(self.fits):
                self.order.append(fit.key)
                self._keep(fit)

    def _begin(self, wave: Sequence[Work]) -> None:
        metrics = {metric.name: metric for work in wave for metric in work.data.metrics}
        current = Record(
            frame=frame_of([]),
            design=replace(wave[0].plan.design, looks=self.options.looks),
            metrics={name: describe_metric(metric) for name, metric in metrics.items()},
            models=self.fingerprints,
            datasets={work.data.name: header.describe_dataset(work) for work in wave},
            seed=self.seed,
        )
        first = (self.headers or [current])[0].design
        for work in wave:
            design = work.plan.design
            if not same_design(first, design) or design.n_repeats != first.n_repeats:
                raise InputError(
                    f"`cv=` gives {first} on one dataset, and {design} on {work.data.name!r}. "
                    "Give all datasets the same design."
                )
        if self.stage is not None:
            current = header.continuing(self.stage, current)
        for earlier in self.earlier:
            earlier.check(current, wave)
        if self.stage is None and (self.earlier or self.checkpoint):
            warn_of_unverifiable(current)
            for earlier, work in product(self.earlier, wave):
                earlier.verify(current, work, max(1, MOST_FITS // len(self.datasets)))
        self.headers.append(current)
        if self.checkpoint:
            appended = self.saved.version_1.continued(current) if self.saved else current
            self.checkpoint.add_header(appended, planned=self.datasets)

    def _jobs_left(self, work: Work) -> list[Job]:
        left = []
        for job in work.jobs():
            self.order.append(job.key)
            if (fit := self.trusted.get(job.key) or self._reused(work, job)) is None:
                left.append(job)
            else:
                self._keep(fit)
        return left

    def _reused(self, work: Work, job: Job) -> Fit | None:
        for earlier in self.earlier:
            known = earlier.fit(job.key)
            if known is not None and (fit := work.finish_from(known, job)) is not None:
                return fit
        return None

    def _fit(self, jobs: Sequence[tuple[Dataset, Job]]) -> None:
        self.bar.total += len(jobs)
        if self.options.progress:
            self.bar.refresh()
        one_by_one = self.checkpoint is not None
        n_jobs = self.options.n_jobs
        for fit in run_jobs(
            jobs, n_jobs=n_jobs, one_by_one=one_by_one, skip=self._has_failed_on_halves
        ):
            self._keep(fit)
            self.bar.update()

    def _has_failed_on_halves(self, key: Key) -> bool:
        return isinstance(key, HalfKey) and key[:2] in self.unhalvable

    def _keep(self, fit: Fit) -> None:
        self.fits[fit.key] = fit
        if isinstance(fit.key, HalfKey) and fit.has_failed:
            self.unhalvable.add(fit.key[:2])
        if self.checkpoint and not (self.saved and self.saved.holds(fit)):
            self.checkpoint.add_fit(fit)
