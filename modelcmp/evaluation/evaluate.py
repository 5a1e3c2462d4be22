"""A run from start to end: find the fits that are missing, do them, and keep each at once."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import product
from typing import Any

from joblib import effective_n_jobs

from modelcmp.design import Design
from modelcmp.errors import InputError, warn
from modelcmp.evaluation.candidates import by_text_name, prepare_candidates
from modelcmp.evaluation.fingerprint import describe_metric
from modelcmp.evaluation.fitting import Job
from modelcmp.evaluation.pool import progress_bar, run_jobs
from modelcmp.evaluation.reuse import MOST_FITS, SavedRun, warn_of_unverifiable
from modelcmp.evaluation.work import Options, Work
from modelcmp.files import FilePath
from modelcmp.scores.editing import same_design
from modelcmp.scores.read import read_scores
from modelcmp.scores.record import (
    SOLE_DATASET,
    Fit,
    HalfKey,
    Key,
    Record,
    fingerprints_of,
    frame_of,
    with_fingerprints,
    with_fits,
)
from modelcmp.scores.scores import Scores, record_of
from modelcmp.scores.storage import Checkpoint, open_checkpoint
from modelcmp.splits.splitter import fixed_seed
from modelcmp.wording import counted, listed

# Datasets are loaded until each worker has this many fits, and let go when those are done.
_FITS_PER_WORKER = 4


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
        A modelcmp or scikit-learn splitter, a number of folds, or a list of (train, test) pairs.
        By default `KFold(10, n_repeats=10)`, also named "kfold". Rows with dates have no default;
        "time-series" is `TimeSeriesSplit(10)`.
    scoring : str, scorer, Metric, or a list or dict of them, optional
        By default accuracy, RMSE for regressors, and Hamming loss for multi-label targets.
    groups : array-like, optional
        A label for each row. A group stays on one side of every split, and the splitters inside
        a model, such as a search's or a calibration's, keep them whole too. By default, the groups
        are those of a repeated id or of duplicate rows. False takes the rows as independent.
    params : mapping, optional
        Keywords for every model's `fit`, or a mapping from models' names to their own. Those with
        a value per row are subset to the training rows. They never weight the scores.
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
    return run(models, {SOLE_DATASET: (X, y)}, _options_among(locals()))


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
        function that returns one of those. A function is called when its dataset is needed, and
        the data is freed afterwards.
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
    return run(models, by_text_name(list(datasets.items()), "dataset"), _options_among(locals()))


def _options_among(arguments: Mapping[str, Any]) -> Options:
    return Options(**{k: v for k, v in arguments.items() if k in Options.__dataclass_fields__})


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
        self.models = prepare_candidates(models, options.params)
        # What is known of the run so far.
        self.header = Record(
            frame_of([]),
            Design("unknown"),
            metrics={},
            models=stage.models if stage else {m.name: m.fingerprint() for m in self.models},
            seed=stage.seed if stage else fixed_seed(options.random_state),
            unreached=tuple(datasets),
        )
        self.trusted = {fit.key: fit for fit in stage.all_fits} if stage else {}
        self.saved = None
        if checkpoint is not None and checkpoint.record is not None:
            self.saved = SavedRun(checkpoint.record, "checkpoint")
        self.earlier = [self.saved] if self.saved else []
        if (given := options.reuse) is not None:
            scores = given if isinstance(given, Scores) else read_scores(given)
            self.earlier.append(SavedRun(record_of(scores), "reuse"))
        self.fits: dict[Key, Fit] = {}
        self.order: list[Key] = []
        # The datasets and models on which a half-sample fit gave no score at all.
        self.failed_on_halves: set[tuple[str, str]] = set()

    def complete(self) -> Record:
        enough = _FITS_PER_WORKER * effective_n_jobs(self.options.n_jobs)
        works: list[Work] = []
        with progress_bar(self.options.progress) as self.bar:
            for name, source in self.datasets.items():
                if callable(source) and sum(len(work.jobs) for work in works) >= enough:
                    self._do(works)
                    works.clear()
                works.append(self._load(name, source))
            self._do(works)
        path = self.checkpoint.path if self.checkpoint else None
        whole = replace(self.header, unreached=(), checkpoint=path)
        return with_fits(whole, [self.fits[key] for key in self.order if key in self.fits])

    def _load(self, name: str, source: Any) -> Work:
        try:
            source = source() if callable(source) else source
            return Work(name, source, self.models, self.options, self.header)
        except InputError as error:
            if len(self.datasets) > 1:
                raise InputError(f"Dataset {name!r}: {error}") from error
            raise

    def _do(self, works: Sequence[Work]) -> None:
        self._begin(works)
        left = []
        for work in works:
            for job in work.jobs:
                self.order.append(job.key)
                if fit := self.trusted.get(job.key) or self._reused(work, job):
                    self._keep(fit)
                else:
                    left.append((work.data, job))
        self.bar.total += len(left)
        if self.options.progress:
            self.bar.refresh()
        for fit in run_jobs(
            left,
            n_jobs=self.options.n_jobs,
            one_by_one=self.checkpoint is not None,
            skip=lambda key: isinstance(key, HalfKey) and key[:2] in self.failed_on_halves,
        ):
            self._keep(fit)
            self.bar.update()
        for work in works:
            for fit in work.pooled_fits(self.fits):
                self.order.append(fit.key)
                self._keep(fit)

    def _begin(self, works: Sequence[Work]) -> None:
        """Describe these datasets, and check them against the others and against earlier runs."""
        known = self.header
        first = known.design if known.datasets else works[0].plan.design
        for work in works:
            design = work.plan.design
            if not same_design(first, design) or design.n_repeats != first.n_repeats:
                raise InputError(
                    f"`cv=` gives {first} on one dataset, and {design} on {work.data.name!r}. "
                    "Give all datasets the same design."
                )
        metrics = {m.name: describe_metric(m) for work in works for m in work.data.metrics}
        datasets = {work.data.name: work.describe() for work in works}
        design = replace(first, looks=self.options.looks)
        current = replace(known, design=design, metrics=metrics, datasets=datasets)
        if self.stage is not None:  # within one call, nothing is taken to have changed
            current = with_fingerprints(current, fingerprints_of(self.stage))
        for earlier in self.earlier:
            earlier.check(current, works)
        if self.stage is None and (self.earlier or self.checkpoint):
            warn_of_unverifiable(current)
            for earlier, work in product(self.earlier, works if self.options.verify else ()):
                earlier.verify(current, work, max(1, MOST_FITS // len(self.datasets)))
        if self.checkpoint:
            # A new form of a fingerprint would disown the fits in the file.
            as_saved = self.saved.unchanged if self.saved else {}
            self.checkpoint.add_header(with_fingerprints(current, as_saved))
        self.header = replace(
            current,
            metrics={**known.metrics, **current.metrics},
            datasets={**known.datasets, **current.datasets},
        )

    def _reused(self, work: Work, job: Job) -> Fit | None:
        saved = filter(None, (earlier.fit(job.key) for earlier in self.earlier))
        return next(filter(None, (work.finish_from(fit, job) for fit in saved)), None)

    def _keep(self, fit: Fit) -> None:
        self.fits[fit.key] = fit
        if isinstance(fit.key, HalfKey) and fit.has_failed:
            self.failed_on_halves.add(fit.key[:2])
        if self.checkpoint and not (self.saved and self.saved.holds(fit)):
            self.checkpoint.add_fit(fit)
