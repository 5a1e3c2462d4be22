"""From models and data to a `Comparison`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from modelcmp.analysis.compare_scores import compare_on_dataset
from modelcmp.analysis.comparison import Comparison, with_warnings
from modelcmp.analysis.methods.choice import PAIR_TESTS, tests_before_fitting
from modelcmp.analysis.methods.records import TestOptions
from modelcmp.errors import InputError
from modelcmp.evaluation.candidates import named_models
from modelcmp.evaluation.evaluate import run
from modelcmp.evaluation.work import Options
from modelcmp.files import FilePath
from modelcmp.scores.record import SOLE_DATASET
from modelcmp.scores.scores import Scores
from modelcmp.splits.balanced import BalancedMx2
from modelcmp.splits.plan import Plan
from modelcmp.splits.splitter import fixed_seed
from modelcmp.stats.result import Alternative

LOOKS = (3, 7, 15)


def compare(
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
    keep_predictions: bool = True,
    reuse: Scores | FilePath | None = None,
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
    random_state: Any = 0,
    confirm: bool | None = None,
    verify: bool = True,
    pos_label: Any = None,
    sample_weight: Any = None,
    test: str | None = None,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
    margin: float | None = None,
    margin_test: str = "equivalence",
    control: str | None = None,
    correction: str = "holm",
    n_resamples: int = 2000,
    sequential: bool = False,
) -> Comparison:
    """Fit the models on the same splits, and say whether one is really better.

    This is `evaluate` followed by `compare_scores`. The default test is the half-sample t-test,
    which also fits each model inside halves of the data: on the default 10×10 cross-validation,
    200 times on 40% of the rows. One model alone gets its score with an interval.

    Parameters
    ----------
    models : mapping, list or estimator
        Names and estimators, as in `evaluate`.
    X : array-like
        An array, list, DataFrame, sparse matrix or precomputed kernel.
    y : array-like
        Labels, numbers, or a 0/1 column per label.
    cv : splitter or int, optional
        By default `KFold(10, n_repeats=10)`.
    scoring : str, scorer, Metric or a list of them, optional
        The first metric is tested. By default accuracy, or RMSE for regressors.
    groups : array-like, optional
        A label for each row. A group stays on one side of every split.
    params : mapping, optional
        Keywords for `fit`.
    n_jobs : int, optional
        The number of joblib workers. Results do not depend on it.
    error_score : "raise" or NaN
        NaN records a failed fit and goes on.
    keep_predictions : bool
        Whether to keep the test rows' predictions, which some tests need.
    reuse : Scores or path, optional
        Earlier scores. Only what they lack is fitted.
    checkpoint : path, optional
        A file that each finished fit is appended to. The same call resumes from it.
    progress : bool, optional
        Whether to show a bar. By default, on long runs in a terminal or a notebook.
    random_state : int
        The seed of the splits, of every model that has none, and of a test that resamples.
    confirm : bool, optional
        Whether to make the half-sample fits. By default they are made if the design's default
        test needs them and no other `test` is named. Without them, the design's published test
        is used.
    verify : bool
        Whether to repeat a few saved fits of your own code before reusing the rest.
    pos_label : optional
        The positive one of two classes.
    sample_weight : array-like, optional
        A weight for each row in the scores. To weight the fits, use `params`.
    test : str, optional
        A test that fits the design; by default the design's own.
    alpha : float
        The significance level. Printed intervals are at 1 − alpha.
    alternative : {"two-sided", "greater", "less"}
        The alternative hypothesis for the first model's score minus the second's.
    margin : float, optional
        A difference that is too small to matter. It adds a second test.
    margin_test : {"equivalence", "non-inferiority"}
        What that test is to show.
    control : str, optional
        A model to test each other one against, in place of all pairs.
    correction : str
        The correction for testing several pairs, as in `stats.adjust_pvalues`.
    n_resamples : int
        On a single holdout, the draws of the bootstrap or the permutation test.
    sequential : bool
        Runs two models on balanced m×2 splits, and stops after 3 or 7 repetitions, short of 15,
        if the difference is already clear.

    Returns
    -------
    Comparison

    References
    ----------
    Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. Machine Learning
    52(3), 239–281.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> models = {"bayes": GaussianNB(), "knn": KNeighborsClassifier()}
    >>> compare(models, *load_wine(return_X_y=True), cv=10).winner
    'bayes'
    """
    options = TestOptions.from_arguments(locals())
    models = named_models(models)
    options.check_models(list(models), fewest=1)
    # Every test of this name, since the design is not known yet.
    needs_halves = any(each.needs_halves for each in PAIR_TESTS if each.name == test)
    if test is not None and not needs_halves and confirm is None:
        confirm = False

    def needs_predictions(plan: Plan) -> bool:
        """Called once the splits are known, which is also the time to refuse a test."""
        named = tests_before_fitting(plan.design, len(plan.splits), options)
        return len(plan.splits) == 1 or any(each.needs_predictions for each in named)

    fitting = Options(
        cv=cv,
        scoring=scoring,
        params=params,
        n_jobs=n_jobs,
        error_score=error_score,
        keep_predictions=keep_predictions,
        reuse=reuse,
        checkpoint=checkpoint,
        progress=progress,
        random_state=fixed_seed(random_state) if sequential else random_state,
        confirm=confirm,
        verify=verify,
        pos_label=pos_label,
        sample_weight=sample_weight,
        needs_halves=needs_halves,
        needs_predictions=needs_predictions,
    )
    stages: list[Scores] = []
    for stage in _sequential_stages(fitting, len(models)) if sequential else [fitting]:
        stages.append(run(models, {SOLE_DATASET: (X, y, groups)}, stage, so_far=stages[-1:]))
        seeded = replace(options, random_state=fixed_seed(random_state))
        result = compare_on_dataset(stages[-1], seeded)
        if result.winner is not None:
            break
    return with_warnings(result)


def _sequential_stages(options: Options, n_models: int) -> list[Options]:
    if n_models != 2:
        raise InputError(f"`sequential=True` compares 2 models; got {n_models}.")
    cv = BalancedMx2(random_state=options.random_state) if options.cv is None else options.cv
    if not (isinstance(cv, BalancedMx2) and cv.m == LOOKS[-1]):
        raise InputError(
            f"`sequential=True` needs balanced {LOOKS[-1]}x2 splits; got {cv!r}. Leave `cv=` out."
        )
    options = replace(options, looks=LOOKS, cv_is_default=options.cv is None)
    return [replace(options, cv=replace(cv, m=look)) for look in LOOKS]
