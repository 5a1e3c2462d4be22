"""What a fitted scikit-learn search knows beyond its `cv_results_`, read without importing it."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import pandas as pd

from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.readers.tidy import UNNAMED_METRIC

_K_FOLDS = (
    *("KFold", "StratifiedKFold", "RepeatedKFold", "RepeatedStratifiedKFold"),
    *("GroupKFold", "StratifiedGroupKFold"),
)
_DEFAULT_TEST_SHARE = {"ShuffleSplit": 0.1, "StratifiedShuffleSplit": 0.1, "GroupShuffleSplit": 0.2}
_OWN_SCORES = {
    "ClassifierMixin.score": "accuracy",
    "KNeighborsClassifier.score": "accuracy",
    "RegressorMixin.score": "r2",
}


def search_results(search: Any) -> tuple[pd.DataFrame, dict[str, bool]]:
    """The scores per split under their metrics' names, and whether each metric is negated."""
    if not isinstance(getattr(search, "cv_results_", None), Mapping):
        raise InputError(
            f"Expected a fitted search, such as GridSearchCV after fit(); this "
            f"{type(search).__name__} has no cv_results_."
        )
    results, scorers = search.cv_results_, getattr(search, "scorer_", None)
    is_single = "split0_test_score" in results and not getattr(search, "multimetric_", False)
    columns = {name: results[name] for name in ("iter", "n_resources") if name in results}
    columns["params"] = [repr(dict(params)) for params in results["params"]]
    sole_name = _metric_name(search) if is_single else "score"
    if is_single:
        scorers = {sole_name: scorers}
    for name, values in results.items():
        if name.startswith("split"):
            columns[name.replace("score", sole_name)] = values
    scorers = scorers if isinstance(scorers, Mapping) else {}
    negated = {name: getattr(scorer, "_sign", 1) < 0 for name, scorer in scorers.items()}
    return pd.DataFrame(columns), negated


def search_design(search: Any, n_splits: int) -> Design:
    """The design of the search's `cv`."""
    cv: Any = getattr(search, "cv", None)
    if isinstance(getattr(cv, "design", None), Design):
        return cv.design
    if cv is None or isinstance(cv, Integral):
        return Design("kfold", 1, n_splits, stratified=_stratifies(search))
    name = type(cv).__name__ if hasattr(cv, "split") else "a list of index pairs"
    traits: dict[str, Any] = {"stratified": "Stratified" in name, "grouped": "Group" in name}
    if name in _K_FOLDS:
        n_repeats = getattr(cv, "n_repeats", 1)
        return Design("kfold", n_repeats, n_splits // n_repeats, **traits)
    if name in _DEFAULT_TEST_SHARE:
        return Design("holdout", n_splits, test_train_ratio=_holdout_ratio(cv), **traits)
    if name == "LeaveOneOut":
        return Design("loo", 1, n_splits)
    return Design("other", 1, n_splits, test_train_ratio=_listed_ratio(cv), splitter=name, **traits)


def _metric_name(search: Any) -> str:
    scoring = getattr(search, "scoring", None)
    if isinstance(scoring, str):
        return scoring
    if scoring is not None:
        name = getattr(getattr(scoring, "_score_func", scoring), "__name__", "")
        return name if name.isidentifier() else UNNAMED_METRIC
    estimator = getattr(search, "best_estimator_", search.estimator)
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[-1][1]
    method = getattr(type(estimator), "score", None)
    return _OWN_SCORES.get(getattr(method, "__qualname__", ""), UNNAMED_METRIC)


def _stratifies(search: Any) -> bool:
    """scikit-learn stratifies an integer `cv` for a classifier with one target."""
    has_tags = hasattr(search, "__sklearn_tags__")
    is_classifier = has_tags and search.__sklearn_tags__().estimator_type == "classifier"
    return is_classifier and not isinstance(getattr(search, "classes_", None), list)


def _holdout_ratio(cv: Any) -> float | None:
    """Test over train size; None if a size is a count, and the other depends on the data."""
    test, train = cv.test_size, cv.train_size
    if test is None and train is None:
        test = _DEFAULT_TEST_SHARE[type(cv).__name__]
    are_counts = [isinstance(size, Integral) for size in (test, train)]
    if any(are_counts):
        return test / train if all(are_counts) else None
    return (1 - train if test is None else test) / (1 - test if train is None else train)


def _listed_ratio(cv: Any) -> float | None:
    if not isinstance(cv, list | tuple) or any(getattr(t, "dtype", "") == "bool" for t, _ in cv):
        return None
    return sum(len(test) for _, test in cv) / sum(len(train) for train, _ in cv)
