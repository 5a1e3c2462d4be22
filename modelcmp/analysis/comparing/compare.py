"""From models and data to a `Comparison`: evaluate, then judge."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from modelcmp.analysis.comparing.comparison import Comparison
from modelcmp.analysis.comparing.verdict import judge, with_warnings
from modelcmp.analysis.methods.choice import tests_before_fitting
from modelcmp.analysis.methods.rules import Rules
from modelcmp.errors import InputError
from modelcmp.evaluation.candidates import named_models
from modelcmp.evaluation.options import Options
from modelcmp.evaluation.run import run
from modelcmp.scores.record import SOLE_DATASET
from modelcmp.scores.scores import Scores
from modelcmp.scores.storage import FilePath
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

    This is `evaluate` followed by `compare_scores`, and takes the arguments of both. With several
    metrics it tests the first. With `sequential=True`, two models are run on balanced m×2 splits,
    which stop after 3 or 7 repetitions, short of 15, if the difference is already clear.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> models = {"bayes": GaussianNB(), "knn": KNeighborsClassifier()}
        >>> compare(models, *load_wine(return_X_y=True), cv=10).winner
        'bayes'
    """
    models = named_models(models)
    rules = Rules(
        test=test,
        alpha=alpha,
        alternative=alternative,
        margin=margin,
        margin_test=margin_test,
        control=control,
        correction=correction,
        n_resamples=n_resamples,
        random_state=fixed_seed(random_state),
    )
    rules.check_models(list(models))

    def needs_predictions(plan: Plan) -> bool:
        """Called once the splits are known, which is also the time to refuse a test."""
        named = tests_before_fitting(plan.design, len(plan.splits), rules)
        return len(plan.splits) == 1 or any(test.needs_predictions for test in named)

    options = Options(
        cv=cv,
        scoring=scoring,
        params=params,
        n_jobs=n_jobs,
        error_score=error_score,
        keep_predictions=keep_predictions,
        reuse=reuse,
        checkpoint=checkpoint,
        progress=progress,
        random_state=rules.random_state if sequential else random_state,
        needs_predictions=needs_predictions,
    )
    stages: list[Scores] = []
    for stage in _sequential_stages(options, len(models)) if sequential else [options]:
        stages.append(run(models, {SOLE_DATASET: (X, y, groups)}, stage, so_far=stages[-1:]))
        result = judge(stages[-1], rules)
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
    return [replace(options, cv=replace(cv, m=look), looks=LOOKS) for look in LOOKS]
