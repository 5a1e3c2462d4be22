"""The models that the command line offers by name, each ready for a raw table of features."""

from collections.abc import Callable, Sequence
from typing import Any

from sklearn import (
    discriminant_analysis,
    dummy,
    ensemble,
    linear_model,
    naive_bayes,
    neighbors,
    svm,
    tree,
)
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from modelcmp.errors import InputError, check_choice
from modelcmp.models.own import is_own, own_models, task_of

# Rarer values of a text column share one feature, so that a column of ids stays harmless.
_MOST_CATEGORIES = 50

CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "forest": ensemble.RandomForestClassifier,
    "logistic": lambda: linear_model.LogisticRegression(max_iter=1000),
    "boosting": ensemble.HistGradientBoostingClassifier,
    "svm": svm.SVC,
    "knn": neighbors.KNeighborsClassifier,
    "tree": tree.DecisionTreeClassifier,
    "bayes": naive_bayes.GaussianNB,
    "lda": discriminant_analysis.LinearDiscriminantAnalysis,
    "dummy": dummy.DummyClassifier,
}
REGRESSORS: dict[str, Callable[[], Any]] = {
    "forest": ensemble.RandomForestRegressor,
    "ridge": linear_model.Ridge,
    "linear": linear_model.LinearRegression,
    "boosting": ensemble.HistGradientBoostingRegressor,
    "svm": lambda: TransformedTargetRegressor(svm.SVR(), transformer=StandardScaler()),
    "knn": neighbors.KNeighborsRegressor,
    "tree": tree.DecisionTreeRegressor,
    "dummy": dummy.DummyRegressor,
}


def named_pipelines(
    names: Sequence[str] | None, *, regression: bool, text_columns: Sequence[Any] | None = ()
) -> dict[str, Any]:
    """The models by name; without names, the first two for the task.

    Ours are pipelines that fill empty cells, encode text and scale, all learnt from training rows
    alone. With `text_columns=None` they find the text in each table. A user's own are unchanged.
    """
    offered = REGRESSORS if regression else CLASSIFIERS
    task = "regression" if regression else "classification"
    models: dict[str, Any] = {}
    for entry in list(offered)[:2] if names is None else names:
        if is_own(entry):
            found = own_models(entry)
        elif entry not in offered and entry in CLASSIFIERS | REGRESSORS:
            raise InputError(
                f"The model {entry!r} is not for {task}, which this task was taken to be. "
                f"Choose from {', '.join(offered)}."
            )
        else:
            check_choice("models", entry, offered)
            found = {entry: make_pipeline(_preparation(text_columns), offered[entry]())}
        for name, model in found.items():
            if name in models:
                raise InputError(f"`models=` names {name!r} twice. Name different models.")
            if _task_of(model) not in (task, None):
                raise InputError(
                    f"The model {name!r} is not for {task}, which this task was taken to be. "
                    "Compare models of one kind, or change `task=`."
                )
            models[name] = model
    return models


def task_of_own_models(names: Sequence[str] | None) -> str | None:
    """The task that the first of the user's own estimators to declare one is for."""
    own = (model for entry in filter(is_own, names or ()) for model in own_models(entry).values())
    return next(filter(None, map(_task_of, own)), None)


def _task_of(model: Any) -> str | None:
    return {"classifier": "classification", "regressor": "regression"}.get(task_of(model) or "")


def _preparation(text_columns: Sequence[Any] | None) -> Any:
    numbers = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    if text_columns is not None and not text_columns:
        return numbers
    # An empty cell is a category of its own.
    encoder = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=_MOST_CATEGORIES, sparse_output=False
    )
    text = list(text_columns) if text_columns else make_column_selector(dtype_include=object)
    return make_column_transformer((encoder, text), remainder=numbers)
