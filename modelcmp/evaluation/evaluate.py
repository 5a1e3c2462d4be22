"""The evaluator's two doors: one dataset, or many."""

from collections.abc import Mapping
from typing import Any

from modelcmp.errors import InputError
from modelcmp.evaluation.candidates import by_text_name
from modelcmp.evaluation.options import Options
from modelcmp.evaluation.run import run
from modelcmp.files import FilePath
from modelcmp.scores.record import SOLE_DATASET
from modelcmp.scores.scores import Scores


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

    Args:
        models: A mapping of name to estimator, or a list, which is named by class.
        X: An array, list, DataFrame, sparse matrix or precomputed kernel.
        y: Labels, numbers, or a 0/1 column per label. Rows are paired with X by position.
        cv: A splitter of ours or scikit-learn's, a number of folds, or a list of (train, test)
            pairs. By default `KFold(10, n_repeats=10)`.
        scoring: One or a list of metric names, scorers and `Metric` objects. By default accuracy,
            RMSE for regressors, and Hamming loss for multi-label targets.
        groups: A label for each row. A group stays on one side of every split, and nested searches
            are given the groups too.
        params: Keywords for every model's `fit`, or a mapping from models' names to their own.
            Those with a value per row are cut to the training rows. Scores are never weighted.
        n_jobs: The number of joblib workers. Results do not depend on it.
        error_score: `"raise"`, or NaN to record a failed fit and go on.
        keep_predictions: Whether to keep the test rows' predictions. Leave-one-out always does.
        reuse: Earlier scores, or their file. Only what they lack is fitted.
        checkpoint: A file that each finished fit is appended to. The same call resumes from it.
        progress: Whether to show a bar. By default, on long runs in a terminal or a notebook.
        random_state: The seed of the default splitter, and of every model that has none.

    Examples:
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

    `datasets` maps each name to `(X, y)`, `(X, y, groups)` or a function that returns one. A
    function is called when its turn comes, and its data is let go afterwards. `groups` serves the
    datasets that bring none, such as several sets of features for the same rows. The other
    arguments are those of `evaluate`.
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
