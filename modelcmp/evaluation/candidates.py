"""The models of a run: named, checked, and studied once so that no fit has to."""

from collections import Counter
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from itertools import filterfalse
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from modelcmp.direction import higher_is_better
from modelcmp.errors import InputError
from modelcmp.evaluation.functions import FunctionModel
from modelcmp.metrics.scorers import takes
from modelcmp.models.own import is_model_function
from modelcmp.scores.record import HalfKey, Key
from modelcmp.splits.kfold import KFold
from modelcmp.splits.plan import keeping_groups
from modelcmp.splits.rows import count_rows
from modelcmp.wording import listed


@dataclass
class Candidate:
    """An unfitted copy of a model, and how it has to be fitted."""

    name: str
    estimator: Any
    # "classifier", "regressor", or None if the estimator does not say.
    task: str | None
    takes_kernel: bool
    needs_seed: bool
    group_keywords: tuple[str, ...]
    # Whether it has a splitter inside that can keep groups whole.
    splits_by_groups: bool
    picks_columns: bool
    # The fit parameters for groups under metadata routing, if only that reaches every splitter.
    routed_keywords: tuple[str, ...]
    # One of scikit-learn's own, whose parameters are numbers and words.
    is_plain: bool
    # Set by the first fit that succeeds, after which a plain model's parameters need no check.
    is_valid: bool = False
    # Whether a splitter inside it was replaced by one that keeps groups whole.
    was_regrouped: bool = False

    def for_groups(self) -> "Candidate":
        estimator = self.fresh()
        was_regrouped = group_inner_splits(estimator)
        check_groups_can_follow(self.name, estimator)
        if not was_regrouped:
            return self
        return replace(_candidate(self.name, estimator), was_regrouped=True)

    def without_seeds(self) -> "Candidate":
        """With a seed of its own, a model would be trained the same way in every run."""
        estimator = self.fresh()
        clear_seeds(estimator)
        return replace(
            self, estimator=estimator, needs_seed=any(True for _ in unseeded_parts(estimator))
        )

    def fresh(self) -> Any:
        """An unfitted clone. For a plain estimator a shallow copy is one, and is much quicker."""
        return copy(self.estimator) if self.is_plain else clone(self.estimator, safe=False)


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
    if repeated := [repr(name) for name, count in counts.items() if count > 1]:
        raise InputError(f"More than one {noun} is named {listed(repeated)}. Name each apart.")
    return {str(name): value for name, value in pairs}


def prepare_candidates(models: Any) -> list[Candidate]:
    candidates = [_candidate(name, model) for name, model in named_models(models).items()]
    by_task = {candidate.task: candidate.name for candidate in candidates}
    if {"classifier", "regressor"} <= by_task.keys():
        raise InputError(
            f"{by_task['classifier']!r} is a classifier and {by_task['regressor']!r} a regressor, "
            "so no metric fits both. Compare models of one kind."
        )
    return candidates


def _class_names(models: list[Any] | tuple[Any, ...]) -> list[str]:
    finals = (model[-1] if isinstance(model, Pipeline) else model for model in models)
    functions = (getattr(final, "func", final) for final in finals)
    names = [getattr(each, "__name__", type(each).__name__) for each in functions]
    return [
        f"{name}-{names[: position + 1].count(name)}" if names.count(name) > 1 else name
        for position, name in enumerate(names)
    ]


def _candidate(name: str, model: Any) -> Candidate:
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
    check_inner_scorers(name, estimator)
    try:
        tags = get_tags(estimator)
        task, takes_kernel = tags.estimator_type, tags.input_tags.pairwise
    except AttributeError:  # not built on BaseEstimator
        task, takes_kernel = getattr(estimator, "_estimator_type", None), False
    return Candidate(
        name=name,
        estimator=estimator,
        task=task,
        takes_kernel=takes_kernel,
        needs_seed=any(True for _ in unseeded_parts(estimator)),
        group_keywords=_group_keywords(estimator),
        splits_by_groups=any(map(can_use_groups, splitting_parts(estimator))),
        picks_columns=any(isinstance(part, ColumnTransformer) for part, _ in parts_of(estimator)),
        routed_keywords=_routed_keywords(estimator) if splits_twice(estimator) else (),
        is_plain=_is_plain(estimator),
    )


def _is_plain(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.") and all(
        isinstance(value, str | int | float | None) for value in vars(estimator).values()
    )


def _group_keywords(estimator: Any) -> tuple[str, ...]:
    """The fit parameters through which a model asks for the groups."""
    if isinstance(estimator, FunctionModel):
        return ("groups",) if takes(estimator.function, "groups") else ()
    if get_config()["enable_metadata_routing"]:
        return _routed_keywords(estimator)
    if isinstance(estimator, Pipeline):
        return tuple(
            f"{name}__{keyword}"
            for name, step in estimator.steps
            for keyword in _group_keywords(step)
        )
    return ("groups",) if has_fit_parameter(estimator, "groups") else ()


def _routed_keywords(estimator: Any) -> tuple[str, ...]:
    try:
        return tuple(get_routing_for_object(estimator).consumes("fit", ["groups"]))
    except NotImplementedError:  # some estimators do not route
        return ()


# What `cv=None` stands for in scikit-learn.
_DEFAULT_FOLDS = 5


def seed_model(estimator: Any, seed: int, key: Key) -> None:
    """Seed each unseeded part of a clone. The name plays no part: equal models get equal seeds."""
    parts = list(unseeded_parts(estimator))
    for part, number in zip(parts, fit_seeds(seed, key, len(parts)), strict=True):
        _set_seed(part, number)


def fit_seeds(seed: int, key: Key, count: int) -> list[int]:
    stream = (1,) if isinstance(key, HalfKey) else ()
    entropy = np.random.SeedSequence([seed, key.repeat + 1, key.fold + 1], spawn_key=stream)
    return (entropy.generate_state(count) >> 1).tolist()


def unseeded_parts(estimator: Any) -> Iterator[Any]:
    """Estimators and shuffling splitters with no `random_state`."""
    return (part for part, params in parts_of(estimator) if params.get("random_state", 0) is None)


def clear_seeds(estimator: Any) -> None:
    for part, params in list(parts_of(estimator)):
        if params.get("random_state") is not None:
            _set_seed(part, None)


def _set_seed(part: Any, seed: int | None) -> None:
    if hasattr(part, "set_params"):
        part.set_params(random_state=seed)
    else:
        vars(part)["random_state"] = seed  # our own splitters are frozen


def parts_of(value: Any) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """Estimators that get fitted and shuffling splitters, however nested, with their parameters."""
    if isinstance(value, type | FrozenEstimator):
        return
    children: Any = ()
    if isinstance(value, Mapping):
        children = value.values()
    elif isinstance(value, list | tuple):
        children = value
    elif hasattr(value, "get_params"):
        params = value.get_params(deep=False)
        yield value, params
        children = params.values()
    elif (
        hasattr(value, "split")
        and hasattr(value, "random_state")
        and getattr(value, "shuffle", True)
    ):
        yield value, {"random_state": value.random_state}
    for child in children:
        yield from parts_of(child)


@dataclass(frozen=True, eq=False)
class WithGroups:
    """A splitter that knows the groups of the training rows, should it be handed none."""

    cv: Any
    groups: NDArray[Any]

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

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request


def splitting_parts(estimator: Any) -> Iterator[Any]:
    """The estimators, however deeply nested, that split their rows as their `cv` says."""
    for part, params in parts_of(estimator):
        cv = params.get("cv", "prefit")
        if isinstance(cv, Integral | None) or hasattr(cv, "get_n_splits"):
            yield part


def can_use_groups(part: Any) -> bool:
    """scikit-learn's splitters say so themselves. Any other is handed them, as a search would."""
    cv = part.get_params(deep=False)["cv"]
    if type(cv).__module__.startswith("sklearn."):
        return bool(get_routing_for_object(cv).consumes("split", ["groups"]))
    return hasattr(cv, "split")


def splits_twice(estimator: Any) -> bool:
    """Whether a splitter that uses groups sees only the rows that another chose."""
    return any(
        inner is not outer and can_use_groups(inner)
        for outer in splitting_parts(estimator)
        for inner in splitting_parts(outer)
    )


def group_inner_splits(estimator: Any) -> bool:
    """Replace the inner splitters that ignore groups, and tell whether there were any."""
    replaced = False
    for part in list(filterfalse(can_use_groups, splitting_parts(estimator))):
        cv = part.get_params(deep=False)["cv"]
        if isinstance(cv, Integral | None):
            stratify = hasattr(part, "__sklearn_tags__") and is_classifier(part)
            grouped = KFold(int(cv or _DEFAULT_FOLDS), stratify=stratify)
        else:
            grouped = keeping_groups(cv, 0)
        # Some estimators, as TargetEncoder does in older releases, take only a number of folds.
        accepted = getattr(part, "_parameter_constraints", {}).get("cv", ["cv_object"])
        if grouped is not cv and "cv_object" in accepted:
            part.set_params(cv=grouped)
            replaced = True
    return replaced


def check_groups_can_follow(name: str, estimator: Any) -> None:
    """Bagging hands as many rows on as it got, in another order, so no count could show it."""
    for part, params in parts_of(estimator):
        if "bootstrap" in params and any(map(can_use_groups, splitting_parts(part))):
            raise InputError(
                f"In the model {name!r}, {type(part).__name__} resamples the rows before they are "
                "cross-validated, so that their groups are lost. Put the search or calibration "
                "outside it, and not inside."
            )


def check_inner_scorers(name: str, estimator: Any) -> None:
    """A search given `make_scorer(mean_squared_error)` would choose its worst candidate."""
    for part, params in parts_of(estimator):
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


def hand_over_groups(estimator: Any, groups: NDArray[Any]) -> None:
    """Give each inner splitter of a clone the groups of the rows that the clone is fitted on."""
    for part in list(filter(can_use_groups, splitting_parts(estimator))):
        part.set_params(cv=WithGroups(part.get_params(deep=False)["cv"], groups))
