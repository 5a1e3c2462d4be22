"""The models of a run, and the estimators and splitters in them that need seeds and groups."""

from collections import Counter
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from modelcmp.direction import higher_is_better
from modelcmp.errors import InputError
from modelcmp.evaluation.fingerprint import INCIDENTAL, fingerprint, is_own
from modelcmp.evaluation.functions import FunctionModel
from modelcmp.metrics.scorers import takes
from modelcmp.models.own import is_model_function, task_of
from modelcmp.scores.record import HalfKey, Key
from modelcmp.splits.kfold import KFold
from modelcmp.splits.plan import keeping_groups
from modelcmp.splits.rows import count_rows
from modelcmp.splits.splitter import Splitter
from modelcmp.wording import listed

# What `cv=None` stands for in scikit-learn.
_DEFAULT_FOLDS = 5
# With these, RidgeCV takes no splitter.
_LEAVE_ONE_OUT_SETTINGS = ("alpha_per_target", "store_cv_results")
_SETTINGS_BY_COLUMN = ("categorical_features", "cat_features", "monotonic_cst", "interaction_cst")


@dataclass
class Candidate:
    """An unfitted copy of a model, with its fit parameters."""

    name: str
    estimator: Any
    params: Mapping[str, Any]
    # Whether a splitter inside it was replaced by one that keeps groups whole.
    was_regrouped: bool = False
    # Set by the first fit that succeeds, after which a plain model's parameters need no check.
    is_valid: bool = False

    @cached_property
    def takes_kernel(self) -> bool:
        try:
            return get_tags(self.estimator).input_tags.pairwise
        except AttributeError:  # not built on BaseEstimator
            return False

    @cached_property
    def picks_columns(self) -> bool:
        """Whether it may refer to columns by name or position, as any code of the user's may."""
        return is_own(type(self.estimator)) or any(
            isinstance(part, ColumnTransformer | FunctionTransformer | FunctionModel)
            or is_own(type(part))
            or any(not isinstance(params.get(name), str | None) for name in _SETTINGS_BY_COLUMN)
            for part, params in _parts(self.estimator)
        )

    @cached_property
    def needs_seed(self) -> bool:
        return bool(_unseeded_parts(self.estimator))

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is one of scikit-learn's own, with only numbers and words as parameters."""
        return type(self.estimator).__module__.startswith("sklearn.") and all(
            isinstance(value, str | int | float | None) for value in vars(self.estimator).values()
        )

    @cached_property
    def splits_by_groups(self) -> bool:
        return bool(_group_splitters(self.estimator))

    @cached_property
    def group_keywords(self) -> tuple[str, ...]:
        """The fit parameters through which it asks for the groups."""
        if self.needs_routing:
            return _routed_keywords(self.estimator)
        return _group_keywords(self.estimator)

    @cached_property
    def needs_routing(self) -> bool:
        """Whether an inner splitter sees only the rows that another chose.

        Only metadata routing can give it their groups. Fit parameters are spelled otherwise under
        routing, so with those it is left to the user to turn it on.
        """
        is_nested = any(
            inner is not outer
            for outer, _ in _splitting_parts(self.estimator)
            for inner in _group_splitters(outer)
        )
        return is_nested and not self.params and bool(_routed_keywords(self.estimator))

    def fingerprint(self) -> str | None:
        params = {k: v for k, v in self.params.items() if k.split("__")[-1] not in INCIDENTAL}
        if isinstance(self.estimator, FunctionModel):  # so that our wrapper is free to change
            return fingerprint((self.estimator.function, params))
        return fingerprint((self.estimator, params))

    def fresh(self) -> Any:
        """An unfitted clone. For a plain estimator a shallow copy is one, and is much quicker."""
        return copy(self.estimator) if self.is_plain else clone(self.estimator, safe=False)

    def for_groups(self) -> "Candidate":
        """With the inner splitters that ignore groups replaced by ones that keep them whole."""
        estimator, was_regrouped = self.fresh(), False
        for part, cv in _splitting_parts(estimator):
            if isinstance(cv, Integral | None):
                grouped = KFold(int(cv or _DEFAULT_FOLDS), stratify=task_of(part) == "classifier")
            else:
                grouped = keeping_groups(cv, 0)
            # Some estimators, as TargetEncoder does in older releases, take only a number of folds.
            accepted = getattr(part, "_parameter_constraints", {}).get("cv", ["cv_object"])
            needs_single_rows = any(getattr(part, name, False) for name in _LEAVE_ONE_OUT_SETTINGS)
            if grouped is not cv and "cv_object" in accepted and not needs_single_rows:
                part.set_params(cv=grouped)
                was_regrouped = True
        for part, params in _parts(estimator):
            # Bagging hands on as many rows as it got, in another order, so no count could show it.
            if "bootstrap" in params and _group_splitters(part):
                raise InputError(
                    f"In the model {self.name!r}, {type(part).__name__} resamples the rows before "
                    "they are cross-validated, so that their groups are lost. Put the search or "
                    "calibration outside it, and not inside."
                )
        return replace(self, estimator=estimator, was_regrouped=was_regrouped)

    def without_seeds(self) -> "Candidate":
        """With a seed of its own, a model would be trained the same way in every run."""
        estimator = self.fresh()
        for part, params in list(_parts(estimator)):
            if params.get("random_state") is not None:
                _set_seed(part, None)
        return replace(self, estimator=estimator)


def named_models(models: Any) -> dict[str, Any]:
    """Names to estimators, from a mapping, from (name, estimator) pairs, or from the classes."""
    if hasattr(models, "fit") or callable(models):
        models = [models]
    if isinstance(models, Mapping):
        pairs = list(models.items())
    elif not isinstance(models, list | tuple):
        raise InputError(f"The models must be a mapping of name to estimator; got {models!r}.")
    elif all(isinstance(model, tuple) and len(model) == 2 for model in models):
        pairs = list(models)
    else:
        pairs = list(zip(_class_names(models), models, strict=True))
    return by_text_name(pairs, "model")


def by_text_name(pairs: list[tuple[Any, Any]], noun: str) -> dict[str, Any]:
    if not pairs:
        raise InputError(f"No {noun} was given. Pass a mapping of names to {noun}s.")
    counts = Counter(str(name) for name, _ in pairs)
    if repeated := listed(repr(name) for name, count in counts.items() if count > 1):
        raise InputError(f"More than one {noun} is named {repeated}. Give them different names.")
    return {str(name): value for name, value in pairs}


def _class_names(models: list[Any] | tuple[Any, ...]) -> list[str]:
    finals = (model[-1] if isinstance(model, Pipeline) else model for model in models)
    functions = (getattr(final, "func", final) for final in finals)
    names = [getattr(each, "__name__", type(each).__name__) for each in functions]
    return [
        f"{name}-{names[: position + 1].count(name)}" if names.count(name) > 1 else name
        for position, name in enumerate(names)
    ]


def prepare_candidates(models: Any, params: Any) -> list[Candidate]:
    """`params` is for every model, unless it maps models' names to their own parameters."""
    estimators = {name: _checked_clone(name, model) for name, model in named_models(models).items()}
    by_task = {task_of(estimator): name for name, estimator in estimators.items()}
    if {"classifier", "regressor"} <= by_task.keys():
        raise InputError(
            f"{by_task['classifier']!r} is a classifier and {by_task['regressor']!r} a regressor, "
            "so no metric fits both. Compare models of one kind."
        )
    params = {} if params is None else params
    if not isinstance(params, Mapping):
        raise InputError("`params=` must map the names of fit parameters to their values.")
    by_model = {str(name): own for name, own in params.items()}
    if not all(name in estimators and isinstance(own, Mapping) for name, own in by_model.items()):
        by_model = dict.fromkeys(estimators, params)
    return [
        Candidate(name, estimator, _without_aliases(estimator, by_model.get(name, {})))
        for name, estimator in estimators.items()
    ]


def _checked_clone(name: str, model: Any) -> Any:
    if isinstance(model, type):
        raise InputError(f"The model {name!r} is a class. Pass an instance: {model.__name__}().")
    if is_model_function(model):
        model = FunctionModel(model)
    if not hasattr(model, "fit"):
        raise InputError(
            f"The model {name!r} has no fit method. A model is a scikit-learn estimator, any "
            "object with fit and predict methods, or a function f(X_train, y_train, X_test) that "
            "returns predictions. For predictions that you already have, use compare_predictions."
        )
    try:
        estimator = clone(model, safe=False)
    except Exception as error:
        raise InputError(f"The model {name!r} cannot be cloned: {error}") from error
    for part, params in _parts(estimator):
        scorer = params.get("scoring")
        if isinstance(scorer, Mapping):
            scorer = scorer.get(params.get("refit"))
        loss = getattr(getattr(scorer, "_score_func", None), "__name__", "")
        if getattr(scorer, "_sign", 0) > 0 and higher_is_better(loss) is False:
            raise InputError(
                f"In the model {name!r}, {type(part).__name__} would choose the highest {loss}. "
                "Give make_scorer greater_is_better=False or, if the function returns a negated "
                "loss, start its name with neg_."
            )
    return estimator


def _without_aliases(estimator: Any, params: Mapping[str, Any]) -> Mapping[str, Any]:
    """Under metadata routing, what a model asked for by an alias gets the name that fit knows."""
    if not (params and get_config()["enable_metadata_routing"]):
        return params
    fit_to_fit = MethodMapping().add(caller="fit", callee="fit")
    router = MetadataRouter("evaluate").add(model=estimator, method_mapping=fit_to_fit)
    asked = router.consumes("fit", params)
    routed = process_routing(router, "fit", **{name: params[name] for name in asked}).model.fit
    return {name: value for name, value in params.items() if name not in asked} | dict(routed)


def _parts(value: Any) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """Estimators that get fitted and shuffling splitters, however nested, with their parameters."""
    if isinstance(value, type | FrozenEstimator):
        return
    if isinstance(value, Mapping | list | tuple):
        for child in value.values() if isinstance(value, Mapping) else value:
            yield from _parts(child)
    elif hasattr(value, "get_params"):
        params = value.get_params(deep=False)
        yield value, params
        yield from _parts(params)
    elif hasattr(value, "split") and hasattr(value, "random_state"):
        yield value, {"random_state": value.random_state} if getattr(value, "shuffle", True) else {}


def seed_model(estimator: Any, seed: int, key: Key) -> None:
    """Seed each unseeded part of a clone. The name plays no part: equal models get equal seeds."""
    parts = _unseeded_parts(estimator)
    stream = (1,) if isinstance(key, HalfKey) else ()
    entropy = np.random.SeedSequence([seed, key.repeat + 1, key.fold + 1], spawn_key=stream)
    for part, number in zip(parts, entropy.generate_state(len(parts)) >> 1, strict=True):
        _set_seed(part, int(number))


def _unseeded_parts(estimator: Any) -> list[Any]:
    return [part for part, params in _parts(estimator) if params.get("random_state", 0) is None]


def _set_seed(part: Any, seed: int | None) -> None:
    if hasattr(part, "set_params"):
        part.set_params(random_state=seed)
    else:
        vars(part)["random_state"] = seed  # our own splitters are frozen


def _splitting_parts(estimator: Any) -> list[tuple[Any, Any]]:
    """The estimators, however deeply nested, that split their rows, each with its `cv`."""
    return [
        (part, cv)
        for part, params in _parts(estimator)
        if isinstance(cv := params.get("cv", ""), Integral | None) or hasattr(cv, "get_n_splits")
    ]


def _group_splitters(estimator: Any) -> list[Any]:
    """Those whose splitter can use groups. scikit-learn's say so, and any other is handed them."""

    def uses_groups(cv: Any) -> bool:
        if type(cv).__module__.startswith("sklearn."):
            return bool(get_routing_for_object(cv).consumes("split", ["groups"]))
        return hasattr(cv, "split")

    return [part for part, cv in _splitting_parts(estimator) if uses_groups(cv)]


def _group_keywords(estimator: Any) -> tuple[str, ...]:
    if isinstance(estimator, FunctionModel):
        return ("groups",) if takes(estimator.function, "groups") else ()
    if get_config()["enable_metadata_routing"]:
        return _routed_keywords(estimator)
    if isinstance(estimator, Pipeline):
        steps = estimator.steps
        return tuple(f"{name}__{word}" for name, step in steps for word in _group_keywords(step))
    return ("groups",) if has_fit_parameter(estimator, "groups") else ()


def _routed_keywords(estimator: Any) -> tuple[str, ...]:
    try:
        return tuple(get_routing_for_object(estimator).consumes("fit", ["groups"]))
    except NotImplementedError:  # some estimators do not route
        return ()


def hand_over_groups(estimator: Any, groups: NDArray[Any]) -> None:
    """Give each inner splitter of a clone the groups of the rows that the clone is fitted on."""
    for part in _group_splitters(estimator):
        cv = part.get_params(deep=False)["cv"]
        # A search's five folds were meant for rows, and a training set may have fewer groups.
        if isinstance(cv, KFold) and 2 <= (n_groups := len(set(groups))) < cv.n_splits:
            cv = replace(cv, n_splits=n_groups)
        part.set_params(cv=WithGroups(cv, groups))


@dataclass(frozen=True, eq=False)
class WithGroups:
    """A splitter that knows the groups of the training rows, should it be handed none."""

    cv: Any
    groups: NDArray[Any]

    get_metadata_routing = Splitter.get_metadata_routing

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        if groups is None and count_rows(X, None, None) != len(self.groups):
            raise InputError(
                f"The inner splitter {self.cv!r} is given only some of the training rows, and not "
                "their groups. Turn on scikit-learn's metadata routing, or take it out of the "
                "estimator that resamples the rows."
            )
        return self.cv.split(X, y, groups=self.groups if groups is None else groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> Any:
        return self.cv.get_n_splits(X, y, groups=self.groups if groups is None else groups)
